/* sinv.c - the sinv command, which runs a command on nodes and groups them by the template that
 * their output matches. */
#include <stdio.h>
#include <string.h>

#include "common/file.h"
#include "common/text.h"
#include "db/input/input.h"
#include "engine/compare/template.h"
#include "engine/node_buckets.h"
#include "tools/cli/command.h"
#include "tools/remote/xdsh.h"

enum { FLAG_UNSUPPORTED = FLAG_OWN };
enum { OUTPUT_LIMIT = 4 << 20, MOST_TEMPLATES = 1000 };

struct outputs {
    struct node_bucket *by_text; /* The keys are in the templates' normal form. */
    size_t size;                 /* This is the size of all keys. */
    struct strlist silent, unchecked;
    bool exceed_limit;
};

struct template_file {
    char *path;
    char *text;   /* This is NULL until a file or a node supplies it. */
    char *source; /* This is the node whose output it is, or NULL if the file had it. */
    struct strlist nodes;
};

struct sinv_run {
    const struct command *command;
    char *range, *shell_text;
    struct {
        struct template_file *items;
        size_t count;
    } templates;
    struct outputs outputs;
    struct strlist unmatched;
};

static void take_output(void *context, const struct report *report, const struct buffer *output)
{
    const struct script_report *script = report_current(report);
    struct outputs *outputs = context;
    char *text;

    if (!output || outputs->size > FILE_INPUT_LIMIT)
        outputs->exceed_limit = true;
    if (!output || outputs->size > FILE_INPUT_LIMIT || !script || !script->finished ||
        report->cut_short) {
        strlist_add(&outputs->unchecked, report->node);
        return;
    }
    text = template_normalize(buffer_text(output), output->length);
    if (!*text)
        strlist_add(&outputs->silent, report->node);
    else if (node_buckets_add(&outputs->by_text, text, report->node)->nodes.count == 1)
        outputs->size += strlen(text);
    free(text);
}

/* Runs the command on a noderange, and returns xdsh's exit status. */
static int collect(const struct sinv_run *run, const char *range, struct outputs *outputs,
                   struct error *err)
{
    const struct output_capture capture = { .ended = take_output,
                                            .context = outputs,
                                            .limit = OUTPUT_LIMIT };
    int status = xdsh_capture(run->command, range, run->shell_text, &capture, err);

    node_buckets_sort_by_name(&outputs->by_text);
    if (status < 0 || !outputs->exceed_limit)
        return status;
    command_complain(run->command,
                     "the output is over the limit of 4 MiB for a node or 256 MiB in all");
    return status ? status : 1;
}

static void outputs_free(struct outputs *outputs)
{
    node_buckets_free(&outputs->by_text);
    strlist_free(&outputs->silent);
    strlist_free(&outputs->unchecked);
}

/* Returns the next word of *text, and moves past it. The caller frees the word. */
static char *take_word(const char **text)
{
    const char *word = *text + strspn(*text, TEXT_BLANKS);

    *text = word + strcspn(word, TEXT_BLANKS);
    return xstrndup(word, (size_t)(*text - word));
}

/* Splits "xdsh NODERANGE COMMAND". */
static int split_command(struct sinv_run *run, const char *text, struct error *err)
{
    const struct arguments *arguments = &run->command->arguments;
    char *program = take_word(&text);
    bool is_xdsh = text_equal(basename(program), "xdsh");

    free(program);
    run->range = take_word(&text);
    run->shell_text = text_unquoted(text);
    if (!is_xdsh || !*run->shell_text || *run->range == '-' || *run->shell_text == '-')
        return error_set(
            err, ERR_USAGE,
            "the command must be 'xdsh NODERANGE COMMAND', without options; Railyard has "
            "no rinv, and sinv does not look into images");
    if (arguments->words.count && !text_equal(arguments->words.items[0], run->range))
        return error_set(err, ERR_USAGE,
                         "'%.100s' is not the noderange of the xdsh command; leave it out",
                         arguments->words.items[0]);
    return 0;
}

static int read_command(struct sinv_run *run, struct error *err)
{
    const struct arguments *arguments = &run->command->arguments;
    const char *path = flag_value(arguments, 'f');
    struct buffer text = { 0 };
    struct input input = { 0 };
    int result;

    if (flag_given(arguments, 'c'))
        return split_command(run, flag_value(arguments, 'c'), err);
    if (!path)
        return error_set(err, ERR_USAGE, "give the command with -c or -f");
    result = input_read(&input, path, err);
    for (const char *line; result == 0 && (line = input_line(&input));)
        if (text.length ||
            (line[strspn(line, TEXT_BLANKS)] && line[strspn(line, TEXT_BLANKS)] != '#'))
            buffer_printf(&text, "%s\n", line);
    if (result == 0)
        result = split_command(run, buffer_text(&text), err);
    buffer_free(&text);
    input_free(&input);
    return result;
}

/* A file that is missing or empty is left for a node's output to fill. */
static int read_template(struct template_file *template, struct error *err)
{
    struct buffer file = { 0 };
    int result = 0;

    if (file_read(template->path, 2 * (size_t)OUTPUT_LIMIT, &file, err) < 0)
        result = err->kind == ERR_NOT_FOUND ? 0 : -1;
    else if (file.length && !(template->text = template_parse(&file, err)))
        result = error_prefix(err, "%s", template->path);
    else if (file.length && !*template->text)
        result =
            error_set(err, ERR_INPUT, "%s has no line to compare, so every node would match it",
                      template->path);
    buffer_free(&file);
    return result;
}

static int read_templates(struct sinv_run *run, struct error *err)
{
    const struct arguments *arguments = &run->command->arguments;
    const char *path = flag_value(arguments, 'p');
    unsigned long more = 0;

    if (!text_is_set(path))
        return error_set(err, ERR_USAGE, "give the template's file with -p");
    if (flag_number(arguments, 't', "-t", 0, MOST_TEMPLATES, &more, err) < 0)
        return -1;
    for (unsigned long i = 0; i <= more; i++) {
        struct template_file *template = APPEND(&run->templates);

        template->path = i ? xasprintf("%s_%lu", path, i) : xstrdup(path);
        if ((i || !flag_given(arguments, 's')) && read_template(template, err) < 0)
            return -1;
    }
    return 0;
}

static void fill_template(struct template_file *template, const struct node_bucket *output)
{
    template->text = xstrdup(output->key);
    template->source = xstrdup(output->nodes.items[0]);
}

static int run_on_seed(struct sinv_run *run, const char *seed, struct error *err)
{
    struct outputs outputs = { 0 };
    int result = collect(run, seed, &outputs, err);

    /* What a failed command has printed may be only a part, which every node would then match. */
    if (result > 0)
        result = error_set(
            err, ERR_INPUT,
            "the command has failed on the seed %.100s, so the template is not replaced", seed);
    else if (result == 0 && (!outputs.by_text || outputs.by_text->hh.next))
        result = error_set(err, ERR_INPUT,
                           "the seed %.100s has not given one output to compare with", seed);
    else if (result == 0)
        fill_template(run->templates.items, outputs.by_text);
    outputs_free(&outputs);
    return result;
}

/* Returns the list of nodes to which an output belongs. An output that matches no template becomes
 * one, if there is room. */
static struct strlist *place_for(struct sinv_run *run, const struct node_bucket *output)
{
    bool exactly = flag_given(&run->command->arguments, 'e');

    for (int fills = 0; fills < 2; fills++) {
        FOR_EACH (template, &run->templates) {
            if (!template->text && (fills || template == run->templates.items))
                fill_template(template, output);
            if (template->text && (exactly ? text_equal(template->text, output->key)
                                           : template_is_within(template->text, output->key)))
                return &template->nodes;
        }
    }
    return &run->unmatched;
}

static void add_nodes(struct buffer *report, const char *verdict, const char *object,
                      struct strlist *nodes)
{
    char *list;

    if (!nodes->count)
        return;
    strlist_sort(nodes);
    list = strlist_join(nodes, ",");
    buffer_printf(report, "The following nodes %s%s:\n%s\n", verdict, object, list);
    free(list);
}

static int write_report(struct sinv_run *run, struct error *err)
{
    const struct arguments *arguments = &run->command->arguments;
    const char *path = flag_value(arguments, 'o');
    struct buffer report = { 0 };
    int result;

    FOR_EACH (template, &run->templates) {
        if (template == run->templates.items && flag_given(arguments, 'i'))
            buffer_add_text(&report, "Not reporting matches on first template.\n");
        else
            add_nodes(&report, "match ", template->path, &template->nodes);
    }
    add_nodes(&report, "match no template", "", &run->unmatched);
    add_nodes(&report, "had no output", "", &run->outputs.silent);
    add_nodes(&report, "could not be checked", "", &run->outputs.unchecked);
    result = path ? file_replace(path, buffer_text(&report), report.length, 0644, err) : 0;
    if (!path || result < 0 || flag_given(arguments, 'V'))
        fputs(buffer_text(&report), stdout);
    buffer_free(&report);
    return result;
}

/* A node's output may hold secrets, so only the user can read a new template. */
static int write_templates(const struct sinv_run *run, struct error *err)
{
    int result = 0;

    FOR_EACH (template, &run->templates) {
        struct buffer file = { 0 };

        if (result < 0 || !template->source)
            continue;
        template_format(&file, template->source, template->text);
        result = file_replace(template->path, file.data, file.length, 0600, err);
        buffer_free(&file);
    }
    return result;
}

static int compare_nodes(struct sinv_run *run, struct error *err)
{
    const struct arguments *arguments = &run->command->arguments;
    int status;

    if (words_expect(arguments, 0, 1, "", err) < 0 || flags_exclude(arguments, "cf", err) < 0 ||
        read_command(run, err) < 0 || read_templates(run, err) < 0 ||
        (flag_given(arguments, 's') && run_on_seed(run, flag_value(arguments, 's'), err) < 0))
        return -1;
    status = collect(run, run->range, &run->outputs, err);
    if (status < 0)
        return -1;
    for (const struct node_bucket *output = run->outputs.by_text; output; output = output->hh.next)
        strlist_add_all(place_for(run, output), &output->nodes);
    if (write_report(run, err) < 0 ||
        (!flag_given(arguments, 'r') && write_templates(run, err) < 0))
        return -1;
    return status;
}

static int sinv(struct command *command, struct error *err)
{
    struct sinv_run run = { .command = command };
    int status = compare_nodes(&run, err);

    FOR_EACH (template, &run.templates) {
        free(template->path);
        free(template->text);
        free(template->source);
        strlist_free(&template->nodes);
    }
    free(run.templates.items);
    free(run.range);
    free(run.shell_text);
    outputs_free(&run.outputs);
    strlist_free(&run.unmatched);
    return status;
}

static const struct flag flags[] = {
    { 'c', "command", "TEXT", "the command, as 'xdsh NODERANGE COMMAND'" },
    { 'f', "file", "FILE", "read the command from FILE" },
    { 'p', "tp", "FILE", "the template; the first node's output, if FILE is missing or empty" },
    { 's', "seed", "NODE", "replace the template with this node's output" },
    { 't', "tc", "COUNT", "use or make up to COUNT more templates, as FILE_1 and so on" },
    { 'e', "exactmatch", NULL, "allow no other lines than the template's, and no other order" },
    { 'i', "ignorefirst", NULL, "do not list the nodes that match the first template" },
    { 'r', "remove", NULL, "keep none of the templates that this run makes" },
    { 'o', "output", "FILE", "write the report to FILE" },
    { 'l', "user", "USER", "log in as USER" },
    { 'V', "verbose", NULL, "print the report even with -o" },
    { FLAG_UNSUPPORTED, "devicetype", .refusal = "only nodes with a shell can be reached" },
    { 0 },
};

const struct subcommand cmd_sinv = {
    .name = "sinv",
    .summary = "compare a command's output on nodes with templates",
    .usage = "Usage: sinv -p FILE [OPTION]... -c 'xdsh NODERANGE COMMAND' | -f FILE\n"
             "The exit status is that of xdsh. A node that matches no template has not failed.\n",
    .execute = sinv,
    .flags = flags,
    .traits = CMD_OWN_DB,
};
