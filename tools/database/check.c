/* The check command, which runs the checks of engine/check on the definitions and prints what they
 * find. */
#include <stdio.h>

#include "engine/check/check.h"
#include "tools/cli/command.h"
#include "tools/output/json.h"
#include "tools/output/terminal.h"

static const char *const severity_names[] = {
    [SEVERITY_FAULT] = "fault", [SEVERITY_NOTE] = "note"
};

static void print_issue(const struct check_issue *issue, bool json)
{
    if (json) {
        json_t *line = json_object();

        json_put_text(line, "severity", severity_names[issue->severity]);
        json_put_text(line, "kind", issue->kind);
        json_put_text(line, "type", issue->type);
        json_put(line, "objects", json_from_list(&issue->objects));
        json_put_text(line, "text", issue->text);
        json_print_line(line);
    } else {
        struct buffer visible = { 0 };
        char *line = check_issue_line(issue);

        terminal_add_escaped(&visible, line);
        printf("%s: %s\n", severity_names[issue->severity], buffer_text(&visible));
        buffer_free(&visible);
        free(line);
    }
}

static size_t print_all(const struct check_issues *issues, enum issue_severity severity, bool json)
{
    size_t count = 0;

    for (const struct check_issue *issue = issues->first; issue; issue = issue->hh.next) {
        if (issue->severity == severity) {
            print_issue(issue, json);
            count++;
        }
    }
    return count;
}

static int check(struct command *command, struct error *err)
{
    struct check_issues issues = { 0 };
    struct strlist nodes = { 0 };
    int status;

    if (words_expect(&command->arguments, 0, 1, "", err) < 0 ||
        command_nodes(command, &nodes, err) < 0)
        return -1;
    check_networks(command->db, &issues);
    check_groups(command->db, &issues);
    check_nodes(command->db, &nodes, CHECK_DEFINITIONS | CHECK_REFERENCES, &issues);
    check_scripts(command->db, &nodes, &issues);
    status = check_commands(command->db, command->settings, &nodes, !command->arguments.words.count,
                            &issues, err);
    if (!command->arguments.words.count)
        check_unenforced(command->db, &issues);
    check_issues_fold(&issues, command->db);
    if (status == 0)
        status = db_status(command->db, err);
    if (status == 0) {
        size_t faults = print_all(&issues, SEVERITY_FAULT, command->json);
        size_t notes = print_all(&issues, SEVERITY_NOTE, command->json);

        command_say(command, "nodes: %zu, faults: %zu, notes: %zu", nodes.count, faults, notes);
        status = faults > 0;
    }
    check_issues_free(&issues);
    strlist_free(&nodes);
    return status;
}

const struct subcommand cmd_check = {
    .name = "check",
    .summary = "find what is wrong with the definitions",
    .usage = "usage: railyard check [--json] [NODERANGE]\n"
             "The exit status is 1 if there is a fault, and 0 if there are only notes.\n",
    .operands = "NODERANGE",
    .execute = check,
    .traits = CMD_JSON,
};
