/* pack.h - makes a version of an image from its root, which it never changes.
 *
 * The files are made in a directory that the web server cannot read. That is renamed when they are
 * whole and on the disk, and only then does the index list the version. Whenever the command dies
 * or the disk fills, the earlier versions are therefore as they were. */
#pragma once

#include "engine/image/pack/steps.h"
#include "engine/image/versions.h"
#include "engine/settings.h"

struct pack_request {
    const struct settings *settings;
    const char *dir; /* This is the image's rootimgdir. The caller holds its lock. */

    /* Each of these may be NULL. The first four are attributes of the osimage. */
    const char *exlist, *synclists, *environvar, *kernel_release, *drivers;
    const char *compressor; /* This is "zstd", "gzip" or "xz". */

    bool forces;   /* Pack, and run dracut, even if nothing has changed. */
    bool previews; /* Only find out what would be left out. */
    struct pack_progress progress;
};

/* Start with a zeroed struct, and release it with pack_result_free(). */
struct pack_result {
    char id[VERSION_ID_LENGTH + 1]; /* After a preview, this is empty if the root has changed. */
    bool is_new;                    /* Another version, or none, was the latest before. */
    struct strlist notes;           /* These name the secrets that were found. */
    struct strlist warnings;
};

/* Makes the root's version the latest, and records that the image has no host key. This gives the
 * calling process a mount namespace of its own. */
int pack_image(const struct pack_request *request, struct pack_result *result, struct error *err);
void pack_result_free(struct pack_result *result);
