#include "postscripts/runner/xcatinfo.h"

#include <string.h>

#include "common/text.h"
#include "postscripts/system/textfile.h"

#define XCATINFO "/opt/xcat/xcatinfo"

static char **line_of(const struct strlist *lines, const char *key)
{
    FOR_EACH (line, lines)
        if (text_starts_with(*line, key) && (*line)[strlen(key)] == '=')
            return line;
    return NULL;
}

/* Some readers source the file and others cut at the "=", so a value is quoted only if a shell
 * needs that. A value that is empty, or not one line, removes the line. */
static void set_line(struct strlist *lines, const char *key, const char *value)
{
    char **line = line_of(lines, key), *word;

    if (!value || !*value || strchr(value, '\n')) {
        if (line)
            (void)strlist_remove(lines, *line);
        return;
    }
    word = value[strspn(value, TEXT_LETTERS TEXT_DIGITS "_.,:/+-")] ? text_shell_word(value)
                                                                    : xstrdup(value);
    line = line ? line : APPEND(lines);
    free(*line);
    *line = xasprintf("%s=%s", key, word);
    free(word);
}

static bool is_due(const struct job *job)
{
    FOR_EACH (script, &job->scripts)
        if (script->part != PART_FILES)
            return job->mode == JOB_APPLY && !job->boot.resumed &&
                   pairs_get(&job->variables, "NODE");
    return false;
}

/* A node that still boots through xCAT finds xcatd by XCATSERVER, so that is left alone until
 * Railyard boots the node. xCAT marks its file with USEFLOWCONTROL at every run. */
static void set_lines(struct strlist *lines, const struct job *job)
{
    const char *master = pairs_get(&job->variables, "MASTER");

    if (job->boot.trigger == TRIGGER_BOOT)
        set_line(lines, "USEFLOWCONTROL", NULL);
    set_line(lines, "NODE", job->node);
    if (line_of(lines, "USEFLOWCONTROL") && line_of(lines, "XCATSERVER"))
        return;
    if (text_is_set(master))
        set_line(lines, "XCATSERVER", master);
    set_line(lines, "HTTPPORT", pairs_get(&job->variables, "HTTPPORT"));
    set_line(lines, "SERVICEGROUP", pairs_get(&job->variables, "SERVICEGROUP"));
}

int xcatinfo_update(const struct job *job, struct error *err)
{
    struct strlist lines = { 0 };
    struct buffer wanted = { 0 };
    char *present = NULL;
    int result = 0;

    if (!is_due(job))
        return 0;
    if (textfile_read(XCATINFO, &present, err) < 0)
        return -1;
    strlist_split(&lines, present, "\n");
    set_lines(&lines, job);
    FOR_EACH (line, &lines)
        buffer_printf(&wanted, "%s\n", *line);
    if (!text_equal(present, buffer_text(&wanted)))
        result = textfile_write(XCATINFO, buffer_text(&wanted), 0644, 0755, err);
    strlist_free(&lines);
    buffer_free(&wanted);
    free(present);
    return result;
}
