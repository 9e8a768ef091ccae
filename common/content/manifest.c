#include "common/content/manifest.h"

#include <string.h>

#include "common/json.h"

bool manifest_entry_has_content(const struct manifest_entry *entry)
{
    return entry->kind != ENTRY_DIR;
}

static char *copy_if_set(const char *text)
{
    return text ? xstrdup(text) : NULL;
}

struct manifest_entry manifest_entry_copy(const struct manifest_entry *entry)
{
    struct manifest_entry copy = *entry;

    copy.path = xstrdup(entry->path);
    copy.inner = copy_if_set(entry->inner);
    copy.then_run = copy_if_set(entry->then_run);
    copy.origin_list = copy_if_set(entry->origin_list);
    copy.owner.name = copy_if_set(entry->owner.name);
    copy.group.name = copy_if_set(entry->group.name);
    return copy;
}

void manifest_entry_free(struct manifest_entry *entry)
{
    free(entry->path);
    free(entry->inner);
    free(entry->then_run);
    free(entry->origin_list);
    free(entry->owner.name);
    free(entry->group.name);
}

static json_t *encode_text(const char *text)
{
    return text ? json_from_text(text) : json_null();
}

/* Writes one JSON array per line, so that a large manifest is never one JSON tree in memory. */
void manifest_encode(const struct manifest *manifest, struct buffer *bytes)
{
    FOR_EACH (entry, manifest) {
        json_t *fields = json_must(
            json_pack("[i oooo sI ib oI oI I]", entry->kind, encode_text(entry->path),
                      encode_text(entry->inner), encode_text(entry->then_run),
                      encode_text(entry->origin_list), entry->digest.text, (json_int_t)entry->size,
                      (int)entry->mode, entry->keeps_mode, encode_text(entry->owner.name),
                      (json_int_t)entry->owner.number, encode_text(entry->group.name),
                      (json_int_t)entry->group.number, (json_int_t)entry->modified));

        json_append_to(bytes, fields);
        buffer_add_char(bytes, '\n');
        json_decref(fields);
    }
}

static bool decode_entry(json_t *fields, struct manifest_entry *entry)
{
    json_t *path, *inner, *then_run, *origin_list, *owner, *group;
    json_int_t size, uid, gid, modified;
    int kind, mode, keeps_mode;
    const char *digest;

    if (json_unpack(fields, "[i oooo sI ib oI oI I!]", &kind, &path, &inner, &then_run,
                    &origin_list, &digest, &size, &mode, &keeps_mode, &owner, &uid, &group, &gid,
                    &modified) < 0 ||
        kind < ENTRY_FILE || kind > ENTRY_RUN_ALWAYS)
        return false;
    *entry = (struct manifest_entry){
        .kind = (enum manifest_entry_kind)kind,
        .path = json_to_text(path),
        .inner = json_to_text(inner),
        .then_run = json_to_text(then_run),
        .origin_list = json_to_text(origin_list),
        .size = (off_t)size,
        .mode = (mode_t)mode & 07777,
        .keeps_mode = keeps_mode,
        .owner = { json_to_text(owner), (unsigned)uid },
        .group = { json_to_text(group), (unsigned)gid },
        .modified = (time_t)modified,
    };
    return entry->path && entry->path[0] == '/' &&
           (!manifest_entry_has_content(entry) || digest_parse(digest, &entry->digest));
}

int manifest_decode(const struct buffer *bytes, struct manifest *manifest, struct error *err)
{
    *manifest = (struct manifest){ 0 };
    for (size_t at = 0; at < bytes->length;) {
        size_t length = strcspn(bytes->data + at, "\n");
        json_t *fields = json_loadb(bytes->data + at, length, 0, NULL);
        bool valid = decode_entry(fields, APPEND(manifest));

        json_decref(fields);
        if (!valid)
            return error_set(err, ERR_PROTOCOL, "a list of files is malformed");
        at += length + 1;
    }
    return 0;
}

void manifest_free(struct manifest *manifest)
{
    FOR_EACH (entry, manifest)
        manifest_entry_free(entry);
    free(manifest->items);
    *manifest = (struct manifest){ 0 };
}
