/* show_job NODE [apply | dry-run]: prints the variables of its job, as NAME=VALUE; with a mode,
 * also the files for remoteshell. */
#include <stdio.h>

#include "common/base64.h"
#include "common/text.h"
#include "engine/job/job_inputs.h"
#include "engine/job/variables.h"

static void show_files(const struct job *job)
{
    FOR_EACH (file, &job->files) {
        struct buffer bytes = { 0 };

        printf("%s: %s\n", file->name,
               base64_decode(file->value, &bytes) ? buffer_text(&bytes) : "?");
        buffer_free(&bytes);
    }
}

static int show(struct db *db, const char *name, const char *mode, struct error *err)
{
    struct job_inputs *inputs = job_inputs_create(db, false);
    struct pairs own = { 0 };
    struct job job = { .mode = text_equal(mode, "dry-run") ? JOB_DRY_RUN : JOB_APPLY };
    struct object node;
    int result;

    object_open(&node, db, TYPE_NODE, name);
    variables_of_cluster(db, &job.variables);
    result = variables_of_node(&node, &own, err);
    job_inputs_add_node(inputs, db, &own);
    FOR_EACH (variable, &own)
        pairs_set(&job.variables, variable->name, variable->value);
    if (mode)
        job_add_script(&job, "remoteshell", PART_SOFTWARE);
    job_inputs_attach(inputs, &job);
    show_files(&job);
    FOR_EACH (variable, &job.variables)
        printf("%s=%s\n", variable->name, variable->value);
    object_close(&node);
    job_inputs_free(inputs);
    pairs_free(&own);
    job_free(&job);
    return result;
}

int main(int argc, char **argv)
{
    struct error err = { .text = "usage: show_job NODE [MODE]" };
    struct db *db = argc >= 2 ? db_open(getenv("RAILYARD_STATE"), DB_READ, &err) : NULL;
    int result = db ? show(db, argv[1], argv[2], &err) : -1;

    db_close(db);
    if (result < 0)
        fprintf(stderr, "%s\n", err.text);
    return result < 0;
}
