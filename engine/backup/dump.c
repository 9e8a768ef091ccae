#include "engine/backup/dump.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/state_file.h"
#include "common/text.h"
#include "db/store/state.h"
#include "engine/hosts/known_hosts_edit.h"

#define TMP_NAME ".railyard-draft" /* a dump that is being written */
#define NEWER ".railyard-newer"    /* a committed dump, being moved into place */

#define RETIRES "retire-" /* prefix of an empty file that marks an old file as retired */

static const struct state_file_format format = { 1, "remove it to restore only the tables" };

int dump_open(struct dump *dump, const char *dir, struct error *err)
{
    *dump = (struct dump){ xstrdup(dir), -1 };
    if (access(dir, R_OK) < 0)
        return error_errno(err, "cannot read %s", dir);
    dump->lock = file_lock_dir(dir, err);
    return dump->lock < 0 ? -1 : 0;
}

/* Lists the names in a subdirectory of the dump, sorted. A missing subdirectory has none. */
static int list_names(const struct dump *dump, const char *inner, struct strlist *names,
                      struct error *err)
{
    int fd = openat(dump->lock, inner, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), result = 0;
    DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    const struct dirent *entry;

    while (dir && (errno = 0, entry = readdir(dir)))
        if (*entry->d_name != '.')
            strlist_add(names, entry->d_name);
    if (errno && errno != ENOENT)
        result = error_errno(err, "cannot read %s/%s", dump->dir, inner);
    if (dir)
        closedir(dir);
    else
        file_close(&fd);
    strlist_sort(names);
    return result;
}

int dump_list(const struct dump *dump, struct strlist *paths, struct error *err)
{
    struct strlist all = { 0 }, newer = { 0 };
    int result = list_names(dump, NEWER, &newer, err) < 0 ? -1 : list_names(dump, ".", &all, err);

    FOR_EACH (name, &newer)
        strlist_add(&all, *name);
    strlist_sort_unique(&all);
    FOR_EACH (name, &all) {
        char *mark = xasprintf(RETIRES "%s", *name);
        bool is_newer = strlist_sorted_has(&newer, *name);

        if (is_newer ? !text_starts_with(*name, RETIRES) : !strlist_sorted_has(&newer, mark))
            strlist_addf(paths, "%s/%s%s", dump->dir, is_newer ? NEWER "/" : "", *name);
        free(mark);
    }
    strlist_free(&all);
    strlist_free(&newer);
    return result;
}

/* Moves one committed file into place or, for a RETIRES marker, retires the old file. "path" is
 * relative to the dump and "name" is its base name. Returns -1 with errno set on failure. */
static int put_in_place(const struct dump *dump, const char *path, const char *name)
{
    char *retired;
    int result;

    if (!text_starts_with(name, RETIRES))
        return renameat(dump->lock, path, dump->lock, name);
    name += strlen(RETIRES);
    retired = xasprintf(DUMP_RETIRED_FILE, name);
    result = renameat(dump->lock, name, dump->lock, retired) < 0 && errno != ENOENT
                 ? -1
                 : unlinkat(dump->lock, path, 0);
    free(retired);
    return result;
}

/* Moves a subdirectory's files into place if "keeps_files" is set, and otherwise deletes them. Then
 * removes the subdirectory. */
static int empty_dir(const struct dump *dump, const char *inner, bool keeps_files,
                     struct error *err)
{
    struct strlist names = { 0 };
    int result = list_names(dump, inner, &names, err);

    for (size_t i = 0; result == 0 && i < names.count; i++) {
        char *path = xasprintf("%s/%s", inner, names.items[i]);

        if (keeps_files ? put_in_place(dump, path, names.items[i]) < 0
                        : unlinkat(dump->lock, path, 0) < 0)
            result = error_errno(err, "cannot move %s/%s", dump->dir, path);
        free(path);
    }
    strlist_free(&names);
    if (result == 0 && unlinkat(dump->lock, inner, AT_REMOVEDIR) < 0 && errno != ENOENT)
        result = error_errno(err, "cannot remove %s/%s", dump->dir, inner);
    return result;
}

/* Creates the temporary subdirectory, after finishing or discarding what an interrupted writer left
 * behind. */
static int begin_tmp(struct dump *dump, struct error *err)
{
    if (empty_dir(dump, NEWER, true, err) < 0 || empty_dir(dump, TMP_NAME, false, err) < 0)
        return -1;
    if (mkdirat(dump->lock, TMP_NAME, 0700) < 0)
        return error_errno(err, "cannot write in %s", dump->dir);
    dump->has_tmp = true;
    return 0;
}

int dump_add(struct dump *dump, const char *name, const struct buffer *content, struct error *err)
{
    struct stat old;
    char *path;
    int fd, result;

    if (fstatat(dump->lock, name, &old, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(old.st_mode))
        return error_set(err, ERR_INPUT, "cannot write %s/%s: it is a directory", dump->dir, name);
    if (!dump->has_tmp && begin_tmp(dump, err) < 0)
        return -1;
    path = xasprintf(TMP_NAME "/%s", name);
    fd = openat(dump->lock, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    result =
        fd < 0 || file_write_all(fd, buffer_text(content), content->length) < 0 || fsync(fd) < 0
            ? -1
            : 0;
    if (result < 0)
        error_errno(err, "cannot write %s/%s", dump->dir, name);
    if (fd >= 0 && close(fd) < 0 && result == 0)
        result = error_errno(err, "cannot write %s/%s", dump->dir, name);
    free(path);
    return result;
}

int dump_retire(struct dump *dump, const char *name, struct error *err)
{
    char *mark = xasprintf(RETIRES "%s", name);
    int result = dump_add(dump, mark, &(struct buffer){ 0 }, err);

    free(mark);
    return result;
}

static int flush(const struct dump *dump, const char *inner, struct error *err)
{
    int fd = openat(dump->lock, inner, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int result = fd < 0 || (fsync(fd) < 0 && errno != EINVAL)
                     ? error_errno(err, "cannot flush %s", dump->dir)
                     : 0;

    file_close(&fd);
    return result;
}

int dump_commit(struct dump *dump, struct error *err)
{
    if (!dump->has_tmp)
        return 0;
    if (flush(dump, TMP_NAME, err) < 0)
        return -1;
    if (renameat(dump->lock, TMP_NAME, dump->lock, NEWER) < 0)
        return error_errno(err, "cannot write in %s", dump->dir);
    dump->has_tmp = false;
    return flush(dump, ".", err) < 0 || empty_dir(dump, NEWER, true, err) < 0
               ? -1
               : flush(dump, ".", err);
}

void dump_close(struct dump *dump)
{
    struct error ignored;

    if (dump->has_tmp)
        (void)empty_dir(dump, TMP_NAME, false, &ignored);
    file_close(&dump->lock);
    free(dump->dir);
}

/* Writes a JSON array with one item per line, so that dumps kept in git have readable diffs.
 * Releases the array. */
static void add_array(struct buffer *content, const char *key, json_t *array)
{
    buffer_printf(content, ",\n\"%s\":[", key);
    for (size_t i = 0; i < json_array_size(array); i++) {
        buffer_add_text(content, i ? ",\n" : "\n");
        json_append_to(content, json_array_get(array, i));
    }
    buffer_add_text(content, "\n]");
    json_decref(array);
}

int dump_add_state(struct dump *dump, struct db *db, const char *state_dir, struct error *err)
{
    json_t *rows = json_must(json_array());
    struct strlist host_keys = { 0 };
    struct buffer content = { 0 };
    int result = known_hosts_edit_export(state_dir, &host_keys, err);
    bool is_needed;

    state_export(db, rows);
    is_needed = json_array_size(rows) || host_keys.count ||
                faccessat(dump->lock, DUMP_STATE_FILE, F_OK, 0) == 0;
    buffer_printf(&content, "{\"version\":%d", format.version);
    add_array(&content, "state", rows);
    add_array(&content, "host_keys", json_from_list(&host_keys));
    buffer_add_text(&content, "}\n");
    if (result < 0 || db_status(db, err) < 0 ||
        (is_needed && dump_add(dump, DUMP_STATE_FILE, &content, err) < 0))
        result = -1;
    strlist_free(&host_keys);
    buffer_free(&content);
    return result;
}

int dump_read_state(struct db *db, const char *path, struct strlist *host_keys, struct error *err)
{
    json_t *top = state_file_load(&format, path, err);
    bool valid;

    if (!top)
        return -1;
    valid = json_to_list(json_object_get(top, "host_keys"), host_keys) &&
            state_import(db, json_object_get(top, "state"));
    FOR_EACH (line, host_keys)
        valid = valid && !strchr(*line, '\n');
    json_decref(top);
    if (valid)
        return 0;
    strlist_free(host_keys);
    return state_file_damaged(&format, path, err);
}
