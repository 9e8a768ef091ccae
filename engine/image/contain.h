/* contain.h - runs a program in an image's root, or on this host on behalf of an image, so that it
 * leaves neither a mount nor a process behind.
 *
 *     struct containment where = { .root = root };
 *     struct subprocess_options options = { .argv = argv, .seconds = 600 };
 *
 *     if (contain_check(&where, &options, &output, err) < 0)
 *         return -1;
 *
 * The helper railyard-contain gives the program its own namespaces for mounts, processes, IPC and
 * the host name; it shares this host's network. No other process ever sees the mounts. When the
 * program ends, or the calling thread dies, even by SIGKILL, the kernel kills all that it started.
 * This guards against accidents. It is no barrier to a hostile program, which still runs as root.
 */
#pragma once

#include "common/subprocess.h"

struct contain_bind {
    const char *source; /* a file or directory of this host */
    /* This is the path in the root. If it is missing, it exists only while the program runs. */
    const char *target;
    bool writable;
};

struct containment {
    /* This directory gets /proc, a read-only /sys, a /dev without disks and an empty /run. It may
     * be NULL, for a program of this host that needs none of them. */
    const char *root;
    /* The program is this host's and sees its files, as "dnf --installroot" does. Otherwise it runs
     * inside the root, where it is looked for on a standard PATH, and it gets only the variables of
     * the options and those of the caller for the terminal and for proxies. */
    bool on_host;
    /* With "on_host", the program also sees the root at this real path, instead of what is there.
     */
    const char *shown_at;
    /* What the program writes to the root stays in memory, and is gone afterwards. */
    bool discard_writes;
    /* This host's resolv.conf and hosts cover the root's own, read-only. */
    bool name_lookup;
    /* The program is an interactive shell, and gets the terminal for its job control. */
    bool owns_terminal;
    const struct contain_bind *binds; /* NULL, or an array that ends with a NULL source */
};

/* The helper exits with the first if it cannot set things up, and with the second if the program
 * does not exist. It says why on the program's standard error. */
enum { CONTAIN_FAILED = 125, CONTAIN_NO_PROGRAM = 127 };

/* These work like their namesakes in subprocess.h, but ignore options->path. They need root. */
int contain_start(struct subprocess *child, const struct containment *where,
                  const struct subprocess_options *options, struct error *err);
int contain_run(const struct containment *where, const struct subprocess_options *options,
                struct buffer *output, struct error *err);
int contain_check(const struct containment *where, const struct subprocess_options *options,
                  struct buffer *output, struct error *err);
