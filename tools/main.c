/* The entry point of the railyard program. It finds the command to run, either in the first
 * argument ("railyard lsdef") or in the name of the link through which it was started ("lsdef"),
 * runs it, and prints its error if it fails. */
#include <stdio.h>
#include <string.h>

#include "common/strlist.h"
#include "common/suggest.h"
#include "common/text.h"
#include "tools/cli/command.h"
#include "tools/cli/completion.h"
#include "tools/output/terminal.h"

/* xCAT commands that Railyard does not have, so that the error can say why they are missing. */
static const struct {
    const char *names, *subject;
} absent[] = {
    { "liteimg", "build statelite images" },
    { "imgcapture imgexport imgimport", "capture or bundle images" },
    { "rnetboot rflash rinv rvitals rspconfig rbeacon", "manage firmware, sensors or BMCs" },
    { "wcons makegocons makeconservercf", "serve or log consoles" },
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
    const char *subject = absent_subject(name), *known;
    size_t position = 0;

    if (subject)
        return error_set(err, ERR_REFUSED, "Railyard does not %s; keep xCAT's %s, or another tool",
                         subject, name);
    while ((known = subcommand_next_name(&position)))
        suggestion_offer(&near, known);
    return error_set(err, ERR_USAGE, "unknown command '%.100s'%s", name,
                     suggestion_text(&near).text);
}

static bool asks_for_help(const char *word)
{
    return text_equal(word, "-h") || text_equal(word, "--help") || text_equal(word, "help");
}

static int dispatch(int argc, char **argv, const struct subcommand **subcommand, struct error *err)
{
    *subcommand = argc > 0 ? subcommand_find(basename(argv[0])) : NULL;
    if (*subcommand)
        return command_run(*subcommand, argc, argv, err);
    if (argc == 3 && asks_for_help(argv[1])) {
        *subcommand = subcommand_find(argv[2]);
        return *subcommand ? command_run(*subcommand, 2,
                                         (char *[]){ argv[2], (char[]){ "--help" }, NULL }, err)
                           : refuse_unknown(argv[2], err);
    }
    if (argc < 2 || asks_for_help(argv[1])) {
        subcommand_print_list();
        return 0;
    }
    if (text_equal(argv[1], "-v") || text_equal(argv[1], "--version") ||
        text_equal(argv[1], "version")) {
        puts(PACKAGE_STRING);
        return 0;
    }
    if (argc == 4 && text_equal(argv[1], "--complete"))
        return completion_print(argv[2], argv[3]);
    *subcommand = subcommand_find(argv[1]);
    if (!*subcommand)
        return refuse_unknown(argv[1], err);
    return command_run(*subcommand, argc - 1, argv + 1, err);
}

/* Prints an error, which may span several lines when it quotes a file or a daemon. */
static void print_error(const char *label, const char *text)
{
    fprintf(stderr, "%s: ", label);
    do {
        int length = (int)strcspn(text, "\n");

        terminal_say(stderr, "%.*s", length, text);
        text += length;
    } while (*text++ && *text);
}

int main(int argc, char **argv)
{
    const struct subcommand *subcommand = NULL;
    struct error err = { 0 };
    int status = terminal_sanitize_streams(&err) < 0 ? -1 : dispatch(argc, argv, &subcommand, &err);
    const char *name = subcommand ? subcommand->name : "railyard";

    /* A command has not succeeded if its output could not be written, for example on a full
     * disk. */
    if (fflush(stdout) != 0 && status == 0)
        status = error_errno(&err, "cannot write the output");
    else if (ferror(stdout) && status == 0)
        status = error_set(&err, ERR_SYSTEM, "cannot write all of the output");
    if (status >= 0)
        return status;
    print_error(subcommand_error_label(subcommand), err.text);
    if (err.kind == ERR_USAGE && subcommand)
        fputs(subcommand->usage, stderr);
    if (err.kind == ERR_USAGE)
        fprintf(stderr, "Try '%s%s --help'.\n",
                subcommand && !subcommand_find(basename(argv[0])) ? "railyard " : "", name);
    return 1;
}
