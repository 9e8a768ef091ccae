/* oci.h - finds an image in an OCI layout, and applies its layers to a directory. Every blob is
 * checked against its digest before it is used. */
#pragma once

#include "common/content/digest.h"
#include "common/json.h"
#include "engine/rootfs/root_step.h"

/* Returns the descriptor that an index has for the tag and for Linux on the architecture, in OCI's
 * name. "tag" may be NULL if that leaves no choice. The result belongs to the index. */
const json_t *oci_choose(const json_t *index, const char *tag, const char *arch, struct error *err);

/* Reads the digest that names a descriptor's blob. */
int oci_digest(const json_t *descriptor, struct digest *digest, struct error *err);

int oci_unpack(const char *layout, const char *tag, const char *arch, const char *root,
               struct step_observer *observer, struct error *err);
