#include "engine/image/pack/secrets.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/path_in_root.h"
#include "common/text.h"

enum { SMALLEST_KEY = 50, LARGEST_KEY_FILE = 1 << 20, HEAD_SIZE = 16 };

static const struct secret_rule {
    const char *pattern;
    const char *what;   /* If this is NULL, the file is no secret and goes without a note. */
    bool may_be_wanted; /* The exlist can keep the file. */
} rules[] = {
    { "/etc/ssh/ssh_host_*key", "host key" },
    { "/etc/ssh/ssh_host_*.pub" },
    { "/etc/machine-id", "machine id" },
    { "/var/lib/dbus/machine-id", "machine id" },
    { "/var/lib/systemd/random-seed", "random seed" },
    { "/var/lib/systemd/credential.secret", "systemd's credential key" },
    { "/etc/shadow[-~.]*", "copy of the password hashes" },
    { "/etc/gshadow[-~.]*", "copy of the password hashes" },
    { "/etc/passwd-" },
    { "/etc/group-" },
    { "/etc/security/opasswd*", "password hashes" },
    { "/var/backups/*shadow*", "password hashes" },
    { "*/munge.key", "MUNGE key", true },
    { "/etc/munge/*key*", "MUNGE key", true },
    { "*/slurm.key", "Slurm key", true },
    { "*/jwt_hs256.key", "Slurm key", true },
    { "*.keytab", "keytab", true },
    /* No node boots these, and dracut copies root's password hash into some. */
    { "/boot/initr*" },
    /* This would make systemd behave as in a container. */
    { "/.dockerenv" },
    { "/proc/*" },
    { "/sys/*" },
    { "/run/*" },
    { "/tmp/*" },
};

static const struct secret_rule private_key = { NULL, "private key", true };
static const struct secret_rule keytab = { NULL, "keytab", true };

bool text_holds_private_key(const char *text)
{
    static const char *const ends[] = { "PRIVATE KEY-----", "PRIVATE KEY BLOCK-----" };

    for (size_t i = 0; i < ARRAY_LENGTH(ends); i++) {
        for (const char *at = text; (at = strstr(at, ends[i]));) {
            at += strlen(ends[i]);
            at += text_starts_with(at, "\\n") ? 2 : strspn(at, TEXT_BLANKS);
            if (strspn(at, TEXT_LETTERS TEXT_DIGITS "+/") >= 40 ||
                text_starts_with(at, "Proc-Type:") || text_starts_with(at, "Version:"))
                return true;
        }
    }
    return false;
}

/* In these directories a key inside any text counts. Elsewhere such a text is a program with a test
 * key, which must not go missing, so only a file that is nothing but keys and certificates does. */
static bool holds_site_data(const char *path)
{
    return path_is_within(path, "/etc") || path_is_within(path, "/root") ||
           path_is_within(path, "/home") || path_is_within(path, "/usr/local/etc");
}

static int inspect_content(const char *root, const struct root_file *file,
                           const struct secret_rule **rule, struct error *err)
{
    char *path = xasprintf("%s%s", root, file->path), head[HEAD_SIZE + 1] = "";
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC), result = 0;
    bool is_site_data = holds_site_data(file->path);
    struct buffer content = { 0 };

    if (fd < 0 || pread(fd, head, HEAD_SIZE, 0) < 0)
        result = error_errno(err, "cannot read %s", path);
    else if (is_site_data && memcmp(head, "\5\2\0\0", 4) == 0)
        *rule = &keytab;
    else if (is_site_data || text_starts_with(head, "-----BEGIN ") ||
             text_starts_with(head, "Bag Attributes") || text_starts_with(head, "Certificate:") ||
             text_ends_with(path, ".pem") || text_ends_with(path, ".key"))
        result = file_read_fd(fd, path, FILE_INPUT_LIMIT, &content, err);
    if (text_holds_private_key(buffer_text(&content)))
        *rule = &private_key;
    buffer_free(&content);
    file_close(&fd);
    free(path);
    return result;
}

static const struct secret_rule *rule_for(const char *path)
{
    for (size_t i = 0; i < ARRAY_LENGTH(rules); i++) {
        const char *pattern = rules[i].pattern;

        if (*pattern == '*' ? text_ends_with(path, pattern + 1)
                            : strncmp(pattern, path, strcspn(pattern, "*[")) == 0 &&
                                  fnmatch(pattern, path, 0) == 0)
            return &rules[i];
    }
    return NULL;
}

/* Returns the regular file that a symbolic link leads to, or NULL. */
static struct root_file *target_of(const char *root, const struct root_scan *scan, const char *link)
{
    struct error a_loop;
    char *real = path_in_root(root, link, true, &a_loop);
    struct root_file *file = real ? root_scan_find(scan, real + strlen(root)) : NULL;

    free(real);
    return file && S_ISREG(file->mode) ? file : NULL;
}

static void leave_out(struct root_file *file, const struct secret_rule *rule, struct strlist *notes)
{
    if (file->is_left_out)
        return;
    file->is_left_out = !(rule->may_be_wanted && file->is_wanted);
    if (!file->is_left_out)
        strlist_addf(notes, "packed %s (%s), because the exlist asks for it", file->path,
                     rule->what);
    else if (rule->what)
        strlist_addf(notes, "left out %s (%s)", file->path, rule->what);
}

int secrets_mark(const char *root, struct root_scan *scan, struct strlist *notes, struct error *err)
{
    FOR_EACH (file, scan) {
        const struct secret_rule *rule = rule_for(file->path);
        struct root_file *holder = file;

        if (!rule && !file->is_left_out && S_ISREG(file->mode) && file->size >= SMALLEST_KEY &&
            file->size <= LARGEST_KEY_FILE && inspect_content(root, file, &rule, err) < 0)
            return -1;
        if (rule && rule->what && S_ISLNK(file->mode))
            holder = target_of(root, scan, file->path);
        if (rule && holder && (!rule->what || (S_ISREG(holder->mode) && holder->size)))
            leave_out(holder, rule, notes);
    }
    return 0;
}

static void strip_line(const char *line, size_t length, bool opens_root, struct buffer *stripped,
                       struct strlist *names)
{
    size_t name_length = strcspn(line, ":\n");
    const char *field = line + name_length + 1;
    size_t field_length;
    bool has_hash, is_root = opens_root && text_starts_with(line, "root:");

    if (line[name_length] != ':') {
        buffer_add(stripped, line, length);
        return;
    }
    field_length = strcspn(field, ":\n");
    /* "x" refers to the shadow file. No hash is shorter than the 13 characters of DES. */
    has_hash = field_length >= 13;
    if (has_hash)
        strlist_add_owned(names, xstrndup(line, name_length));
    buffer_add(stripped, line, name_length + 1);
    if (has_hash || (is_root && *field != 'x'))
        buffer_add_char(stripped, *field == '!' && !is_root ? '!' : '*');
    else
        buffer_add(stripped, field, field_length);
    buffer_add(stripped, field + field_length, length - name_length - 1 - field_length);
}

void accounts_strip(const char *text, bool opens_root, struct buffer *stripped,
                    struct strlist *names)
{
    while (*text) {
        size_t length = strcspn(text, "\n");

        length += text[length] == '\n';
        strip_line(text, length, opens_root, stripped, names);
        text += length;
    }
}

static int strip_file(const char *root, const char *path, bool opens_root, struct strlist *notes,
                      struct error *err)
{
    char *real = path_in_root(root, path, true, err);
    struct buffer text = { 0 }, stripped = { 0 };
    struct strlist names = { 0 };
    int result = real ? file_read(real, FILE_INPUT_LIMIT, &text, err) : -1;

    accounts_strip(buffer_text(&text), opens_root, &stripped, &names);
    if (result == 0)
        result = file_update(real, &stripped, 0600, err);
    else if (err->kind == ERR_NOT_FOUND)
        result = 0;
    if (names.count) {
        char *list = strlist_join(&names, ", ");

        strlist_addf(notes, "left out the password hash%s of %s in %s", names.count > 1 ? "es" : "",
                     list, path);
        free(list);
    }
    strlist_free(&names);
    buffer_free(&text);
    buffer_free(&stripped);
    free(real);
    return result;
}

int secrets_strip_hashes(const char *root, struct strlist *notes, struct error *err)
{
    return strip_file(root, "/etc/shadow", true, notes, err) < 0 ||
                   strip_file(root, "/etc/passwd", true, notes, err) < 0 ||
                   strip_file(root, "/etc/gshadow", false, notes, err) < 0 ||
                   strip_file(root, "/etc/group", false, notes, err) < 0
               ? -1
               : 0;
}
