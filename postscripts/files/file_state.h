/* file_state.h - all that is at one path, as a value that can be stored, compared and put back.
 *
 * A symbolic link at the path is never followed, and those above it only as safe_path.h allows. */
#pragma once

#include "postscripts/files/file_install.h"

/* Nodes store these numbers. */
enum path_kind { PATH_ABSENT, PATH_FILE, PATH_DIR, PATH_LINK };

/* A zeroed struct says that nothing is at the path. */
struct file_state {
    enum path_kind kind;
    struct file_permissions permissions;
    off_t size;
    struct timespec modified;
    struct digest digest; /* This is unset for a file that was too large to read. */
    char *link_text;
    char *label, *capabilities; /* These extended attributes are in Base64, or NULL. */
};

/* Fills *state. A file of at most "most" bytes gets its digest, and is appended to *content unless
 * that is NULL. Call file_state_free() afterwards, even after a failure. */
int file_state_read(const char *path, off_t most, struct file_state *state, struct buffer *content,
                    struct error *err);

/* Returns the state that file_install_apply() would leave. It needs no freeing. */
struct file_state file_state_after(const struct file_install *install);

/* Without a digest in *wanted, files are compared by their size and time. The second function also
 * compares the owner and the mode. Neither compares the extended attributes. */
bool file_state_has_content(const struct file_state *now, const struct file_state *wanted);
bool file_state_matches(const struct file_state *now, const struct file_state *wanted);

/* Makes the path have that state, replacing a file or link atomically. If "content" is NULL, a file
 * keeps its content. A directory that cannot be removed as it is not empty is ERR_REFUSED. */
int file_state_write(const char *path, const struct file_state *state, const struct buffer *content,
                     struct error *err);

json_t *file_state_encode(const struct file_state *state) NEVER_NULL;
bool file_state_decode(json_t *object, struct file_state *state);
void file_state_free(struct file_state *state);
