#include "engine/image/lock.h"

#include <stdio.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"

enum { WAIT_SECONDS = 2 };

static void name_holder(const char *dir, const char *path, struct error *err)
{
    struct error unreadable;
    char *holder = file_read_line(path, &unreadable);

    (void)error_named(err, ERR_REFUSED, FAIL_BUSY,
                      "%.100s is working in %s; try again when it has ended",
                      text_is_set(holder) ? holder : "another command", dir);
    free(holder);
}

int image_lock(const char *dir, const char *command, struct error *err)
{
    char *path = xasprintf("%s/.lock", dir);
    int fd = -1;

    if (file_make_dir(dir, 0755, err) == 0) {
        fd = file_lock(path, WAIT_SECONDS, err);
        if (fd < 0 && err->kind == ERR_TIMEOUT)
            name_holder(dir, path, err);
    }
    /* The name is only for the message above, so a full disk may lose it. */
    if (fd >= 0 && ftruncate(fd, 0) == 0)
        (void)dprintf(fd, "%s (process %d)\n", command, (int)getpid());
    free(path);
    return fd;
}
