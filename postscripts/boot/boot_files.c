#include "postscripts/boot/boot_files.h"

#include "common/file.h"
#include "common/state_file.h"
#include "common/text.h"

static const struct state_file_format format = { 1, "remove it" };

json_t *boot_files_load(const char *path, struct error *err)
{
    json_t *object = state_file_load(&format, path, err);

    return !object && err->kind == ERR_NOT_FOUND ? state_file_create(&format) : object;
}

int boot_files_write(const char *path, const struct buffer *bytes, struct error *err)
{
    if (text_starts_with(path, BOOT_FILES_DIR) && file_make_dir(BOOT_FILES_DIR, 0700, err) < 0)
        return -1;
    return file_update(path, bytes, 0600, err);
}

int boot_files_save(const char *path, const json_t *object, struct error *err)
{
    struct buffer text = { 0 };
    int result;

    json_append_to(&text, object);
    result = boot_files_write(path, &text, err);
    buffer_free(&text);
    return result;
}
