#include "postscripts/boot/stored_job.h"

#include <string.h>

#include "common/base64.h"
#include "common/file.h"
#include "common/text.h"
#include "postscripts/boot/boot_files.h"
#include "postscripts/cache/cache.h"
#include "postscripts/cache/gc_roots.h"
#include "postscripts/runner/child.h"

/* Fetches every file of the postscripts directory into the cache. Files that were already installed
 * may not be cached, and a later run may change the installed copies. */
static void gather(struct script_ctx *ctx, struct event *finish)
{
    struct manifest manifest = { 0 };
    struct digests wanted = { 0 };
    struct error err;
    int result = cache_read_manifest(ctx, &ctx->job->tree, &manifest, &err);

    *finish = (struct event){ EVENT_FINISH };
    FOR_EACH (entry, &manifest)
        if (manifest_entry_has_content(entry))
            *APPEND(&wanted) = entry->digest;
    if (result < 0 || cache_fill(ctx, &wanted, &err) < 0)
        event_fail(finish, 1, err.failure, err.text);
    free(wanted.items);
    manifest_free(&manifest);
}

int stored_job_gather(const struct job *job, const struct event_sink *sink, struct error *err)
{
    if (digest_is_set(&job->tree) && child_run_internal(job, gather, sink, err) < 0)
        return error_prefix(err, "cannot store the scripts for the next boot");
    return 0;
}

static int name_needs(const struct job *job, struct buffer *names, struct error *err)
{
    struct manifest manifest = { 0 };
    struct buffer bytes = { 0 };
    int result = 0;

    if (digest_is_set(&job->tree) &&
        (file_read(cache_path(&job->tree).text, FILE_INPUT_LIMIT, &bytes, err) < 0 ||
         manifest_decode(&bytes, &manifest, err) < 0))
        result = -1;
    buffer_add_char(names, ' ');
    gc_roots_add_manifest(names, &job->tree, &manifest);
    manifest_free(&manifest);
    buffer_free(&bytes);
    return result;
}

static void keep_digest(const struct pair *key, struct pairs *kept)
{
    char *name =
        xasprintf(BUILTIN_FILE_HOST_KEY_DIGESTS "%s", key->name + strlen(BUILTIN_FILE_HOST_KEYS));
    struct buffer bytes = { 0 };
    char *digest;

    (void)base64_decode(key->value, &bytes); /* If this fails, the digest matches no key file. */
    digest = base64_encode(digest_of_text(buffer_text(&bytes)).text, DIGEST_LENGTH);
    pairs_set(kept, name, digest);
    buffer_free(&bytes);
    free(digest);
    free(name);
}

/* No secret is stored. The public host keys and the digests of the private ones are, so that the
 * job can tell whether the node has those keys. */
static void encode_without_secrets(const struct job *job, struct buffer *bytes)
{
    struct job kept = *job;

    kept.files = (struct pairs){ 0 };
    FOR_EACH (file, &job->files) {
        if (text_starts_with(file->name, BUILTIN_FILE_HOST_KEYS) &&
            !text_ends_with(file->name, ".pub"))
            keep_digest(file, &kept.files);
        else if (!(builtin_file_secrets(file->name) & ~(unsigned)INPUT_HOST_KEYS))
            pairs_set(&kept.files, file->name, file->value);
    }
    job_encode(&kept, bytes);
    pairs_free(&kept.files);
}

/* A cache root also keeps its previous set, so the old job stays usable until the new one has
 * replaced it. */
int stored_job_write(const char *path, const char *root, const struct job *job, const char *program,
                     struct error *err)
{
    struct buffer names = { 0 }, bytes = { 0 };
    int result = 0;

    buffer_add_text(&names, program);
    buffer_printf(&bytes, "%s\n", program);
    encode_without_secrets(job, &bytes);
    if (name_needs(job, &names, err) < 0 || gc_roots_keep(root, names.data, err) < 0 ||
        boot_files_write(path, &bytes, err) < 0)
        result = -1;
    buffer_free(&names);
    buffer_free(&bytes);
    return result;
}

int stored_job_write_later(const struct job *job, const char *program, struct error *err)
{
    struct job later = { job->node, JOB_APPLY, JOB_DEFAULT_TIME_LIMIT, .conflicts = job->conflicts,
                         .tree = job->tree };
    struct strlist *first = &job_add_script(&later, BOOT_STATE_SCRIPT, PART_SCRIPTS)->words;
    struct strlist own_words = *first;
    int result;

    later.boot = (struct job_boot){ TRIGGER_BOOT, .postboot_index = 1 };
    FOR_EACH (variable, &job->variables)
        pairs_set(&later.variables, variable->name, variable->value);
    pairs_set(&later.variables, "UPDATENODE", "0");
    /* Even the digests are left out: the host keys are in place, and may be changed later. */
    FOR_EACH (file, &job->files)
        if (!builtin_file_secrets(file->name))
            pairs_set(&later.files, file->name, file->value);
    for (size_t i = job->boot.postboot_index; i < job->scripts.count; i++) {
        struct job_script *script = APPEND(&later.scripts);

        *script = job->scripts.items[i];
        if (script->kind == SCRIPT_BUILTIN) /* Files to sync come only from the server. */
            script->content = (struct digest){ 0 };
    }
    if (later.scripts.count == 1)
        later.tree = (struct digest){ 0 };
    result = stored_job_write(BOOT_FILE_BOOT_JOB, "boot", &later, program, err);
    strlist_free(&own_words);
    pairs_free(&later.variables);
    pairs_free(&later.files);
    free(later.scripts.items);
    return result;
}

static int read_file(const char *path, struct buffer *bytes, struct digest *program,
                     struct error *err)
{
    if (file_read(path, FILE_INPUT_LIMIT, bytes, err) < 0)
        return -1;
    if (bytes->length > DIGEST_LENGTH)
        bytes->data[DIGEST_LENGTH] = '\0';
    if (bytes->length <= DIGEST_LENGTH || !digest_parse(bytes->data, program))
        return error_set(err, ERR_INPUT, "%s is damaged", path);
    return 0;
}

char *stored_job_program(const char *path, struct error *err)
{
    struct buffer bytes = { 0 };
    struct digest program;
    int result = read_file(path, &bytes, &program, err);

    buffer_free(&bytes);
    if (result == 0 && !cache_has(&program))
        result = error_set(err, ERR_INPUT, "the program of %s is missing or damaged", path);
    return result < 0 ? NULL : cache_program_path(&program, err);
}

int stored_job_read(const char *path, struct job *job, struct error *err)
{
    size_t offset = DIGEST_LENGTH + 1;
    struct buffer bytes = { 0 };
    struct digest program;
    struct frame frame;
    int result = read_file(path, &bytes, &program, err);

    *job = (struct job){ 0 };
    if (result == 0 && frame_next(&bytes, &offset, FILE_INPUT_LIMIT, &frame, err) != 1)
        result = error_set(err, ERR_INPUT, "%s is damaged", path);
    if (result == 0 && job_decode(&frame, job, err) < 0)
        result = err->kind == ERR_REFUSED ? error_set(err, ERR_REFUSED,
                                                      "%s is a job of a different release; run "
                                                      "updatenode on this node to replace it",
                                                      path)
                                          : error_set(err, ERR_INPUT, "%s is damaged", path);
    job->boot.resumed = true;
    buffer_free(&bytes);
    return result;
}
