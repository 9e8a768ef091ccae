#include "engine/image/versions.h"

#include <stdio.h>
#include <string.h>

#include "common/file.h"
#include "common/state_file.h"
#include "common/text.h"

#define INDEX "/" VERSIONS_DIR "/index.json"

static const struct state_file_format format = { 1, "remove it and run packimage" };

bool version_id_is_valid(const char *text)
{
    return strlen(text) == VERSION_ID_LENGTH && !text[strspn(text, TEXT_DIGITS "abcdef")];
}

const char *version_id_in(const char *text)
{
    const char *at = text ? strrchr(text, '@') : NULL;

    return at && at > text && version_id_is_valid(at + 1) ? at + 1 : NULL;
}

const char *version_named_by(const char *text, struct pool *pool)
{
    const char *word = text ? strstr(text, " " VERSION_WORD) : NULL;

    if (!word)
        return NULL;
    word += strlen(" " VERSION_WORD);
    word = pool_bytes(pool, word, strcspn(word, TEXT_BLANKS "'"));
    return version_id_in(word) ? word : NULL;
}

static bool decode(json_t *value, struct image_versions *versions)
{
    const char *id, *digest, *kernel, *source;
    struct image_version *version;
    json_int_t time, size;
    json_t *notes;

    if (json_unpack(value, "{s:s, s:I, s:I, s:s, s:s, s:s, s:o}", "id", &id, "time", &time, "size",
                    &size, "sha256", &digest, "kernel", &kernel, "source", &source, "notes",
                    &notes) < 0 ||
        !version_id_is_valid(id) || size <= 0 || image_versions_find(versions, id))
        return false;
    version = APPEND(versions);
    *version = (struct image_version){ .time = time,
                                       .root_size = size,
                                       .kernel_release = pool_text(&versions->pool, kernel) };
    version->is_labelled = json_is_true(json_object_get(value, "selinux"));
    memcpy(version->id, id, sizeof(version->id));
    return digest_parse(digest, &version->root_digest) && digest_parse(source, &version->source) &&
           json_to_list(notes, &version->notes);
}

int image_versions_load(const char *dir, struct image_versions *versions, struct error *err)
{
    char *path = xasprintf("%s" INDEX, dir);
    json_t *index = state_file_load(&format, path, err), *entry;
    const json_t *list = json_object_get(index, "versions");
    int result = index || err->kind == ERR_NOT_FOUND ? 0 : -1;
    size_t i;

    *versions = (struct image_versions){ 0 };
    if (index && !json_is_array(list))
        result = state_file_damaged(&format, path, err);
    json_array_foreach (list, i, entry)
        if (result == 0 && !decode(entry, versions))
            result = state_file_damaged(&format, path, err);
    if (result < 0)
        image_versions_free(versions);
    json_decref(index);
    free(path);
    return result;
}

int image_versions_save(const char *dir, const struct image_versions *versions, struct error *err)
{
    json_t *index = state_file_create(&format), *list = json_must(json_array());
    char *path = xasprintf("%s" INDEX, dir);
    struct buffer text = { 0 };
    int result;

    FOR_EACH (version, versions)
        json_push(list,
                  json_pack("{s:s, s:I, s:I, s:s, s:s, s:s, s:o, s:b}", "id", version->id, "time",
                            (json_int_t)version->time, "size", (json_int_t)version->root_size,
                            "sha256", version->root_digest.text, "kernel", version->kernel_release,
                            "source", version->source.text, "notes",
                            json_from_list(&version->notes), "selinux", version->is_labelled));
    json_put(index, "versions", list);
    json_append_to(&text, index);
    /* Commands that only read, such as railyard status, need not run as root. */
    result = file_update(path, &text, 0644, err);
    buffer_free(&text);
    json_decref(index);
    free(path);
    return result;
}

void image_versions_free(struct image_versions *versions)
{
    FOR_EACH (version, versions)
        strlist_free(&version->notes);
    free(versions->items);
    pool_free(&versions->pool);
    *versions = (struct image_versions){ 0 };
}

struct image_version *image_versions_find(const struct image_versions *versions, const char *id)
{
    FOR_EACH (version, versions)
        if (text_equal(version->id, id))
            return version;
    return NULL;
}

void image_versions_drop(struct image_versions *versions, struct image_version *version)
{
    size_t later = --versions->count - (size_t)(version - versions->items);

    strlist_free(&version->notes);
    memmove(version, version + 1, later * sizeof(*version));
}

void image_versions_promote(struct image_versions *versions, const struct image_version *version)
{
    struct image_version copy = *version, *same = image_versions_find(versions, version->id);

    copy.kernel_release = pool_text(&versions->pool, version->kernel_release);
    copy.notes = (struct strlist){ 0 };
    FOR_EACH (note, &version->notes)
        strlist_add(&copy.notes, *note);
    if (same)
        image_versions_drop(versions, same);
    (void)APPEND(versions);
    memmove(versions->items + 1, versions->items, (versions->count - 1) * sizeof(copy));
    versions->items[0] = copy;
}
