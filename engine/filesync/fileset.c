#include "engine/filesync/fileset.h"

#include <string.h>

struct fileset {
    struct source_files files;
    struct source_file manifest;
    const struct source_file **by_digest; /* the files and the manifest, sorted */
    unsigned references;
};

static int compare_files(const void *a, const void *b)
{
    const struct source_file *const *left = a, *const *right = b;

    return strcmp((*left)->entry.digest.text, (*right)->entry.digest.text);
}

struct fileset *fileset_create(struct source_files *files)
{
    struct fileset *fileset = xcalloc(1, sizeof(*fileset));

    *fileset = (struct fileset){ *files, .references = 1 };
    fileset->by_digest = xcalloc(files->count + 1, sizeof(const struct source_file *));
    for (size_t i = 0; i < files->count; i++) {
        manifest_encode(&(struct manifest){ &files->items[i].entry, 1 }, &fileset->manifest.bytes);
        fileset->by_digest[i] = &files->items[i];
    }
    source_file_rehash(&fileset->manifest);
    fileset->by_digest[files->count] = &fileset->manifest;
    qsort(fileset->by_digest, files->count + 1, sizeof(const struct source_file *), compare_files);
    *files = (struct source_files){ 0 };
    return fileset;
}

struct fileset *fileset_ref(struct fileset *fileset)
{
    fileset->references++;
    return fileset;
}

void fileset_unref(struct fileset *fileset)
{
    if (!fileset || --fileset->references)
        return;
    source_files_free(&fileset->files);
    source_file_free(&fileset->manifest);
    free(fileset->by_digest);
    free(fileset);
}

struct digest fileset_digest(const struct fileset *fileset)
{
    return fileset->manifest.entry.digest;
}

const struct source_file *fileset_find(const struct fileset *fileset, const struct digest *digest)
{
    const struct source_file sought = { .entry.digest = *digest }, *key = &sought;
    const struct source_file **found =
        fileset ? bsearch(&key, fileset->by_digest, fileset->files.count + 1,
                          sizeof(const struct source_file *), compare_files)
                : NULL;

    return found ? *found : NULL;
}

const struct source_files *fileset_files(const struct fileset *fileset)
{
    return &fileset->files;
}
