#include "tools/remote/dsh.h"

#include <string.h>
#include <unistd.h>

#include "common/content/digest.h"
#include "common/text.h"

/* Reads a number from the environment variable "name". With -X the variable is ignored, unless
 * the value of -X lists it. */
static int read_default(const struct remote_cmd *remote, const char *name, unsigned long highest,
                        unsigned long *number, struct error *err)
{
    const char *text = getenv(name);
    struct strlist kept = { 0 };
    bool ignored;

    strlist_split(&kept, flag_value(&remote->arguments, 'X'), ",");
    ignored = flag_given(&remote->arguments, 'X') && !strlist_has(&kept, name);
    strlist_free(&kept);
    if (text_is_set(text) && !ignored && !text_to_number(text, 1, highest, number))
        return error_set(err, ERR_INPUT, "%s must be a number from 1 to %lu, not '%.100s'", name,
                         highest, text);
    return 0;
}

int dsh_read_policy(struct remote_cmd *remote, unsigned long *seconds, struct error *err)
{
    unsigned long fanout = (unsigned long)remote->settings.ssh.fanout;

    if (!flag_given(&remote->arguments, 'f') && !flag_given(&remote->arguments, FLAG_FANOUT) &&
        read_default(remote, "DSH_FANOUT", SETTINGS_WIDEST_FANOUT, &fanout, err) < 0)
        return -1;
    remote->settings.ssh.fanout = (int)fanout;
    if (read_default(remote, "DSH_TIMEOUT", LONGEST_TIME_LIMIT, seconds, err) < 0)
        return -1;
    return flag_number(&remote->arguments, 't', "-t", 1, LONGEST_TIME_LIMIT, seconds, err);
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
            add_word(&text, flag_value(arguments, *keys), *keys != 'l');
    }
    digest = xstrdup(digest_of_text(text.data).text);
    buffer_free(&text);
    return digest;
}
