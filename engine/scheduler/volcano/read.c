/* read.c - implements gang_examine(), which fetches a Volcano job and its related objects with
 * kubectl, and then analyses them. */
#include <string.h>
#include <time.h>

#include "common/text.h"
#include "engine/scheduler/kube.h"
#include "engine/scheduler/volcano/volcano.h"

enum { MOST_EVENTS = 10 };

static bool is_name(const char *text)
{
    return *text && *text != '-' && strlen(text) <= 253 &&
           !text[strspn(text, "abcdefghijklmnopqrstuvwxyz" TEXT_DIGITS ".-")];
}

/* Like kube_get(), but a failure is only noted in gang->gaps. A user may be allowed to see a job
 * but not the other objects. */
static json_t *get_if_allowed(struct gang *gang, const char *const *words)
{
    struct error err;
    json_t *answer = kube_get(words, &err);

    if (!answer)
        strlist_addf(&gang->gaps, "cannot read %s: %s", words[0], err.text);
    return answer;
}

/* Returns true if the object belongs to something other than this job. An earlier job with the same
 * name may have left objects behind. */
static bool has_other_owner(const json_t *object, const json_t *job)
{
    FOR_EACH_JSON (owner, kube_at(object, "metadata.ownerReferences"))
        if (text_equal(kube_text(owner, "uid"), kube_text(job, "metadata.uid")))
            return false;
    return json_array_size(kube_at(object, "metadata.ownerReferences"));
}

/* Returns a new reference to the job's PodGroup, or NULL. The group is named JOB-UID, or JOB in old
 * releases. */
static json_t *find_group(const json_t *groups, const json_t *job)
{
    const char *plain = kube_text(job, "metadata.name");
    char *full = xasprintf("%s-%s", plain, kube_text(job, "metadata.uid"));
    json_t *found = NULL;

    FOR_EACH_JSON (group, kube_at(groups, "items")) {
        const char *name = kube_text(group, "metadata.name");

        if (text_equal(name, full) ||
            (!found && text_equal(name, plain) && !has_other_owner(group, job)))
            found = group;
    }
    free(full);
    return json_incref(found);
}

int64_t gang_event_time(const json_t *event)
{
    static const char *const places[] = { "series.lastObservedTime", "lastTimestamp", "eventTime",
                                          "metadata.creationTimestamp" };

    for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
        struct tm parts = { 0 };

        if (strptime(kube_text(event, places[i]), "%Y-%m-%dT%H:%M:%S", &parts))
            return timegm(&parts);
    }
    return 0;
}

static bool is_about(const json_t *event, const json_t *object)
{
    const char *uid = kube_text(event, "involvedObject.uid");

    return object && (*uid ? text_equal(uid, kube_text(object, "metadata.uid"))
                           : text_equal(kube_text(event, "involvedObject.name"),
                                        kube_text(object, "metadata.name")) &&
                                 text_equal(kube_text(event, "involvedObject.kind"),
                                            kube_text(object, "kind")));
}

static void keep_if_recent(json_t *kept, json_t *event)
{
    size_t place = json_array_size(kept);

    while (place && gang_event_time(json_array_get(kept, place - 1)) > gang_event_time(event))
        place--;
    if (json_array_insert(kept, place, event) < 0 ||
        (json_array_size(kept) > MOST_EVENTS && json_array_remove(kept, 0) < 0))
        out_of_memory();
}

static void read_events(struct gang *gang, const char *in_namespace)
{
    json_t *all = get_if_allowed(gang, (const char *[]){ "events", in_namespace, NULL });
    json_t *pods = json_must(json_object());

    FOR_EACH_JSON (pod, gang->pods)
        json_put(pods, kube_text(pod, "metadata.name"), json_incref(pod));
    FOR_EACH_JSON (event, kube_at(all, "items"))
        if (is_about(event, gang->job) || is_about(event, gang->group) ||
            is_about(event, json_object_get(pods, kube_text(event, "involvedObject.name"))))
            keep_if_recent(gang->events, event);
    json_decref(pods);
    json_decref(all);
}

static void read_queue(struct gang *gang)
{
    json_t *all = get_if_allowed(gang, (const char *[]){ "queues.scheduling.volcano.sh", NULL });

    FOR_EACH_JSON (queue, kube_at(all, "items"))
        if (!gang->queue && text_equal(kube_text(queue, "metadata.name"), gang_queue_name(gang)))
            gang->queue = json_incref(queue);
    gang->lacks_queue = all && !gang->queue;
    json_decref(all);
}

/* Fetches the job, its PodGroup and its pods. The kinds are named in full, because plain "jobs"
 * means Kubernetes' own kind. */
static int read_objects(struct gang *gang, const char *in_namespace, const char *name,
                        struct error *err)
{
    char *selector = xasprintf("--selector=volcano.sh/job-name=%s", name);
    json_t *groups = NULL, *pods = NULL;
    int result;

    gang->job =
        kube_get((const char *[]){ "jobs.batch.volcano.sh", name, in_namespace, NULL }, err);
    if (gang->job)
        groups = kube_get((const char *[]){ "podgroups.scheduling.volcano.sh", in_namespace, NULL },
                          err);
    if (groups)
        pods = kube_get((const char *[]){ "pods", in_namespace, selector, NULL }, err);
    gang->group = find_group(groups, gang->job);
    FOR_EACH_JSON (pod, kube_at(pods, "items"))
        if (!has_other_owner(pod, gang->job))
            json_push(gang->pods, json_incref(pod));
    result = pods ? 0 : -1;
    json_decref(groups);
    json_decref(pods);
    free(selector);
    return result;
}

static void judge_on_cluster(struct gang *gang)
{
    struct machines nodes = { 0 };
    struct error err;

    if (kube_read(&nodes, &err) == 0)
        gang_judge(gang, &nodes);
    else
        strlist_addf(&gang->gaps, "cannot tell whether it fits: %s", err.text);
    machines_free(&nodes);
}

int gang_examine(struct gang *gang, const char *name, struct error *err)
{
    const char *slash = strchr(name, '/');
    char *namespace = xstrndup(name, strcspn(name, "/"));
    char *in_namespace = xasprintf("--namespace=%s", namespace);
    int result;

    *gang = (struct gang){ .pods = json_must(json_array()), .events = json_must(json_array()) };
    if (!slash || !is_name(namespace) || !is_name(slash + 1))
        result = error_set(err, ERR_USAGE, "--volcano takes NAMESPACE/JOB, not '%.100s'", name);
    else
        result = read_objects(gang, in_namespace, slash + 1, err) < 0 ? -1 : gang_count(gang, err);
    if (result == 0) {
        read_events(gang, in_namespace);
        if (gang_is_waiting(gang)) {
            read_queue(gang);
            judge_on_cluster(gang);
        }
        gang_advise(gang);
    }
    free(namespace);
    free(in_namespace);
    return result;
}
