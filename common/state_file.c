#include "common/state_file.h"

#include "common/file.h"

json_t *state_file_create(const struct state_file_format *format)
{
    return json_must(json_pack("{si}", "version", format->version));
}

json_t *state_file_parse(const struct state_file_format *format, const char *path,
                         const char *bytes, size_t length, struct error *err)
{
    json_t *object = json_loadb(bytes, length, 0, NULL);
    json_int_t version = json_integer_value(json_object_get(object, "version"));

    if (version >= 1 && version <= format->version)
        return object;
    json_decref(object);
    if (version < 1)
        state_file_damaged(format, path, err);
    else
        error_set(err, ERR_REFUSED,
                  "a newer Railyard wrote %s (format %lld, and this one knows only %d); install a "
                  "newer one",
                  path, (long long)version, format->version);
    return NULL;
}

json_t *state_file_load(const struct state_file_format *format, const char *path, struct error *err)
{
    struct buffer text = { 0 };
    json_t *object = NULL;

    if (file_read(path, FILE_INPUT_LIMIT, &text, err) == 0)
        object = state_file_parse(format, path, buffer_text(&text), text.length, err);
    buffer_free(&text);
    return object;
}

int state_file_damaged(const struct state_file_format *format, const char *path, struct error *err)
{
    return error_set(err, ERR_INPUT, "%s is damaged; %s", path, format->hint);
}

int state_file_save(const char *path, const json_t *object, struct error *err)
{
    struct buffer text = { 0 };
    int result;

    json_append_to(&text, object);
    buffer_add_char(&text, '\n');
    result = file_update(path, &text, 0600, err);
    buffer_free(&text);
    return result;
}
