#include "postscripts/files/script_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "common/exec_policy.h"
#include "common/file.h"
#include "common/file_label.h"
#include "common/text.h"
#include "postscripts/cache/gc_roots.h"
#include "postscripts/files/file_install.h"
#include "postscripts/runner/statedir.h"

#define PLACED WIRE_NODE_DIR "/tree" /* This holds the manifest that was last installed. */
#define MYPOSTSCRIPT JOB_TREE "/mypostscript"

/* Fetches the content of the entries that differ into the cache. An entry that cannot be compared
 * counts as different, since it may be changing between file and directory. */
static int fetch_differences(struct install_ctx *installer, const struct manifest *manifest,
                             bool *differs, struct error *err)
{
    struct file_install install = { 0 };
    struct digests wanted = { 0 };
    int result;

    FOR_EACH (entry, manifest) {
        bool unseen = file_install_observe(&install, installer, entry, err) < 0;

        *differs = *differs || unseen || install.difference != DIFFERS_NOT;
        if (manifest_entry_has_content(entry) && (unseen || file_install_needs_content(&install)))
            *APPEND(&wanted) = entry->digest;
    }
    result = cache_fill(installer->ctx, &wanted, err);
    file_install_free(&install);
    free(wanted.items);
    return result;
}

static char *key_of(const struct manifest_entry *entry)
{
    return xasprintf("%d%s", entry->kind, entry->path);
}

/* Removes what the new manifest no longer has. It goes backwards, so that a directory comes after
 * its files. A directory that still holds unmanaged files is kept. */
static int remove_dropped(const struct manifest *old, const struct manifest *new, struct error *err)
{
    struct strlist kept = { 0 };
    int result = 0;

    FOR_EACH (entry, new)
        strlist_add_owned(&kept, key_of(entry));
    strlist_sort(&kept);
    for (size_t i = old->count; result == 0 && i-- > 0;) {
        const char *path = old->items[i].path;
        char *key = key_of(&old->items[i]);

        if (!strlist_sorted_has(&kept, key) && remove(path) < 0 && errno != ENOENT &&
            errno != ENOTEMPTY && errno != ENOTDIR)
            result = error_errno(err, "cannot remove %s", path);
        free(key);
    }
    strlist_free(&kept);
    return result;
}

static int retire_old(const struct manifest *manifest, struct error *err)
{
    struct buffer placed = { 0 }, wanted = { 0 };
    struct manifest old = { 0 };
    struct error unknown;
    int result = 0;

    manifest_encode(manifest, &wanted);
    if (file_read(PLACED, FILE_INPUT_LIMIT, &placed, &unknown) == 0 &&
        !buffer_equal(&placed, &wanted) && manifest_decode(&placed, &old, &unknown) == 0)
        result = remove_dropped(&old, manifest, err);
    if (result == 0)
        result = file_update(PLACED, &wanted, 0600, err);
    manifest_free(&old);
    buffer_free(&placed);
    buffer_free(&wanted);
    return result;
}

static int place_all(struct install_ctx *installer, const struct manifest *manifest,
                     struct error *err)
{
    struct file_install install = { 0 };
    int result = 0;

    for (size_t i = 0; result == 0 && i < manifest->count; i++)
        if (file_install_observe(&install, installer, &manifest->items[i], err) < 0 ||
            (install.difference != DIFFERS_NOT &&
             file_install_apply(&install, installer, NULL, err) < 0))
            result = error_prefix(err, "%s", install.path);
    file_install_free(&install);
    return result;
}

/* The policy is asked about all of the files at once, also about those that are still missing. */
static int mend_labels(const struct manifest *manifest, struct error *err)
{
    file_label_expect(MYPOSTSCRIPT, S_IFREG);
    FOR_EACH (entry, manifest)
        file_label_expect(entry->path, entry->kind == ENTRY_DIR ? S_IFDIR : S_IFREG);
    if (file_label_mend(JOB_TREE, err) < 0)
        return -1;
    FOR_EACH (entry, manifest)
        if (file_label_mend(entry->path, err) < 0)
            return -1;
    return file_label_mend(MYPOSTSCRIPT, err);
}

static bool is_shell_name(const char *name)
{
    return *name && !strspn(name, TEXT_DIGITS) && !name[strspn(name, TEXT_LETTERS TEXT_DIGITS "_")];
}

/* Writes mypostscript. Site scripts grep it or source it, so it sets the variables and runs
 * nothing. Unless "differs" is NULL, this only sets *differs if the file would change. */
static int write_mypostscript(struct install_ctx *installer, bool *differs, struct error *err)
{
    struct manifest_entry file = { ENTRY_FILE, xstrdup(MYPOSTSCRIPT), .mode = 0700 };
    struct file_install install = { 0 };
    struct buffer text = { 0 };
    int result;

    buffer_add_text(&text, "#!/bin/bash\n# The variables of Railyard's last job on this node.\n");
    FOR_EACH (variable, &installer->ctx->job->variables) {
        char *word = text_shell_word(variable->value);

        if (is_shell_name(variable->name))
            buffer_printf(&text, "%s=%s\nexport %s\n", variable->name, word, variable->name);
        free(word);
    }
    file.size = (off_t)text.length;
    file.digest = digest_of_bytes(text.data, text.length);
    result = file_install_observe(&install, installer, &file, err);
    if (differs)
        *differs = *differs || install.difference != DIFFERS_NOT;
    else if (result == 0 && install.difference != DIFFERS_NOT)
        result = file_install_apply(&install, installer, &text, err);
    file_install_free(&install);
    manifest_entry_free(&file);
    buffer_free(&text);
    return result < 0 ? error_prefix(err, MYPOSTSCRIPT) : 0;
}

static int update(struct install_ctx *installer, struct manifest *manifest, struct error *err)
{
    const struct digest *digest = &installer->ctx->job->tree;
    bool differs = false;

    if (mkdir_root_only(JOB_TREE, 0755, err) < 0 ||
        cache_read_manifest(installer->ctx, digest, manifest, err) < 0 ||
        gc_roots_keep_manifest("tree", digest, manifest, err) < 0 ||
        mend_labels(manifest, err) < 0 ||
        fetch_differences(installer, manifest, &differs, err) < 0 ||
        retire_old(manifest, err) < 0 || (differs && place_all(installer, manifest, err) < 0) ||
        write_mypostscript(installer, NULL, err) < 0)
        return error_prefix(err, "cannot update " JOB_TREE);
    return 0;
}

void script_dir_execute(struct script_ctx *ctx, struct event *finish)
{
    struct manifest manifest = { 0 };
    struct install_ctx installer;
    struct error err;

    *finish = (struct event){ EVENT_FINISH };
    /* No flush is needed, because the next run repairs whatever a crash has damaged. */
    install_ctx_init(&installer, ctx, false);
    if (update(&installer, &manifest, &err) < 0)
        event_fail(finish, 1, err.failure, err.text);
    manifest_free(&manifest);
    install_ctx_free(&installer);
}

struct tree_preview {
    struct install_ctx installer;
    struct manifest manifest;
    struct buffer placed;
    int original; /* This is the node's own JOB_TREE, once that is covered. */
    bool is_mounted;
};

static int cover_tree(struct tree_preview *preview, struct error *err)
{
    preview->original = open(JOB_TREE, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    preview->is_mounted =
        preview->original >= 0 && unshare(CLONE_NEWNS) == 0 &&
        mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0 &&
        mount("railyard", JOB_TREE, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755") == 0;
    return preview->is_mounted ? 0 : error_errno(err, "cannot mount a private copy over it");
}

/* Links to the files of one directory that an update would keep, since Railyard did not put them
 * there. "managed" is sorted. */
static int link_unmanaged(const struct tree_preview *preview, const char *dir,
                          const struct strlist *managed, struct error *err)
{
    char *original =
        xasprintf("/proc/%d/fd/%d%s", (int)getpid(), preview->original, dir + strlen(JOB_TREE));
    DIR *stream = opendir(original);
    int result = 0;

    for (const struct dirent *file; stream && result == 0 && (file = readdir(stream));) {
        char *path = xasprintf("%s/%s", dir, file->d_name),
             *target = xasprintf("%s/%s", original, file->d_name);

        if (!strlist_sorted_has(managed, path) && symlink(target, path) < 0 && errno != EEXIST)
            result = error_errno(err, "cannot make %s", path);
        free(path);
        free(target);
    }
    if (stream)
        closedir(stream);
    free(original);
    return result;
}

static int link_all_unmanaged(const struct tree_preview *preview, struct error *err)
{
    struct strlist managed = { 0 };
    struct manifest old;
    struct error unknown;
    int result;

    if (manifest_decode(&preview->placed, &old, &unknown) == 0)
        FOR_EACH (entry, &old)
            strlist_add(&managed, entry->path);
    strlist_sort(&managed);
    result = link_unmanaged(preview, JOB_TREE, &managed, err);
    FOR_EACH (entry, &preview->manifest)
        if (result == 0 && entry->kind == ENTRY_DIR && text_starts_with(entry->path, JOB_TREE "/"))
            result = link_unmanaged(preview, entry->path, &managed, err);
    manifest_free(&old);
    strlist_free(&managed);
    return result;
}

static bool is_placed(struct tree_preview *preview)
{
    struct buffer wanted = { 0 };
    struct error never;
    bool is_same;

    manifest_encode(&preview->manifest, &wanted);
    is_same = file_read(PLACED, FILE_INPUT_LIMIT, &preview->placed, &never) == 0 &&
              buffer_equal(&preview->placed, &wanted);
    buffer_free(&wanted);
    return is_same;
}

static int enter_preview(struct tree_preview *preview, struct error *err)
{
    struct install_ctx *installer = &preview->installer;
    bool differs;

    if (mkdir_root_only(JOB_TREE, 0755, err) < 0 ||
        cache_read_manifest(installer->ctx, &installer->ctx->job->tree, &preview->manifest, err) <
            0)
        return -1;
    differs = !is_placed(preview) || is_on_noexec(JOB_TREE);
    if (fetch_differences(installer, &preview->manifest, &differs, err) < 0 ||
        write_mypostscript(installer, &differs, err) < 0)
        return -1;
    if (differs &&
        (cover_tree(preview, err) < 0 || mend_labels(&preview->manifest, err) < 0 ||
         fetch_differences(installer, &preview->manifest, &differs, err) < 0 ||
         place_all(installer, &preview->manifest, err) < 0 ||
         write_mypostscript(installer, NULL, err) < 0 || link_all_unmanaged(preview, err) < 0))
        return -1;
    return chdir(JOB_TREE) < 0 ? error_errno(err, "cannot enter it") : 0;
}

void script_dir_preview(struct script_ctx *ctx,
                        void (*run)(struct script_ctx *ctx, struct event *finish),
                        struct event *finish)
{
    struct tree_preview preview = { .original = -1 };
    bool was_missing = access(JOB_TREE, F_OK) < 0;
    struct error err;

    install_ctx_init(&preview.installer, ctx, false);
    if (enter_preview(&preview, &err) == 0) {
        run(ctx, finish);
    } else {
        error_format_prefix(&err, "cannot show the new " JOB_TREE " to a dry run");
        ctx_finish(ctx, &err, finish);
    }
    /* If this fails, only an empty directory stays. */
    if (was_missing && (!preview.is_mounted || umount2(JOB_TREE, MNT_DETACH) == 0))
        (void)rmdir(JOB_TREE);
    file_close(&preview.original);
    buffer_free(&preview.placed);
    manifest_free(&preview.manifest);
    install_ctx_free(&preview.installer);
}
