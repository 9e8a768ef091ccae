/* The railyard command: "railyard VERB ...", or a link to it that is named VERB. */
#include <stdio.h>
#include <string.h>

#include "common/suggest.h"
#include "common/text.h"
#include "tools/frame/command.h"
#include "tools/verb.h"

static void list_verbs(void)
{
    puts("usage: railyard VERB [ARGUMENT]...\n");
    for (const struct verb *const *verb = verbs; *verb; verb++)
        printf("  %-14s %s\n", (*verb)->name, (*verb)->summary);
    puts("\n'railyard VERB --help' describes one.");
}

static bool asks_for_help(const char *word)
{
    return text_equal(word, "-h") || text_equal(word, "--help");
}

static int run_verb(const struct verb *verb, int argc, char **argv, struct error *err)
{
    struct settings settings;
    int status;

    if (argc == 2 && asks_for_help(argv[1])) {
        fputs(verb->usage, stdout);
        return 0;
    }
    status = settings_load(&settings, err);
    if (status == 0)
        status = verb->run ? verb->run(&settings, argc, argv, err)
                           : command_run(verb, &settings, argc, argv, err);
    settings_free(&settings);
    return status;
}

static int refuse_unknown(const char *name, struct error *err)
{
    struct suggestion near = { .typed = name };

    for (const struct verb *const *verb = verbs; *verb; verb++)
        suggestion_offer(&near, (*verb)->name);
    return error_set(err, ERR_USAGE, "unknown verb '%.100s'%s", name, suggestion_text(&near).text);
}

static int dispatch(int argc, char **argv, const struct verb **verb, struct error *err)
{
    *verb = argc > 0 ? verb_find(basename(argv[0])) : NULL;
    if (*verb)
        return run_verb(*verb, argc, argv, err);
    if (argc < 2 || asks_for_help(argv[1])) {
        list_verbs();
        return 0;
    }
    if (text_equal(argv[1], "--version")) {
        puts(PACKAGE_STRING);
        return 0;
    }
    *verb = verb_find(argv[1]);
    if (!*verb)
        return refuse_unknown(argv[1], err);
    return run_verb(*verb, argc - 1, argv + 1, err);
}

int main(int argc, char **argv)
{
    const struct verb *verb;
    struct error err = { 0 };
    int status = dispatch(argc, argv, &verb, &err);
    const char *name = verb ? verb->name : "railyard";

    /* Output that was lost, as on a full disk, must not pass for success. */
    if (fflush(stdout) != 0 && status == 0)
        status = error_errno(&err, "cannot write the output");
    else if (ferror(stdout) && status == 0)
        status = error_set(&err, ERR_SYSTEM, "cannot write all of the output");
    if (status >= 0)
        return status;
    fprintf(stderr, "%s: %s\n", name, err.text);
    if (err.kind == ERR_USAGE)
        fprintf(stderr, "Try '%s%s --help'.\n",
                verb && !verb_find(basename(argv[0])) ? "railyard " : "", name);
    return 1;
}
