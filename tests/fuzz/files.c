/* Files in memory. The linker's --wrap sends the product's reading and writing here, so that no
 * #INCLUDE or ^FILE that a fuzzer makes up can reach a file of the host. */
#include <fnmatch.h>
#include <string.h>

#include "tests/fuzz/fuzz.h"

enum { MOST_READS = 100 }; /* lists that include each other would take all of the time */

static struct {
    struct file {
        char *path;
        struct buffer content;
    } * items;
    size_t count;
} files;
static unsigned reads;

__typeof__(file_read) __wrap_file_read;
__typeof__(file_read_line) __wrap_file_read_line;
__typeof__(file_replace) __wrap_file_replace;
__typeof__(file_update) __wrap_file_update;
__typeof__(file_make_dir) __wrap_file_make_dir;

static struct file *find(const char *path)
{
    FOR_EACH (file, &files)
        if (text_equal(file->path, path))
            return file;
    return NULL;
}

void put_file(const char *path, const char *bytes, size_t length)
{
    struct file *file = find(path);

    if (!file) {
        file = APPEND(&files);
        file->path = xstrdup(path);
    }
    buffer_free(&file->content);
    buffer_add(&file->content, bytes, length);
}

void put_text_file(const char *path, const char *text)
{
    put_file(path, text, strlen(text));
}

const char *file_text(const char *path)
{
    const struct file *file = find(path);

    return file ? kept(xstrdup(buffer_text(&file->content))) : NULL;
}

void match_files(const char *pattern, struct strlist *paths)
{
    FOR_EACH (file, &files)
        if (fnmatch(pattern, file->path, FNM_PATHNAME) == 0)
            strlist_add(paths, file->path);
}

void forget_files(void)
{
    FOR_EACH (file, &files) {
        free(file->path);
        buffer_free(&file->content);
    }
    files.count = reads = 0;
}

void renew_reads(void)
{
    reads = 0;
}

int __wrap_file_read(const char *path, size_t limit, struct buffer *content, struct error *err)
{
    const struct file *file = find(path);

    if (!file)
        return error_set(err, ERR_NOT_FOUND, "there is no file %s", path);
    if (file->content.length > limit || ++reads > MOST_READS)
        return error_set(err, ERR_LIMIT, "%s is too much to read", path);
    buffer_add(content, buffer_text(&file->content), file->content.length);
    return 0;
}

char *__wrap_file_read_line(const char *path, struct error *err)
{
    struct buffer content = { 0 };
    char *line = __wrap_file_read(path, FILE_INPUT_LIMIT, &content, err) < 0
                     ? NULL
                     : text_trimmed(buffer_text(&content), content.length);

    buffer_free(&content);
    return line;
}

int __wrap_file_replace(const char *path, const void *bytes, size_t length, mode_t mode,
                        struct error *err)
{
    (void)mode, (void)err;
    put_file(path, bytes, length);
    return 0;
}

int __wrap_file_update(const char *path, const struct buffer *content, mode_t mode,
                       struct error *err)
{
    return __wrap_file_replace(path, buffer_text(content), content->length, mode, err);
}

int __wrap_file_make_dir(const char *path, mode_t mode, struct error *err)
{
    (void)path, (void)mode, (void)err;
    return 0;
}
