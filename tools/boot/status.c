#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/text.h"
#include "db/range/noderange.h"
#include "engine/boot/groups.h"
#include "engine/boot/status/glance.h"
#include "tools/frame/command.h"
#include "tools/frame/json.h"

enum { FLAG_LIVE = FLAG_OWN, FLAG_WATCH };
enum { WATCH_SECONDS = 2, LIVE_WATCH_SECONDS = 10, CELLS_IN_A_BLOCK = 10, COLUMNS = 3 };

/* The signs tell them apart without the colours too. */
static const struct {
    char sign;
    const char *colour;
} looks[] = {
    [HEALTH_GOOD] = { 'o', "30;42" },   [HEALTH_UNKNOWN] = { '.', "2" },
    [HEALTH_BUSY] = { '~', "30;46" },   [HEALTH_DEGRADED] = { '!', "30;43" },
    [HEALTH_FAILED] = { 'X', "97;41" },
};

struct screen {
    bool terminal, coloured;
    size_t width;
    struct buffer text;
};

static void add_sign(struct screen *screen, enum health health)
{
    if (screen->coloured)
        buffer_printf(&screen->text, "\033[%sm%c\033[0m", looks[health].colour, looks[health].sign);
    else
        buffer_add_char(&screen->text, looks[health].sign);
}

static int by_version(const void *a, const void *b)
{
    return strverscmp(((const struct node_glance *)a)->node, ((const struct node_glance *)b)->node);
}

static bool same_family(const char *a, const char *b)
{
    size_t length = strcspn(a, TEXT_DIGITS);

    return length == strcspn(b, TEXT_DIGITS) && strncmp(a, b, length) == 0;
}

/* A cell for each node. Each row starts with the name of its first. */
static void draw_map(struct screen *screen, const struct glance *glance)
{
    size_t counts[ARRAY_LENGTH(looks)] = { 0 }, label = 0, blocks, column = 0;

    FOR_EACH (node, glance)
        label = strlen(node->node) > label ? strlen(node->node) : label;
    blocks = screen->width > label ? (screen->width - label) / (CELLS_IN_A_BLOCK + 1) : 0;
    FOR_EACH (node, glance) {
        if (column && (column >= (blocks ? blocks : 1) * CELLS_IN_A_BLOCK ||
                       !same_family(node[-1].node, node->node)))
            column = 0;
        if (!column)
            buffer_printf(&screen->text, "%s%-*s", node == glance->items ? "" : "\n", (int)label,
                          node->node);
        if (column++ % CELLS_IN_A_BLOCK == 0)
            buffer_add_char(&screen->text, ' ');
        add_sign(screen, node->health);
        counts[node->health]++;
    }
    buffer_add_text(&screen->text, "\n\n");
    for (size_t health = 0; health < ARRAY_LENGTH(looks); health++) {
        if (!counts[health])
            continue;
        add_sign(screen, health);
        buffer_printf(&screen->text, " %zu %s  ", counts[health], health_name(health));
    }
    buffer_add_text(&screen->text, "\n\n");
}

/* The columns that equal nodes share, parted by tabs. */
static char *describe(const struct node_glance *node)
{
    struct buffer text = { 0 };

    buffer_printf(&text, "%s\t%s\t", node->status ? node->status : "-",
                  node->run_result ? node->run_result : "-");
    FOR_EACH (rail, &node->rails) {
        buffer_printf(&text, "%s%s %s", rail == node->rails.items ? "" : ", ", rail->name,
                      rail->state);
        if (rail->rate > 0)
            buffer_printf(&text, " %g Gb/s%s", rail->rate, rail->slow ? " (slow)" : "");
    }
    if (!node->rails.count)
        buffer_add_text(&text, node->unreachable ? "no answer" : "-");
    return buffer_take(&text);
}

static void draw_row(struct screen *screen, const char *columns, const int *widths,
                     const char *count, const char *nodes)
{
    for (size_t i = 0; i < COLUMNS; i++) {
        int length = (int)strcspn(columns, "\t");

        buffer_printf(&screen->text, "%-*.*s  ", widths[i], length, columns);
        columns += length + (columns[length] != '\0');
    }
    buffer_printf(&screen->text, "%5s  %s\n", count, nodes);
}

static void widen(int *widths, const char *columns)
{
    for (size_t i = 0; i < COLUMNS; i++) {
        int length = (int)strcspn(columns, "\t");

        widths[i] = length > widths[i] ? length : widths[i];
        columns += length + (columns[length] != '\0');
    }
}

/* The worst come last, next to the prompt. */
static void draw_table(struct screen *screen, const struct glance *glance)
{
    static const char heading[] = "STATUS\tLAST RUN\tRAILS";
    struct node_groups groups[ARRAY_LENGTH(looks)] = { 0 };
    int widths[COLUMNS] = { 0 };

    widen(widths, heading);
    FOR_EACH (node, glance) {
        char *columns = describe(node);

        widen(widths, columns);
        node_groups_add(&groups[node->health], node->node, columns);
        free(columns);
    }
    buffer_add_text(&screen->text, screen->terminal ? "  " : "");
    draw_row(screen, heading, widths, "COUNT", "NODES");
    for (size_t health = 0; health < ARRAY_LENGTH(looks); health++) {
        FOR_EACH (group, &groups[health]) {
            char *range = noderange_fold(&group->nodes),
                 *count = xasprintf("%zu", group->nodes.count);

            if (screen->terminal) {
                add_sign(screen, health);
                buffer_add_char(&screen->text, ' ');
            }
            draw_row(screen, group->text, widths, count, range);
            free(range);
            free(count);
        }
        node_groups_free(&groups[health]);
    }
}

static json_t *run_json(const struct node_glance *node)
{
    json_t *run;

    if (!node->run)
        return json_null();
    run = json_must(
        json_pack("{s:I, s:I}", "id", (json_int_t)node->run, "time", (json_int_t)node->run_time));
    json_put_text(run, "result", node->run_result);
    json_put_text(run, "cause", node->run_cause);
    return run;
}

static void add_json(struct buffer *text, const struct node_glance *node)
{
    json_t *object = json_must(json_object()), *rails = json_must(json_array());

    json_put_text(object, "node", node->node);
    json_put_text(object, "health", health_name(node->health));
    json_put_text(object, "status", node->status);
    json_put_text(object, "statustime", node->status_time);
    json_put(object, "last_run", run_json(node));
    FOR_EACH (rail, &node->rails)
        json_push(rails, json_pack("{s:s, s:s, s:o, s:b}", "name", rail->name, "state", rail->state,
                                   "rate", rail->rate > 0 ? json_real(rail->rate) : json_null(),
                                   "slow", rail->slow));
    json_put(object, "rails", rails);
    json_put_if_set(object, "unreachable", node->unreachable);
    json_append_to(text, object);
    buffer_add_char(text, '\n');
    json_decref(object);
}

static int draw(const struct command *command, struct screen *screen, struct error *err)
{
    const struct arguments *arguments = &command->arguments;
    struct winsize size = { 0 };
    struct glance glance;
    int result =
        glance_read(command->settings, arguments->words.count ? *arguments->words.items : NULL,
                    flag_given(arguments, FLAG_LIVE), &glance, err);

    screen->width = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
    if (result == 0 && command->json) {
        FOR_EACH (node, &glance)
            add_json(&screen->text, node);
    } else if (result == 0 && glance.count) {
        qsort(glance.items, glance.count, sizeof(*glance.items), by_version);
        if (screen->terminal)
            draw_map(screen, &glance);
        draw_table(screen, &glance);
    }
    glance_free(&glance);
    return result;
}

/* With --watch, prints again whenever something has changed. */
static int status(struct command *command, struct error *err)
{
    bool watches = flag_given(&command->arguments, FLAG_WATCH);
    struct screen screen = { .terminal = !command->json && isatty(STDOUT_FILENO) };
    bool steers = screen.terminal && !text_equal(getenv("TERM"), "dumb");
    char *shown = NULL;
    int result = words_expect(&command->arguments, 0, 1, "a noderange", err);

    screen.coloured = steers && !text_is_set(getenv("NO_COLOR"));
    while (result == 0 && (result = draw(command, &screen, err)) == 0) {
        if (!text_equal(shown, buffer_text(&screen.text)))
            printf("%s%s",
                   watches && steers         ? "\033[H\033[J"
                   : shown && !command->json ? "\n"
                                             : "",
                   buffer_text(&screen.text));
        free(shown);
        shown = buffer_take(&screen.text);
        if (!watches || fflush(stdout) != 0) /* main looks for its error */
            break;
        sleep(flag_given(&command->arguments, FLAG_LIVE) ? LIVE_WATCH_SECONDS : WATCH_SECONDS);
    }
    free(shown);
    buffer_free(&screen.text);
    return result;
}

static const struct flag flags[] = { { FLAG_LIVE, "live" }, { FLAG_WATCH, "watch" }, { 0 } };

const struct verb verb_status = {
    .name = "status",
    .summary = "show the cluster at a glance",
    .usage = "usage: railyard status [--live] [--watch] [--json] [NODERANGE]\n"
             "  --live   ask the nodes for their rails, instead of the run records\n"
             "  --watch  show it again whenever it changes\n"
             "  --json   print one object a node\n",
    .perform = status,
    .flags = flags,
    .traits = VERB_ANSWERS | VERB_OPENS_LATE,
};
