#include "postscripts/boot/store.h"

#include "common/file.h"
#include "common/text.h"

enum { FORMAT = 1 };

json_t *store_load(const char *path, struct error *err)
{
    struct buffer text = { 0 };
    json_t *object = NULL;

    if (file_read(path, FILE_INPUT_LIMIT, &text, err) == 0) {
        object = json_loadb(buffer_text(&text), text.length, 0, NULL);
        if (json_integer_value(json_object_get(object, "format")) != FORMAT) {
            error_format(err, ERR_INPUT, "%s is damaged, or of a newer release", path);
            json_decref(object);
            object = NULL;
        }
    } else if (err->kind == ERR_NOT_FOUND) {
        object = json_must(json_pack("{s:i}", "format", FORMAT));
    }
    buffer_free(&text);
    return object;
}

int store_bytes(const char *path, const struct buffer *bytes, struct error *err)
{
    if (text_starts_with(path, STORE_FOLDER) && file_make_folder(STORE_FOLDER, 0700, err) < 0)
        return -1;
    return file_update(path, bytes, 0600, err);
}

int store_save(const char *path, const json_t *object, struct error *err)
{
    struct buffer text = { 0 };
    int result;

    json_append_to(&text, object);
    result = store_bytes(path, &text, err);
    buffer_free(&text);
    return result;
}
