#include "tools/scheduler/volcano.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "common/text.h"
#include "engine/scheduler/kube.h"
#include "engine/scheduler/volcano/volcano.h"
#include "tools/output/json.h"
#include "tools/output/terminal.h"
#include "tools/output/timestamp.h"
#include "tools/scheduler/format.h"

enum { DEFAULT_RETRIES = 3 };

static void add_part(struct buffer *text, const char *before, const char *part)
{
    if (*part)
        buffer_printf(text, "%s%s", text->length ? before : "", part);
}

/* Appends a line for each policy of a task, or of the job itself if "task" is NULL. */
static void describe_policies(const json_t *owner, const char *task, struct strlist *lines)
{
    FOR_EACH_JSON (policy, kube_at(owner, "policies")) {
        struct buffer causes = { 0 };

        add_part(&causes, "", kube_text(policy, "event"));
        FOR_EACH_JSON (event, kube_at(policy, "events"))
            add_part(&causes, " or ", kube_text(event, ""));
        if (kube_at(policy, "exitCode"))
            buffer_printf(&causes, "%sexit code %" PRId64, causes.length ? " or " : "",
                          kube_count(policy, "exitCode"));
        add_part(&causes, " in ", task ? task : "");
        add_part(&causes, ": ", kube_text(policy, "action"));
        add_part(&causes, " after ", kube_text(policy, "timeout"));
        strlist_addf(lines, "on %s", buffer_text(&causes));
        buffer_free(&causes);
    }
}

static void list_policies(const struct gang *gang, struct strlist *lines)
{
    describe_policies(kube_at(gang->job, "spec"), NULL, lines);
    FOR_EACH_JSON (task, kube_at(gang->job, "spec.tasks"))
        describe_policies(task, kube_text(task, "name"), lines);
}

/* Describes the PodGroup's current condition. Volcano keeps old conditions in the list, so only the
 * latest one is used. */
static char *describe_condition(const struct gang *gang)
{
    const json_t *last = NULL;
    struct buffer text = { 0 };

    FOR_EACH_JSON (condition, kube_at(gang->group, "status.conditions"))
        if (text_equal(kube_text(condition, "status"), "True") &&
            strcmp(kube_text(condition, "lastTransitionTime"),
                   kube_text(last, "lastTransitionTime")) >= 0)
            last = condition;
    add_part(&text, "", kube_text(last, "type"));
    add_part(&text, ", ", kube_text(last, "reason"));
    add_part(&text, ": ", kube_text(last, "message"));
    return buffer_take(&text);
}

static int64_t most_retries(const struct gang *gang)
{
    int64_t most = kube_count(gang->job, "spec.maxRetry");

    return most ? most : DEFAULT_RETRIES;
}

static void print_job(const struct gang *gang, const char *name)
{
    struct strlist policies = { 0 };
    struct buffer state = { 0 };

    add_part(&state, "", gang_phase(gang));
    add_part(&state, ", ", kube_text(gang->job, "status.state.reason"));
    add_part(&state, ": ", kube_text(gang->job, "status.state.message"));
    terminal_say(stdout, "Job %s: %s", name, buffer_text(&state));
    terminal_say(stdout, "  queue %s, retries %" PRId64 " of %" PRId64, gang_queue_name(gang),
                 kube_count(gang->job, "status.retryCount"), most_retries(gang));
    list_policies(gang, &policies);
    FOR_EACH (policy, &policies)
        terminal_say(stdout, "  %s", *policy);
    if (!policies.count)
        puts("  no policies");
    strlist_free(&policies);
    buffer_free(&state);
}

static void print_task(const struct gang_task *task)
{
    struct buffer states = { 0 };

    FOR_EACH (state, &task->states)
        buffer_printf(&states, ", %" PRId64 " %s", state->value, state->name);
    if (task->pods < task->replicas)
        buffer_printf(&states, ", %" PRId64 " without a pod", task->replicas - task->pods);
    terminal_say(stdout, "  %s: %" PRId64 " replica%s%s", task->name, task->replicas,
                 task->replicas == 1 ? "" : "s", buffer_text(&states));
    buffer_free(&states);
}

static void print_group(const struct gang *gang)
{
    char *condition = describe_condition(gang);
    const char *phase = kube_text(gang->group, "status.phase");

    if (gang->group)
        terminal_say(stdout, "PodGroup %s: %s", kube_text(gang->group, "metadata.name"),
                     *phase ? phase : "Pending");
    else
        puts("PodGroup: none");
    printf("  minMember %" PRId64 ", pods %zu, placed %" PRId64 "\n", gang->minimum,
           json_array_size(gang->pods), gang->placed);
    if (*condition)
        terminal_say(stdout, "  %s", condition);
    free(condition);
}

static void print_events(const struct gang *gang)
{
    puts(json_array_size(gang->events) ? "Events:" : "Events: none");
    FOR_EACH_JSON (event, gang->events)
        terminal_say(stdout, "  %s ago, %s %s: %s %s: %s",
                     amount_of_time(time(NULL) - gang_event_time(event)).text,
                     kube_text(event, "involvedObject.kind"),
                     kube_text(event, "involvedObject.name"), kube_text(event, "type"),
                     kube_text(event, "reason"), kube_text(event, "message"));
}

static void print_gang(const struct gang *gang, const char *name)
{
    print_job(gang, name);
    puts("Tasks:");
    FOR_EACH (task, &gang->tasks)
        print_task(task);
    print_group(gang);
    print_events(gang);
    FOR_EACH (task, &gang->tasks) {
        if (task->fit.needed) {
            terminal_say(stdout, "Fit of %s:", task->name);
            format_fit_print(&task->request, &task->fit, "pod", "  ");
        }
    }
    if (gang->advice.count)
        puts("What to do:");
    FOR_EACH (advice, &gang->advice)
        terminal_say(stdout, "  %s", *advice);
}

static json_t *task_to_json(const struct gang_task *task)
{
    json_t *states = json_must(json_object());

    FOR_EACH (state, &task->states)
        json_put(states, state->name, json_integer(state->value));
    return json_pack("{sssIsIsIsoso}", "name", task->name, "replicas", (json_int_t)task->replicas,
                     "minimum", (json_int_t)task->minimum, "placed", (json_int_t)task->placed,
                     "states", states, "fit",
                     task->fit.needed ? format_fit_json(&task->request, &task->fit) : json_null());
}

static json_t *event_to_json(const json_t *event)
{
    return json_pack("{ssssssssssss}", "time",
                     timestamp_of((double)gang_event_time(event), true).text, "kind",
                     kube_text(event, "involvedObject.kind"), "name",
                     kube_text(event, "involvedObject.name"), "type", kube_text(event, "type"),
                     "reason", kube_text(event, "reason"), "message", kube_text(event, "message"));
}

static json_t *gang_to_json(const struct gang *gang, const char *name)
{
    json_t *object = json_must(json_object()), *tasks = json_must(json_array());
    json_t *events = json_must(json_array());
    char *condition = describe_condition(gang);
    struct strlist policies = { 0 };

    list_policies(gang, &policies);
    FOR_EACH (task, &gang->tasks)
        json_push(tasks, task_to_json(task));
    FOR_EACH_JSON (event, gang->events)
        json_push(events, event_to_json(event));
    json_put_text(object, "job", name);
    json_put_text(object, "phase", gang_phase(gang));
    json_put_text(object, "queue", gang_queue_name(gang));
    json_put(object, "retries", json_integer(kube_count(gang->job, "status.retryCount")));
    json_put(object, "policies", json_from_list(&policies));
    json_put(object, "tasks", tasks);
    json_put(object, "podgroup",
             gang->group
                 ? json_pack("{ssssss}", "name", kube_text(gang->group, "metadata.name"), "phase",
                             kube_text(gang->group, "status.phase"), "condition", condition)
                 : json_null());
    json_put(object, "min_member", json_integer(gang->minimum));
    json_put(object, "placed", json_integer(gang->placed));
    json_put(object, "events", events);
    json_put(object, "advice", json_from_list(&gang->advice));
    json_put(object, "unread", json_from_list(&gang->gaps));
    strlist_free(&policies);
    free(condition);
    return object;
}

int volcano_diagnose(const char *name, bool json, struct error *err)
{
    struct gang gang;
    int result = gang_examine(&gang, name, err);

    if (result == 0 && json)
        json_print_line(gang_to_json(&gang, name));
    else if (result == 0)
        print_gang(&gang, name);
    fflush(stdout); /* main() checks for write errors */
    FOR_EACH (gap, &gang.gaps)
        terminal_say(stderr, "diagnose: warning: %s", *gap);
    gang_free(&gang);
    return result;
}
