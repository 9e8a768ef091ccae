#include "engine/filesync/script_dir.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/hash.h"
#include "common/suggest.h"
#include "common/text.h"
#include "engine/filesync/elf_note.h"
#include "engine/installed.h"

enum { LARGEST_HELD = 1 << 20, MOST_HELD = 32 << 20, CHECKED_BYTES = 1 << 20, MARKER_LINES = 10 };

#define NEEDS_XCATD "postscripts/needs-xcatd.sh"

/* The files of the postscripts directory that sites' scripts call, and Railyard's for each. A name
 * with a directory is below DATADIR/railyard, and any other in LIBEXECDIR/railyard. */
static const struct {
    const char *name, *ours;
    bool is_always_sent, talks_to_xcatd;
} helpers[] = {
    { "xcatlib.sh", "xcatlib.sh", .is_always_sent = true },
    { "railyard-changed", "postscripts/railyard-changed.sh", .is_always_sent = true },
    { "updateflag.awk", "postscripts/updateflag.sh", .is_always_sent = true,
      .talks_to_xcatd = true },
    { "getcredentials.awk", NEEDS_XCATD, .is_always_sent = true, .talks_to_xcatd = true },
    { "getpostscript.awk", NEEDS_XCATD, .talks_to_xcatd = true },
    { "locktftpdir.awk", NEEDS_XCATD, .talks_to_xcatd = true },
    { "setiscsiparms.awk", NEEDS_XCATD, .talks_to_xcatd = true },
    { "startsyncfiles", NEEDS_XCATD, .talks_to_xcatd = true },
    { "startsyncfiles.awk", NEEDS_XCATD, .talks_to_xcatd = true },
    { "unlocktftpdir.awk", NEEDS_XCATD, .talks_to_xcatd = true },
    { "xcatflowrequest", NEEDS_XCATD, .talks_to_xcatd = true },
};

struct resolved {
    char *typed, *name;
    enum script_kind kind;
    struct digest content;
    UT_hash_handle hh;
};

struct script_dir {
    char *dir;
    bool has_xcatd;
    struct fileset *fileset;
    struct resolved *resolved;
};

struct script_dir *script_dir_create(const char *install_dir, bool has_xcatd)
{
    struct script_dir *directory = xcalloc(1, sizeof(*directory));

    directory->dir = xasprintf("%s/postscripts", install_dir);
    directory->has_xcatd = has_xcatd;
    return directory;
}

void script_dir_free(struct script_dir *directory)
{
    struct resolved *next = directory ? directory->resolved : NULL;

    if (!directory)
        return;
    HASH_CLEAR(hh, directory->resolved);
    while (next) {
        struct resolved *resolved = next;

        next = resolved->hh.next;
        free(resolved->typed);
        free(resolved->name);
        free(resolved);
    }
    fileset_unref(directory->fileset);
    free(directory->dir);
    free(directory);
}

struct fileset *script_dir_fileset(const struct script_dir *directory)
{
    return directory->fileset;
}

/* Returns true for names that are not sent: version control directories, and mypostscript, which is
 * generated for each node. */
static bool is_left_out(const char *name)
{
    return text_equal(name, ".git") || text_equal(name, ".svn") || text_equal(name, ".hg") ||
           text_equal(name, "mypostscript");
}

static const struct source_file *find(const struct source_files *files, const char *name)
{
    FOR_EACH (file, files)
        if (file->entry.kind == ENTRY_FILE &&
            text_equal(file->entry.path + strlen(JOB_TREE "/"), name))
            return file;
    return NULL;
}

/* Adds the installed file "ours" as "name", in place of the site's file if there is one. */
static int add_helper(struct file_scanner *scanner, const char *name, const char *ours,
                      struct source_files *files, struct error *err)
{
    const struct source_file *own = find(files, name);
    size_t place = own ? (size_t)(own - files->items) : files->count;
    char *source = strchr(ours, '/') ? installed_data_path(ours) : installed_path(ours),
         *path = xasprintf(JOB_TREE "/%s", name);
    int result = source_files_scan(scanner, source, path, NULL, files, err);

    if (result == 0 && own) {
        source_file_free(&files->items[place]);
        files->items[place] = files->items[--files->count];
    }
    free(source);
    free(path);
    return result;
}

static int add_helpers(const struct script_dir *directory, struct file_scanner *scanner,
                       struct source_files *files, struct error *err)
{
    for (size_t i = 0; i < ARRAY_LENGTH(helpers); i++) {
        bool sends_ours = find(files, helpers[i].name)
                              ? helpers[i].talks_to_xcatd && !directory->has_xcatd
                              : helpers[i].is_always_sent;

        if (sends_ours && add_helper(scanner, helpers[i].name, helpers[i].ours, files, err) < 0)
            return -1;
    }
    return 0;
}

/* Makes the entry executable and owned by root, as xCAT does. A file that other users cannot read
 * on the management node stays unreadable to them on the node. */
static void make_runnable(struct manifest_entry *entry)
{
    mode_t open_to_all = entry->kind == ENTRY_DIR ? S_IROTH | S_IXOTH : S_IROTH;

    entry->mode = 0700 | ((entry->mode & open_to_all) == open_to_all ? 0055 : 0);
    entry->owner.number = entry->group.number = 0;
    *entry->owner.name = *entry->group.name = '\0';
    entry->modified = 0;
}

static bool is_for_ssh(const struct source_file *file)
{
    return text_starts_with(file->entry.path, JOB_TREE "/_ssh/") ||
           text_starts_with(file->entry.path, JOB_TREE "/hostkeys/");
}

/* Reads small files into memory, so that editing one during a long rollout does not fail any node.
 * A file that cannot be read now is reported when it is sent. */
static void hold_small_files(struct source_files *files)
{
    struct error when_sent;
    off_t held = 0;

    FOR_EACH (file, files) {
        if (file->entry.kind != ENTRY_FILE || file->is_loaded || file->entry.size > LARGEST_HELD ||
            held > MOST_HELD)
            continue;
        held += file->entry.size;
        file->is_loaded = file_read(file->source, LARGEST_HELD, &file->bytes, &when_sent) == 0 &&
                          (off_t)file->bytes.length == file->entry.size;
    }
}

/* Removes private keys from _ssh/ and hostkeys/. Every node receives those directories, so a
 * private key there would let any node log in to any other. */
static int drop_private_keys(struct source_files *files, struct strlist *notes, struct error *err)
{
    static const char sign[] = "PRIVATE KEY-----";
    size_t kept = 0;

    FOR_EACH (file, files)
        if (file->entry.kind == ENTRY_FILE && is_for_ssh(file) && source_file_load(file, err) < 0)
            return -1;

    FOR_EACH (file, files) {
        if (is_for_ssh(file) &&
            memmem(buffer_text(&file->bytes), file->bytes.length, sign, strlen(sign))) {
            strlist_addf(notes, "%s is left out: it is a private key", file->source);
            source_file_free(file);
        } else {
            files->items[kept++] = *file;
        }
    }
    files->count = kept;
    return 0;
}

static int load(struct script_dir *directory, struct file_scanner *scanner, struct error *err)
{
    struct source_files files = { 0 };

    if (directory->fileset)
        return 0;
    if (source_files_scan(scanner, directory->dir, JOB_TREE, is_left_out, &files, err) < 0 ||
        add_helpers(directory, scanner, &files, err) < 0 ||
        drop_private_keys(&files, scanner->notes, err) < 0) {
        source_files_free(&files);
        return -1;
    }
    FOR_EACH (file, &files)
        make_runnable(&file->entry);
    hold_small_files(&files);
    directory->fileset = fileset_create(&files);
    return 0;
}

/* Returns true if a shell will run the script. A node runs a script with no "#!" line in bash. */
static bool is_for_a_shell(const char *text)
{
    char *line = xstrndup(text, strcspn(text, "\n"));
    struct strlist words = { 0 };
    bool is = !text_starts_with(line, "#!");

    strlist_split(&words, line, TEXT_BLANKS);
    FOR_EACH (word, &words)
        is = is || (**word != '-' && text_ends_with(*word, "sh"));
    strlist_free(&words);
    free(line);
    return is;
}

/* Rejects a shell script with CRLF on any line. A shell treats the CR as part of the last word, and
 * may then do the wrong thing successfully. Other languages accept CRLF, and a script with binary
 * data appended can contain anything, so neither is checked. */
static int check_later_lines(const char *path, const char *text, size_t length, struct error *err)
{
    const char *end = strlen(text) == length && is_for_a_shell(text) ? strstr(text, "\r\n") : NULL;
    unsigned line = 1;

    if (!end)
        return 0;
    for (; text < end; text++)
        line += *text == '\n';
    return error_set(
        err, ERR_INPUT,
        "%s:%u ends in CRLF, which a shell misreads; convert the file, as with dos2unix", path,
        line);
}

static int check_text(const char *path, const char *start, struct error *err)
{
    size_t line = strcspn(start, "\n");

    if (text_starts_with(start, "\xef\xbb\xbf") || text_starts_with(start, "\xff\xfe") ||
        text_starts_with(start, "\xfe\xff"))
        return error_set(err, ERR_INPUT,
                         "%s starts with a byte-order mark, which a node cannot run; save it as "
                         "plain UTF-8, with Unix line ends",
                         path);
    if (memchr(start, '\r', line) && (start[line - 1] == '\r' || !start[line]))
        return error_set(err, ERR_INPUT,
                         "%s was saved with CRLF or CR line ends, which a node cannot run; "
                         "convert it, as with dos2unix",
                         path);
    return 0;
}

/* Returns true if one of the first lines is "# railyard: check", with any spacing and case. */
static bool has_check_marker(const char *text)
{
    struct buffer line = { 0 };
    bool found = false;

    for (int number = 0; !found && number < MARKER_LINES && *text; number++) {
        buffer_truncate(&line, 0);
        for (; *text && *text != '\n'; text++)
            if (!strchr(TEXT_BLANKS, *text))
                buffer_add_char(&line, *text);
        text += *text == '\n';
        found = text_equal_nocase(buffer_text(&line), "#railyard:check");
    }
    buffer_free(&line);
    return found;
}

int script_dir_check_script(const char *path, enum script_kind *kind, struct error *err)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), result;
    char *start = xmalloc(CHECKED_BYTES + 1);
    ssize_t length = fd < 0 ? -1 : read(fd, start, CHECKED_BYTES);
    uint32_t version;

    start[length < 0 ? 0 : length] = '\0';
    result = length < 0 ? error_errno(err, "cannot read %s", path) : check_text(path, start, err);
    if (result == 0)
        result = check_later_lines(path, start, (size_t)length, err);
    version = result == 0 ? elf_note_kit_version(fd) : 0;
    *kind = version ? SCRIPT_KIT : has_check_marker(start) ? SCRIPT_CHECKED : SCRIPT_SITE;
    free(start);
    if (version > KIT_PROTOCOL)
        result =
            error_set(err, ERR_INPUT,
                      "%s was built with a newer Railyard's kit; build it with this one", path);
    if (fd >= 0)
        close(fd);
    return result;
}

static int refuse_missing(const struct script_dir *directory, const char *name, struct error *err)
{
    struct suggestion near = { .typed = name };

    if (*name == '/')
        return error_set(
            err, ERR_NOT_FOUND,
            "the postscript %.200s is a path; put the file into %s, and name it from there", name,
            directory->dir);
    for (const struct builtin *builtin = builtins; builtin->name; builtin++)
        suggestion_offer(&near, builtin->name);
    if (directory->fileset)
        FOR_EACH (file, fileset_files(directory->fileset))
            if (file->entry.kind == ENTRY_FILE)
                suggestion_offer(&near, file->entry.path + strlen(JOB_TREE "/"));
    return error_set(
        err, ERR_NOT_FOUND, "the postscript %s/%.200s does not exist%s", directory->dir, name,
        near.best
            ? suggestion_text(&near).text
            : "; put it there, or correct the name; railyard check lists all missing postscripts");
}

static int resolve_file(struct script_dir *directory, struct file_scanner *scanner,
                        const char *name, struct resolved *resolved, struct error *err)
{
    const struct source_file *file;

    if (access(directory->dir, F_OK) == 0 && load(directory, scanner, err) < 0)
        return -1;
    file = directory->fileset ? find(fileset_files(directory->fileset), name) : NULL;
    if (!file)
        return refuse_missing(directory, name, err);
    resolved->kind = SCRIPT_SITE;
    if (script_dir_check_script(file->source, &resolved->kind, err) < 0)
        return -1;
    if (resolved->kind == SCRIPT_KIT)
        resolved->content = file->entry.digest;
    return 0;
}

static bool has_file(const struct script_dir *directory, const char *name)
{
    char *path = xasprintf("%s/%s", directory->dir, name);
    struct stat status;
    bool exists = stat(path, &status) == 0 && S_ISREG(status.st_mode);

    free(path);
    return exists;
}

static int resolve(struct script_dir *directory, struct file_scanner *scanner, const char *typed,
                   struct resolved *resolved, struct error *err)
{
    const struct builtin *builtin = builtin_find(typed);
    const char *name = typed;

    if (text_starts_with(typed, BUILTIN_PREFIX)) {
        name += strlen(BUILTIN_PREFIX);
        if (!builtin_find(name))
            return error_set(err, ERR_NOT_FOUND,
                             "there is no built-in postscript %.100s; see railyard-node(8)", name);
    } else if (!builtin || (!builtin->replaces_xcat_script && has_file(directory, name))) {
        while (text_starts_with(name, "./"))
            name += strlen("./");
        if (resolve_file(directory, scanner, name, resolved, err) < 0)
            return -1;
    }
    resolved->typed = xstrdup(typed);
    resolved->name = xstrdup(name);
    return 0;
}

int script_dir_resolve(struct script_dir *directory, struct file_scanner *scanner,
                       struct job_script *script, struct error *err)
{
    char **name = &script->words.items[0];
    struct resolved *resolved, found = { 0 };

    HASH_FIND_STR(directory->resolved, *name, resolved);
    if (!resolved) {
        if (!scanner)
            return error_set(err, ERR_NOT_FOUND, "the postscript %.200s cannot be used", *name);
        if (resolve(directory, scanner, *name, &found, err) < 0)
            return -1;
        resolved = memcpy(xmalloc(sizeof(found)), &found, sizeof(found));
        HASH_ADD_KEYPTR(hh, directory->resolved, resolved->typed, strlen(resolved->typed),
                        resolved);
    }
    script->kind = resolved->kind;
    script->content = resolved->content;
    free(*name);
    *name = xstrdup(resolved->name);
    return 0;
}
