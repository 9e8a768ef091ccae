#include "tools/remote/dsh.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/content/digest.h"
#include "common/debug.h"
#include "common/text.h"

const char *dsh_variable(const struct arguments *arguments, const char *name)
{
    const char *text = getenv(name);
    struct strlist kept = { 0 };
    bool ignored;

    strlist_split(&kept, flag_value(arguments, 'X'), ",");
    ignored = flag_given(arguments, 'X') && !strlist_has(&kept, name);
    strlist_free(&kept);
    return text_is_set(text) && !ignored ? text : NULL;
}

static int read_default(const struct arguments *arguments, const char *name, unsigned long highest,
                        unsigned long *number, struct error *err)
{
    const char *text = dsh_variable(arguments, name);

    if (text && !text_to_number(text, 1, highest, number))
        return error_set(err, ERR_INPUT, "%s must be a number from 1 to %lu, not '%.100s'", name,
                         highest, text);
    return 0;
}

int dsh_show_config(const struct command *command, struct error *err)
{
    static const char *const names[] = { "DSH_ENVIRONMENT", "DSH_NODE_OPTS", "DSH_NODE_RCP",
                                         "DSH_NODE_RSH",    "DSH_PATH",      "DSH_TIMEOUT" };
    unsigned long fanout = (unsigned long)command->settings->ssh.fanout;

    if (words_expect(&command->arguments, 0, 1, "", err) < 0 ||
        read_default(&command->arguments, "DSH_FANOUT", SETTINGS_WIDEST_FANOUT, &fanout, err) < 0)
        return -1;
    printf("DSH:DSH_FANOUT=%lu\n", fanout);
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        const char *value = dsh_variable(&command->arguments, names[i]);

        printf("DSH:%s=%s\n", names[i], value ? value : "");
    }
    return 0;
}

int dsh_read_policy(struct remote_cmd *remote, unsigned long *seconds, struct error *err)
{
    const struct arguments *arguments = &remote->arguments;
    /* In xCAT, the commands without -X have a variable of their own for the fan-out. */
    const char *variable =
        !remote->subcommand->capital_v_prints_version && dsh_variable(arguments, "XCATPSHFANOUT")
            ? "XCATPSHFANOUT"
            : "DSH_FANOUT";
    unsigned long fanout = (unsigned long)remote->settings.ssh.fanout;

    if (flag_given(arguments, 'T'))
        debug_enable(stderr);
    if (!flag_given(arguments, 'f') && !flag_given(arguments, FLAG_FANOUT) &&
        read_default(arguments, variable, SETTINGS_WIDEST_FANOUT, &fanout, err) < 0)
        return -1;
    remote->settings.ssh.fanout = (int)fanout;
    if (read_default(arguments, "DSH_TIMEOUT", LONGEST_TIME_LIMIT, seconds, err) < 0)
        return -1;
    return flag_number(arguments, 't', "-t", 1, LONGEST_TIME_LIMIT, seconds, err);
}

static void add_word(struct buffer *text, const char *word, bool is_path)
{
    char *dir = is_path && *word != '/' ? getcwd(NULL, 0) : NULL;

    buffer_printf(text, "%s%s%s%c", dir ? dir : "", dir ? "/" : "", word, is_path ? '\n' : ' ');
    free(dir);
}

char *dsh_work_digest(const struct arguments *arguments, const int *keys, bool words_are_paths)
{
    struct buffer text = { 0 };
    char *digest;

    for (size_t i = 1; i < arguments->words.count; i++)
        add_word(&text, arguments->words.items[i],
                 words_are_paths || (i == 1 && flag_given(arguments, 'e')));
    if (!text.length && !flag_given(arguments, 'F'))
        return NULL;
    for (int place = 0; *keys; keys++, place++) {
        /* Digests are stored, and the key of a flag without a letter changes when flags are added.
         * Such a flag is therefore identified by its place in the list. */
        if (flag_given(arguments, *keys))
            buffer_printf(&text, "\n%d=", *keys < FLAG_OWN ? *keys : -1 - place);
        if (flag_value(arguments, *keys))
            add_word(&text, flag_value(arguments, *keys), *keys != 'l' && *keys != 'o');
    }
    digest = xstrdup(digest_of_text(text.data).text);
    buffer_free(&text);
    return digest;
}
