#include "postscripts/boot/network_replay.h"

#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/nic/column.h"
#include "common/nic/nic.h"
#include "common/text.h"
#include "common/wire/builtin_arguments.h"
#include "postscripts/boot/boot_files.h"
#include "postscripts/network/context/ledger.h"

static unsigned scope_of(const char *name)
{
    const struct builtin *builtin = builtin_find(name);

    return builtin ? builtin->configures : 0;
}

/* Returns the name of the first built-in that configures exactly that part of the network. */
static const char *name_for_scope(unsigned scope)
{
    const struct builtin *builtin = builtins;

    while (builtin->name && builtin->configures != scope)
        builtin++;
    return builtin->name;
}

bool network_is_builtin(const char *name)
{
    return scope_of(name);
}

char *network_ledger_state(void)
{
    struct ledger ledger;
    struct error unreadable;
    char *state;

    (void)ledger_load(&ledger, &unreadable);
    ledger.driver_restarted = false;
    state = ledger.boot ? ledger_format(&ledger) : xstrdup("");
    ledger_free(&ledger);
    return state;
}

/* One recorded run of a built-in. Options that ask for a one-time action, such as -r, are not
 * kept. */
struct step_record {
    const char *name;
    struct builtin_arguments arguments;
    const char *wait; /* This is the value of --wait, or NULL. */
    bool install_nic;
};

/* The words must be those of a built-in. */
static struct step_record read_words(const struct strlist *words)
{
    struct step_record step = { .name = words->items[0] };
    struct error left_to_the_builtin;

    (void)builtin_arguments_parse(builtin_find(step.name), words, &step.arguments,
                                  &left_to_the_builtin);
    step.wait = builtin_option(&step.arguments, "wait");
    step.install_nic = builtin_option(&step.arguments, "s");
    return step;
}

static bool covers_rails(const struct strlist *words)
{
    struct step_record step = read_words(words);
    bool covers = scope_of(step.name) & CONFIGURES_RAILS && !step.arguments.operands.count;

    builtin_arguments_free(&step.arguments);
    return covers;
}

static bool has_rails(const struct job *job)
{
    struct nic_column types;
    struct error left_to_the_builtin;
    enum nic_type type;
    bool found = false;

    (void)nic_column_parse(pairs_get(&job->variables, "NICTYPES"), &types, &left_to_the_builtin);
    FOR_EACH (cell, &types)
        found = found || (nic_type_parse(cell->value, &type, &left_to_the_builtin) == 0 &&
                          type == NIC_INFINIBAND);
    nic_column_free(&types);
    return found;
}

bool network_settles_rails(const struct job *job, size_t first)
{
    for (size_t i = first; i < job->scripts.count; i++) {
        const struct job_script *script = &job->scripts.items[i];

        if (builtin_configures_nics(job_script_builtin(script)) &&
            (covers_rails(&script->words) ||
             (job->boot.trigger != TRIGGER_ONE_OFF && !has_rails(job))))
            return true;
    }
    return false;
}

static bool is_read_by_builtins(const char *variable)
{
    static const char *const prefixes[] = {
        "NIC", "NETWORKS_",  "ROUTE_", "NODEROUTENAMES", "IPADDR",     "MASTER",
        "MAC", "INSTALLNIC", "DOMAIN", "SETINSTALLNIC",  "NAMESERVERS"
    };

    for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++)
        if (text_starts_with(variable, prefixes[i]))
            return true;
    return false;
}

static json_t *pairs_json(const struct pairs *pairs, bool (*keeps)(const char *name))
{
    json_t *object = json_must(json_object());

    FOR_EACH (pair, pairs)
        if (text_is_utf8(pair->name, strlen(pair->name)) && (!keeps || keeps(pair->name)))
            json_put(object, pair->name, json_from_text(pair->value));
    return object;
}

/* Returns the record of one step. A --wait of 120 seconds or less is dropped, because it suits an
 * administrator's run but not a boot. */
static json_t *step_json(const struct job *job, const struct step_record *step)
{
    unsigned long wait = 0;

    if (step->wait && !text_to_number(step->wait, 121, 86400, &wait))
        wait = 0;
    return json_must(json_pack("{s:s, s:o, s:b, s:i, s:o, s:o}", "name", step->name, "operands",
                               json_from_list(&step->arguments.operands), "install_nic",
                               step->install_nic, "wait", (int)wait, "variables",
                               pairs_json(&job->variables, is_read_by_builtins), "conflicts",
                               pairs_json(&job->conflicts, NULL)));
}

static const char *name_of(const json_t *step)
{
    return json_string_value(json_object_get(step, "name"));
}

/* Returns the part of an older step's scope that the newer step does not replace. */
static unsigned scope_left(const json_t *older, const json_t *newer)
{
    const json_t *own = json_object_get(older, "operands"),
                 *new = json_object_get(newer, "operands");
    unsigned scope = scope_of(name_of(older)), covered = scope_of(name_of(newer));

    if (covered == CONFIGURES_BOND)
        covered = json_equal(json_array_get(own, 0), json_array_get(new, 0)) ? CONFIGURES_BOND : 0;
    else if (covered != CONFIGURES_ROUTES && json_array_size(new) && !json_equal(own, new))
        covered = 0;
    return scope & ~covered;
}

/* Returns the steps with the newer one merged in. It takes the place of the first step that it
 * replaces, so that running the same list again leaves the record unchanged. */
static json_t *merged(const json_t *steps, json_t *newer)
{
    json_t *result = json_must(json_array()), *older;
    size_t at, place = SIZE_MAX;
    unsigned scope = scope_of(name_of(newer));

    json_array_foreach (steps, at, older) {
        unsigned before = scope_of(name_of(older)), left = scope_left(older, newer);

        /* The install NIC stays in the ledger even if a later run omits -s. */
        if (before & ~left & CONFIGURES_OTHER_NICS &&
            json_is_true(json_object_get(older, "install_nic")))
            json_put(newer, "install_nic", json_true());
        if (left && left != before)
            json_put(older, "name", json_string(name_for_scope(left)));
        if (left)
            json_push(result, json_incref(older));
        if (!left && place == SIZE_MAX)
            place = json_array_size(result);
        else if (left & scope)
            /* The older step must run first, so that it cannot undo the newer one. */
            place = SIZE_MAX;
    }
    if (json_array_insert(result, place == SIZE_MAX ? json_array_size(result) : place, newer) < 0)
        out_of_memory();
    return result;
}

static int remember_as_newer(const json_t *step, struct error *err)
{
    json_t *record = boot_files_load(BOOT_FILE_NEWER_NETWORK, err);
    int result = -1;

    if (record) {
        json_put(record, "variables", json_incref(json_object_get(step, "variables")));
        json_put(record, "conflicts", json_incref(json_object_get(step, "conflicts")));
        result = boot_files_save(BOOT_FILE_NEWER_NETWORK, record, err);
    }
    json_decref(record);
    return result;
}

int network_forget_newer(struct error *err)
{
    return file_remove(BOOT_FILE_NEWER_NETWORK, err);
}

int network_replay_save(const struct job *job, const struct strlist *words, struct error *err)
{
    struct step_record step = read_words(words);
    json_t *newer = step_json(job, &step), *record = boot_files_load(BOOT_FILE_NETWORK, err);
    int result = -1;

    if (record) {
        json_put(record, "steps", merged(json_object_get(record, "steps"), newer));
        result = boot_files_save(BOOT_FILE_NETWORK, record, err);
    }
    if (result == 0 && job->boot.trigger != TRIGGER_BOOT && access(BOOT_FILE_BOOT_JOB, F_OK) == 0)
        result = remember_as_newer(newer, err);
    json_decref(record);
    json_decref(newer);
    builtin_arguments_free(&step.arguments);
    return result;
}

static void read_pairs(json_t *object, struct pairs *pairs)
{
    const char *name;
    json_t *value;

    json_object_foreach (object, name, value) {
        char *text = json_to_text(value);

        pairs_set(pairs, name, text ? text : "");
        free(text);
    }
}

int network_update_job(struct job *job, struct error *err)
{
    json_t *record = boot_files_load(BOOT_FILE_NEWER_NETWORK, err);
    json_t *variables = json_object_get(record, "variables");
    struct pairs updated = { 0 };

    if (!record)
        return -1;
    if (variables) {
        FOR_EACH (variable, &job->variables)
            if (!is_read_by_builtins(variable->name))
                pairs_set(&updated, variable->name, variable->value);
        read_pairs(variables, &updated);
        pairs_free(&job->variables);
        job->variables = updated;
        pairs_free(&job->conflicts);
        read_pairs(json_object_get(record, "conflicts"), &job->conflicts);
    }
    json_decref(record);
    return 0;
}

static void drop_cell(struct pairs *variables, const char *variable, const char *nic)
{
    struct nic_column column;
    struct error left_to_the_builtin;
    char *text;

    if (nic_column_parse(pairs_get(variables, variable), &column, &left_to_the_builtin) < 0)
        return;
    nic_column_set(&column, nic, NULL);
    text = nic_column_format(&column);
    pairs_set(variables, variable, text);
    free(text);
    nic_column_free(&column);
}

static void drop_nic(struct pairs *variables, const char *nic)
{
    drop_cell(variables, "NICIPS", nic);
    drop_cell(variables, "NICNETWORKS", nic);
}

static bool stays_down(const char *extraparams)
{
    struct nic_params params;
    struct error left_to_the_builtin;
    bool down = nic_params_parse(extraparams, &params, &left_to_the_builtin) == 0 &&
                params.at_boot == CHOICE_NO;

    nic_params_free(&params);
    return down;
}

/* Removes the NICs that have ONBOOT=no or a custom script from the variables. Returns false if any
 * NIC has a custom script, because the replay is then incomplete. */
static bool leave_out_nics(struct pairs *variables)
{
    struct nic_column scripts, params;
    struct error left_to_the_builtin;
    bool complete;

    (void)nic_column_parse(pairs_get(variables, "NICCUSTOMSCRIPTS"), &scripts,
                           &left_to_the_builtin);
    (void)nic_column_parse(pairs_get(variables, "NICEXTRAPARAMS"), &params, &left_to_the_builtin);
    FOR_EACH (cell, &scripts)
        drop_nic(variables, cell->nic);
    pairs_set(variables, "NICCUSTOMSCRIPTS", "");
    FOR_EACH (cell, &params)
        if (stays_down(cell->value))
            drop_nic(variables, cell->nic);
    complete = !scripts.count;
    nic_column_free(&scripts);
    nic_column_free(&params);
    return complete;
}

static bool recall_step(const json_t *step, struct job *job, bool *complete)
{
    json_int_t wait = json_integer_value(json_object_get(step, "wait"));
    struct strlist *words;
    unsigned scope = scope_of(name_of(step));

    job->node = xstrdup("");
    job->time_limit = JOB_DEFAULT_TIME_LIMIT + (unsigned)wait;
    read_pairs(json_object_get(step, "variables"), &job->variables);
    read_pairs(json_object_get(step, "conflicts"), &job->conflicts);
    pairs_set(&job->variables, "UPDATENODE", "0");
    if (!scope)
        return false;
    *complete = (scope == CONFIGURES_ROUTES || leave_out_nics(&job->variables)) && *complete;
    job->boot.trigger = TRIGGER_REPLAY;
    words = &job_add_script(job, name_of(step), PART_SCRIPTS)->words;
    strlist_add(words, "--no-persist");
    if (wait)
        strlist_addf(words, "--wait=%d", (int)wait);
    if (scope & CONFIGURES_OTHER_NICS && json_is_true(json_object_get(step, "install_nic")))
        strlist_add(words, "-s");
    return json_to_list(json_object_get(step, "operands"), words);
}

int network_replay_load(struct network_replay *replay, struct error *err)
{
    json_t *record = boot_files_load(BOOT_FILE_NETWORK, err),
           *steps = json_object_get(record, "steps");
    int result = record ? 0 : -1;
    bool settles = false;

    *replay = (struct network_replay){ .complete = true };
    /* Routes are replayed last, because they need their links. */
    for (int routes = 0; routes < 2; routes++) {
        for (size_t i = 0; result == 0 && i < json_array_size(steps); i++) {
            const json_t *step = json_array_get(steps, i);

            if ((scope_of(name_of(step)) == CONFIGURES_ROUTES) != routes)
                continue;
            if (!recall_step(step, APPEND(replay), &replay->complete))
                result = error_set(err, ERR_INPUT, BOOT_FILE_NETWORK " is damaged");
        }
    }
    FOR_EACH (job, replay)
        settles = settles || network_settles_rails(job, 0);
    replay->complete = replay->complete && settles;
    json_decref(record);
    return result;
}

void network_replay_free(struct network_replay *replay)
{
    FOR_EACH (job, replay)
        job_free(job);
    free(replay->items);
    *replay = (struct network_replay){ 0 };
}
