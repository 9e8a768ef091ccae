/* The serve command, which runs the boot server of engine/bootserver in the foreground and logs to
 * standard error. */
#include "engine/bootserver/serve.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>

#include "tools/cli/command.h"
#include "tools/output/terminal.h"

enum { FLAG_LISTEN = FLAG_OWN };

enum { KEPT_MEMORY = 16 << 20 };

static void log_line(const char *format, ...) PRINTF_LIKE(1, 2);

static void log_line(const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    text = xvasprintf(format, args);
    va_end(args);
    terminal_say(stderr, "%s", text);
    free(text);
}

static int serve(struct command *command, struct error *err)
{
    struct settings settings = *command->settings;
    struct strlist given = { 0 };
    char *addresses;
    int result;

    if (words_expect(&command->arguments, 0, 0, "", err) < 0)
        return -1;
    if (signal(SIGPIPE, SIG_IGN) == SIG_ERR)
        return error_errno(err, "cannot ignore SIGPIPE");
    /* Each boot reuses the memory of earlier ones, which is cheaper than asking the kernel again.
     */
    (void)mallopt(M_ARENA_MAX, 1);
    (void)mallopt(M_TRIM_THRESHOLD, KEPT_MEMORY);
    (void)mallopt(M_MXFAST, 0);
    FOR_EACH (flag, &command->arguments.flags)
        if (flag->key == FLAG_LISTEN)
            strlist_add(&given, flag->value);
    addresses = strlist_join(&given, ",");
    settings.boot.listen = given.count ? addresses : settings.boot.listen;
    result = serve_boots(&settings, log_line, err);
    strlist_free(&given);
    free(addresses);
    return result;
}

static const struct flag flags[] = {
    { FLAG_LISTEN, "listen", "ADDRESS[:PORT]",
      "listen here (default: boot.listen, or site.master)" },
    { 0 },
};

const struct subcommand cmd_serve = {
    .name = "serve",
    .summary = "configure nodes as they boot",
    .usage = "Usage: railyard serve [--listen ADDRESS[:PORT]]...\n",
    .execute = serve,
    .flags = flags,
    .traits = CMD_OWN_DB | CMD_DEBUG_LOG,
};
