/* cmdline.h - builds a diskless node's kernel command line, with the arguments that the initrd of
 * an xCAT image expects, and those that the initramfs of a version needs besides. */
#pragma once

#include "engine/image/image.h"

struct cmdline_request {
    struct netboot_config *config;
    struct object *node;
    const struct boot_host *host;
    const struct image *image;
    int call_port;    /* the port on which railyard serve listens */
    const char *arch; /* the image's, or else the node's, or NULL */
};

/* Appends the arguments to *words. Text in double quotes stays in one word and keeps its quotes.
 * *own_count is set to the number of words before those from addkcmdline. */
int cmdline_make(const struct cmdline_request *request, struct strlist *words, size_t *own_count,
                 struct error *err);
