/* import.h - fills a root from a directory, a tar file or a container image. */
#pragma once

#include "engine/rootfs/distro.h"
#include "engine/rootfs/staged_dir.h"

struct import_source {
    enum { SOURCE_DIRECTORY, SOURCE_TAR, SOURCE_OCI, SOURCE_OCI_ARCHIVE, SOURCE_SKOPEO } kind;
    const char *place;             /* a real path, or for skopeo the name as it was typed */
    const char *tag;               /* NULL, or the tag in an OCI layout */
    const struct arch_names *arch; /* This chooses among the platforms of a container image. */
    bool is_insecure;              /* The registry's certificate is not checked. */
};

/* Sets the kind, the place and the tag from what the user typed. A name that exists as a file is
 * that file, whatever it looks like. */
int import_source_parse(struct import_source *source, const char *text, struct pool *pool,
                        struct error *err);

/* Fills the staged directory's content. */
int import_fill(const struct import_source *source, const struct staged_dir *dir,
                struct step_observer *observer, struct error *err);
