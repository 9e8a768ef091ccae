#include "postscripts/builtins/scheduler/slurm_conf.h"

#include <ctype.h>
#include <string.h>

#include "common/file.h"
#include "common/network_fs.h"
#include "common/text.h"

#define SPACES " \t\r"

enum { DEEPEST_INCLUDE = 16, MOST_FILES = 4096 };

struct cursor {
    struct slurm_conf *conf;
    size_t file;
    const char *start, *at;
    unsigned line, depth;
};

static int read_file(struct slurm_conf *conf, const char *path, unsigned depth, struct error *err);

/* Returns the length of a line continuation, from the backslash through the newline, or 0. */
static size_t continuation_length(const char *text)
{
    size_t length = *text == '\\' ? 1 + strspn(text + 1, SPACES) : 0;

    return length && text[length] == '\n' ? length + 1 : 0;
}

static void skip_spaces(struct cursor *cursor)
{
    for (;; cursor->line++) {
        cursor->at += strspn(cursor->at, SPACES);
        if (!continuation_length(cursor->at))
            return;
        cursor->at += continuation_length(cursor->at);
    }
}

/* Reads a value and moves the cursor past it. The caller frees the result. */
static char *take_value(struct cursor *cursor)
{
    size_t quoted = *cursor->at == '"' ? 1 + strcspn(cursor->at + 1, "\"\n") : 0;
    struct buffer value = { 0 };

    if (quoted && cursor->at[quoted] == '"') {
        buffer_add(&value, cursor->at + 1, quoted - 1);
        cursor->at += quoted + 1;
        return buffer_take(&value);
    }
    while (*cursor->at && !strchr(SPACES "\n#", *cursor->at)) {
        size_t continuation = continuation_length(cursor->at);

        if (continuation) {
            cursor->at += continuation;
            cursor->line++;
            continue;
        }
        cursor->at += *cursor->at == '\\' && cursor->at[1];
        buffer_add_char(&value, *cursor->at++);
    }
    return buffer_take(&value);
}

/* Reads an included file. A relative name is relative to the main file's directory, and %c stands
 * for the cluster's name. */
static int include(struct cursor *cursor, struct error *err)
{
    const char *first = cursor->conf->files.items[0].path;
    const char *cluster = slurm_conf_value(cursor->conf, "ClusterName");
    char *name = take_value(cursor);
    struct buffer path = { 0 };
    int result;

    if (*name != '/')
        buffer_add(&path, first, (size_t)(basename(first) - first));
    for (const char *c = name; *c; c++) {
        if (cluster && text_starts_with(c, "%c")) {
            for (const char *letter = cluster; *letter; letter++)
                buffer_add_char(&path, (char)tolower((unsigned char)*letter));
            c++;
        } else {
            buffer_add_char(&path, *c);
        }
    }
    result = read_file(cursor->conf, buffer_text(&path), cursor->depth + 1, err);
    buffer_free(&path);
    free(name);
    return result;
}

static int read_setting(struct cursor *cursor, struct error *err)
{
    size_t length = strspn(cursor->at, TEXT_LETTERS TEXT_DIGITS "_.");
    struct conf_setting setting = { xstrndup(cursor->at, length), .file = cursor->file,
                                    .line = cursor->line };
    bool includes = text_equal_nocase(setting.key, "Include");

    cursor->at += length;
    skip_spaces(cursor);
    /* Skip the operator in a setting such as Nodes+=. */
    cursor->at += !includes && *cursor->at && strchr("+-*/", *cursor->at);
    if (includes || !length || *cursor->at != '=') {
        free(setting.key);
        return includes ? include(cursor, err)
                        : error_set(err, ERR_INPUT, "%s:%u: Slurm takes only KEY=VALUE here%s",
                                    cursor->conf->files.items[cursor->file].path, setting.line,
                                    text_starts_with(cursor->at, "\xef\xbb\xbf")
                                        ? "; save the file without a byte-order mark"
                                        : "");
    }
    cursor->at++;
    skip_spaces(cursor);
    setting.from = (size_t)(cursor->at - cursor->start);
    setting.value = take_value(cursor);
    setting.to = (size_t)(cursor->at - cursor->start);
    *APPEND(&cursor->conf->settings) = setting;
    return 0;
}

static int read_file(struct slurm_conf *conf, const char *path, unsigned depth, struct error *err)
{
    struct cursor cursor = { conf, conf->files.count, .line = 1, .depth = depth };
    struct conf_file *file = APPEND(&conf->files);

    file->path = xstrdup(path);
    file->is_shared = network_fs_holds(path);
    if (depth > DEEPEST_INCLUDE || conf->files.count > MOST_FILES)
        return error_set(err, ERR_LIMIT,
                         "%s is included too deeply or too often; look for a loop of Include lines",
                         path);
    if (file_read(path, FILE_INPUT_LIMIT, &file->content, err) < 0)
        return !depth && err->kind == ERR_NOT_FOUND ? 0 : -1;
    cursor.start = cursor.at = buffer_text(&file->content);
    if (strlen(cursor.start) != file->content.length)
        return error_set(err, ERR_INPUT, "%s is not plain text; save it as UTF-8", path);
    for (const char *c = cursor.start; (c = strchr(c, '\r'));) {
        c += strspn(c, SPACES);
        if (*c && *c != '\n')
            return error_set(err, ERR_INPUT, "%s has lines that end in CR alone; save it with LF",
                             path);
    }
    for (skip_spaces(&cursor); *cursor.at; skip_spaces(&cursor)) {
        if (*cursor.at == '\n') {
            cursor.at++;
            cursor.line++;
        } else if (*cursor.at == '#') {
            cursor.at += strcspn(cursor.at, "\n");
        } else if (read_setting(&cursor, err) < 0) {
            return -1;
        }
    }
    return 0;
}

int slurm_conf_read(struct slurm_conf *conf, const char *path, struct error *err)
{
    slurm_conf_free(conf);
    return read_file(conf, path, 0, err);
}

void slurm_conf_free(struct slurm_conf *conf)
{
    FOR_EACH (file, &conf->files) {
        free(file->path);
        buffer_free(&file->content);
    }
    FOR_EACH (setting, &conf->settings) {
        free(setting->key);
        free(setting->value);
    }
    free(conf->files.items);
    free(conf->settings.items);
    *conf = (struct slurm_conf){ 0 };
}

const struct conf_setting *slurm_conf_find(const struct slurm_conf *conf, const char *key)
{
    for (size_t i = conf->settings.count; i--;)
        if (text_equal_nocase(conf->settings.items[i].key, key))
            return &conf->settings.items[i];
    return NULL;
}

const char *slurm_conf_value(const struct slurm_conf *conf, const char *key)
{
    const struct conf_setting *setting = slurm_conf_find(conf, key);

    return setting ? setting->value : NULL;
}

bool slurm_conf_to_flag(const char *value, bool *flag)
{
    static const char *const words[] = { "no", "yes", "false", "true", "down", "up", "0", "1" };

    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
        if (text_equal_nocase(value, words[i])) {
            *flag = i % 2;
            return true;
        }
    }
    return false;
}

bool slurm_conf_is_yes(const struct slurm_conf *conf, const char *key)
{
    const char *value = slurm_conf_value(conf, key);
    bool yes = false;

    return value && slurm_conf_to_flag(value, &yes) && yes;
}

/* Ends the text so that a line appended to it stands by itself. If the last line ends in a
 * backslash, an empty line is added so that the two are not joined. */
static void end_last_line(struct buffer *content, const char *line_end)
{
    const char *backslash;

    if (content->length && !text_ends_with(buffer_text(content), "\n"))
        buffer_printf(content, "%s", line_end);
    backslash = strrchr(buffer_text(content), '\\');
    if (backslash && continuation_length(backslash) == strlen(backslash))
        buffer_printf(content, "%s", line_end);
}

static int write_setting(const struct slurm_conf *conf, const char *key, const char *value,
                         struct error *err)
{
    const struct conf_setting *old = slurm_conf_find(conf, key);
    const struct conf_file *file = &conf->files.items[old ? old->file : 0];
    const char *text = buffer_text(&file->content);
    const char *line_end = strstr(text, "\r\n") ? "\r\n" : "\n";
    struct buffer content = { 0 };
    int result;

    if (old) {
        buffer_printf(&content, "%.*s%s%s", (int)old->from, text, value, text + old->to);
    } else {
        buffer_printf(&content, "%s", text);
        end_last_line(&content, line_end);
        buffer_printf(&content, "%s=%s%s", key, value, line_end);
    }
    result = file_update(file->path, &content, 0644, err);
    buffer_free(&content);
    return result;
}

int slurm_conf_set(const char *path, const char *key, const char *value, struct error *err)
{
    struct slurm_conf conf = { 0 };
    int result = slurm_conf_read(&conf, path, err) < 0 ? -1 : write_setting(&conf, key, value, err);

    slurm_conf_free(&conf);
    return result;
}
