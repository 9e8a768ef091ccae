/* entries.h - writes the entries of an archive below "/". The caller has made the destination its
 * root directory, so the kernel keeps every path and link inside it. */
#pragma once

#include <archive.h>

#include "common/error.h"

enum archive_kind {
    KIND_ROOT,  /* Owners, modes, ACLs and extended attributes are kept. */
    KIND_LAYER, /* The same, and OCI whiteouts remove what earlier layers wrote. */
    KIND_MEDIA, /* Everything becomes root's, and readable for the web server. */
};

/* Reads the next header. Returns 1, 0 at the end, or -1. */
int entries_next(struct archive *archive, struct archive_entry **entry, struct error *err);

int entries_write_all(struct archive *archive, enum archive_kind kind, struct error *err);

/* Fills *err from libarchive's last error, and returns -1. */
int entries_archive_error(struct archive *archive, struct error *err);
