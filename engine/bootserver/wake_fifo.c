#include "engine/bootserver/wake_fifo.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"

#define FIFO_PATH "%s/serve.fifo"

int wake_fifo_listen(const char *state_dir, struct error *err)
{
    char *path = xasprintf(FIFO_PATH, state_dir);
    struct stat found = { 0 };
    int fd = -1;

    /* A backup may have brought it back as a plain file. */
    if (lstat(path, &found) == 0 && !S_ISFIFO(found.st_mode))
        (void)unlink(path); /* If this fails, so does mkfifo(). */
    /* The server holds the FIFO open for writing too, so that it never reads an end of file. */
    if (file_make_dir(state_dir, 0700, err) == 0 &&
        ((!S_ISFIFO(found.st_mode) && mkfifo(path, 0600) < 0) ||
         (fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC)) < 0))
        error_format_errno(err, "cannot make %s", path);
    free(path);
    return fd;
}

void wake_fifo_drain(int fd)
{
    char bytes[256];

    while (read(fd, bytes, sizeof(bytes)) > 0)
        continue;
}

int wake_fifo_call(const char *state_dir, struct error *err)
{
    char *path = xasprintf(FIFO_PATH, state_dir);
    int fd = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);

    /* A full FIFO wakes the server as well. */
    if (fd < 0 || (write(fd, "", 1) < 0 && errno != EAGAIN)) {
        if (errno == ENXIO || errno == ENOENT || errno == EPIPE)
            error_format(err, ERR_NOT_FOUND, "railyard serve is not running");
        else
            error_format_errno(err, "cannot write to %s", path);
        file_close(&fd);
    }
    free(path);
    return fd;
}
