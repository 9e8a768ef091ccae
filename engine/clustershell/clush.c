#include "engine/clustershell/clush.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/subprocess.h"
#include "common/text.h"
#include "common/wire/staging.h"
#include "engine/clustershell/topology.h"

/* The most bytes to send ahead of the slowest node. A gateway queues input for each of its nodes
 * without any limit of its own. */
enum { WINDOW = 4 * STAGING_REPORT_BYTES };
enum { LONGEST_LINE = 16 << 20, SILENCE_FACTOR = 3, USUAL_PORT = 22 };
enum { TOPOLOGY, HOSTS, FILE_COUNT };

struct clush_call {
    const struct clush_input *input;
    struct clush_nodes *nodes;
    struct buffer *stderr_text;
    int files[FILE_COUNT];
    int to[2], from[2];
    struct subprocess process;

    const struct buffer *piece; /* NULL once all input has been sent */
    size_t offset;
    uint64_t sent, allowed; /* bytes, not counting the head */
    struct buffer output;
    double silence_limit, moved_at, sent_at;
};

static int make_files(struct clush_call *call, struct error *err)
{
    struct buffer texts[FILE_COUNT] = { 0 };
    int result = topology_write(call->nodes, &texts[TOPOLOGY], &texts[HOSTS], err);

    for (int i = 0; i < FILE_COUNT; i++) {
        call->files[i] = memfd_create("clush", 0);
        if (result == 0 && (call->files[i] < 0 ||
                            file_write_all(call->files[i], texts[i].data, texts[i].length) < 0))
            result = error_errno(err, "cannot write a file for clush");
        buffer_free(&texts[i]);
    }
    return result;
}

/* Builds the clush command line. The fan-out covers all nodes at once, because a gateway would
 * queue the whole input for any node that had to wait. */
static void make_words(const struct clush_call *call, const struct ssh_settings *ssh,
                       const char *command, struct strlist *words)
{
    strlist_add(words, "clush");
    strlist_addf(words, "--topology=/proc/self/fd/%d", call->files[TOPOLOGY]);
    strlist_addf(words, "--hostfile=/proc/self/fd/%d", call->files[HOSTS]);
    strlist_addf(words, "--fanout=%zu", 2 * call->nodes->count);
    strlist_addf(words, "--connect_timeout=%d", ssh->connect_timeout);
    strlist_addf(words, "--user=%s", ssh->user);
    strlist_add(words, "--color=never");
    if (ssh->port != USUAL_PORT)
        strlist_addf(words, "--options=-oPort=%d", ssh->port);
    strlist_add(words, "--");
    strlist_add(words, command);
    (void)APPEND(words);
}

static int start(struct clush_call *call, const struct ssh_settings *ssh, const char *command,
                 struct error *err)
{
    struct strlist words = { 0 };
    struct pairs variables = { 0 };
    struct subprocess_options options = {
        .variables = &variables,
        .name = "clush",
        .deadline = INFINITY, /* converse() enforces the time limits, and then clush is stopped. */
    };
    int result;

    if (make_files(call, err) < 0)
        return -1;
    if (pipe2(call->to, O_CLOEXEC) < 0 || pipe2(call->from, O_CLOEXEC) < 0 ||
        fcntl(call->to[1], F_SETFL, O_NONBLOCK) < 0)
        return error_errno(err, "cannot make a pipe");
    make_words(call, ssh, command, &words);
    pairs_set(&variables, "PYTHONUNBUFFERED", "1");
    options.argv = (const char *const *)words.items;
    options.input = (struct subprocess_stream){ SUBPROCESS_FD, call->to[0] };
    options.output = (struct subprocess_stream){ SUBPROCESS_FD, call->from[1] };
    result = subprocess_start(&call->process, &options, err);
    if (result < 0)
        error_format_prefix(err, "--via needs ClusterShell, here and on the service nodes");
    pairs_free(&variables);
    strlist_free(&words);
    file_close(&call->to[0]);
    file_close(&call->from[1]);
    return result;
}

static int compare_name(const void *name, const void *node)
{
    return strcmp(name, ((const struct clush_node *)node)->name);
}

static void take_words(struct clush_node *node, const char *words)
{
    unsigned long got;

    if (text_starts_with(words, "got ") &&
        text_to_number(words + strlen("got "), 0, SIZE_MAX, &got)) {
        node->got = got;
    } else if (text_starts_with(words, "need ")) {
        free(node->need);
        node->need = xstrdup(words + strlen("need "));
    } else if (!text_equal(words, "ready")) {
        free(node->answer);
        node->answer = xstrdup(words);
        node->is_awaited = false;
    }
}

static void take_line(struct clush_call *call, char *line)
{
    const char *mark = strstr(line, WIRE_MARK " ");
    struct clush_node *node;

    if (!mark) {
        if (!strstr(line, "exited with exit code") && *line) {
            buffer_truncate(call->stderr_text, 0);
            buffer_printf(call->stderr_text, "%.300s", line);
        }
        return;
    }
    mark += strlen(WIRE_MARK " ");
    line[strcspn(line, ": ")] = '\0';
    node = bsearch(line, call->nodes->items, call->nodes->count, sizeof(*node), compare_name);
    if (node && node->is_called)
        take_words(node, mark);
}

static void read_output(struct clush_call *call)
{
    char bytes[65536], *end;
    ssize_t got = read(call->from[0], bytes, sizeof(bytes));
    size_t at = 0;

    if (got <= 0 || call->output.length > LONGEST_LINE) {
        file_close(&call->from[0]);
        return;
    }
    call->moved_at = clock_now();
    buffer_add(&call->output, bytes, (size_t)got);
    while ((end = memchr(call->output.data + at, '\n', call->output.length - at))) {
        *end = '\0';
        take_line(call, call->output.data + at);
        at = (size_t)(end + 1 - call->output.data);
    }
    buffer_drop_front(&call->output, at);
}

/* Returns true if the window allows more input to be sent. A node that has blocked the others for
 * longer than the silence limit is no longer waited for. */
static bool may_send(struct clush_call *call)
{
    bool is_overdue = clock_now() - call->sent_at > call->silence_limit;
    bool anyone = false;

    if (call->piece == call->input->head || call->sent < call->allowed)
        return true;
    call->allowed = UINT64_MAX;
    FOR_EACH (node, call->nodes) {
        if (node->is_awaited && is_overdue && node->got + WINDOW <= call->sent)
            node->is_awaited = false;
        if (node->is_awaited && node->got + WINDOW < call->allowed)
            call->allowed = node->got + WINDOW;
        anyone = anyone || node->is_awaited;
    }
    if (!anyone)
        file_close(&call->to[1]);
    return anyone && call->sent < call->allowed;
}

static void feed(struct clush_call *call)
{
    const struct buffer *piece = call->piece;
    ssize_t sent = write(call->to[1], piece->data + call->offset, piece->length - call->offset);

    if (sent > 0) {
        call->offset += (size_t)sent;
        call->sent += piece == call->input->head ? 0 : (uint64_t)sent;
        call->moved_at = call->sent_at = clock_now();
    }
    if (call->offset == piece->length) {
        call->piece = call->input->next ? call->input->next(call->input->context) : NULL;
        call->offset = 0;
    }
    if (!call->piece || (sent < 0 && errno != EAGAIN))
        file_close(&call->to[1]);
}

int clush_timeout(const struct settings *settings)
{
    return 2 * SILENCE_FACTOR * settings->ssh.connect_timeout;
}

static void poll_until_done(struct clush_call *call, int timeout)
{
    call->moved_at = call->sent_at = clock_now();
    while (call->from[0] >= 0 && clock_now() - call->moved_at < timeout) {
        bool sends = call->to[1] >= 0 && may_send(call);
        struct pollfd ends[] = { { call->from[0], POLLIN }, { sends ? call->to[1] : -1, POLLOUT } };

        if (poll(ends, ARRAY_LENGTH(ends), 1000) <= 0)
            continue;
        if (ends[0].revents)
            read_output(call);
        if (ends[1].revents)
            feed(call);
    }
}

int clush_run(const struct settings *settings, const char *command, const struct clush_input *input,
              struct clush_nodes *nodes, struct buffer *stderr_text, struct error *err)
{
    struct clush_call call = { input,
                               nodes,
                               stderr_text,
                               { -1, -1 },
                               { -1, -1 },
                               { -1, -1 },
                               .piece = input->head,
                               .silence_limit = SILENCE_FACTOR * settings->ssh.connect_timeout };
    int result;

    FOR_EACH (node, nodes) {
        if (node->is_called) {
            free(node->answer);
            free(node->need);
            *node = (struct clush_node){ node->name, node->gateway, true };
        }
        node->is_awaited = node->is_called;
    }
    result = start(&call, &settings->ssh, command, err);
    if (result == 0)
        poll_until_done(&call, clush_timeout(settings));
    for (int i = 0; i < 2; i++) {
        file_close(&call.files[i]);
        file_close(&call.to[i]);
        file_close(&call.from[i]);
    }
    /* The gateways exit when their input is closed. */
    if (result == 0 && subprocess_stop(&call.process, err) < 0)
        result = -1;
    buffer_free(&call.output);
    return result;
}
