#include "common/selinux.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/path_in_root.h"
#include "common/text.h"

#define SELINUXFS "/sys/fs/selinux"
#define CONFIG "/etc/selinux/config"

/* Linux takes 128 KiB of arguments and variables, however small the stack is. */
enum { ARGUMENT_BYTES = 96 << 10, MATCH_SECONDS = 300, LARGEST_CONFIG = 1 << 20 };

bool selinux_is_loaded(void)
{
    return access(SELINUXFS "/enforce", F_OK) == 0;
}

bool selinux_enforces(void)
{
    struct error absent;
    char *mode = file_read_line(SELINUXFS "/enforce", &absent);
    bool enforces = text_equal(mode, "1");

    free(mode);
    return enforces;
}

/* Returns the value of the first line that starts with the key, or NULL. */
static const char *config_value(const struct strlist *lines, const char *key)
{
    FOR_EACH (line, lines)
        if (text_starts_with(*line, key))
            return *line + strlen(key) + strspn(*line + strlen(key), TEXT_BLANKS);
    return NULL;
}

char *selinux_find_policy(const char *root, bool *is_disabled)
{
    struct error absent;
    char *path = *root ? path_in_root(root, CONFIG, true, &absent) : xstrdup(CONFIG), *dir = NULL;
    struct strlist lines = { 0 };
    struct buffer text = { 0 };
    const char *mode, *name;

    *is_disabled = true;
    if (path && file_read(path, LARGEST_CONFIG, &text, &absent) == 0) {
        strlist_split(&lines, buffer_text(&text), "\n");
        mode = config_value(&lines, "SELINUX=");
        name = config_value(&lines, "SELINUXTYPE=");
        *is_disabled = mode && strncasecmp(mode, "disabled", strlen("disabled")) == 0;
        dir = xasprintf("/etc/selinux/%s", name ? name : "targeted");
        free(path);
        path = xasprintf("%s/contexts/files/file_contexts", dir);
    }
    if (dir && !exists_in_root(root, path)) {
        free(dir);
        dir = NULL;
    }
    strlist_free(&lines);
    buffer_free(&text);
    free(path);
    return dir;
}

static const char *type_option(mode_t type)
{
    static const struct {
        mode_t type;
        const char *word;
    } words[] = { { S_IFDIR, "dir" },      { S_IFLNK, "lnk_file" }, { S_IFCHR, "chr_file" },
                  { S_IFBLK, "blk_file" }, { S_IFIFO, "pipe" },     { S_IFSOCK, "sock_file" } };

    for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
        if (words[i].type == type)
            return words[i].word;
    return "file";
}

static int run_here(const void *where, const struct subprocess_options *options,
                    struct buffer *output, struct error *err)
{
    (void)where;
    return subprocess_check(options, output, err);
}

/* A line with a blank is a warning about the policy, since no label has one. The paths are not
 * printed, so a newline in one does no harm. */
static int match_batch(const struct strlist *words, size_t count, selinux_runner *run,
                       const void *where, struct strlist *labels, struct error *err)
{
    const char **argv = subprocess_argv(words);
    const struct subprocess_options options = { .argv = argv,
                                                .logged_arguments = 5,
                                                .seconds = MATCH_SECONDS };
    size_t wanted = labels->count + count;
    struct strlist lines = { 0 };
    struct buffer output = { 0 };
    int result = run(where, &options, &output, err);

    strlist_split(&lines, output.data, "\n");
    FOR_EACH (line, &lines)
        if (!strchr(*line, ' '))
            strlist_add(labels, strchr(*line, ':') ? *line : "");
    if (result < 0 && err->kind == ERR_NOT_FOUND)
        error_format(err, ERR_SYSTEM,
                     "matchpathcon is missing; install the package selinux-utils (Debian) or "
                     "libselinux-utils (Red Hat)");
    else if (result == 0 && labels->count != wanted)
        result = error_set(err, ERR_PROTOCOL, "matchpathcon did not give one label for each path");
    strlist_free(&lines);
    buffer_free(&output);
    free(argv);
    return result < 0 ? error_prefix(err, "cannot look up SELinux labels") : 0;
}

int selinux_match_paths(const struct strlist *paths, mode_t type, selinux_runner *run,
                        const void *where, struct strlist *labels, struct error *err)
{
    int result = 0;

    for (size_t next = 0; result == 0 && next < paths->count;) {
        struct strlist words = { 0 };
        size_t first = next;

        strlist_split(&words, "matchpathcon -n -N -m", " ");
        strlist_add(&words, type_option(type));
        for (size_t bytes = 0; next < paths->count && bytes < ARGUMENT_BYTES; next++) {
            strlist_add(&words, paths->items[next]);
            bytes += strlen(paths->items[next]) + 1 + sizeof(char *);
        }
        result = match_batch(&words, next - first, run ? run : run_here, where, labels, err);
        strlist_free(&words);
    }
    return result;
}

/* Returns the start of the third field, or "" if there is none. */
static const char *type_in(const char *label)
{
    const char *role = label ? strchr(label, ':') : NULL,
               *type = role ? strchr(role + 1, ':') : NULL;

    return type ? type + 1 : "";
}

bool selinux_has_type(const char *label, const char *type)
{
    size_t length = strcspn(type, ":");

    return length && strcspn(type_in(label), ":") == length &&
           strncmp(type_in(label), type, length) == 0;
}

bool selinux_same_type(const char *label, const char *other)
{
    return selinux_has_type(label, type_in(other));
}

char *selinux_with_type_of(const char *label, const char *other)
{
    const char *old = type_in(label), *new = type_in(other);

    if (!*old)
        return xstrdup(other);
    return xasprintf("%.*s%.*s%s", (int)(old - label), label, (int)strcspn(new, ":"), new,
                     old + strcspn(old, ":"));
}

/* Returns a number that the kernel has given to a class or a permission, or 0. */
static unsigned long class_number(const char *class, const char *prefix, const char *name)
{
    char *path = xasprintf(SELINUXFS "/class/%s/%s%s", class, prefix, name);
    struct error absent;
    char *text = file_read_line(path, &absent);
    unsigned long number = text ? strtoul(text, NULL, 10) : 0;

    free(text);
    free(path);
    return number;
}

/* The kernel answers with the bits of the allowed permissions, in hexadecimal. */
bool selinux_allows(const char *domain, const char *label, const char *class,
                    const char *permission)
{
    unsigned long bit = class_number(class, "perms/", permission);
    char *question =
        xasprintf("system_u:system_r:%s%s %s %lu", domain, strchr(type_in(label), ':') ? ":s0" : "",
                  label, class_number(class, "", "index"));
    int fd = open(SELINUXFS "/access", O_RDWR | O_CLOEXEC);
    char answer[128] = "";
    bool allows = fd < 0 || bit < 1 || bit > 32 || write(fd, question, strlen(question)) < 0 ||
                  read(fd, answer, sizeof(answer) - 1) <= 0 ||
                  (strtoul(answer, NULL, 16) >> (bit - 1) & 1);

    file_close(&fd);
    free(question);
    return allows;
}
