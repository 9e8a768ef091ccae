#include "postscripts/files/rollback_log.h"

#include <string.h>

#include "common/text.h"

enum { LOG_VERSION = 1 };

static void add_line(struct buffer *text, json_t *line)
{
    json_put(line, "version", json_integer(LOG_VERSION));
    json_append_to(text, line);
    buffer_add_char(text, '\n');
    json_decref(line);
}

void rollback_log_add_file(struct buffer *text, const struct logged_file *file)
{
    json_t *memory = json_must(json_array());

    FOR_EACH (pair, &file->memory) {
        json_push(memory, json_from_text(pair->name));
        json_push(memory, json_from_text(pair->value));
    }
    add_line(text,
             json_must(json_pack("{so si so so so so}", "path", json_from_text(file->path), "phase",
                                 file->phase, "before", file_state_encode(&file->before), "after",
                                 file_state_encode(&file->after), "then_run",
                                 json_from_list(&file->then_run), "memory", memory)));
}

void rollback_log_add_script(struct buffer *text, const struct logged_script *script)
{
    json_t *line =
        json_must(json_pack("{so ss sb}", "script", json_from_text(script->name), "digest",
                            script->digest.text, "always", script->runs_always));

    json_put_if_set(line, "installed", script->installed);
    add_line(text, line);
}

static bool decode_file(json_t *line, struct logged_file *file)
{
    json_t *path, *before, *after, *then_run, *memory;
    struct strlist texts = { 0 };
    bool valid;
    int phase;

    if (json_unpack(line, "{so si so so so so}", "path", &path, "phase", &phase, "before", &before,
                    "after", &after, "then_run", &then_run, "memory", &memory) < 0 ||
        phase < SYNC_PHASE_ACCOUNTS || phase > SYNC_PHASE_OTHERS)
        return false;
    file->path = json_to_text(path);
    file->phase = (enum sync_phase)phase;
    valid = file->path && *file->path == '/' && file_state_decode(before, &file->before) &&
            file_state_decode(after, &file->after) && json_to_list(then_run, &file->then_run) &&
            json_to_list(memory, &texts) && texts.count % 2 == 0;
    for (size_t i = 0; valid && i < texts.count; i += 2)
        pairs_set(&file->memory, texts.items[i], texts.items[i + 1]);
    strlist_free(&texts);
    return valid;
}

/* A file that has changed twice keeps its first "before" and gets its last "after". */
static void merge(struct logged_file *first, struct logged_file *later)
{
    file_state_free(&first->after);
    first->after = later->after;
    later->after = (struct file_state){ 0 };
    if (later->phase < first->phase)
        first->phase = later->phase;
    FOR_EACH (script, &later->then_run)
        strlist_add_once(&first->then_run, *script);
    FOR_EACH (pair, &later->memory)
        if (!pairs_get(&first->memory, pair->name))
            pairs_set(&first->memory, pair->name, pair->value);
}

/* "places" maps each path to its index among the files. */
static bool take_file(json_t *line, struct rollback_log *log, json_t *places)
{
    struct logged_file file = { 0 };
    bool valid = decode_file(line, &file);
    const json_t *place = valid ? json_object_get(places, file.path) : NULL;

    if (valid && !place) {
        if (json_object_set_new_nocheck(places, file.path,
                                        json_integer((json_int_t)log->files.count)) < 0)
            out_of_memory();
        *APPEND(&log->files) = file;
        return true;
    }
    if (valid)
        merge(&log->files.items[json_integer_value(place)], &file);
    logged_file_free(&file);
    return valid;
}

static bool take_script(const json_t *line, struct rollback_log *log)
{
    char *name = json_to_text(json_object_get(line, "script"));
    struct logged_script *script = NULL;

    if (!name)
        return false;
    FOR_EACH (known, &log->scripts)
        if (text_equal(known->name, name))
            script = known;
    script = script ? script : APPEND(&log->scripts);
    free(script->name);
    free(script->installed);
    *script = (struct logged_script){
        .name = name,
        .installed = json_to_text(json_object_get(line, "installed")),
        .runs_always = json_is_true(json_object_get(line, "always")),
    };
    return digest_parse(json_string_at(line, "digest"), &script->digest) &&
           (!script->installed || *script->installed == '/');
}

int rollback_log_parse(const struct buffer *text, struct rollback_log *log, struct error *err)
{
    const char *next = buffer_text(text), *stop = next + text->length;
    json_t *places = json_must(json_object());
    int result = 0;

    for (const char *end; result == 0 && (end = memchr(next, '\n', (size_t)(stop - next)));
         next = end + 1) {
        json_t *line = json_loadb(next, (size_t)(end - next), 0, NULL);

        if (json_integer_value(json_object_get(line, "version")) > LOG_VERSION)
            result = error_set(err, ERR_REFUSED, "a newer release has written it");
        else if (json_object_get(line, "script") ? !take_script(line, log)
                                                 : !take_file(line, log, places))
            result = error_set(err, ERR_INPUT, "it is damaged");
        json_decref(line);
    }
    json_decref(places);
    return result;
}

void logged_file_free(struct logged_file *file)
{
    free(file->path);
    file_state_free(&file->before);
    file_state_free(&file->after);
    strlist_free(&file->then_run);
    pairs_free(&file->memory);
}

void rollback_log_free(struct rollback_log *log)
{
    FOR_EACH (file, &log->files)
        logged_file_free(file);
    FOR_EACH (script, &log->scripts) {
        free(script->name);
        free(script->installed);
    }
    free(log->files.items);
    free(log->scripts.items);
    *log = (struct rollback_log){ 0 };
}
