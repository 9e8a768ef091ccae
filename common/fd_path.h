/* fd_path.h - names an open file by its descriptor.
 *
 * The name leads to that file whatever has been renamed since, and serves the calls that take no
 * descriptor, or none that was opened with O_PATH. */
#pragma once

#include <stdio.h>

struct fd_path {
    char text[32];
};

/* Unless the struct is assigned, its text is valid only until the end of the full expression. */
static inline struct fd_path fd_path(int fd)
{
    struct fd_path path;

    snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
    return path;
}
