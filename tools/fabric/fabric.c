/* The fabric command, which sweeps the InfiniBand fabrics and reports their faults. The work is
 * done in engine/fabric. */
#include <stdio.h>

#include "common/file.h"
#include "db/noderange/noderange.h"
#include "db/objects/names.h"
#include "tools/cli/command.h"
#include "tools/fabric/report.h"
#include "tools/output/terminal.h"

enum { FLAG_FROM = FLAG_OWN, FLAG_TOPOLOGY, FLAG_HTML, FLAG_ACCEPT };

static int select_nodes(const struct command *command, struct strlist *nodes, struct error *err)
{
    const struct arguments *arguments = &command->arguments;
    struct db *db = db_open(command->settings->state_dir, DB_READ, err);
    int result = db ? 0 : -1;

    if (db && arguments->words.count) {
        result = noderange_expand(db, arguments->words.items[0], nodes, err);
        if (result == 0 && !nodes->count)
            result = error_set(err, ERR_NOT_FOUND, "the noderange has no node");
    } else if (db) {
        object_names(db, TYPE_NODE, nodes);
        result = noderange_drop_excluded(db, nodes, err);
    }
    if (result == 0)
        result = db_status(db, err);
    db_close(db);
    return result;
}

static int read_fabrics(const struct command *command, struct fabrics *fabrics, struct error *err)
{
    const struct arguments *arguments = &command->arguments;
    const char *node = flag_value(arguments, FLAG_FROM);

    if (!flag_given(arguments, FLAG_TOPOLOGY))
        return fabrics_sweep(fabrics, command->settings, node, err);
    if (node)
        return error_set(err, ERR_USAGE, "give either --from or --topology");
    FOR_EACH (flag, &arguments->flags)
        if (flag->key == FLAG_TOPOLOGY && fabrics_read_file(fabrics, flag->value, err) < 0)
            return -1;
    return 0;
}

static int write_page(const struct survey *survey, const char *path, struct error *err)
{
    struct buffer page = { 0 };
    int result = fabric_report_page(survey, &page, err);

    if (result == 0)
        result = file_replace(path, page.data, page.length, 0644, err);
    buffer_free(&page);
    return result;
}

/* The sweep is stored last. A cable that has moved is reported only once, so it must not be stored
 * if the page cannot be written. */
static int judge(struct command *command, struct survey *survey, const struct strlist *nodes,
                 struct buffer *report, struct error *err)
{
    const char *page = flag_value(&command->arguments, FLAG_HTML);

    command->db = db_open(command->settings->state_dir, command->dry_run ? DB_READ : DB_WRITE, err);
    if (!command->db || survey_judge(survey, command->db, nodes, err) < 0)
        return -1;
    if (survey->accepts && survey->is_outdated)
        return error_set(err, ERR_REFUSED, "only the latest sweep can be accepted");
    (command->json ? fabric_report_json : fabric_report_text)(survey, report);
    if (page && write_page(survey, page, err) < 0)
        return -1;
    if (command->dry_run)
        return 0;
    survey_store(survey, command->db);
    return db_commit(command->db, NULL, err);
}

static int fabric(struct command *command, struct error *err)
{
    struct survey survey = { .accepts = flag_given(&command->arguments, FLAG_ACCEPT) };
    struct strlist nodes = { 0 };
    struct buffer report = { 0 };
    int result = -1;

    if (words_expect(&command->arguments, 0, 1, "a noderange", err) == 0 &&
        select_nodes(command, &nodes, err) == 0 && read_fabrics(command, &survey.fabrics, err) == 0)
        result = judge(command, &survey, &nodes, &report, err);
    command_close(command);
    terminal_write_raw(stdout, buffer_text(&report));
    if (result == 0)
        result = survey.findings.count && !survey.findings.items[0].is_note;
    buffer_free(&report);
    strlist_free(&nodes);
    survey_free(&survey);
    return result;
}

static const struct flag flags[] = {
    { FLAG_FROM, "from", "NODE", "sweep from this node, and not from this host" },
    { FLAG_TOPOLOGY, "topology", "FILE", "read ibnetdiscover's output; repeat it for each fabric" },
    { FLAG_HTML, "html", "FILE", "also write a picture of the fabrics, as one web page" },
    { FLAG_ACCEPT, "accept", NULL, "take the present switches, cables and rates as right" },
    { 0 },
};

const struct subcommand cmd_fabric = {
    .name = "fabric",
    .summary = "find wrong cables, slow links and errors in the InfiniBand fabrics",
    .usage = "Usage: railyard fabric [OPTION]... [NODERANGE]\n",
    .operands = "NODERANGE",
    .execute = fabric,
    .flags = flags,
    .traits = CMD_JSON | CMD_DRY_RUN | CMD_OWN_DB | CMD_DEBUG_LOG,
};
