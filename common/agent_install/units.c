#include "common/agent_install/units.h"

/* The units turn off the default dependencies. Otherwise multi-user.target would wait for them, and
 * a postbootscript that starts a unit of a later stage would deadlock. No unit is ordered against
 * openibd, which starts before the network on some systems and after it on others; the built-ins
 * wait for it instead. */
#define UNIT(description)                                                                          \
    "# Written by Railyard; \"railyard release\" removes it.\n"                                    \
    "[Unit]\n"                                                                                     \
    "Description=" description "\n"                                                                \
    "Documentation=man:railyard-node(8)\n"                                                         \
    "DefaultDependencies=no\n"                                                                     \
    "Conflicts=shutdown.target\n"                                                                  \
    "Before=shutdown.target\n"

#define ONCE(arguments)                                                                            \
    "\n[Service]\n"                                                                                \
    "Type=oneshot\n"                                                                               \
    "RemainAfterExit=yes\n"                                                                        \
    "TimeoutStartSec=infinity\n"                                                                   \
    "ExecStart=" NODE_PROGRAM " boot " arguments "\n"

#define AWAIT(mark)                                                                                \
    UNIT("Wait until Railyard has this node " mark)                                                \
    "Wants=" BOOT_UNIT "\n"                                                                        \
    "After=basic.target\n" ONCE("await " mark)

#define TARGET(mark, description)                                                                  \
    UNIT(description)                                                                              \
    "Requires=railyard-" mark ".service\n"                                                         \
    "After=railyard-" mark ".service\n"

/* KillMode=process lets daemons that the scripts start outlive the unit, as they do when the
 * scripts are run over SSH. */
#define BOOT_SERVICE                                                                               \
    UNIT("Have Railyard configure this node")                                                      \
    "Wants=railyard-network.service\n"                                                             \
    "After=basic.target network.target railyard-network.service sshd.service ssh.service\n"        \
    "\n[Service]\n"                                                                                \
    "ExecStart=" NODE_PROGRAM " boot --until-heard\n"                                              \
    "RemainAfterExit=yes\n"                                                                        \
    "Restart=on-abort\n"                                                                           \
    "KillMode=process\n"                                                                           \
    "TasksMax=infinity\n"                                                                          \
    "IgnoreSIGPIPE=no\n"

#define NETWORK_SERVICE                                                                            \
    UNIT("Apply the network that Railyard last verified")                                          \
    "After=basic.target network.target\n" ONCE("network")

const struct unit node_units[] = {
    { "railyard-network.service", NETWORK_SERVICE, true },
    { BOOT_UNIT, BOOT_SERVICE, true },
    { "railyard-ready.service", AWAIT("ready") },
    { "railyard-configured.service", AWAIT("configured") },
    { "railyard-ready.target", TARGET("ready", "The required rails have link"), true },
    { "railyard-configured.target", TARGET("configured", "The boot scripts have succeeded"), true },
    { 0 },
};
