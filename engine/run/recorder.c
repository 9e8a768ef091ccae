#include "engine/run/recorder.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "common/clock.h"
#include "common/text.h"
#include "db/runs/runs.h"
#include "engine/run/batch_gate.h"
#include "engine/run/drift_verdicts.h"

enum {
    KEPT_EVENTS = 20,
    LONGEST_LAST_LINE = 300,
    LONGEST_CAUSE = 4000,
    FLUSH_BYTES = 2 << 20,
    GIVE_UP_BYTES = 48 << 20,
    /* Beyond this total, or on a full disk, only the tail of each script's output is kept. */
    RUN_OUTPUT_BYTES = 256 << 20,
    SHORT_TAIL_BYTES = 1024,
    SHORT_TIMEOUT_MS = 200, /* The event loop may block this long for a lock. */
    NO_WAIT_SECONDS = 10,   /* After such a wait has failed, no recorder waits for this long. */
    PRUNING_SECONDS = 60,
};

/* The boot server has one recorder for each node, and they use the same handle. */
struct shared_runs {
    struct runs *runs;
    size_t users;
    double next_pruning;
};

struct recorder {
    const struct settings *settings;
    struct shared_runs *shared; /* This and "runs" are NULL until the file has been opened. */
    struct runs *runs;
    bool is_of_server, has_given_up;
    struct error failure;
    struct run_record run;
    const struct strlist *names;
    double *began; /* This holds each node's start time. */

    struct node_records pending;
    size_t pending_bytes;
    struct {
        time_t time;
        char *text;
    } events[KEPT_EVENTS]; /* This is a ring buffer. */
    size_t event_count;
    bool has_news;
};

/* This is shared by all recorders. The boot server has one per running node, and they must not
 * each wait for the same lock. */
static double no_wait_until;
static struct shared_runs *latest_of_server;

static double date_now(void)
{
    struct timespec now = { 0 };

    (void)clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void open_runs(struct recorder *recorder, int timeout_ms)
{
    struct shared_runs *shared = recorder->is_of_server ? latest_of_server : NULL;

    if (shared && !runs_has_moved(shared->runs)) {
        runs_set_busy_timeout(shared->runs, timeout_ms);
    } else {
        struct runs *runs =
            runs_open_with_timeout(recorder->settings->state_dir, timeout_ms, &recorder->failure);

        if (!runs)
            return;
        shared = xmalloc(sizeof(*shared));
        *shared = (struct shared_runs){ runs };
        latest_of_server = recorder->is_of_server ? shared : NULL;
    }
    shared->users++;
    recorder->shared = shared;
    recorder->runs = shared->runs;
}

static void give_up(struct recorder *recorder)
{
    struct shared_runs *shared = recorder->shared;

    if (shared && --shared->users) {
        runs_release(shared->runs, recorder->run.id);
    } else if (shared) {
        latest_of_server = latest_of_server == shared ? NULL : latest_of_server;
        runs_close(shared->runs);
        free(shared);
    }
    recorder->shared = NULL;
    recorder->runs = NULL;
    recorder->has_given_up = true;
    node_records_free(&recorder->pending);
}

static int short_timeout(void)
{
    return clock_now() < no_wait_until ? 0 : SHORT_TIMEOUT_MS;
}

static void note_wait(const struct error *failure, int timeout_ms)
{
    if (failure->kind == ERR_TIMEOUT && timeout_ms)
        no_wait_until = clock_now() + NO_WAIT_SECONDS;
}

/* Opens the file and prunes it. Returns false if it cannot be opened or is locked; any other
 * failure to prune does not stop the recording. */
static bool get_ready(struct recorder *recorder, int timeout_ms)
{
    double before = recorder->run.began - (double)recorder->settings->keep_days * SECONDS_A_DAY;
    int pruned;

    if (!recorder->runs)
        open_runs(recorder, timeout_ms);
    if (!recorder->runs || clock_now() < recorder->shared->next_pruning)
        return recorder->runs;
    pruned = runs_prune(recorder->runs, before, &recorder->failure);
    if (pruned < 0 && recorder->failure.kind == ERR_TIMEOUT)
        return false;
    if (pruned <= 0)
        recorder->shared->next_pruning = clock_now() + PRUNING_SECONDS;
    return true;
}

/* Creates the run's record. After a lock timeout a later call tries again; any other error ends
 * the recording. */
static void begin(struct recorder *recorder, int timeout_ms)
{
    struct run_record *run = &recorder->run;

    if (get_ready(recorder, timeout_ms) &&
        runs_begin(recorder->runs, run, recorder->names, &recorder->failure) == 0)
        return;
    run->id = 0;
    note_wait(&recorder->failure, timeout_ms);
    if (recorder->failure.kind != ERR_TIMEOUT)
        give_up(recorder);
}

struct recorder *recorder_create(const struct settings *settings, const struct run_info *info,
                                 const struct strlist *nodes)
{
    struct recorder *recorder = xcalloc(1, sizeof(*recorder));

    recorder->run = (struct run_record){
        .subcommand = xstrdup(info->subcommand),
        .user = xstrdup(info->user),
        .command = xstrdup(info->command),
        .command_line = info->command_line ? xstrdup(info->command_line) : NULL,
        .request = run_request_copy(&info->request),
        .dry = info->dry,
        /* --retry must find the rollout, whose gate it repeats, and not the gate's own run. */
        .is_owed = !info->dry && !info->is_of_server && !batch_gate_is_caller(),
        .spared = info->spared,
        .ungated = info->ungated,
        .undone = info->undone,
        .began = date_now(),
    };
    recorder->settings = settings;
    recorder->is_of_server = info->is_of_server;
    recorder->names = nodes;
    recorder->began = xcalloc(nodes->count, sizeof(*recorder->began));
    if (!info->is_of_server)
        begin(recorder, RUNS_BUSY_TIMEOUT_MS);
    return recorder;
}

int64_t recorder_id(const struct recorder *recorder)
{
    return recorder->run.id;
}

struct run_key recorder_key(const struct recorder *recorder)
{
    return run_key_of(recorder->run.began);
}

/* Adds a line to the recent events, and takes ownership of "text". */
static void note_event(struct recorder *recorder, char *text)
{
    size_t place = recorder->event_count++ % KEPT_EVENTS;

    free(recorder->events[place].text);
    recorder->events[place].time = time(NULL);
    recorder->events[place].text = text;
    text[strcspn(text, "\n")] = '\0';
    recorder->has_news = true;
}

static char *events_text(const struct recorder *recorder)
{
    size_t count = recorder->event_count;
    struct buffer text = { 0 };

    for (size_t i = count > KEPT_EVENTS ? count - KEPT_EVENTS : 0; i < count; i++)
        buffer_printf(&text, "%lld %s\n", (long long)recorder->events[i % KEPT_EVENTS].time,
                      recorder->events[i % KEPT_EVENTS].text);
    return buffer_take(&text);
}

static int write_news(struct recorder *recorder, struct error *err)
{
    free(recorder->run.events);
    recorder->run.events = events_text(recorder);
    return runs_update(recorder->runs, &recorder->run, &recorder->pending, err);
}

static void forget_news(struct recorder *recorder)
{
    node_records_free(&recorder->pending);
    recorder->pending_bytes = 0;
    recorder->has_news = false;
}

/* Writes the pending changes. After a failure they are kept for the next call, unless they
 * exceed GIVE_UP_BYTES. */
static void flush(struct recorder *recorder, int timeout_ms)
{
    if (recorder->has_given_up || !recorder->has_news)
        return;
    if (recorder->runs)
        runs_set_busy_timeout(recorder->runs, timeout_ms);
    if (!recorder->run.id)
        begin(recorder, timeout_ms);
    if (recorder->run.id && write_news(recorder, &recorder->failure) == 0) {
        forget_news(recorder);
        return;
    }
    note_wait(&recorder->failure, timeout_ms);
    if (recorder->pending_bytes > GIVE_UP_BYTES)
        give_up(recorder);
}

void recorder_flush(struct recorder *recorder)
{
    flush(recorder, recorder->pending_bytes > GIVE_UP_BYTES / 2 && !recorder->is_of_server
                        ? RUNS_BUSY_TIMEOUT_MS
                        : short_timeout());
}

/* Writes all of the recorders, which have the same handle, or leaves all as they were. */
static int write_batch(const struct recorders *batch, struct runs *runs, struct error *err)
{
    struct recorders begun = { 0 };
    struct error at_the_end;
    int result = runs_begin_batch(runs, err);

    for (size_t i = 0; result == 0 && i < batch->count; i++) {
        struct recorder *recorder = batch->items[i];

        if (!recorder->run.id) {
            *APPEND(&begun) = recorder;
            result = runs_begin(runs, &recorder->run, recorder->names, err);
        }
        if (result == 0)
            result = write_news(recorder, err);
    }
    if (runs_end_batch(runs, result == 0 ? err : &at_the_end) < 0)
        result = -1;
    for (size_t i = 0; result < 0 && i < begun.count; i++) {
        runs_release(runs, begun.items[i]->run.id);
        begun.items[i]->run.id = 0;
    }
    for (size_t i = 0; result == 0 && i < batch->count; i++)
        forget_news(batch->items[i]);
    free(begun.items);
    return result;
}

void recorder_flush_together(const struct recorders *recorders)
{
    struct recorders batch = { 0 };
    struct error failure;

    FOR_EACH (each, recorders) {
        struct recorder *recorder = *each;

        if (recorder->has_given_up || !recorder->has_news)
            continue;
        if (recorder->runs)
            runs_set_busy_timeout(recorder->runs, short_timeout());
        if (!get_ready(recorder, short_timeout()))
            note_wait(&recorder->failure, short_timeout());
        else if (!batch.count || batch.items[0]->runs == recorder->runs)
            *APPEND(&batch) = recorder;
    }
    if (batch.count && write_batch(&batch, batch.items[0]->runs, &failure) < 0)
        note_wait(&failure, short_timeout());
    free(batch.items);
    /* Each that is left finds out why by itself. */
    FOR_EACH (recorder, recorders)
        recorder_flush(*recorder);
}

void recorder_phase(struct recorder *recorder, const char *phase)
{
    free(recorder->run.phase);
    recorder->run.phase = xstrdup(phase);
    note_event(recorder, xstrdup(phase));
}

void recorder_note(struct recorder *recorder, const char *text)
{
    note_event(recorder, xstrdup(text));
}

static struct node_record *add_record(struct recorder *recorder, size_t node, const char *result)
{
    struct node_record *record = APPEND(&recorder->pending);

    record->node = xstrdup(recorder->names->items[node]);
    record->result = xstrdup(result);
    record->began = recorder->began[node];
    recorder->has_news = true;
    return record;
}

void recorder_started(struct recorder *recorder, size_t node)
{
    recorder->began[node] = date_now();
    if (!recorder->has_given_up)
        add_record(recorder, node, RUNS_RUNNING)->cause = xstrdup("connecting, or preparing");
}

void recorder_event(struct recorder *recorder, size_t node, const struct report *report,
                    const struct event *event)
{
    const struct script_report *script = report_current(report);

    if (recorder->has_given_up)
        return;
    if (event->kind == EVENT_START) {
        add_record(recorder, node, RUNS_RUNNING)->cause = xasprintf("running %s", script->name);
        note_event(recorder, xasprintf("%s: %s started", report->node, script->name));
    } else if (event->kind == EVENT_FINISH && event->code) {
        note_event(recorder, xasprintf("%s: %s exited with code %d", report->node, script->name,
                                       event->code));
    }
}

static char *last_line_of_failure(const struct report *report)
{
    struct buffer tail = { 0 };
    char *line = NULL;

    FOR_EACH (script, &report->scripts) {
        uint64_t length = script->to - script->from;

        if (script->outcome == OUTCOME_FAILED) {
            spool_read(&report->output,
                       length > LONGEST_LAST_LINE ? script->to - LONGEST_LAST_LINE : script->from,
                       script->to, &tail);
            break;
        }
    }
    while (tail.length && strchr(TEXT_BLANKS, tail.data[tail.length - 1]))
        buffer_truncate(&tail, tail.length - 1);
    if (tail.length) {
        const char *newline = memrchr(tail.data, '\n', tail.length);

        line = xstrdup(newline ? newline + 1 : tail.data);
    }
    buffer_free(&tail);
    return line;
}

static void add_result(struct recorder *recorder, size_t node, const struct report *report,
                       bool is_provisional)
{
    enum { LONGEST_EVENT_CAUSE = 160 };
    const char *cause = report->cause ? report->cause : "";
    struct buffer text = { 0 };
    struct node_record *record;
    json_t *object;

    if (recorder->has_given_up)
        return;
    record = add_record(recorder, node, outcome_name(report->outcome));
    record->ended = record->began > 0 ? date_now() : 0;
    record->cause = report->cause ? xstrndup(report->cause, LONGEST_CAUSE) : NULL;
    record->failure = report->failure;
    record->kind = is_provisional ? RECORD_PROVISIONAL : RECORD_WHOLE;
    record->last_line = last_line_of_failure(report);
    drift_verdicts_add(&recorder->run, report, record);
    object = report_to_json_apart(
        report,
        recorder->run.output_bytes < RUN_OUTPUT_BYTES && recorder->runs &&
                runs_has_room(recorder->runs, recorder->pending_bytes + 2 * SPOOL_HALF)
            ? UINT64_MAX
            : SHORT_TAIL_BYTES,
        &record->output);
    recorder->run.output_bytes += (int64_t)record->output.length;
    json_append_to(&text, object);
    json_decref(object);
    recorder->pending_bytes += text.length + record->output.length;
    record->report = buffer_take(&text);
    if (report->outcome != OUTCOME_SKIPPED)
        note_event(recorder, xasprintf("%s: %s%s%.*s%s", report->node, record->result,
                                       report->cause ? ": " : "", LONGEST_EVENT_CAUSE, cause,
                                       strlen(cause) > LONGEST_EVENT_CAUSE ? "..." : ""));
    if (recorder->pending_bytes > FLUSH_BYTES)
        recorder_flush(recorder);
}

void recorder_ended(struct recorder *recorder, size_t node, const struct report *report)
{
    add_result(recorder, node, report, false);
}

void recorder_ended_provisionally(struct recorder *recorder, size_t node,
                                  const struct report *report)
{
    add_result(recorder, node, report, true);
}

void recorder_amend(struct recorder *recorder, size_t node, enum outcome outcome,
                    const struct error *failure)
{
    struct node_record *record;

    if (recorder->has_given_up)
        return;
    record = add_record(recorder, node, outcome_name(outcome));
    record->cause = failure ? xstrdup(failure->text) : NULL;
    record->failure = failure ? failure->failure : FAIL_NONE;
    record->kind = RECORD_AMENDMENT;
}

void recorder_passed_gate(struct recorder *recorder, size_t node)
{
    if (!recorder->has_given_up)
        add_record(recorder, node, "")->kind = RECORD_GATE_PASSED;
}

void recorder_mark_end(struct recorder *recorder)
{
    if (recorder->run.ended <= 0) {
        recorder->run.ended = date_now();
        recorder->has_news = true;
    }
}

static void end(struct recorder *recorder, int timeout_ms)
{
    recorder_mark_end(recorder);
    flush(recorder, timeout_ms);
}

bool recorder_try_to_end(struct recorder *recorder)
{
    end(recorder, short_timeout());
    return recorder->has_given_up || !recorder->has_news || recorder->failure.kind != ERR_TIMEOUT;
}

int recorder_finish(struct recorder *recorder, struct error *err)
{
    int result = 0;

    end(recorder, recorder->is_of_server ? short_timeout() : RUNS_BUSY_TIMEOUT_MS);
    if (recorder->has_given_up || recorder->has_news) {
        *err = recorder->failure;
        result = error_prefix(err, "the run's record is %s",
                              recorder->run.id ? "incomplete" : "missing");
    }
    give_up(recorder);
    for (size_t i = 0; i < KEPT_EVENTS; i++)
        free(recorder->events[i].text);
    run_record_free(&recorder->run);
    free(recorder->began);
    free(recorder);
    return result;
}
