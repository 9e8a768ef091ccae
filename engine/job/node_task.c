#include "engine/job/node_task.h"

void node_task_free(struct node_task *task)
{
    job_free(&task->job);
    free(task->qualified_name);
    free(task->address);
    jump_list_free(&task->jumps);
    diskless_keys_free(&task->diskless);
    fileset_unref(task->tree);
    fileset_unref(task->files);
    download_free(task->download);
    strlist_free(&task->local.argv);
    pairs_free(&task->local.variables);
    buffer_free(&task->local.input);
    *task = (struct node_task){ 0 };
}
