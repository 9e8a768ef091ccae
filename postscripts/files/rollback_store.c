#include "postscripts/files/rollback_store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "common/file.h"
#include "common/file_label.h"
#include "common/text.h"
#include "postscripts/system/sysfs.h"

#define LOG_NAME "log"

enum {
    BLOCK = 4096,
    /* Copies leave this much of the limit to the log. A smaller copy is made on a full disk too. */
    LOG_RESERVE = 1 << 20,
};

/* A directory is named SEQUENCE-KEY. The sequence orders the runs, whatever the clocks say. */
static void list_runs(struct strlist *names)
{
    sysfs_list(names, ROLLBACK_DIR);
    strlist_sort(names);
}

static bool is_of_run(const char *name, const struct run_key *run)
{
    const char *dash = strchr(name, '-');

    return dash && text_equal(dash + 1, run->text);
}

static off_t in_blocks(off_t bytes)
{
    return (bytes + BLOCK - 1) / BLOCK * BLOCK;
}

static off_t size_of(const char *dir)
{
    DIR *stream = opendir(dir);
    struct stat status;
    off_t bytes = 0;

    for (const struct dirent *file; stream && (file = readdir(stream));)
        if (fstatat(dirfd(stream), file->d_name, &status, 0) == 0 && S_ISREG(status.st_mode))
            bytes += in_blocks(status.st_size);
    if (stream)
        closedir(stream);
    return bytes;
}

/* The log goes first, so that a run is either whole or gone. */
static int remove_run(const char *dir, struct error *err)
{
    DIR *stream = opendir(dir);
    int result = !stream || (unlinkat(dirfd(stream), LOG_NAME, 0) < 0 && errno != ENOENT) ? -1 : 0;

    for (const struct dirent *file; result == 0 && (file = readdir(stream));)
        if (unlinkat(dirfd(stream), file->d_name, 0) < 0 && errno != EISDIR)
            result = -1;
    if (result < 0 || rmdir(dir) < 0)
        result = error_errno(err, "cannot remove %s", dir);
    if (stream)
        closedir(stream);
    return result;
}

void rollback_store_init(struct rollback_store *store, const struct job *job)
{
    struct strlist names = { 0 };
    struct error next_time;

    *store = (struct rollback_store){ .run = &job->run, .log = -1 };
    if (job->mode == JOB_APPLY)
        list_runs(&names);
    FOR_EACH (name, &names) {
        char *dir = xasprintf(ROLLBACK_DIR "/%s", *name);
        struct stat status;

        if (stat(dir, &status) == 0 && time(NULL) - status.st_mtime > (time_t)ROLLBACK_DAYS * 86400)
            (void)remove_run(dir, &next_time);
        free(dir);
    }
    strlist_free(&names);
}

bool rollback_store_is_on(const struct rollback_store *store)
{
    return store->run && *store->run->text;
}

/* A diskless node's root is an overlay in memory. */
static bool is_in_memory(const char *dir)
{
    struct statfs system;

    return statfs(dir, &system) == 0 &&
           (system.f_type == TMPFS_MAGIC || (unsigned)system.f_type == RAMFS_MAGIC ||
            system.f_type == OVERLAYFS_SUPER_MAGIC);
}

/* Removes the oldest runs until this many more bytes fit, and counts those as used. */
static int take_room(struct rollback_store *store, off_t bytes, off_t reserve, struct error *err)
{
    struct earlier_runs *earlier = &store->earlier;
    off_t total = store->used + bytes;

    if (total + reserve > store->limit)
        return error_set(err, ERR_LIMIT, "the old files of this run exceed the limit of %d MiB",
                         (int)(store->limit >> 20));
    for (size_t i = earlier->removed; i < earlier->count; i++)
        total += earlier->items[i].bytes;
    while (total > store->limit || earlier->count - earlier->removed >= ROLLBACK_RUNS) {
        if (remove_run(earlier->items[earlier->removed].dir, err) < 0)
            return -1;
        total -= earlier->items[earlier->removed++].bytes;
    }
    store->used += bytes;
    return 0;
}

/* A job can sync twice, or go on after a reboot, and then finds its own directory. */
static void choose_dir(struct rollback_store *store)
{
    struct strlist names = { 0 };
    unsigned long last = 0;

    list_runs(&names);
    FOR_EACH (name, &names) {
        char *dir = xasprintf(ROLLBACK_DIR "/%s", *name);

        last = strtoul(*name, NULL, 10);
        if (!store->dir && is_of_run(*name, store->run))
            store->dir = dir;
        else
            *APPEND(&store->earlier) = (struct earlier_run){ dir, size_of(dir) };
    }
    if (!store->dir)
        store->dir = xasprintf(ROLLBACK_DIR "/%010lu-%s", last + 1, store->run->text);
    store->used = size_of(store->dir);
    strlist_free(&names);
}

/* Opens the log, without a last line that was cut short. */
static int open_log(struct rollback_store *store, struct error *err)
{
    char *path = xasprintf("%s/" LOG_NAME, store->dir);
    struct buffer text = { 0 };
    int result =
        file_read(path, FILE_INPUT_LIMIT, &text, err) < 0 && err->kind != ERR_NOT_FOUND ? -1 : 0;
    const char *end = memrchr(buffer_text(&text), '\n', text.length);

    buffer_truncate(&text, end ? (size_t)(end + 1 - buffer_text(&text)) : 0);
    if (result == 0)
        result = file_update(path, &text, 0600, err);
    if (result == 0 && (store->log = open(path, O_WRONLY | O_APPEND | O_CLOEXEC)) < 0)
        result = error_errno(err, "cannot write %s", path);
    buffer_free(&text);
    free(path);
    return result;
}

static int break_down(struct rollback_store *store, const struct error *err)
{
    store->broken = *err;
    return -1;
}

static int get_ready(struct rollback_store *store, struct error *err)
{
    if (store->broken.kind) {
        *err = store->broken;
        return -1;
    }
    if (store->dir)
        return 0;
    choose_dir(store);
    store->limit = is_in_memory(WIRE_NODE_DIR) ? ROLLBACK_BYTES_IN_MEMORY : ROLLBACK_BYTES;
    if (file_make_dir(ROLLBACK_DIR, 0700, err) < 0 || take_room(store, 0, 0, err) < 0 ||
        file_make_dir(store->dir, 0700, err) < 0 || open_log(store, err) < 0)
        return break_down(store, err);
    return 0;
}

static int write_lines(struct rollback_store *store, const struct buffer *lines, struct error *err)
{
    if (take_room(store, (off_t)lines->length, 0, err) < 0)
        return break_down(store, err);
    if (file_write_all(store->log, lines->data, lines->length) == 0 && fdatasync(store->log) == 0)
        return 0;
    error_format_errno(err, "cannot write %s/" LOG_NAME, store->dir);
    return break_down(store, err);
}

static off_t largest_copy(const struct rollback_store *store)
{
    return store->limit / 4;
}

static int keep_copy(struct rollback_store *store, const struct file_state *state,
                     const struct buffer *content, struct error *err)
{
    char *path;
    int result;

    if (!digest_is_set(&state->digest))
        return error_set(err, ERR_LIMIT, "the old file is larger than the limit of %d MiB",
                         (int)(largest_copy(store) >> 20));
    if (file_exists_in(store->dir, state->digest.text))
        return 0;
    if (content->length > LOG_RESERVE && !file_system_has_room(store->log, (double)content->length))
        return error_set(err, ERR_LIMIT, "there is too little free space for the old file");
    if (take_room(store, in_blocks((off_t)content->length), LOG_RESERVE, err) < 0)
        return -1;
    path = xasprintf("%s/%s", store->dir, state->digest.text);
    result = file_replace_private(path, buffer_text(content), content->length, err);
    free(path);
    return result;
}

/* Fills *state, and copies the file if there is one. */
static int keep_file(struct rollback_store *store, const char *path, struct file_state *state,
                     struct error *err)
{
    struct buffer content = { 0 };
    int result = file_state_read(path, largest_copy(store), state, &content, err);

    if (result == 0 && state->kind == PATH_FILE)
        result = keep_copy(store, state, &content, err);
    buffer_free(&content);
    return result;
}

/* Adds a line for each directory that will be made on the way to the path, the topmost first. */
static void log_new_parents(const char *path, struct buffer *lines)
{
    char *dir = xstrdup(path);

    for (char *slash = dir; (slash = strchr(slash + 1, '/')); *slash = '/') {
        struct stat status;

        *slash = '\0';
        if (lstat(dir, &status) < 0 && errno == ENOENT)
            rollback_log_add_file(lines, &(struct logged_file){ .path = dir,
                                                                .phase = SYNC_PHASE_OTHERS,
                                                                .after.kind = PATH_DIR });
    }
    free(dir);
}

/* Sets *unkept if a copy cannot be made. The change is then still logged, so that a rollback can
 * name the file. */
static int describe(struct rollback_store *store, const struct coming_change *change,
                    struct logged_file *file, struct error *unkept, struct error *err)
{
    const struct file_install *install = change->install;
    struct buffer content = { 0 };
    struct error problem;
    int result = file_state_read(change->path, largest_copy(store), &file->before, &content, err);

    if (install)
        file->after = file_state_after(install);
    else if (result == 0)
        result = file_state_read(change->path, largest_copy(store), &file->after, NULL, err);
    if (result == 0 && install && file->before.kind == PATH_FILE) {
        if (!file_install_needs_content(install))
            file->before.digest = file->after.digest;
        else if (keep_copy(store, &file->before, &content, &problem) < 0)
            *unkept = problem;
    }
    for (size_t i = 0; result == 0 && change->memory && i < change->memory->count; i++) {
        struct file_state state;
        bool is_kept = keep_file(store, change->memory->items[i], &state, &problem) == 0;

        pairs_set(&file->memory, change->memory->items[i], is_kept ? state.digest.text : "lost");
        if (!is_kept)
            *unkept = problem;
        file_state_free(&state);
    }
    strlist_split(&file->then_run, change->then_run, "\n");
    buffer_free(&content);
    return result;
}

int rollback_store_add(struct rollback_store *store, const struct coming_change *change,
                       struct error *err)
{
    struct logged_file file = { .path = xstrdup(change->path), .phase = change->phase };
    struct buffer lines = { 0 };
    struct error unkept = { 0 };
    int result = get_ready(store, err) < 0 ? -1 : describe(store, change, &file, &unkept, err);

    if (result == 0) {
        if (file.before.kind == PATH_ABSENT)
            log_new_parents(file.path, &lines);
        rollback_log_add_file(&lines, &file);
        result = write_lines(store, &lines, err);
    }
    if (result == 0 && unkept.kind) {
        *err = unkept;
        result = -1;
    }
    logged_file_free(&file);
    buffer_free(&lines);
    return result;
}

int rollback_store_add_script(struct rollback_store *store, const struct manifest_entry *script,
                              const char *installed, struct error *err)
{
    const struct logged_script logged = { .name = script->path,
                                          .digest = script->digest,
                                          .installed = (char *)installed,
                                          .runs_always = script->kind == ENTRY_RUN_ALWAYS };
    struct file_state cached = { 0 };
    struct buffer line = { 0 };
    int result;

    if (!installed && strlist_has(&store->scripts, script->path))
        return 0;
    rollback_log_add_script(&line, &logged);
    result = get_ready(store, err) < 0 ? -1 : write_lines(store, &line, err);
    if (result == 0 && !logged.runs_always)
        result = keep_file(store, cache_path(&script->digest).text, &cached, err);
    if (result == 0 && !logged.runs_always && !digest_equal(&cached.digest, &script->digest))
        result = error_set(err, ERR_NOT_FOUND, "%s has not arrived", script->path);
    if (result == 0)
        strlist_add_once(&store->scripts, script->path);
    file_state_free(&cached);
    buffer_free(&line);
    return result;
}

void rollback_store_free(struct rollback_store *store)
{
    if (store->run)
        file_close(&store->log); /* Each line has been flushed. */
    FOR_EACH (run, &store->earlier)
        free(run->dir);
    free(store->earlier.items);
    strlist_free(&store->scripts);
    free(store->dir);
    *store = (struct rollback_store){ 0 };
}

char *rollback_store_find(const struct run_key *run)
{
    struct strlist names = { 0 };
    char *dir = NULL;

    list_runs(&names);
    FOR_EACH (name, &names)
        if (!dir && is_of_run(*name, run) && sysfs_exists(ROLLBACK_DIR "/%s/" LOG_NAME, *name))
            dir = xasprintf(ROLLBACK_DIR "/%s", *name);
    strlist_free(&names);
    return dir;
}

int rollback_store_read_log(const char *dir, struct rollback_log *log, struct error *err)
{
    char *path = xasprintf("%s/" LOG_NAME, dir);
    struct buffer text = { 0 };
    int result = file_read(path, FILE_INPUT_LIMIT, &text, err);

    if (result == 0 && rollback_log_parse(&text, log, err) < 0)
        result = error_prefix(err, "cannot use %s", path);
    if (result < 0)
        err->failure = FAIL_NO_COPY;
    buffer_free(&text);
    free(path);
    return result;
}

int rollback_store_read_copy(const char *dir, const struct digest *digest, struct buffer *content,
                             struct error *err)
{
    char *path = xasprintf("%s/%s", dir, digest->text);
    int result = 0;

    if (!digest_is_set(digest) || access(path, F_OK) < 0) {
        result = error_set(err, ERR_NOT_FOUND,
                           "no copy was kept, since it was too large or there was no room");
    } else if (file_read(path, FILE_INPUT_LIMIT, content, err) < 0) {
        result = -1;
    } else {
        struct digest found = digest_of_bytes(buffer_text(content), content->length);

        if (!digest_equal(&found, digest))
            result = error_set(err, ERR_INPUT, "its copy %s is damaged", path);
    }
    if (result < 0)
        err->failure = FAIL_NO_COPY;
    free(path);
    return result;
}
