/* cmdline.h - the kernel's arguments, as the initrd of an xCAT image expects them. */
#pragma once

#include "engine/image/image.h"

struct cmdline_request {
    const struct netboot_config *config;
    struct object *node;
    const struct boot_host *host;
    const struct image *image;
    int call_port; /* where railyard serve listens */
};

/* Appends the words; a part in double quotes stays in one word, with its quotes. *own_count tells
 * how many come before addkcmdline. */
int cmdline_make(const struct cmdline_request *request, struct strlist *words, size_t *own_count,
                 struct error *err);
