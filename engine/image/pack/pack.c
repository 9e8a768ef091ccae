#include "engine/image/pack/pack.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/file_label.h"
#include "common/path_in_root.h"
#include "common/text.h"
#include "engine/image/keys.h"
#include "engine/image/pack/acls.h"
#include "engine/image/pack/additions.h"
#include "engine/image/pack/exlist.h"
#include "engine/image/pack/initramfs.h"
#include "engine/image/pack/labels.h"
#include "engine/image/pack/requirements.h"
#include "engine/image/pack/secrets.h"
#include "engine/image/pack/synced.h"
#include "engine/image/pack/view.h"
#include "engine/image/prepare.h"

enum { MKSQUASHFS_SECONDS = 6 * 3600, PROBE_SECONDS = 30 };

static const char *const version_files[] = { VERSION_KERNEL, VERSION_INITRD, VERSION_ROOT };

struct packer {
    const struct pack_request *request;
    struct pack_result *result;
    struct pool pool;
    const char *root, *store, *draft; /* The store holds the versions, and the draft is in it. */
    struct image_versions versions;
    struct exlist exlist;
    struct root_scan scan;
    struct strlist synced_secrets;
    struct digest inputs;
    struct buffer acls;
    struct root_kernel kernel;
    bool is_labelled;
};

static const char *path_in(struct packer *packer, const char *dir, const char *name)
{
    return pool_printf(&packer->pool, "%s/%s", dir, name);
}

static int find_root(struct packer *packer, struct error *err)
{
    char *root = prepare_find_root(packer->request->dir, err);

    if (!root)
        return -1;
    packer->root = pool_take(&packer->pool, root);
    return view_isolate(packer->root, err);
}

/* Sums up all that a version depends on, without reading the root's files. */
static int describe_inputs(struct packer *packer, struct error *err)
{
    const struct pack_request *request = packer->request;
    const char *const facts[] = {
        packer->scan.state.text,
        request->kernel_release,
        request->drivers,
        request->compressor,
        pool_take(&packer->pool, strlist_join(&packer->exlist.excluded, "\n")),
        pool_take(&packer->pool, strlist_join(&packer->exlist.kept, "\n")),
        pool_take(&packer->pool, strlist_join(&packer->synced_secrets, "\n")),
    };
    struct hasher hasher;

    hasher_init(&hasher);
    for (size_t i = 0; i < ARRAY_LENGTH(facts); i++)
        hasher_add(&hasher, facts[i] ? facts[i] : "", facts[i] ? strlen(facts[i]) + 1 : 1);
    if (initramfs_describe_module(&hasher, err) < 0 ||
        additions_describe(request->settings, packer->root, &hasher, err) < 0)
        return -1;
    packer->inputs = hasher_finish(&hasher);
    return 0;
}

/* The version's own files count too, so one that was removed or written to is made again. */
static struct digest source_of(struct packer *packer, const char *id)
{
    const char *text = packer->inputs.text;

    for (size_t i = 0; i < ARRAY_LENGTH(version_files); i++) {
        struct stat found = { 0 };

        (void)stat(path_in(packer, path_in(packer, packer->store, id), version_files[i]), &found);
        text = pool_printf(&packer->pool, "%s %lld %lld.%ld", text, (long long)found.st_size,
                           (long long)found.st_mtim.tv_sec, found.st_mtim.tv_nsec);
    }
    return digest_of_text(text);
}

static bool take_latest_if_current(struct packer *packer)
{
    const struct image_version *latest = packer->versions.items;
    struct digest source;

    if (packer->request->forces || !packer->versions.count)
        return false;
    source = source_of(packer, latest->id);
    if (!digest_equal(&source, &latest->source))
        return false;
    memcpy(packer->result->id, latest->id, sizeof(latest->id));
    FOR_EACH (note, &latest->notes)
        strlist_add(&packer->result->notes, *note);
    return true;
}

/* Decides what is left out, and fails if the root could not boot. */
static int inspect(struct packer *packer, struct error *err)
{
    exlist_apply(&packer->exlist, &packer->scan, &packer->result->warnings);
    if (secrets_mark(packer->root, &packer->scan, &packer->result->notes, err) < 0 ||
        acls_list(packer->root, &packer->scan, &packer->acls, err) < 0)
        return -1;
    if (requirements_check(packer->root, packer->request->kernel_release, packer->acls.length,
                           &packer->kernel, &packer->pool, err) < 0)
        return -1;
    if (text_equal(packer->request->compressor, "zstd") && !packer->kernel.reads_zstd)
        return error_set(err, ERR_REFUSED,
                         "kernel %s cannot mount a squashfs made with zstd; leave -c out",
                         packer->kernel.release);
    return 0;
}

/* dracut gets a view of its own, since an exlist commonly leaves out what dracut needs. That view
 * has no secrets either, in case the image's dracut.conf names one. */
static int hide_secrets(const struct root_view *view, const struct pack_request *request,
                        struct error *err)
{
    struct strlist known = { 0 };
    struct root_scan scan;
    int result = root_scan(view->source, &scan, err) < 0 ||
                         synced_secrets_mark(request->synclists, request->environvar, &scan, &known,
                                             err) < 0 ||
                         secrets_mark(view->source, &scan, &known, err) < 0 ||
                         view_prune(view, &scan, err) < 0
                     ? -1
                     : secrets_strip_hashes(view->path, &known, err);

    root_scan_free(&scan);
    strlist_free(&known);
    return result;
}

static int make_initramfs(struct packer *packer, const char *place, struct error *err)
{
    const struct pack_progress *progress = &packer->request->progress;
    const struct initramfs_request request = { packer->root, &packer->scan, packer->kernel.release,
                                               packer->request->drivers,
                                               path_in(packer, packer->store, ".initramfs") };
    const char *target = path_in(packer, packer->draft, VERSION_INITRD);
    int result = packer->request->forces ? 0 : initramfs_reuse(&request, target, err);
    struct root_view view;

    if (result != 0)
        return result < 0 ? -1 : 0;
    step_say(progress, "making the initramfs for kernel %s", packer->kernel.release);
    if (view_open(&view, packer->root, place, err) < 0 ||
        hide_secrets(&view, packer->request, err) < 0 ||
        initramfs_build(&request, view.path, target, progress, err) < 0)
        result = -1;
    view_close(&view);
    return result;
}

static int fill_view(struct packer *packer, const struct root_view *view, struct error *err)
{
    char *list;
    int result;

    if (view_prune(view, &packer->scan, err) < 0 || requirements_check_view(view->path, err) < 0 ||
        secrets_strip_hashes(view->path, &packer->result->notes, err) < 0 ||
        additions_install(packer->request->settings, view->path, err) < 0 ||
        !(list = path_in_root(view->path, ACL_LIST, false, err)))
        return -1;
    /* A root that was copied from a running node has that node's list. */
    result = file_remove(list, err);
    if (result == 0 && packer->acls.length)
        result = file_replace(list, packer->acls.data, packer->acls.length, 0600, err);
    free(list);
    packer->is_labelled = labels_are_wanted(view->path);
    if (result < 0 || (packer->is_labelled && labels_prepare(view->path, err) < 0) ||
        view_restore_times(view, err) < 0)
        return -1;
    return packer->is_labelled && !packer->request->previews
               ? labels_apply(view->path, &packer->request->progress, err)
               : 0;
}

/* Returns true for the mksquashfs of Red Hat 8, which has neither zstd nor a way to fix its time.
 */
static bool mksquashfs_is_old(void)
{
    const struct subprocess_options probe = {
        .argv = (const char *[]){ "mksquashfs", "-version", NULL }, .seconds = PROBE_SECONDS
    };
    struct buffer output = { 0 };
    struct error shows_later;
    bool is = subprocess_run(&probe, &output, &shows_later) >= 0 &&
              strstr(buffer_text(&output), "version 4.3");

    buffer_free(&output);
    return is;
}

static void add_squashfs_flags(struct packer *packer, struct strlist *words)
{
    const char *compressor = packer->request->compressor;
    bool is_old = mksquashfs_is_old();

    if (!compressor && (is_old || !packer->kernel.reads_zstd)) {
        step_say(&packer->request->progress, "using gzip, since %s has no zstd",
                 is_old ? "this mksquashfs" : "the kernel's squashfs");
        compressor = "gzip";
    }
    compressor = compressor ? compressor : "zstd";
    strlist_split(words, "-noappend -no-progress -no-exports -exit-on-error -mem 256M -comp", " ");
    strlist_add(words, compressor);
    if (!text_equal(compressor, "xz"))
        strlist_split(words, "-Xcompression-level 2", " ");
    if (!is_old)
        strlist_split(words, "-quiet -mkfs-time 0", " ");
}

static int run_mksquashfs(struct packer *packer, const char *view, struct error *err)
{
    const char *target = path_in(packer, packer->draft, VERSION_ROOT);
    struct subprocess_options options = { .seconds = MKSQUASHFS_SECONDS, .truncate_output = true };
    struct strlist words = { 0 };
    const char **argv;
    int result;

    strlist_add(&words, "mksquashfs");
    strlist_add(&words, view);
    strlist_add(&words, target);
    add_squashfs_flags(packer, &words);
    options.argv = argv = subprocess_argv(&words);
    (void)unsetenv("SOURCE_DATE_EPOCH"); /* With it, mksquashfs would change the files' times. */
    result =
        step_run(&packer->request->progress, &(struct containment){ 0 }, &options, target, err);
    free(argv);
    strlist_free(&words);
    return result < 0 ? -1 : step_flush(target, err);
}

static void announce_packing(const struct packer *packer)
{
    long long files = 0, bytes = 0;

    FOR_EACH (file, &packer->scan) {
        files += !file->is_left_out;
        bytes += !file->is_left_out && S_ISREG(file->mode) ? file->size : 0;
    }
    step_say(&packer->request->progress, "packing %lld files, %lld MiB", files, bytes >> 20);
}

/* A file that appeared since the scan could be a secret, and one that changed could be half
 * written. */
static int check_root_unchanged(const struct packer *packer, struct error *err)
{
    struct root_scan again;
    int result = root_scan(packer->root, &again, err);

    if (result == 0 && !digest_equal(&again.state, &packer->scan.state))
        result = error_set(err, ERR_REFUSED,
                           "%s changed while it was being packed; run packimage again when "
                           "nothing writes to it",
                           packer->root);
    root_scan_free(&again);
    return result;
}

/* The view is filled first, because that is quick and can still find a fault. */
static int make_files(struct packer *packer, const char *place, struct error *err)
{
    struct root_view view;
    int result = -1;

    if (view_open(&view, packer->root, place, err) == 0 && fill_view(packer, &view, err) == 0 &&
        (packer->request->previews ||
         (step_copy_file(packer->kernel.path, path_in(packer, packer->draft, VERSION_KERNEL),
                         err) == 0 &&
          make_initramfs(packer, packer->draft, err) == 0)))
        result = 0;
    if (result == 0 && !packer->request->previews) {
        announce_packing(packer);
        result =
            run_mksquashfs(packer, view.path, err) < 0 ? -1 : check_root_unchanged(packer, err);
    }
    view_close(&view);
    return result;
}

struct hash_report {
    const struct pack_progress *progress;
    double began, reported;
};

static int report_hashing(void *context, double fraction, struct error *err)
{
    struct hash_report *report = context;

    (void)err;
    if (clock_now() < report->reported + STEP_REPORT_SECONDS)
        return 0;
    report->reported = clock_now();
    step_say(report->progress, "computing the digest: %d%% after %.0f s", (int)(100 * fraction),
             report->reported - report->began);
    return 0;
}

static int name_version(struct packer *packer, struct image_version *version, struct error *err)
{
    const char *root = path_in(packer, packer->draft, VERSION_ROOT);
    struct hash_report report = { &packer->request->progress, clock_now(), clock_now() };
    struct digest kernel, initrd;
    struct stat found;

    if (step_hash_file(path_in(packer, packer->draft, VERSION_KERNEL), &kernel, err) < 0 ||
        step_hash_file(path_in(packer, packer->draft, VERSION_INITRD), &initrd, err) < 0 ||
        step_hash_large_file(root, &version->root_digest, report_hashing, &report, err) < 0)
        return -1;
    if (stat(root, &found) < 0)
        return error_errno(err, "cannot read %s", root);
    version->root_size = found.st_size;
    memcpy(version->id,
           digest_of_text(pool_printf(&packer->pool, "%s %s %s", kernel.text, initrd.text,
                                      version->root_digest.text))
               .text,
           VERSION_ID_LENGTH);
    return 0;
}

/* If the version exists, each file is replaced by its equal, which repairs a damaged one. */
static int move_into_place(struct packer *packer, const char *id, struct error *err)
{
    const char *final = path_in(packer, packer->store, id);

    if (access(final, F_OK) < 0) {
        if (step_flush(packer->draft, err) < 0)
            return -1;
        if (rename(packer->draft, final) < 0)
            return error_errno(err, "cannot create %s", final);
        return step_flush(packer->store, err);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(version_files); i++)
        if (rename(path_in(packer, packer->draft, version_files[i]),
                   path_in(packer, final, version_files[i])) < 0)
            return error_errno(err, "cannot write in %s", final);
    return step_flush(final, err);
}

/* The root's own keys become former ones: a root from xCAT has published them. A key that cannot be
 * read is no reason to stop, since it is not packed. */
static int record_no_keys(const struct packer *packer, struct error *err)
{
    const char *state_dir = packer->request->settings->state_dir;
    struct strlist keys = { 0 };
    struct error unreadable;
    int result = 0;

    if (prepare_read_host_keys(packer->root, &keys, &unreadable) == 0 && keys.count &&
        !packer->versions.count)
        result = image_keys_record(state_dir, packer->root, &keys, err);
    strlist_free(&keys);
    return result < 0 ? -1 : image_keys_record(state_dir, packer->root, &keys, err);
}

static int publish(struct packer *packer, struct error *err)
{
    struct pack_result *result = packer->result;
    struct image_version version = { .time = time(NULL),
                                     .kernel_release = packer->kernel.release,
                                     .is_labelled = packer->is_labelled,
                                     .notes = result->notes };

    if (name_version(packer, &version, err) < 0 || move_into_place(packer, version.id, err) < 0 ||
        record_no_keys(packer, err) < 0)
        return -1;
    version.source = source_of(packer, version.id);
    memcpy(result->id, version.id, sizeof(version.id));
    result->is_new = !packer->versions.count || !text_equal(packer->versions.items->id, version.id);
    if (!result->is_new)
        version.time = packer->versions.items->time;
    image_versions_promote(&packer->versions, &version);
    return image_versions_save(packer->request->dir, &packer->versions, err);
}

/* mksquashfs does not always say why it could not write. */
static void blame_full_disk(const struct packer *packer, struct error *err)
{
    int fd = open(packer->store, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd >= 0 && err->kind == ERR_SYSTEM && !file_system_has_room(fd, 0)) {
        error_format_prefix(err, "the disk of %s is full", packer->store);
        err->failure = FAIL_DISK_FULL;
    }
    file_close(&fd);
}

static int make_version(struct packer *packer, struct error *err)
{
    const char *place = path_in(packer, packer->store, ".new");
    struct error next_time;
    int result = -1;

    packer->draft = path_in(packer, place, "version");
    if (step_remove(place, err) == 0 && file_make_dir(place, 0700, err) == 0 &&
        file_make_dir(packer->draft, 0755, err) == 0 && make_files(packer, place, err) == 0)
        result = packer->request->previews ? 0 : publish(packer, err);
    if (result < 0)
        blame_full_disk(packer, err);
    (void)step_remove(place, &next_time);
    if (!packer->versions.count)
        (void)rmdir(packer->store); /* This removes it only if it is empty. */
    return result;
}

int pack_image(const struct pack_request *request, struct pack_result *result, struct error *err)
{
    struct packer packer = { request, result };
    int status = -1;

    packer.store = path_in(&packer, request->dir, VERSIONS_DIR);
    file_label_inherit_below(packer.store);
    if (image_versions_load(request->dir, &packer.versions, err) == 0 &&
        exlist_read(request->exlist, &packer.exlist, err) == 0 && find_root(&packer, err) == 0 &&
        root_scan(packer.root, &packer.scan, err) == 0 &&
        synced_secrets_mark(request->synclists, request->environvar, &packer.scan,
                            &packer.synced_secrets, err) == 0 &&
        describe_inputs(&packer, err) == 0) {
        if (take_latest_if_current(&packer))
            status = request->previews ? 0 : record_no_keys(&packer, err);
        else if (inspect(&packer, err) == 0)
            status = make_version(&packer, err);
    }
    image_versions_free(&packer.versions);
    exlist_free(&packer.exlist);
    strlist_free(&packer.synced_secrets);
    root_scan_free(&packer.scan);
    buffer_free(&packer.acls);
    pool_free(&packer.pool);
    return status;
}

void pack_result_free(struct pack_result *result)
{
    strlist_free(&result->notes);
    strlist_free(&result->warnings);
}
