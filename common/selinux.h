/* selinux.h - asks SELinux and its policy questions, without libselinux.
 *
 * The node program is static and cannot link that library, so the answers come from the policy's
 * files, from selinuxfs, and from matchpathcon(8), which every policy's package depends on. A label
 * is a whole context, such as "system_u:object_r:etc_t:s0". */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/subprocess.h"

#define SELINUX_ATTRIBUTE "security.selinux"

/* Returns true if the kernel has loaded a policy, and if it also enforces it. */
bool selinux_is_loaded(void);
bool selinux_enforces(void);

/* Returns the policy's directory inside the root, such as "/etc/selinux/targeted", or NULL if the
 * root has no policy. *is_disabled says whether its configuration turns SELinux off. "root" is ""
 * for this system. The caller frees the result. */
char *selinux_find_policy(const char *root, bool *is_disabled);

/* Runs a program as subprocess_check() does, but perhaps in another root. */
typedef int selinux_runner(const void *where, const struct subprocess_options *options,
                           struct buffer *output, struct error *err);

/* Appends to *labels the policy's label for each path, or "" where it has none. The paths are
 * absolute and real, need not exist, and are all of one type, such as S_IFDIR. One process answers
 * for about a thousand of them. If "run" is NULL, this system's policy is asked. */
int selinux_match_paths(const struct strlist *paths, mode_t type, selinux_runner *run,
                        const void *where, struct strlist *labels, struct error *err);

/* Returns true if the label has this type. The label may be NULL. */
bool selinux_has_type(const char *label, const char *type);
bool selinux_same_type(const char *label, const char *other);

/* Returns the label with the type of another, as restorecon makes it. The caller frees it. */
char *selinux_with_type_of(const char *label, const char *other) NEVER_NULL;

/* Returns true if the loaded policy gives a daemon of this type the permission on an object of that
 * class and label. A type that the policy does not have confines nothing, so it has them all. */
bool selinux_allows(const char *domain, const char *label, const char *class,
                    const char *permission);
