#include "engine/hosts/user_known_hosts.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "engine/ssh/hostkeys/known_hosts.h"

enum { MOST_TRIES = 5, TRY_AGAIN = 1 };

/* Each line keeps its newline. */
static void split_lines(const char *text, struct strlist *lines)
{
    while (*text) {
        size_t length = strcspn(text, "\n");

        length += text[length] != '\0';
        strlist_add_owned(lines, xstrndup(text, length));
        text += length;
    }
}

/* Returns an array, which the caller frees, that tells for each line whether it is hashed and
 * belongs to one of the hosts. */
static bool *find_hashed(const struct strlist *lines, const struct strlist *hosts)
{
    struct known_hosts *hashed = known_hosts_create("");
    bool *found = xcalloc(lines->count, sizeof(*found));
    struct known_host_keys keys = { 0 };

    FOR_EACH (line, lines)
        known_hosts_add(hashed, (*line)[strspn(*line, " \t")] == '|' ? *line : "");
    FOR_EACH (host, hosts)
        known_hosts_find(hashed, *host, &keys);
    FOR_EACH (key, &keys)
        found[(*key)->line - 1] = true;
    free(keys.items);
    known_hosts_free(hashed);
    return found;
}

static void add_without_hosts(struct buffer *after, const char *line, const struct strlist *hosts)
{
    const char *field = line + strspn(line, " \t"), *end = field + strcspn(field, TEXT_BLANKS);
    char *text = xstrndup(field, (size_t)(end - field));
    struct strlist names = { 0 }, others = { 0 };

    strlist_split(&names, strchr("#@|", *field) ? NULL : text, ",");
    FOR_EACH (name, &names) {
        char *lower = text_lower(xstrdup(*name));

        if (!strlist_sorted_has(hosts, lower))
            strlist_add(&others, *name);
        free(lower);
    }
    if (others.count == names.count) {
        buffer_add_text(after, line);
    } else if (others.count) {
        char *joined = strlist_join(&others, ",");

        buffer_printf(after, "%.*s%s%s", (int)(field - line), line, joined, end);
        free(joined);
    }
    strlist_free(&names);
    strlist_free(&others);
    free(text);
}

static void end_line(struct buffer *text)
{
    if (*text_skip_bom(buffer_text(text)) && text->data[text->length - 1] != '\n')
        buffer_add_char(text, '\n');
}

void known_hosts_change_apply(const struct known_hosts_change *change, const char *before,
                              struct buffer *after)
{
    const char *start = text_skip_bom(before);
    struct strlist lines = { 0 }, present = { 0 };
    bool *is_dropped;

    buffer_add(after, before, (size_t)(start - before));
    split_lines(start, &lines);
    is_dropped = find_hashed(&lines, &change->hosts);
    for (size_t i = 0; i < lines.count; i++) {
        char *bare = text_trimmed(lines.items[i], strlen(lines.items[i]));

        if (strlist_sorted_has(&change->lines, bare)) {
            strlist_add(&present, bare);
            buffer_add_text(after, lines.items[i]);
        } else if (!is_dropped[i]) {
            add_without_hosts(after, lines.items[i], &change->hosts);
        }
        free(bare);
    }
    strlist_sort(&present);
    FOR_EACH (line, &change->lines) {
        if (!strlist_sorted_has(&present, *line)) {
            end_line(after);
            buffer_printf(after, "%s\n", *line);
        }
    }
    free(is_dropped);
    strlist_free(&lines);
    strlist_free(&present);
}

struct user_file {
    const char *path;
    const struct known_hosts_change *change;
    struct buffer before, after;
};

/* Reads the file, and works out its new text unless that is known already. */
static int prepare(struct user_file *file, struct error *err)
{
    struct buffer text = { 0 };
    int result = 0;

    if (file_read(file->path, FILE_INPUT_LIMIT, &text, err) < 0 && err->kind != ERR_NOT_FOUND)
        result = -1;
    else if (strlen(buffer_text(&text)) != text.length)
        result = error_set(err, ERR_INPUT, "%s holds NUL bytes: it is damaged, or not UTF-8",
                           file->path);
    if (result == 0 && (!text.length || !buffer_equal(&text, &file->before))) {
        buffer_truncate(&file->before, 0);
        buffer_truncate(&file->after, 0);
        buffer_add_text(&file->before, buffer_text(&text));
        known_hosts_change_apply(file->change, buffer_text(&text), &file->after);
    }
    buffer_free(&text);
    return result;
}

/* Returns true if the path still leads to the open file, and that has at most grown. */
static bool is_current(const struct user_file *file, int fd)
{
    struct buffer text = { 0 };
    struct stat named, opened;
    struct error unreadable;
    bool is = file_read(file->path, FILE_INPUT_LIMIT, &text, &unreadable) == 0 &&
              text_starts_with(buffer_text(&text), buffer_text(&file->before)) &&
              stat(file->path, &named) == 0 && fstat(fd, &opened) == 0 &&
              named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;

    buffer_free(&text);
    return is;
}

/* Moves over what ssh has appended to the replaced file since it was read. */
static int keep_appended(const struct user_file *file, int old, struct error *err)
{
    struct buffer tail = { 0 };
    int result, fd;

    if (lseek(old, (off_t)file->before.length, SEEK_SET) < 0)
        return error_errno(err, "cannot read %s", file->path);
    result = file_read_fd(old, file->path, FILE_INPUT_LIMIT, &tail, err);
    if (result == 0 && tail.length) {
        fd = open(file->path, O_WRONLY | O_APPEND | O_CLOEXEC);
        if (fd < 0 || file_write_all(fd, tail.data, tail.length) < 0 || fsync(fd) < 0)
            result = error_errno(err, "cannot write %s", file->path);
        file_close(&fd);
    }
    buffer_free(&tail);
    return result;
}

static int replace_locked(struct user_file *file, int lock, struct error *err)
{
    char *backup = xasprintf("%s.backup", file->path);
    int result = prepare(file, err);
    bool differs = result == 0 && !buffer_equal(&file->before, &file->after);

    if (differs && file->before.length)
        result = file_update(backup, &file->before, 0600, err);
    free(backup);
    if (result < 0 || !differs)
        return result;
    if (!is_current(file, lock))
        return TRY_AGAIN;
    if (file_replace(file->path, buffer_text(&file->after), file->after.length, 0600, err) < 0)
        return -1;
    return keep_appended(file, lock, err);
}

static int replace(struct user_file *file, struct error *err)
{
    char *dir = xstrndup(file->path, (size_t)(basename(file->path) - file->path));
    int result = file_make_dir(dir, 0700, err) < 0 ? -1 : TRY_AGAIN;

    free(dir);
    for (int tries = 0; result == TRY_AGAIN && tries < MOST_TRIES; tries++) {
        /* NFS grants an exclusive lock only on a file that is open for writing. */
        int lock = known_hosts_lock(file->path, O_RDWR | O_CREAT);

        result = lock < 0 ? error_errno(err, "cannot write %s", file->path)
                          : replace_locked(file, lock, err);
        file_close(&lock);
    }
    if (result == TRY_AGAIN)
        return error_set(err, ERR_TIMEOUT, "another program keeps rewriting %s; try again",
                         file->path);
    return result;
}

int user_known_hosts_edit(const char *path, const struct known_hosts_change *change,
                          struct error *err)
{
    struct user_file file = { path, change };
    struct stat found;
    int result;

    if (stat(path, &found) == 0 && !S_ISREG(found.st_mode))
        return error_set(err, ERR_REFUSED, "%s is not a regular file", path);
    result = prepare(&file, err);
    if (result == 0 && !buffer_equal(&file.before, &file.after))
        result = replace(&file, err);
    buffer_free(&file.before);
    buffer_free(&file.after);
    return result;
}
