/* show_job NODE [apply | dry-run]: prints the variables of its job, as NAME=VALUE; with a mode,
 * also the files for remoteshell. */
#include <stdio.h>

#include "common/base64.h"
#include "common/text.h"
#include "engine/job/job_builder.h"
#include "engine/resolve/name_lookups.h"

static void show_files(const struct job *job)
{
    FOR_EACH (file, &job->files) {
        struct buffer bytes = { 0 };

        printf("%s: %s\n", file->name,
               base64_decode(file->value, &bytes) ? buffer_text(&bytes) : "?");
        buffer_free(&bytes);
    }
}

static int fill(const struct job_builder *builder, struct ev_loop *loop,
                struct name_lookups *lookups, struct node_task *task, struct error *err)
{
    for (;;) {
        task->names.lookups = lookups;
        if (targets_init_task(job_builder_targets(builder), 0, task, err) == 0 &&
            job_builder_fill(builder, 0, task, err) == 0)
            return 0;
        if (!task->names.awaited)
            return -1;
        while (!task->names.awaited->is_final)
            ev_run(loop, EVRUN_ONCE);
        node_task_free(task);
    }
}

static int show(const struct settings *settings, const char *name, const char *mode,
                struct error *err)
{
    const struct job_spec request = { .nodes = { name },
                                      .scripts = mode,
                                      .list = "remoteshell",
                                      .mode =
                                          text_equal(mode, "dry-run") ? JOB_DRY_RUN : JOB_APPLY };
    struct strlist notes = { 0 };
    struct job_builder *builder = job_builder_create(settings, &request, &notes, err);
    struct node_task task = { 0 };
    struct ev_loop *loop = ev_default_loop(EVFLAG_NOENV);
    struct name_lookups *lookups = name_lookups_create(loop, settings->ssh.connect_timeout);
    int result = builder ? fill(builder, loop, lookups, &task, err) : -1;

    show_files(&task.job);
    FOR_EACH (variable, &task.job.variables)
        printf("%s=%s\n", variable->name, variable->value);
    node_task_free(&task);
    name_lookups_free(lookups);
    job_builder_free(builder);
    strlist_free(&notes);
    return result;
}

int main(int argc, char **argv)
{
    struct error err = { .text = "usage: show_job NODE [MODE]" };
    struct settings settings = { 0 };
    int result = argc < 2 || settings_load(&settings, &err) < 0
                     ? -1
                     : show(&settings, argv[1], argv[2], &err);

    settings_free(&settings);
    if (result < 0)
        fprintf(stderr, "%s\n", err.text);
    return result < 0;
}
