/* ssh_transport.c - the two transports that log in to nodes. This file loads what their sessions
 * share; agent_session.c and shell_session.c hold the exchange with one node. */
#include "common/text.h"
#include "engine/run/bootstrap.h"
#include "engine/run/node_session.h"
#include "engine/run/transport.h"

struct ssh_transport {
    const struct node_session_ops *ops;
    const struct transport_handlers *handlers;
    struct agent_binaries binaries;
    char *command, *boot_command, *repair_command;
    struct node_session_setup setup;
};

struct ssh_task {
    const struct ssh_transport *transport;
    void *context;
    struct ssh_target target;
    void *node_session;
};

static void on_event(void *context, const struct report *report, const struct event *event)
{
    const struct ssh_task *ssh = context;

    ssh->transport->handlers->event(ssh->context, report, event);
}

static void on_end(void *context, const struct report *report)
{
    struct ssh_task *ssh = context;

    ssh->transport->handlers->ended(ssh->context, report);
    free(ssh);
}

static void *start(void *state, const struct node_task *task, void *context)
{
    const struct ssh_transport *transport = state;
    struct ssh_task *ssh = xmalloc(sizeof(*ssh));

    *ssh = (struct ssh_task){
        .transport = transport,
        .context = context,
        .target = { .name = task->job.node,
                    .qualified_name = task->qualified_name,
                    .address = task->address,
                    .found = task->names.own,
                    .pending_hostkeys = task->pending_hostkeys,
                    .jumps = task->jumps.count ? &task->jumps : NULL,
                    .diskless = &task->diskless,
                    .is_booting = task->proof.step },
    };
    ssh->node_session = transport->ops->start(&transport->setup, &ssh->target, task, ssh);
    return ssh;
}

static void interrupt(void *session)
{
    const struct ssh_task *ssh = session;

    ssh->transport->ops->interrupt(ssh->node_session);
}

static void use_cores(void *state)
{
    ssh_client_use_cores(((struct ssh_transport *)state)->setup.client);
}

static void take_warnings(void *state, struct strlist *warnings)
{
    ssh_client_take_warnings(((struct ssh_transport *)state)->setup.client, warnings);
}

static void close_transport(void *state)
{
    struct ssh_transport *transport = state;

    ssh_client_free(transport->setup.client);
    agent_binaries_free(&transport->binaries);
    free(transport->command);
    free(transport->boot_command);
    free(transport->repair_command);
    free(transport);
}

static int load_binaries(struct ssh_transport *transport, const struct settings *settings,
                         struct error *err)
{
    unsigned sudo = text_equal(settings->ssh.user, "root") ? 0 : BOOTSTRAP_SUDO;

    if (agent_binaries_open(&transport->binaries, settings->state_dir, err) < 0)
        return -1;
    transport->command = bootstrap_command(&transport->binaries, sudo);
    transport->boot_command = bootstrap_command(&transport->binaries, sudo | BOOTSTRAP_GZIP);
    transport->repair_command = bootstrap_command(&transport->binaries, sudo | BOOTSTRAP_ANEW);
    return 0;
}

static void *open_transport(const struct node_session_ops *ops, struct ev_loop *loop,
                            const struct settings *settings,
                            const struct transport_handlers *handlers, struct error *err)
{
    struct ssh_transport *transport = xmalloc(sizeof(*transport));

    *transport = (struct ssh_transport){ .ops = ops, .handlers = handlers };
    if (ops != &agent_session_ops || load_binaries(transport, settings, err) == 0)
        transport->setup = (struct node_session_setup){
            .loop = loop,
            .client = ssh_client_create(loop, settings, err),
            .spool_dir = settings->state_dir,
            .binaries = &transport->binaries,
            .command = transport->command,
            .boot_command = transport->boot_command,
            .repair_command = transport->repair_command,
            .event = on_event,
            .ended = on_end,
        };
    if (transport->setup.client)
        return transport;
    close_transport(transport);
    return NULL;
}

static void *open_agent(struct ev_loop *loop, const struct settings *settings,
                        const struct transport_handlers *handlers, struct error *err)
{
    return open_transport(&agent_session_ops, loop, settings, handlers, err);
}

static void *open_shell(struct ev_loop *loop, const struct settings *settings,
                        const struct transport_handlers *handlers, struct error *err)
{
    return open_transport(&shell_session_ops, loop, settings, handlers, err);
}

const struct transport ssh_agent_transport = {
    .name = "the node program over SSH",
    .open = open_agent,
    .close = close_transport,
    .start = start,
    .interrupt = interrupt,
    .use_cores = use_cores,
    .take_warnings = take_warnings,
};

const struct transport ssh_shell_transport = {
    .name = "the login shell over SSH",
    .open = open_shell,
    .close = close_transport,
    .start = start,
    .interrupt = interrupt,
    .use_cores = use_cores,
    .take_warnings = take_warnings,
};
