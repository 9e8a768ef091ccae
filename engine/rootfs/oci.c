#include "engine/rootfs/oci.h"

#include <string.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/path_in_root.h"
#include "common/text.h"
#include "engine/image/pack/steps.h"

enum { JSON_LIMIT = 16 << 20, MOST_NESTING = 4 };

struct oci_layout {
    const char *dir;
    struct step_observer *observer;
};

static const char *tag_of(const json_t *descriptor)
{
    return json_string_at(json_object_get(descriptor, "annotations"),
                          "org.opencontainers.image.ref.name");
}

static bool suits(const json_t *descriptor, const char *tag, const char *arch)
{
    const json_t *platform = json_object_get(descriptor, "platform");

    return (!tag || text_equal(tag_of(descriptor), tag)) &&
           (!platform || (text_equal(json_string_at(platform, "os"), "linux") &&
                          text_equal(json_string_at(platform, "architecture"), arch)));
}

static void refuse_choice(const json_t *manifests, const char *problem, struct error *err)
{
    struct strlist names = { 0 };
    char *list;

    for (size_t i = 0; i < json_array_size(manifests); i++) {
        const json_t *descriptor = json_array_get(manifests, i);
        const char *tag = tag_of(descriptor);
        const char *arch = json_string_at(json_object_get(descriptor, "platform"), "architecture");

        strlist_addf(&names, "%s%s%s", tag ? tag : "one without a tag", arch ? " for " : "",
                     arch ? arch : "");
    }
    list = strlist_join(&names, ", ");
    error_format(err, ERR_INPUT, "%s; it has %.500s", problem, names.count ? list : "none");
    free(list);
    strlist_free(&names);
}

/* Variants of one architecture share a tag, and by OCI's rule the first of them is taken. */
const json_t *oci_choose(const json_t *index, const char *tag, const char *arch, struct error *err)
{
    const json_t *manifests = json_object_get(index, "manifests"), *chosen = NULL;
    char *problem;

    for (size_t i = 0; i < json_array_size(manifests); i++) {
        const json_t *descriptor = json_array_get(manifests, i);

        if (!suits(descriptor, tag, arch))
            continue;
        if (!chosen) {
            chosen = descriptor;
        } else if (!text_equal(tag_of(chosen), tag_of(descriptor)) ||
                   !json_object_get(descriptor, "platform")) {
            refuse_choice(manifests, "it has several images, so add :TAG to choose one", err);
            return NULL;
        }
    }
    if (chosen)
        return chosen;
    problem = xasprintf("it has no image%s%.100s for %s", tag ? " " : "", tag ? tag : "", arch);
    refuse_choice(manifests, problem, err);
    free(problem);
    return NULL;
}

int oci_digest(const json_t *descriptor, struct digest *digest, struct error *err)
{
    const char *text = json_string_at(descriptor, "digest");

    if (!text || !text_starts_with(text, "sha256:") || !digest_parse(strchr(text, ':') + 1, digest))
        return error_set(err, ERR_INPUT, "'%.150s' is not a SHA-256 digest", text ? text : "");
    return 0;
}

/* Returns the path of a regular file that is inside the layout. The caller frees it. */
static char *find_file(const struct oci_layout *layout, const char *name, struct error *err)
{
    char *path = path_in_root(layout->dir, name, true, err);
    struct stat found;

    if (!path || (stat(path, &found) == 0 && S_ISREG(found.st_mode)))
        return path;
    error_format(err, ERR_INPUT, "it is not a complete OCI layout: it lacks %s", name + 1);
    free(path);
    return NULL;
}

static int show_hashing(void *context, double fraction, struct error *err)
{
    struct step_observer *observer = context;

    observer->advance(observer, fraction);
    return root_step_check_interrupt(observer, err);
}

/* Returns the path of the descriptor's blob if its content has that digest. The caller frees it. */
static char *verified_blob(const struct oci_layout *layout, const json_t *descriptor,
                           struct error *err)
{
    struct digest wanted, found;
    char *name, *path;
    int result;

    if (oci_digest(descriptor, &wanted, err) < 0)
        return NULL;
    name = xasprintf("/blobs/sha256/%s", wanted.text);
    path = find_file(layout, name, err);
    result = path ? step_hash_large_file(path, &found, show_hashing, layout->observer, err) : -1;
    if (result == 0 && !digest_equal(&wanted, &found))
        result =
            error_set(err, ERR_INPUT, "%s is damaged: its content has another digest", name + 1);
    free(name);
    if (result == 0)
        return path;
    free(path);
    return NULL;
}

/* Frees the path, which is NULL after an error. */
static json_t *read_json(char *path, struct error *err)
{
    struct buffer text = { 0 };
    json_t *value = NULL;
    json_error_t fault;

    if (path && file_read(path, JSON_LIMIT, &text, err) == 0 &&
        !(value = json_loadb(buffer_text(&text), text.length, 0, &fault)))
        error_format(err, ERR_INPUT, "%s is not JSON: %s", strrchr(path, '/') + 1, fault.text);
    buffer_free(&text);
    free(path);
    return value;
}

/* An index may lead to another, which has one image for each platform. */
static json_t *read_manifest(const struct oci_layout *layout, const char *tag, const char *arch,
                             struct error *err)
{
    json_t *document = read_json(find_file(layout, "/index.json", err), err);

    for (int depth = 0; document && depth < MOST_NESTING; depth++) {
        const json_t *descriptor = oci_choose(document, depth ? NULL : tag, arch, err);
        json_t *next = descriptor ? read_json(verified_blob(layout, descriptor, err), err) : NULL;

        json_decref(document);
        document = next;
        if (!json_object_get(document, "manifests"))
            return document;
    }
    if (document)
        error_format(err, ERR_LIMIT, "its indexes are nested more than %d deep", MOST_NESTING);
    json_decref(document);
    return NULL;
}

static int apply_layer(const struct oci_layout *layout, const json_t *descriptor, const char *label,
                       const char *root, struct error *err)
{
    const char *type = json_string_at(descriptor, "mediaType");
    char *path;
    int result;

    if (type && (!strstr(type, ".tar") || strstr(type, "encrypted")))
        return error_set(err, ERR_INPUT, "its type, %.100s, is not that of a plain layer", type);
    root_step_begin(layout->observer, "checking %s", label);
    path = verified_blob(layout, descriptor, err);
    if (!path)
        return -1;
    root_step_begin(layout->observer, "unpacking %s", label);
    result = root_step_extract(layout->observer, "layer", path, root, err);
    free(path);
    return result;
}

int oci_unpack(const char *layout_dir, const char *tag, const char *arch, const char *root,
               struct step_observer *observer, struct error *err)
{
    const struct oci_layout layout = { layout_dir, observer };
    json_t *manifest = read_manifest(&layout, tag, arch, err);
    const json_t *layers = json_object_get(manifest, "layers");
    const size_t count = json_array_size(layers);
    int result = manifest ? 0 : -1;

    if (manifest && !count)
        result = error_set(err, ERR_INPUT, "the image has no layers");
    for (size_t i = 0; result == 0 && i < count; i++) {
        char *label = xasprintf("layer %zu of %zu", i + 1, count);

        if (apply_layer(&layout, json_array_get(layers, i), label, root, err) < 0)
            result = error_prefix(err, "layer %zu", i + 1);
        free(label);
    }
    json_decref(manifest);
    return result;
}
