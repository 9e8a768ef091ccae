/* daemon.h - queries and controls a system daemon, under systemd or an init script. */
#pragma once

#include <stdbool.h>

#include "common/error.h"

struct daemon {
    const char *program;     /* This is the name of the daemon's process. */
    const char *services[2]; /* Distributions use these service names; the second may be NULL. */
};

enum init_system {
    INIT_NONE,
    INIT_SYSTEMD,
    INIT_SCRIPT,
    /* This is an installer's chroot, where nothing is started until the node boots. */
    INIT_INSTALLER,
};

struct daemon_state {
    enum init_system init;
    const char *service; /* This is the name of the unit or init script, or NULL. */
    bool running;
    bool disabled, masked; /* These are known only under systemd. */
};

int daemon_observe(const struct daemon *daemon, double deadline, struct daemon_state *state,
                   struct error *err);

/* Runs a systemctl command such as "reload" on the daemon, or passes it to the init script. */
int daemon_command(const struct daemon_state *state, const char *verb, double deadline,
                   struct error *err);

/* How systemd runs a daemon. */
struct daemon_unit {
    bool can_reload;
    bool has_socket; /* A socket unit of the same name listens for it. */
    long main_pid;
};

/* The daemon must have a unit, and systemd must be running. */
int daemon_read_unit(const struct daemon_state *state, double deadline, struct daemon_unit *unit,
                     struct error *err);

/* Returns true if the process is alive and is an instance of the daemon. */
bool daemon_has_process(const struct daemon *daemon, long pid);
/* Returns true if a process of that name is running. "dir" is a directory that the daemon creates;
 * if it is absent, the search of /proc is skipped. */
bool daemon_runs(const char *name, const char *dir);
