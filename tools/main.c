/* The railyard command: "railyard VERB ...", or a link to it that is named VERB. */
#include <stdio.h>
#include <string.h>

#include "common/strlist.h"
#include "common/suggest.h"
#include "common/text.h"
#include "tools/frame/command.h"
#include "tools/frame/completion.h"
#include "tools/frame/help.h"
#include "tools/output/terminal.h"

/* xCAT's commands for what Railyard leaves out. */
static const struct {
    const char *names, *subject;
} absent[] = {
    { "genimage packimage liteimg copycds imgcapture imgexport imgimport", "build images" },
    { "rpower rsetboot rinstall rnetboot rflash rinv rvitals rspconfig rbeacon",
      "control power or firmware" },
    { "rcons wcons makegocons makeconservercf", "serve consoles" },
    { "makedns", "manage DNS" },
    { "bmcdiscover switchdiscover nodediscoverstart nodediscoverls mknb", "discover hardware" },
};

static const char *absent_subject(const char *name)
{
    const char *subject = NULL;

    for (size_t i = 0; !subject && i < ARRAY_LENGTH(absent); i++) {
        struct strlist names = { 0 };

        strlist_split(&names, absent[i].names, " ");
        subject = strlist_has(&names, name) ? absent[i].subject : NULL;
        strlist_free(&names);
    }
    return subject;
}

static int refuse_unknown(const char *name, struct error *err)
{
    struct suggestion near = { .typed = name };
    const char *subject = absent_subject(name);

    if (subject)
        return error_set(err, ERR_REFUSED, "Railyard does not %s; keep xCAT's %s, or another tool",
                         subject, name);
    for (const struct task *task = tasks; task->title; task++)
        for (const struct verb *const *verb = task->verbs; *verb; verb++)
            suggestion_offer(&near, (*verb)->name);
    return error_set(err, ERR_USAGE, "unknown verb '%.100s'%s", name, suggestion_text(&near).text);
}

static bool asks_for_help(const char *word)
{
    return text_equal(word, "-h") || text_equal(word, "--help") || text_equal(word, "help");
}

static int dispatch(int argc, char **argv, const struct verb **verb, struct error *err)
{
    *verb = argc > 0 ? verb_find(basename(argv[0])) : NULL;
    if (*verb)
        return command_run(*verb, argc, argv, err);
    if (argc == 3 && asks_for_help(argv[1])) {
        *verb = verb_find(argv[2]);
        return *verb ? command_run(*verb, 2, (char *[]){ argv[2], (char[]){ "--help" }, NULL }, err)
                     : refuse_unknown(argv[2], err);
    }
    if (argc < 2 || asks_for_help(argv[1])) {
        help_list_verbs();
        return 0;
    }
    if (text_equal(argv[1], "-v") || text_equal(argv[1], "--version") ||
        text_equal(argv[1], "version")) {
        puts(PACKAGE_STRING);
        return 0;
    }
    if (argc == 4 && text_equal(argv[1], "--complete"))
        return completion_print(argv[2], argv[3]);
    *verb = verb_find(argv[1]);
    if (!*verb)
        return refuse_unknown(argv[1], err);
    return command_run(*verb, argc - 1, argv + 1, err);
}

/* It may quote a file or a daemon, over several lines. */
static void print_error(const char *name, const char *text)
{
    fprintf(stderr, "%s: ", name);
    do {
        int length = (int)strcspn(text, "\n");

        terminal_say(stderr, "%.*s", length, text);
        text += length;
    } while (*text++ && *text);
}

int main(int argc, char **argv)
{
    const struct verb *verb = NULL;
    struct error err = { 0 };
    int status = terminal_guard(&err) < 0 ? -1 : dispatch(argc, argv, &verb, &err);
    const char *name = verb ? verb->name : "railyard";

    /* Output that was lost, as on a full disk, must not pass for success. */
    if (fflush(stdout) != 0 && status == 0)
        status = error_errno(&err, "cannot write the output");
    else if (ferror(stdout) && status == 0)
        status = error_set(&err, ERR_SYSTEM, "cannot write all of the output");
    if (status >= 0)
        return status;
    print_error(name, err.text);
    if (err.kind == ERR_USAGE)
        fprintf(stderr, "Try '%s%s --help'.\n",
                verb && !verb_find(basename(argv[0])) ? "railyard " : "", name);
    return 1;
}
