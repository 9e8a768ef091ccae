/* updatenode: runs postscripts on nodes. */
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "tools/run/printer.h"
#include "tools/verb.h"

enum { HIGHEST_STATUS = 100, OPTION_FANOUT = 256, OPTION_DRY_RUN, OPTION_CHECK, OPTION_JSON };

static const char usage[] =
    "usage: updatenode NODERANGE [-P] [SCRIPT[,SCRIPT]...] [OPTION]...\n"
    "Runs postscripts on nodes; without a list, each node's postscripts and postbootscripts.\n"
    "Quote a script that has arguments: updatenode cn01 'confignics --wait 60'\n"
    "  --dry-run         print each step, and take none\n"
    "  --check           the same, and count a node that differs as failed\n"
    "  --json            print one JSON object for each node\n"
    "  --fanout N        how many nodes at once (256)\n"
    "  -t SECONDS        the time limit of each script (3600)\n"
    "  -l USER           log in as USER, and use sudo\n"
    "The exit status is the number of nodes that did not succeed, at most 100.\n";

static const struct option options[] = {
    { "scripts", optional_argument, NULL, 'P' },
    { "timeout", required_argument, NULL, 't' },
    { "user", required_argument, NULL, 'l' },
    { "verbose", no_argument, NULL, 'V' },
    { "noverify", no_argument, NULL, 'n' },
    { "version", no_argument, NULL, 'v' },
    { "help", no_argument, NULL, 'h' },
    { "sync", no_argument, NULL, 'F' },
    { "sw", no_argument, NULL, 'S' },
    { "security", no_argument, NULL, 'k' },
    { "snsync", no_argument, NULL, 'f' },
    { "fanout", required_argument, NULL, OPTION_FANOUT },
    { "dry-run", no_argument, NULL, OPTION_DRY_RUN },
    { "check", no_argument, NULL, OPTION_CHECK },
    { "json", no_argument, NULL, OPTION_JSON },
    { 0 },
};

struct arguments {
    struct update_request request;
    struct settings settings; /* a shallow copy */
    const char *answer;       /* to --help or --version, instead of a run */
};

static int take_word(struct roster_request *request, const char *word, struct error *err)
{
    if (!request->range)
        request->range = word;
    else if (!request->scripts)
        request->scripts = word;
    else
        return error_set(err, ERR_USAGE,
                         "'%.100s' is one word too many; join scripts with commas, and quote a "
                         "script with its arguments",
                         word);
    return 0;
}

static int take_number(const char *option, unsigned long highest, unsigned long *number,
                       struct error *err)
{
    if (!text_to_number(optarg, 1, highest, number))
        return error_set(err, ERR_USAGE, "%s takes a number from 1 to %lu, not '%.100s'", option,
                         highest, optarg);
    return 0;
}

static int take_option(struct arguments *arguments, int option, const char *word, struct error *err)
{
    struct roster_request *roster = &arguments->request.roster;
    unsigned long number = 0;
    int result = 0;

    switch (option) {
    case 1:
        return take_word(roster, optarg, err);
    case 'P':
        roster->everything = false;
        if (optarg && roster->scripts)
            return error_set(err, ERR_USAGE, "give one list of scripts, joined with commas");
        roster->scripts = optarg ? optarg : roster->scripts;
        return 0;
    case 't':
        result = take_number("-t", 7 * 86400, &number, err);
        roster->time_limit = (unsigned)number;
        return result;
    case OPTION_FANOUT:
        result = take_number("--fanout", 100000, &number, err);
        arguments->request.fanout = number;
        return result;
    case 'l':
        arguments->settings.ssh.user = optarg;
        return 0;
    case OPTION_DRY_RUN:
    case OPTION_CHECK:
        roster->mode =
            option == OPTION_CHECK || roster->mode == JOB_CHECK ? JOB_CHECK : JOB_DRY_RUN;
        return 0;
    case OPTION_JSON:
        arguments->request.keeps_output = true;
        return 0;
    case 'h':
    case 'v':
        arguments->answer = option == 'h' ? usage : PACKAGE_STRING "\n";
        return 0;
    case 'V': /* every step is printed anyway */
    case 'n': /* and there is no ping to leave out */
        return 0;
    case ':':
        return error_set(err, ERR_USAGE, "%s needs a value", word);
    case '?':
        return error_set(err, ERR_USAGE, "unknown option %.100s%s", word,
                         roster->scripts ? "; if it is the script's, quote the two together" : "");
    default:
        return error_set(err, ERR_REFUSED,
                         "xCAT's option -%c is not supported; updatenode runs postscripts only",
                         option);
    }
}

static int read_arguments(struct arguments *arguments, int argc, char **argv, struct error *err)
{
    struct roster_request *roster = &arguments->request.roster;

    opterr = 0;
    for (;;) {
        const char *word = optind < argc ? argv[optind] : "";
        int option = getopt_long(argc, argv, "-:P::t:l:VnvhFSkfgsrAcdo", options, NULL);

        if (option < 0)
            break;
        if (take_option(arguments, option, word, err) < 0)
            return -1;
    }
    for (; optind < argc; optind++)
        if (take_word(roster, argv[optind], err) < 0)
            return -1;
    roster->everything = roster->everything && !roster->scripts;
    if (!roster->range && !arguments->answer)
        return error_set(err, ERR_USAGE, "which nodes? Give a noderange");
    if (roster->scripts && !roster->scripts[strspn(roster->scripts, "," TEXT_BLANKS)])
        return error_set(err, ERR_USAGE, "the list of scripts is empty");
    return 0;
}

static int updatenode(const struct settings *settings, int argc, char **argv, struct error *err)
{
    struct arguments arguments = {
        .request = { { .everything = true, .time_limit = JOB_DEFAULT_TIME_LIMIT },
                     (size_t)settings->ssh.fanout },
        .settings = *settings,
    };
    struct update_watcher watcher;
    struct printer *printer;
    size_t unsuccessful;
    int result;

    if (read_arguments(&arguments, argc, argv, err) < 0)
        return -1;
    if (arguments.answer)
        return fputs(arguments.answer, stdout) < 0 ? error_errno(err, "cannot write the output")
                                                   : 0;
    /* "updatenode all | head" must not leave the nodes half done. */
    if (signal(SIGPIPE, SIG_IGN) == SIG_ERR)
        return error_errno(err, "cannot ignore SIGPIPE");
    printer = printer_create(arguments.request.keeps_output, arguments.request.roster.mode);
    watcher = printer_watcher(printer);
    result = update_run(&arguments.settings, &arguments.request, &watcher, err);
    unsuccessful = printer_summarize(printer);
    printer_free(printer);
    if (result < 0)
        return -1;
    return unsuccessful < HIGHEST_STATUS ? (int)unsuccessful : HIGHEST_STATUS;
}

const struct verb verb_updatenode = {
    .name = "updatenode",
    .summary = "run postscripts on nodes",
    .usage = usage,
    .run = updatenode,
};
