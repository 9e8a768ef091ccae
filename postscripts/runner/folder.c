#include "postscripts/runner/folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/wire/frame.h"

int folder_open_lock(struct error *err)
{
    struct stat folder;
    int fd;

    if (geteuid() != 0)
        return error_set(err, ERR_REFUSED, "postscripts must run as root");
    if (file_make_folder(WIRE_NODE_FOLDER, 0700, err) < 0)
        return -1;
    if (stat(WIRE_NODE_FOLDER, &folder) < 0)
        return error_errno(err, "cannot use " WIRE_NODE_FOLDER);
    if (folder.st_uid != 0 || (folder.st_mode & (S_IWGRP | S_IWOTH)))
        return error_set(err, ERR_REFUSED,
                         WIRE_NODE_FOLDER " is not root's, or others can write to it; remove it");
    fd = open(WIRE_NODE_FOLDER "/lock", O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    return fd < 0 ? error_errno(err, "cannot open " WIRE_NODE_FOLDER "/lock") : fd;
}
