#include "common/wire/job.h"

#include <string.h>

#include "common/base64.h"
#include "common/text.h"

struct job_script *job_add_script(struct job *job, const char *name, enum job_part part)
{
    struct job_script *script = APPEND(&job->scripts);

    strlist_add(&script->words, name);
    script->part = part;
    return script;
}

const struct builtin *job_script_builtin(const struct job_script *script)
{
    if (script->kind != SCRIPT_BUILTIN)
        return NULL;
    /* A script that copies files is named after the command that asked for it, such as xdcp. */
    for (const struct builtin *builtin = builtins; script->part == PART_FILES && builtin->name;
         builtin++)
        if (builtin->part == PART_FILES)
            return builtin;
    return builtin_find(script->words.items[0]);
}

unsigned job_needed_inputs(const struct job *job)
{
    unsigned inputs = 0;

    FOR_EACH (script, &job->scripts) {
        const struct builtin *builtin = job_script_builtin(script);

        inputs |= builtin ? builtin->inputs : 0;
    }
    return inputs;
}

void job_files_add(struct pairs *files, const char *prefix, const char *name, const char *content)
{
    *APPEND(files) =
        (struct pair){ xasprintf("%s%s", prefix, name), base64_encode(content, strlen(content)) };
}

void job_withhold_secrets(struct job *job, enum failure failure, const char *cause)
{
    struct pairs kept = { 0 };
    unsigned secrets = 0;

    FOR_EACH (script, &job->scripts) {
        if (builtin_needs_secrets(job_script_builtin(script)) && digest_is_set(&script->content)) {
            secrets |= INPUT_SYNCED_FILES;
            script->content = (struct digest){ 0 };
        }
    }
    FOR_EACH (file, &job->files) {
        secrets |= builtin_file_secrets(file->name);
        if (!builtin_file_secrets(file->name))
            pairs_set(&kept, file->name, file->value);
    }
    pairs_free(&job->files);
    job->files = kept;
    for (const struct builtin *builtin = builtins; builtin->name; builtin++)
        if (builtin->inputs & secrets)
            strlist_add(&job->withheld.builtins, builtin->name);
    job->withheld.failure = failure;
    job->withheld.cause = xstrdup(cause);
}

static char *copy_text(const char *text)
{
    return text ? xstrdup(text) : NULL;
}

static struct strlist copy_list(const struct strlist *list)
{
    struct strlist copy = { 0 };

    strlist_add_all(&copy, list);
    return copy;
}

static struct pairs copy_pairs(const struct pairs *pairs)
{
    struct pairs copy = { 0 };

    FOR_EACH (pair, pairs)
        *APPEND(&copy) = (struct pair){ xstrdup(pair->name), xstrdup(pair->value) };
    return copy;
}

void job_copy(struct job *copy, const struct job *job)
{
    *copy = *job;
    copy->node = copy_text(job->node);
    copy->variables = copy_pairs(&job->variables);
    copy->files = copy_pairs(&job->files);
    copy->conflicts = copy_pairs(&job->conflicts);
    copy->scripts.items = NULL;
    copy->scripts.count = 0;
    FOR_EACH (script, &job->scripts)
        *APPEND(&copy->scripts) = (struct job_script){ copy_list(&script->words), script->kind,
                                                       script->part, script->content };
    copy->boot.id = copy_text(job->boot.id);
    copy->boot.reboot_scripts = copy_list(&job->boot.reboot_scripts);
    copy->boot.failure = copy_text(job->boot.failure);
    copy->withheld.cause = copy_text(job->withheld.cause);
    copy->withheld.builtins = copy_list(&job->withheld.builtins);
}

/* Encodes the pairs as a flat array of names and values. An object would need UTF-8 keys. */
static json_t *encode_pairs(const struct pairs *pairs)
{
    json_t *array = json_must(json_array());

    FOR_EACH (pair, pairs) {
        json_push(array, json_from_text(pair->name));
        json_push(array, json_from_text(pair->value));
    }
    return array;
}

static bool decode_pairs(const json_t *array, struct pairs *pairs)
{
    struct strlist texts = { 0 };
    bool valid = json_to_list(array, &texts) && texts.count % 2 == 0;

    for (size_t i = 0; valid && i < texts.count; i += 2)
        *APPEND(pairs) = (struct pair){ xstrdup(texts.items[i]), xstrdup(texts.items[i + 1]) };
    strlist_free(&texts);
    return valid;
}

static json_t *job_boot_encode(const struct job_boot *boot)
{
    json_t *object =
        json_must(json_pack("{s:i, s:I, s:b, s:o}", "occasion", boot->trigger, "later_from",
                            (json_int_t)boot->postboot_index, "diskless", boot->diskless,
                            "rebooters", json_from_list(&boot->reboot_scripts)));

    json_put_if_set(object, "id", boot->id);
    json_put_if_set(object, "failure", boot->failure);
    return object;
}

static bool job_boot_decode(json_t *object, struct job_boot *boot)
{
    json_t *reboot_scripts;
    int trigger, postboot_index, diskless;

    if (json_unpack(object, "{s:i, s:i, s:b, s:o}", "occasion", &trigger, "later_from",
                    &postboot_index, "diskless", &diskless, "rebooters", &reboot_scripts) < 0 ||
        trigger < TRIGGER_ONE_OFF || trigger > TRIGGER_BOOT || postboot_index < 0)
        return false;
    boot->trigger = (enum job_trigger)trigger;
    boot->postboot_index = (size_t)postboot_index;
    boot->diskless = diskless;
    boot->id = json_to_text(json_object_get(object, "id"));
    boot->failure = json_to_text(json_object_get(object, "failure"));
    return json_to_list(reboot_scripts, &boot->reboot_scripts);
}

static json_t *withheld_encode(const struct job_withheld *withheld)
{
    return json_must(json_pack("{so ss so}", "cause", json_from_text(withheld->cause), "failure",
                               failure_name(withheld->failure), "builtins",
                               json_from_list(&withheld->builtins)));
}

static bool withheld_decode(const json_t *object, struct job_withheld *withheld)
{
    withheld->cause = json_to_text(json_object_get(object, "cause"));
    withheld->failure = failure_from_name(json_string_value(json_object_get(object, "failure")));
    return !object || (withheld->cause && withheld->failure &&
                       json_to_list(json_object_get(object, "builtins"), &withheld->builtins));
}

static void job_boot_free(struct job_boot *boot)
{
    strlist_free(&boot->reboot_scripts);
    free(boot->id);
    free(boot->failure);
    *boot = (struct job_boot){ 0 };
}

void job_encode(const struct job *job, struct buffer *stream)
{
    json_t *message = json_must(json_object()), *scripts = json_must(json_array());

    FOR_EACH (script, &job->scripts)
        json_push(scripts, json_pack("[oiis]", json_from_list(&script->words), script->kind,
                                     script->part, script->content.text));
    json_put_if_set(message, "tree", job->tree.text);
    json_put_if_set(message, "node", job->node);
    json_put(message, "mode", json_integer(job->mode));
    json_put(message, "time_limit", json_integer(job->time_limit));
    if (job->stops_on_error)
        json_put(message, "stop_on_error", json_true());
    if (job->shows_diffs)
        json_put(message, "diff", json_true());
    json_put_if_set(message, "run", *job->run.text ? job->run.text : NULL);
    json_put(message, "variables", encode_pairs(&job->variables));
    json_put(message, "conflicts", encode_pairs(&job->conflicts));
    json_put(message, "files", encode_pairs(&job->files));
    json_put(message, "scripts", scripts);
    json_put(message, "boot", job_boot_encode(&job->boot));
    if (job->withheld.cause)
        json_put(message, "withheld", withheld_encode(&job->withheld));
    frame_add_control(stream, message);
}

static bool decode_digest(const char *text, struct digest *digest)
{
    return !text_is_set(text) || digest_parse(text, digest);
}

static bool decode_script(json_t *fields, struct job_script *script)
{
    const char *content;
    json_t *words;
    int kind, part;

    if (json_unpack(fields, "[oiis]", &words, &kind, &part, &content) < 0 ||
        kind < SCRIPT_BUILTIN || kind > SCRIPT_ROLLBACK || part < PART_SCRIPTS ||
        part > PART_SOFTWARE)
        return false;
    script->kind = (enum script_kind)kind;
    script->part = (enum job_part)part;
    return json_to_list(words, &script->words) && script->words.count &&
           decode_digest(content, &script->content);
}

/* A site's variable of such a name could make a script take a dry run for a real one. */
static void drop_reserved(struct pairs *variables)
{
    size_t kept = 0;

    FOR_EACH (variable, variables) {
        if (text_equal(variable->name, JOB_DRY_RUN_VARIABLE) ||
            text_equal(variable->name, JOB_CHANGES_VARIABLE)) {
            free(variable->name);
            free(variable->value);
        } else {
            variables->items[kept++] = *variable;
        }
    }
    variables->count = kept;
}

static bool decode_message(json_t *message, struct job *job)
{
    const char *run = json_string_at(message, "run");
    json_t *node, *variables, *conflicts, *scripts;
    int mode, time_limit;

    if (json_unpack(message, "{so si si so so so}", "node", &node, "mode", &mode, "time_limit",
                    &time_limit, "variables", &variables, "conflicts", &conflicts, "scripts",
                    &scripts) < 0 ||
        mode < JOB_APPLY || mode > JOB_CHECK || time_limit < 1 || !json_is_array(scripts))
        return false;
    job->mode = (enum job_mode)mode;
    job->time_limit = (unsigned)time_limit;
    job->stops_on_error = json_is_true(json_object_get(message, "stop_on_error"));
    job->shows_diffs = json_is_true(json_object_get(message, "diff"));
    job->node = json_to_text(node);
    for (size_t i = 0; i < json_array_size(scripts); i++)
        if (!decode_script(json_array_get(scripts, i), APPEND(&job->scripts)))
            return false;
    return job->node && (!run || run_key_parse(run, &job->run)) &&
           decode_pairs(variables, &job->variables) &&
           decode_digest(json_string_value(json_object_get(message, "tree")), &job->tree) &&
           job_boot_decode(json_object_get(message, "boot"), &job->boot) &&
           withheld_decode(json_object_get(message, "withheld"), &job->withheld) &&
           decode_pairs(conflicts, &job->conflicts) &&
           decode_pairs(json_object_get(message, "files"), &job->files);
}

int job_decode(const struct frame *frame, struct job *job, struct error *err)
{
    json_t *message = frame_control(frame, err);
    int result = 0;

    *job = (struct job){ 0 };
    if (!message)
        return -1;
    if (!decode_message(message, job))
        result = error_set(err, ERR_PROTOCOL, "the job is malformed");
    drop_reserved(&job->variables);
    json_decref(message);
    return result;
}

void job_free(struct job *job)
{
    FOR_EACH (script, &job->scripts)
        strlist_free(&script->words);
    free(job->scripts.items);
    pairs_free(&job->variables);
    pairs_free(&job->conflicts);
    pairs_free(&job->files);
    job_boot_free(&job->boot);
    free(job->withheld.cause);
    strlist_free(&job->withheld.builtins);
    free(job->node);
    *job = (struct job){ 0 };
}
