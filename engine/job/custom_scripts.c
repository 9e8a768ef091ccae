#include "engine/job/custom_scripts.h"

#include <string.h>

#include "common/base64.h"
#include "common/file.h"
#include "common/nic/column.h"
#include "common/text.h"

enum { SCRIPT_LIMIT = 8 << 20 };

/* Each NIC with the name of its script. A malformed column fails on the node. */
static struct nic_column script_names(const char *column)
{
    struct nic_column names;
    struct error malformed;

    if (nic_column_parse(column, &names, &malformed) == 0)
        FOR_EACH (cell, &names)
            cell->value[strcspn(cell->value, TEXT_BLANKS)] = '\0';
    return names;
}

static void load(struct custom_scripts *scripts, const char *install_folder, const char *name)
{
    char *path = xasprintf("%s/postscripts/%s", install_folder ? install_folder : "/install", name);
    struct buffer bytes = { 0 };
    struct error err;

    if (file_read(path, SCRIPT_LIMIT, &bytes, &err) == 0)
        *APPEND(&scripts->contents) =
            (struct pair){ xstrdup(name), base64_encode(bytes.data, bytes.length) };
    else
        *APPEND(&scripts->faults) =
            (struct pair){ xstrdup(name), xasprintf("niccustomscripts: %s", err.text) };
    buffer_free(&bytes);
    free(path);
}

void custom_scripts_load(struct custom_scripts *scripts, const char *install_folder,
                         const char *column)
{
    struct nic_column names = script_names(column);

    FOR_EACH (cell, &names)
        if (!job_is_builtin(cell->value) && !pairs_get(&scripts->contents, cell->value) &&
            !pairs_get(&scripts->faults, cell->value))
            load(scripts, install_folder, cell->value);
    nic_column_free(&names);
}

void custom_scripts_attach(const struct custom_scripts *scripts, struct job *job)
{
    struct nic_column names = script_names(pairs_get(&job->variables, "NICCUSTOMSCRIPTS"));

    FOR_EACH (cell, &names) {
        const char *content = pairs_get(&scripts->contents, cell->value),
                   *fault = pairs_get(&scripts->faults, cell->value);

        if (content)
            pairs_set(&job->files, cell->value, content);
        if (fault)
            pairs_set(&job->conflicts, cell->nic, fault);
    }
    nic_column_free(&names);
}

void custom_scripts_free(struct custom_scripts *scripts)
{
    pairs_free(&scripts->contents);
    pairs_free(&scripts->faults);
}
