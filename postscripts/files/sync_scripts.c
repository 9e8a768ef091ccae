/* The stage of syncfiles that runs a synclist's EXECUTE and EXECUTEALWAYS scripts. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "common/file.h"
#include "postscripts/files/sync.h"
#include "postscripts/system/process.h"

#define OWED WIRE_NODE_FOLDER "/owed" /* a file for each script that has yet to succeed */

/* The caller frees the path. */
static char *mark_of(const char *script)
{
    return xasprintf(OWED "/%s", digest_of_text(script).text);
}

int sync_trigger(const char *script, struct error *err)
{
    char *mark = mark_of(script);
    int result = file_make_folder(OWED, 0700, err) < 0
                     ? -1
                     : file_update(mark, &(struct buffer){ 0 }, 0600, err);

    free(mark);
    return result;
}

static bool is_owed(const struct sync *sync, const struct item *script)
{
    char *mark = mark_of(script->path);
    bool owed = access(mark, F_OK) == 0 || strlist_has(&sync->would_trigger, script->path);

    free(mark);
    return owed;
}

static bool has_failure(const struct run *run)
{
    FOR_EACH (subject, &run->subjects)
        if ((*subject)->findings[FINDING_FAILURE].count)
            return true;
    return false;
}

static int observe(struct run *run, void *state, struct error *err)
{
    struct sync *sync = state;

    (void)err;
    FOR_EACH (entry, &sync->entries) {
        const struct item *item = entry->item;

        entry->due =
            !entry->ended && ((item->kind == ITEM_RUN_ALWAYS && run->job->mode != JOB_CHECK) ||
                              (item->kind == ITEM_RUN_CHANGED && is_owed(sync, item)));
        /* It would restart a service, say, on half of the new files. */
        if (entry->due && has_failure(run)) {
            run_find(run, item->path, FINDING_NOTE, "not run, since a file is not in place");
            entry->due = false;
            entry->ended = true;
        }
    }
    return 0;
}

static void plan(const void *state, struct plan *steps)
{
    const struct sync *sync = state;

    for (size_t i = 0; i < sync->entries.count; i++)
        if (sync->entries.items[i].due)
            plan_add(steps, sync->entries.items[i].item->path, "run", NULL, NULL, &i, sizeof(i));
}

static int run_script(const struct run *run, const struct item *script, struct error *err)
{
    struct strlist words = { 0 };
    struct buffer output = { 0 };
    int status;

    strlist_add(&words, cache_path(&script->digest).text);
    status = process_run_script(&words, &run->job->variables, run->deadline, &output, err);
    if (output.length && output.data[output.length - 1] != '\n')
        buffer_add_char(&output, '\n');
    fwrite(buffer_text(&output), 1, output.length, stdout);
    strlist_free(&words);
    buffer_free(&output);
    return status > 0 ? error_set(err, ERR_SYSTEM, "it exited with status %d", status) : status;
}

static int apply(struct run *run, void *state, const struct step *step, struct error *err)
{
    struct sync_entry *entry =
        &((struct sync *)state)->entries.items[*(const size_t *)step->change];
    char *mark;
    int result;

    entry->ended = true;
    if (cache_fill_one(run, &entry->item->digest, err) < 0 || run_script(run, entry->item, err) < 0)
        return -1;
    mark = mark_of(entry->item->path);
    result = unlink(mark) < 0 && errno != ENOENT ? error_errno(err, "cannot remove %s", mark) : 0;
    free(mark);
    return result;
}

static int verify(struct run *run, void *state, struct error *err)
{
    (void)run, (void)state, (void)err;
    return VERIFY_DONE;
}

const struct stage sync_scripts_stage = { observe, plan, apply, NULL, verify };
