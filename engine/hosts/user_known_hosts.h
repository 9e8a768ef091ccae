/* user_known_hosts.h - edits the known_hosts file of the user's own ssh, for makeknownhosts.
 *
 * The file belongs to the user and to ssh, which appends to it without a lock. Whatever does not
 * name one of the given hosts therefore stays byte for byte, and so do wildcards and all lines with
 * a marker such as @revoked. */
#pragma once

#include "common/buffer.h"
#include "common/error.h"
#include "common/strlist.h"

/* A zeroed struct changes nothing. Free both lists afterwards. */
struct known_hosts_change {
    /* These lose their present keys. They are in lower case, as "name" or "[name]:port". */
    struct strlist hosts;
    struct strlist lines; /* The file is to have these lines, each "HOSTS TYPE BASE64". */
};

/* Appends to *after what becomes of the text "before". A line with several hosts keeps the others.
 * Both lists of the change must be sorted. */
void known_hosts_change_apply(const struct known_hosts_change *change, const char *before,
                              struct buffer *after);

/* Replaces the file in one step if the change alters it, and first copies it to PATH.backup. A
 * symbolic link is followed, and the owner and mode stay. A missing file and its directory are
 * created. Fails for anything but a regular file. */
int user_known_hosts_edit(const char *path, const struct known_hosts_change *change,
                          struct error *err);
