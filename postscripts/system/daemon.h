/* daemon.h - a system daemon, under systemd or an init script. */
#pragma once

#include <stdbool.h>

#include "common/error.h"

struct daemon {
    const char *program;     /* as its process is called */
    const char *services[2]; /* the distributions' names for it; the second may be NULL */
};

enum init_system {
    INIT_NONE,
    INIT_SYSTEMD,
    INIT_SCRIPT,
    INIT_INSTALLER, /* this is a chroot: nothing is started until the node boots */
};

struct daemon_state {
    enum init_system init;
    const char *service; /* or NULL */
    bool running;
    bool disabled, masked; /* as far as systemd tells */
};

int daemon_observe(const struct daemon *daemon, double deadline, struct daemon_state *state,
                   struct error *err);

/* "verb" is one of systemctl's. */
int daemon_command(const struct daemon_state *state, const char *verb, double deadline,
                   struct error *err);

/* Whether the process lives and is that daemon's. */
bool daemon_has_process(const struct daemon *daemon, long pid);
/* Whether a process of that name runs. "folder" is one that it makes, to spare the search. */
bool daemon_runs(const char *name, const char *dir);
