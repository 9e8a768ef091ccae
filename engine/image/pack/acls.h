/* acls.h - lists a root's POSIX ACLs, which a squashfs cannot hold. The initramfs gives the list to
 * "setfacl --restore" before anything in the root runs. */
#pragma once

#include "common/buffer.h"
#include "engine/image/pack/scan.h"

#define ACL_LIST "/etc/railyard/acls"

/* Appends the ACLs of the files that are packed, with paths relative to the root. */
int acls_list(const char *root, const struct root_scan *scan, struct buffer *list,
              struct error *err);
