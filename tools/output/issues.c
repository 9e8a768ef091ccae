#include "tools/output/issues.h"

#include <stdio.h>

#include "engine/setup/boot_services.h"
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

size_t issues_print(const struct check_issues *issues, enum issue_severity severity, bool json)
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

size_t issues_print_service_test(const struct boot_services *services, bool json)
{
    struct check_issues issues = { 0 };
    struct strlist passed = { 0 };
    size_t faults;

    boot_services_test(services, &passed, &issues);
    for (size_t i = 0; !json && i < passed.count; i++)
        terminal_say(stdout, "ok: %s", passed.items[i]);
    faults = issues_print(&issues, SEVERITY_FAULT, json);
    (void)issues_print(&issues, SEVERITY_NOTE, json);
    check_issues_free(&issues);
    strlist_free(&passed);
    return faults;
}
