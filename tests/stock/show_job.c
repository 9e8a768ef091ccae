/* show_job NODE: prints the variables of its job, as NAME=VALUE. */
#include <stdio.h>

#include "engine/job/supplies.h"
#include "engine/job/variables.h"

static int show(struct db *db, const char *name, struct error *err)
{
    struct supplies *supplies = supplies_create(db);
    struct pairs own = { 0 };
    struct job job = { 0 };
    struct object node;
    int result;

    object_open(&node, db, TYPE_NODE, name);
    variables_of_cluster(db, &job.variables);
    result = variables_of_node(&node, &own, err);
    supplies_add_node(supplies, db, &own);
    FOR_EACH (variable, &own)
        pairs_set(&job.variables, variable->name, variable->value);
    supplies_attach(supplies, &job);
    FOR_EACH (variable, &job.variables)
        printf("%s=%s\n", variable->name, variable->value);
    object_close(&node);
    supplies_free(supplies);
    pairs_free(&own);
    job_free(&job);
    return result;
}

int main(int argc, char **argv)
{
    struct error err = { .text = "usage: show_job NODE" };
    struct db *db = argc == 2 ? db_open(getenv("RAILYARD_STATE"), DB_READ, &err) : NULL;
    int result = db ? show(db, argv[1], &err) : -1;

    db_close(db);
    if (result < 0)
        fprintf(stderr, "%s\n", err.text);
    return result < 0;
}
