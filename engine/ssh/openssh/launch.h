/* launch.h - starts ssh and its proxy commands so that they never outlive Railyard.
 *
 * Each runs under the helper railyard-ssh, which has the kernel kill it when Railyard dies. It
 * leads a process group, because Ctrl-C must reach only Railyard, which still needs the connection
 * to stop the node's command. */
#pragma once

#include "common/subprocess.h"

/* This variable gives the programs the helper's path, so that no command line has to quote it. */
#define HELPER_VARIABLE "RAILYARD_SSH_HELPER"

/* A zeroed struct is a program that does not run. */
struct launched {
    bool is_running;
    struct subprocess process;
    int fd; /* This is our end of the program's socket. It does not block. */
};

enum launch_streams {
    LAUNCH_OUTPUT_AND_ERRORS, /* These streams are the socket, and the input is empty. */
    LAUNCH_INPUT_AND_OUTPUT,  /* These streams are the socket, and the errors are collected. */
};

/* Returns the path of ssh, which the caller frees, or NULL with *err set. */
char *launch_find_ssh(struct error *err);

/* Makes a pair of sockets, of which only the first does not block. */
int launch_socket_pair(int ends[2], struct error *err);

/* Starts the program at the path words->items[0]. */
int launch(struct launched *program, const struct strlist *words, enum launch_streams streams,
           struct error *err);

/* Kills the program if it still runs. Returns its exit status as subprocess_wait() does, and
 * appends the collected errors to *errors, which may be NULL. */
int launch_stop(struct launched *program, struct buffer *errors);

/* Reads what has come on a socket. Returns the number of bytes, 0 if there are none yet, or -1 at
 * the end. */
ssize_t launch_read(int fd, void *bytes, size_t size);

/* Returns the last few lines of a program's messages as one printable line. The caller frees it. */
char *launch_last_words(const struct buffer *messages) NEVER_NULL;

/* Returns true if the name of a host or user means only itself to ssh and to a shell. */
bool launch_takes_name(const char *name);
