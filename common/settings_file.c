#include "common/settings_file.h"

#include <string.h>

#include "common/file.h"
#include "common/text.h"

enum { LARGEST_FILE = 1 << 20 };

/* Rejects NULs and converts CRs. libconfig would stop at a NUL, and continue a comment past a CR;
 * either would silently hide settings. */
static int read_text(const char *path, struct buffer *text, struct error *err)
{
    if (file_read(path, LARGEST_FILE, text, err) < 0)
        return -1;
    buffer_add_char(text, '\n'); /* libconfig 1.5 rejects a final comment without a newline */
    if (strlen(text->data) != text->length)
        return error_set(err, ERR_INPUT, "%s holds NUL bytes; save it as UTF-8", path);
    for (char *c = text->data; (c = strchr(c, '\r')); c++)
        *c = c[1] == '\n' ? ' ' : '\n';
    return 0;
}

int settings_file_read(const char *path, config_t *config, struct error *err)
{
    struct buffer text = { 0 };
    int result = read_text(path, &text, err);

    config_init(config);
    if (result == 0 && config_read_string(config, text_skip_bom(text.data)) != CONFIG_TRUE)
        result = error_set(err, ERR_INPUT, "%s:%d: %s", path, config_error_line(config),
                           config_error_text(config));
    buffer_free(&text);
    return result;
}
