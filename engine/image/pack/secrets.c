#include "engine/image/pack/secrets.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/path_in_root.h"
#include "common/text.h"

enum { SMALLEST_SECRET = 30, LARGEST_SECRET = 1 << 20, HEAD_SIZE = 16, SHORTEST_HASH = 22 };

/* These stay in a version, with their hashes taken out. */
static const struct {
    const char *path;
    bool opens_root;
} account_files[] = {
    { "/etc/shadow", true }, { "/etc/passwd", true }, { "/etc/gshadow" }, { "/etc/group" }
};

static const struct secret_rule {
    const char *pattern;
    const char *what;   /* If this is NULL, the file is no secret and goes without a note. */
    bool may_be_wanted; /* The exlist can keep the file. */
    bool is_tree;       /* The pattern names a directory, which goes with all that it holds. */
} rules[] = {
    { "/etc/ssh/ssh_host_*key", "host key" },
    { "/etc/ssh/ssh_host_*.pub" },
    { "/etc/dropbear/*_host_key", "host key" },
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
    { "*/.gnupg/private-keys-v1.d", "private keys", .is_tree = true },
    { "/etc/.git", "history of /etc, with its keys and hashes", .is_tree = true },
    { "/var/lib/sss/db/cache_*", "cached password hashes" },
    /* These hold whatever was typed in image-shell. */
    { "*/.bash_history", "shell history", true },
    { "*/.ash_history", "shell history", true },
    { "*/.zsh_history", "shell history", true },
    { "*/.netrc", "stored login", true },
    { "/etc/apt/auth.conf*", "stored login", true },
    { "*/.git-credentials", "stored login", true },
    { "*/.docker/config.json", "stored login", true },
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
static const struct secret_rule password_hash = { NULL, "password hash", true };
static const struct secret_rule synced_secret = { NULL, "private file that the synclist brings",
                                                  true };
static const struct secret_rule stored_login = { NULL, "stored login", true };

struct secret_search {
    const char *root;
    struct root_scan *scan;
    struct strlist *notes;
    const struct root_file *accounts[ARRAY_LENGTH(account_files)];
};

bool text_holds_private_key(const char *text)
{
    static const char *const ends[] = { "PRIVATE KEY-----", "PRIVATE KEY BLOCK-----" };

    for (size_t i = 0; i < ARRAY_LENGTH(ends); i++) {
        for (const char *at = text; (at = strstr(at, ends[i]));) {
            at += strlen(ends[i]);
            at += text_starts_with(at, "\\n") ? 2 : strspn(at, TEXT_BLANKS);
            if (strspn(at, TEXT_LETTERS TEXT_DIGITS "+/") >= 40 ||
                text_starts_with(at, "Proc-Type:") || text_starts_with(at, "Version:") ||
                text_starts_with(at, "Comment:"))
                return true;
        }
    }
    return false;
}

bool text_holds_password_hash(const char *text)
{
    static const char *const methods[] = { "$1$", "$2a$", "$2b$", "$2y$", "$5$", "$6$", "$y$" };

    for (size_t i = 0; i < ARRAY_LENGTH(methods); i++) {
        for (const char *at = text; (at = strstr(at, methods[i]));) {
            const size_t length = strspn(at, TEXT_LETTERS TEXT_DIGITS "./$=");
            const char *last = memrchr(at, '$', length);

            if (last >= at + strlen(methods[i]) && at + length - last > SHORTEST_HASH)
                return true;
            at += length;
        }
    }
    return false;
}

bool text_holds_login(const char *text)
{
    for (const char *at = text; (at = strstr(at, "://"));) {
        const char *end;

        at += strlen("://");
        end = memrchr(at, '@', strcspn(at, "/" TEXT_BLANKS));
        if (end && memchr(at, ':', (size_t)(end - at)))
            return true;
    }
    for (const char *at = text; (at = strstr(at, "\npassword"));) {
        at += strlen("\npassword");
        if (at[strspn(at, " \t")] == '=')
            return true;
    }
    return false;
}

/* A node boots without these, and ospkgs brings its own. */
static bool lists_repositories(const char *path)
{
    return text_starts_with(path, "/etc/apt/sources.list") ||
           path_is_within(path, "/etc/yum.repos.d");
}

/* Elsewhere a hash is part of some service's configuration, which must not go missing. */
static bool may_copy_hashes(const char *path)
{
    return path_is_within(path, "/root") || path_is_within(path, "/home") ||
           strstr(basename(path), "shadow") || text_ends_with(path, "-ks.cfg");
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
    const bool is_read = fd >= 0 && pread(fd, head, HEAD_SIZE, 0) >= 0;
    const bool is_site_data = holds_site_data(file->path);
    const bool may_hold_key = is_site_data || text_starts_with(head, "-----BEGIN ") ||
                              text_starts_with(head, "Bag Attributes") ||
                              text_starts_with(head, "Certificate:") ||
                              text_ends_with(path, ".pem") || text_ends_with(path, ".key");
    struct buffer content = { 0 };

    if (!is_read)
        result = error_errno(err, "cannot read %s", path);
    else if (is_site_data && memcmp(head, "\5\2\0\0", 4) == 0)
        *rule = &keytab;
    else if (may_hold_key || may_copy_hashes(file->path))
        result = file_read_fd(fd, path, FILE_INPUT_LIMIT, &content, err);
    if (may_hold_key && text_holds_private_key(buffer_text(&content)))
        *rule = &private_key;
    else if (may_copy_hashes(file->path) && text_holds_password_hash(buffer_text(&content)))
        *rule = &password_hash;
    else if (lists_repositories(file->path) && text_holds_login(buffer_text(&content)))
        *rule = &stored_login;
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

/* Returns the file that a path leads to, or NULL. */
static struct root_file *target_of(const struct secret_search *search, const char *path)
{
    struct error a_loop;
    char *real = path_in_root(search->root, path, true, &a_loop);
    struct root_file *file =
        real ? root_scan_find(search->scan, real + strlen(search->root)) : NULL;

    free(real);
    return file;
}

static bool is_account_file(const struct secret_search *search, const struct root_file *file)
{
    for (size_t i = 0; i < ARRAY_LENGTH(search->accounts); i++)
        if (search->accounts[i] == file)
            return true;
    return false;
}

/* Its hashes are taken out under one name only, so its hard links must go. */
static bool is_shadow_file(const struct secret_search *search, const struct root_file *file)
{
    for (size_t i = 0; i < ARRAY_LENGTH(search->accounts); i++)
        if (search->accounts[i] == file && text_ends_with(account_files[i].path, "shadow"))
            return true;
    return false;
}

static void leave_out(const struct secret_search *search, struct root_file *file,
                      const struct secret_rule *rule)
{
    if (file->is_left_out || is_account_file(search, file))
        return;
    file->is_left_out = !(rule->may_be_wanted && file->is_wanted);
    if (!file->is_left_out)
        strlist_addf(search->notes, "packed %s (%s), because the exlist asks for it", file->path,
                     rule->what);
    else if (rule->what)
        strlist_addf(search->notes, "left out %s (%s)", file->path, rule->what);
}

/* A directory's files follow it in the scan. */
static void leave_out_tree(const struct secret_search *search, struct root_file *dir,
                           const struct secret_rule *rule)
{
    const struct root_file *end = search->scan->items + search->scan->count;

    if (dir + 1 == end || !path_is_within(dir[1].path, dir->path))
        return;
    leave_out(search, dir, rule);
    for (struct root_file *file = dir + 1; file < end && path_is_within(file->path, dir->path);
         file++)
        file->is_left_out = true;
}

static void leave_out_every_name(const struct secret_search *search, struct root_file *secret,
                                 const struct secret_rule *rule)
{
    leave_out(search, secret, rule);
    if (!secret->has_other_names ||
        (secret->is_wanted && rule->may_be_wanted && !is_account_file(search, secret)))
        return;
    FOR_EACH (file, search->scan)
        if (file->inode == secret->inode && file->device == secret->device &&
            !(file->is_wanted && rule->may_be_wanted))
            leave_out(search, file, rule);
}

static void apply_rule(const struct secret_search *search, struct root_file *file,
                       const struct secret_rule *rule)
{
    struct root_file *holder =
        rule->what && S_ISLNK(file->mode) ? target_of(search, file->path) : file;

    if (!rule->what)
        leave_out(search, file, rule);
    else if (holder && rule->is_tree)
        leave_out_tree(search, holder, rule);
    else if (holder && S_ISREG(holder->mode) && holder->size)
        leave_out_every_name(search, holder, rule);
}

int secrets_mark(const char *root, struct root_scan *scan, struct strlist *notes, struct error *err)
{
    struct secret_search search = { root, scan, notes };

    for (size_t i = 0; i < ARRAY_LENGTH(account_files); i++)
        search.accounts[i] = target_of(&search, account_files[i].path);
    FOR_EACH (file, scan) {
        const struct secret_rule *rule =
            is_shadow_file(&search, file) ? &password_hash : rule_for(file->path);

        if (!rule && !file->is_left_out && S_ISREG(file->mode) && file->size >= SMALLEST_SECRET &&
            file->size <= LARGEST_SECRET && inspect_content(root, file, &rule, err) < 0)
            return -1;
        if (!rule && file->is_synced_secret)
            rule = &synced_secret;
        if (rule)
            apply_rule(&search, file, rule);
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
    for (size_t i = 0; i < ARRAY_LENGTH(account_files); i++)
        if (strip_file(root, account_files[i].path, account_files[i].opens_root, notes, err) < 0)
            return -1;
    return 0;
}
