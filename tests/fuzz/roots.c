/* Targets: what import-image and copycds read of a root, a container image and a medium. */
#include <string.h>

#include "engine/rootfs/distro.h"
#include "engine/rootfs/oci.h"
#include "tests/fuzz/management.h"

/* The names become parts of paths, so no text may make them lead elsewhere. */
static bool names_a_distro(struct distro (*parse)(const char *, struct pool *),
                           const struct buffer *input)
{
    struct pool pool = { 0 };
    const struct distro distro = parse(buffer_text(input), &pool);
    const char *const names[] = { distro.osvers, distro.arch };

    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        REQUIRE(!names[i] || (*names[i] && *names[i] != '.' && !strpbrk(names[i], "/, \t\r\n")));
    REQUIRE(distro.disc < 100);
    if (distro.osvers)
        REQUIRE(!strchr(distro_platform(distro.osvers, &pool), '/'));
    pool_free(&pool);
    return distro.osvers != NULL;
}

bool fuzz_os_release(const struct buffer *input)
{
    return names_a_distro(distro_from_os_release, input);
}

bool fuzz_treeinfo(const struct buffer *input)
{
    return names_a_distro(distro_from_treeinfo, input);
}

bool fuzz_disk_info(const struct buffer *input)
{
    return names_a_distro(distro_from_disk_info, input);
}

/* A digest becomes the name of a file. */
static bool names_a_blob(const json_t *descriptor)
{
    struct digest digest;

    if (!taken(oci_digest(descriptor, &digest, &why) == 0))
        return false;
    REQUIRE(strspn(digest.text, "0123456789abcdef") == DIGEST_LENGTH &&
            !digest.text[DIGEST_LENGTH]);
    return true;
}

/* The input is an index, in which the tag "9" or no tag must choose an image, or else a manifest.
 */
bool fuzz_oci(const struct buffer *input)
{
    const json_t *document = json_of(input), *layers = json_object_get(document, "layers"), *chosen;
    bool valid = true;

    for (size_t i = 0; i < json_array_size(layers); i++)
        valid = names_a_blob(json_array_get(layers, i)) && valid;
    if (json_array_size(layers))
        return valid;
    chosen = oci_choose(document, "9", "amd64", &why);
    if (!taken(chosen != NULL))
        chosen = oci_choose(document, NULL, "amd64", &why);
    return taken(chosen != NULL) && names_a_blob(chosen);
}
