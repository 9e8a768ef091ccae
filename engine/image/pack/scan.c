#include "engine/image/pack/scan.h"

#include <errno.h>
#include <fts.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#include "common/text.h"

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Unlike the mtime, the ctime cannot be set back, and it follows ACLs and extended attributes. */
static void add_state(struct hasher *hasher, const char *path, const struct stat *status)
{
    const int64_t facts[] = { (int64_t)status->st_ino, status->st_mode,
                              status->st_uid,          status->st_gid,
                              status->st_size,         status->st_mtim.tv_sec,
                              status->st_mtim.tv_nsec, status->st_ctim.tv_sec,
                              status->st_ctim.tv_nsec };

    hasher_add(hasher, path, strlen(path) + 1);
    hasher_add(hasher, facts, sizeof(facts));
}

int root_scan(const char *root, struct root_scan *scan, struct error *err)
{
    char *top = xstrdup(root);
    FTS *tree = fts_open((char *[]){ top, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, by_name);
    int result = tree ? 0 : error_errno(err, "cannot read %s", root);
    struct hasher hasher;
    FTSENT *entry;

    *scan = (struct root_scan){ 0 };
    hasher_init(&hasher);
    while (result == 0 && (errno = 0, entry = fts_read(tree))) {
        const char *path = entry->fts_path + strlen(root);

        if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS) {
            errno = entry->fts_errno;
            result = error_errno(err, "cannot read %s", entry->fts_path);
        } else if (entry->fts_info != FTS_DP) {
            entry->fts_number = (long)scan->count;
            *APPEND(scan) = (struct root_file){
                .path = pool_text(&scan->pool, path),
                .parent = entry->fts_level ? (size_t)entry->fts_parent->fts_number : 0,
                .mode = entry->fts_statp->st_mode,
                .size = entry->fts_statp->st_size,
                .device = entry->fts_statp->st_dev,
                .inode = entry->fts_statp->st_ino,
                .has_other_names =
                    S_ISREG(entry->fts_statp->st_mode) && entry->fts_statp->st_nlink > 1,
            };
            add_state(&hasher, path, entry->fts_statp);
        }
    }
    if (result == 0 && errno)
        result = error_errno(err, "cannot read %s", root);
    scan->state = hasher_finish(&hasher);
    if (tree)
        (void)fts_close(tree);
    free(top);
    return result;
}

void root_scan_free(struct root_scan *scan)
{
    free(scan->items);
    pool_free(&scan->pool);
    *scan = (struct root_scan){ 0 };
}

struct root_file *root_scan_find(const struct root_scan *scan, const char *path)
{
    FOR_EACH (file, scan)
        if (text_equal(file->path, path))
            return file;
    return NULL;
}
