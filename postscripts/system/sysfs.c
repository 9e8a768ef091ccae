#include "postscripts/system/sysfs.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"

#define FORMAT_PATH(path, format)                                                                  \
    char(path)[PATH_MAX];                                                                          \
    do {                                                                                           \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        vsnprintf(path, sizeof(path), format, args);                                               \
        va_end(args);                                                                              \
    } while (0)

char *sysfs_text(const char *format, ...)
{
    FORMAT_PATH(path, format);
    struct buffer content = { 0 };
    struct error absent;
    char *text = NULL;

    if (file_read(path, FILE_INPUT_LIMIT, &content, &absent) == 0)
        text = text_trimmed(buffer_text(&content), content.length);
    buffer_free(&content);
    return text;
}

char *sysfs_link_target(const char *format, ...)
{
    FORMAT_PATH(path, format);
    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof(target));

    return length < 0 ? NULL : xstrndup(target, (size_t)length);
}

char *sysfs_value(const char *start, const char *format, ...)
{
    FORMAT_PATH(path, format);
    char *text = sysfs_text("%s", path), *value = NULL;
    struct strlist lines = { 0 };

    strlist_split(&lines, text, "\n");
    FOR_EACH (line, &lines)
        if (!value && text_starts_with(*line, start))
            value = text_trimmed(*line + strlen(start), strlen(*line) - strlen(start));
    strlist_free(&lines);
    free(text);
    return value;
}

long sysfs_number(const char *format, ...)
{
    FORMAT_PATH(path, format);
    char *text = sysfs_text("%s", path), *end = text;
    long number = text ? strtol(text, &end, text_starts_with(text, "0x") ? 16 : 10) : -1;

    if (end == text)
        number = -1;
    free(text);
    return number;
}

bool sysfs_exists(const char *format, ...)
{
    FORMAT_PATH(path, format);

    return access(path, F_OK) == 0;
}

void sysfs_list(struct strlist *names, const char *format, ...)
{
    FORMAT_PATH(path, format);
    DIR *dir = opendir(path);
    const struct dirent *entry;

    if (!dir)
        return;
    while ((entry = readdir(dir)))
        if (entry->d_name[0] != '.')
            strlist_add(names, entry->d_name);
    closedir(dir);
}

bool sysfs_any_process(bool (*visit)(const char *pid, void *context), void *context)
{
    struct strlist names = { 0 };
    unsigned long pid;
    bool found = false;

    sysfs_list(&names, "/proc");
    for (size_t i = 0; !found && i < names.count; i++)
        if (text_to_number(names.items[i], 1, INT_MAX, &pid) && (pid_t)pid != getpid())
            found = visit(names.items[i], context);
    strlist_free(&names);
    return found;
}

int sysfs_await(const char *dir, double deadline, bool (*holds)(const void *context),
                const void *context, struct error *err)
{
    struct pollfd events = { inotify_init1(IN_CLOEXEC), POLLIN };
    char unread[sizeof(struct inotify_event) + NAME_MAX + 1];
    int result = events.fd < 0 || inotify_add_watch(events.fd, dir, IN_MOVED_TO) < 0 ? -1 : 0;

    while (result == 0 && !holds(context) &&
           poll(&events, 1, clock_milliseconds_until(deadline)) > 0)
        if (read(events.fd, unread, sizeof(unread)) < 0 && errno != EINTR)
            result = -1;
    if (result < 0)
        error_errno(err, "cannot watch %s", dir);
    if (events.fd >= 0)
        close(events.fd);
    return result;
}
