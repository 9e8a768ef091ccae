/* Targets: what nodes and schedulers tell the management node, and what it keeps of that. */
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/wire/boot_notify.h"
#include "common/wire/diff.h"
#include "common/wire/report.h"
#include "common/wire/staging.h"
#include "db/store/state.h"
#include "engine/backup/dump.h"
#include "engine/boot/dhcp/model.h"
#include "engine/bootserver/boot_record.h"
#include "engine/drain/slurm_nodes.h"
#include "engine/filesync/download.h"
#include "engine/rails/miscabling.h"
#include "engine/scheduler/kube.h"
#include "engine/scheduler/slurm.h"
#include "engine/scheduler/volcano/volcano.h"
#include "tests/fuzz/management.h"
#include "tools/remote/diffs.h"

void add_frames(const json_t *frames, struct buffer *stream)
{
    FOR_EACH_JSON (frame, frames) {
        const json_t *bytes = json_is_array(frame) ? json_array_get(frame, 0) : frame,
                     *bare = json_object_get(frame, "bare");

        if (json_is_string(bytes))
            frame_add(stream, bytes == frame ? FRAME_OUTPUT : FRAME_DATA, json_string_value(bytes),
                      json_string_length(bytes));
        else if (json_is_string(bare))
            buffer_add_text(stream, json_string_value(bare));
        else if (json_is_object(frame))
            frame_add_control(stream, json_incref(frame));
    }
}

static void check_encoding(const struct event *event)
{
    struct buffer once = { 0 }, twice = { 0 };
    struct frame frame;
    struct event again;
    size_t offset = 0;

    event_encode(event, &once);
    REQUIRE(frame_next(&once, &offset, SIZE_MAX, &frame, &why) == 1 && offset == once.length);
    REQUIRE(event_decode(&frame, &again, &why) == 0);
    event_encode(&again, &twice);
    REQUIRE(buffer_equal(&once, &twice));
    event_free(&again);
    buffer_free(&once);
    buffer_free(&twice);
}

/* The input is a list of frames, or the stream itself. Returns whether all events were taken. */
static bool follow(const struct buffer *input, int (*take)(void *, const struct event *),
                   void *context)
{
    const json_t *frames = json_of(input);
    struct buffer stream = { 0 };
    bool valid = true;

    if (json_is_array(frames))
        add_frames(frames, &stream);
    else
        buffer_add(&stream, buffer_text(input), input->length);
    for (size_t offset = 0; valid && offset < stream.length;) {
        struct event event = { 0 };
        struct frame frame;
        int found = frame_next(&stream, &offset, FRAME_LIMIT_FROM_NODE, &frame, &why);

        valid = found && taken(found > 0 && event_decode(&frame, &event, &why) == 0 &&
                               take(context, &event) == 0);
        event_free(&event);
    }
    buffer_free(&stream);
    return valid;
}

static int take_into_report(void *report, const struct event *event)
{
    check_encoding(event);
    return report_take(report, event, &why);
}

/* Taken means that the node has succeeded. */
bool fuzz_events(const struct buffer *input)
{
    struct job job = { xstrdup("n1") };
    struct buffer text = { 0 };
    struct report report;
    json_t *shown;
    bool succeeded;

    job_add_script(&job, "first", PART_SCRIPTS);
    job_add_script(&job, "second", PART_FILES);
    report_init(&report, &job, NULL);
    succeeded = follow(input, take_into_report, &report) && report.outcome < OUTCOME_FAILED;
    FOR_EACH (script, &report.scripts)
        REQUIRE(report.outcome >= OUTCOME_FAILED ||
                (report.ended && script->finished && !script->code));
    shown = report_to_json(&report);
    json_append_to(&text, shown);
    REQUIRE(json_of(&text));
    json_decref(shown);
    buffer_free(&text);
    report_free(&report);
    job_free(&job);
    return succeeded;
}

static int take_into_diffs(void *diffs, const struct event *event)
{
    check_encoding(event);
    if (event->kind == EVENT_DIFF) {
        diffs_take(diffs, 0, "n1", event);
        diffs_take(diffs, 1, "n2", event);
    }
    return 0;
}

/* Returns what --diff prints. */
static const char *printed_diffs(struct diffs *diffs)
{
    FILE *real = stdout;
    char *text = NULL;
    size_t length;

    stdout = open_memstream(&text, &length);
    REQUIRE(stdout);
    diffs_finish(diffs);
    REQUIRE(fclose(stdout) == 0);
    stdout = real;
    return kept(text);
}

/* Two nodes send the same events. Taken means that a diff is shown. */
bool fuzz_diffs(const struct buffer *input)
{
    struct diffs *for_text = diffs_create(2, false), *for_json = diffs_create(2, true);
    bool valid = follow(input, take_into_diffs, for_json), has_diff = false;
    json_t *shown = diffs_add_to_json(for_json, 0, json_must(json_object()));
    const json_t *files = json_object_get(shown, "diffs");
    const char *text;

    REQUIRE(follow(input, take_into_diffs, for_text) == valid);
    text = printed_diffs(for_text);
    REQUIRE(!*printed_diffs(for_json) && json_array_size(files) <= DIFF_NODE_FILES + 1);
    FOR_EACH_JSON (file, files) {
        char *diff = json_to_text(json_object_get(file, "diff"));

        REQUIRE(!diff || (strstr(text, diff) && !json_object_get(file, "omitted")));
        has_diff = has_diff || diff;
        free(diff);
    }
    REQUIRE(!*text || strstr(text, "\nn[1-2] (2)\n"));
    json_decref(shown);
    return valid && has_diff;
}

static int take_into_dir(void *download, const struct event *event)
{
    return download_take(download, event, &why);
}

static int check_and_remove(const char *path, const struct stat *status, int kind,
                            struct FTW *place)
{
    const char *name = path + place->base;

    REQUIRE(kind == FTW_DP || (kind == FTW_F && !(status->st_mode & 07000)));
    REQUIRE(place->level != 1 || text_equal(name, "target"));
    REQUIRE(place->level != 2 || text_ends_with(name, "._n1"));
    return remove(path);
}

bool fuzz_pull(const struct buffer *input)
{
    char outer[] = "/tmp/railyard-pull-XXXXXX";
    struct pull_request request = { .recursive = true, .keeps_time = true };
    struct download *download = download_create(&request, "n1");
    const char *target;
    bool valid;

    REQUIRE(mkdtemp(outer));
    target = kept(xasprintf("%s/target", outer));
    REQUIRE(mkdir(target, 0700) == 0);
    request.dir = open(target, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    strlist_split(&request.sources, "/etc/motd /var/log/*", " ");
    valid = follow(input, take_into_dir, download);
    download_free(download);
    close(request.dir);
    REQUIRE(nftw(outer, check_and_remove, 16, FTW_DEPTH | FTW_PHYS) == 0);
    strlist_free(&request.sources);
    return valid;
}

static bool is_list_of_ranges(const char *text)
{
    bool flags[20] = { 0 }, again[ARRAY_LENGTH(flags)] = { 0 };
    struct buffer list = { 0 };

    if (!staging_read_ranges(text, flags, ARRAY_LENGTH(flags)))
        return false;
    staging_add_ranges(&list, flags, ARRAY_LENGTH(flags));
    REQUIRE(staging_read_ranges(kept(buffer_take(&list)), again, ARRAY_LENGTH(again)));
    REQUIRE(memcmp(flags, again, sizeof(flags)) == 0);
    return true;
}

/* The boot call, the server's address, or a node's answer to a survey. */
bool fuzz_boot_notify(const struct buffer *input)
{
    char *line =
        memcpy(xmalloc(input->length), buffer_text(input), input->length); /* no NUL ends it */
    struct endpoint endpoint;
    struct boot_id id;
    bool is_call = boot_notify_parse(line, input->length, &id);

    free(line);
    if (is_call) {
        REQUIRE(strspn(id.text, TEXT_HEX_DIGITS "-") == BOOT_ID_LENGTH);
        REQUIRE(
            text_starts_with(buffer_text(input), kept(xasprintf(NOTIFY_GREETING "%s", id.text))));
        return true;
    }
    if (!taken(endpoint_parse(buffer_text(input), NOTIFY_PORT, &endpoint, &why) == 0))
        return is_list_of_ranges(buffer_text(input));
    REQUIRE(endpoint.address.version && endpoint.port >= 1 && endpoint.port <= 65535);
    return true;
}

static void use_machines(struct machines *machines)
{
    struct resource_request request = { 2, .rails = 1 };
    struct fit fit;

    FOR_EACH (machine, machines) {
        kept(machine_state(machine));
        kept(machine_gpu_models(machine));
        FOR_EACH (amount, &machine->capacity)
            REQUIRE(amount->value >= 0 && *amount_words(amount->name, amount->value).text);
    }
    machines_compare(machines);
    resources_set(&request.each, RESOURCE_CPU, MILLI);
    fit_judge(machines, &request, &fit);
    fit_free(&fit);
    resources_free(&request.each);
}

bool fuzz_slurm(const struct buffer *input)
{
    struct machines machines = { 0 };
    struct slurm_nodes states = { 0 };
    bool valid;

    (void)slurm_nodes_parse(buffer_text(input), &states, &why);
    FOR_EACH (node, &states)
        REQUIRE(slurm_nodes_find(&states, node->name) && !strchr(node->reason, '['));
    slurm_nodes_free(&states);
    valid = taken(slurm_parse(buffer_text(input), &machines, &why) == 0);
    if (valid)
        use_machines(&machines);
    machines_free(&machines);
    return valid;
}

/* An object with kubectl's answers. */
bool fuzz_kube(const struct buffer *input)
{
    const json_t *all = json_of(input);
    struct gang gang = { json_incref(kube_at(all, "job")), json_incref(kube_at(all, "group")),
                         json_incref(kube_at(all, "queue")),
                         json_incref(kube_at(all, "pods.items")),
                         json_incref(kube_at(all, "events")) };
    struct machines machines = { 0 };
    bool valid =
        taken(kube_parse(kube_at(all, "nodes"), kube_at(all, "pods"), &machines, &why) == 0 &&
              gang_count(&gang, &why) == 0);

    if (valid) {
        use_machines(&machines);
        if (gang_is_waiting(&gang))
            gang_judge(&gang, &machines);
        gang_advise(&gang);
    }
    gang_free(&gang);
    machines_free(&machines);
    return valid;
}

static void use_hardware(struct db *db, const struct strlist *nodes)
{
    struct machines machines = { 0 };

    FOR_EACH (name, nodes) {
        json_t *hardware = state_get(db, STATE_HARDWARE, *name);
        struct machine *machine = APPEND(&machines);

        *machine = (struct machine){ xstrdup(*name), xstrdup("all") };
        if (hardware_is_sound(hardware))
            machine_set_hardware(machine, hardware);
        json_decref(hardware);
    }
    machines_sort(&machines);
    use_machines(&machines);
    machines_free(&machines);
}

static void use_dhcp_hosts(struct db *db)
{
    struct dhcp_hosts hosts = { 0 }, again = { 0 };
    struct strlist nodes = { 0 };

    dhcp_hosts_load(db, &hosts);
    dhcp_hosts_store(db, &hosts, &nodes);
    dhcp_hosts_load(db, &again);
    dhcp_hosts_compare(&hosts, &again, &nodes);
    REQUIRE(nodes.count == 0);
    dhcp_hosts_free(&hosts);
    dhcp_hosts_free(&again);
}

static void use_boot_record(struct db *db)
{
    struct boot_record memory = { 0 }, again = { 0 };

    boot_record_load(db, "n1", &memory);
    boot_record_store(db, "n1", &memory);
    boot_record_load(db, "n1", &again);
    REQUIRE(again.done == memory.done && again.reboot_scripts.count == memory.reboot_scripts.count);
    boot_record_free(&memory);
    boot_record_free(&again);
}

/* The file of a dump that holds the state. */
bool fuzz_state(const struct buffer *input)
{
    struct strlist nodes = { 0 }, host_keys = { 0 };
    struct db *db = db_open_empty("state");
    bool valid;

    strlist_split(&nodes, "a,b,c,n1", ",");
    FOR_EACH (name, &nodes)
        db_row_add(db, table_named("nodelist"), *name);
    put_file(DUMP_STATE_FILE, buffer_text(input), input->length);
    valid = taken(dump_read_state(db, DUMP_STATE_FILE, &host_keys, &why) == 0);
    use_hardware(db, &nodes);
    use_dhcp_hosts(db);
    use_boot_record(db);
    strlist_free(&nodes);
    strlist_free(&host_keys);
    db_close(db);
    return valid;
}

/* An array with the rails that each node reports. Taken means that none is miscabled. */
bool fuzz_rails(const struct buffer *input)
{
    json_t *reports = json_loadb(buffer_text(input), input->length, 0, NULL);
    struct rail_tracker tracker = { 0 };
    struct strlist sentences = { 0 };
    bool healthy;

    for (size_t i = 0; i < json_array_size(reports); i++) {
        struct railed_node *node = APPEND(&tracker.fresh);
        struct rail_records again;
        json_t *once, *twice;

        node->name = xasprintf("n%zu", i);
        rails_decode(json_array_get(reports, i), &node->rails);
        once = rails_encode(&node->rails);
        rails_decode(once, &again);
        twice = rails_encode(&again);
        REQUIRE(json_equal(once, twice));
        json_decref(once);
        json_decref(twice);
        free(again.items);
    }
    rail_tracker_judge(&tracker);
    FOR_EACH (node, &tracker.known) {
        json_decref(rail_census_expectation(tracker.census, &node->rails,
                                            &(struct address){ 4, { 10, 0, 0, 1 } }, 1));
        miscabling_describe(&node->rails, &sentences);
    }
    healthy = !sentences.count;
    strlist_free(&sentences);
    rail_tracker_free(&tracker);
    json_decref(reports);
    return healthy;
}
