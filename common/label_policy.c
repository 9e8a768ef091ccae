#include "common/label_policy.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/fd_path.h"
#include "common/file.h"
#include "common/hash.h"
#include "common/path_in_root.h"
#include "common/selinux.h"
#include "common/text.h"

/* A label with many categories is long, but the kernel takes none that is longer than a page. */
enum { LONGEST_LABEL = 4096 };

/* What the policy says about one path. */
struct policy_answer {
    char *key;   /* This is a letter for the file's type, and then the real path. */
    char *label; /* This is "" if the policy has none, and NULL until it has been asked. */
    UT_hash_handle hh;
};

/* Each thread has its own, so that the node program needs no locks. */
static _Thread_local struct label_state {
    bool is_known, is_on, is_loaded;
    struct strlist customizable;
    struct pairs mounts; /* Each mount point has the value "seclabel" or "". */
    struct policy_answer *answers;
} state;

static struct strlist inheriting_dirs;

static void read_customizable_types(const char *policy)
{
    char *path = xasprintf("%s/contexts/customizable_types", policy);
    struct buffer text = { 0 };
    struct error has_none;

    if (file_read(path, FILE_INPUT_LIMIT, &text, &has_none) == 0)
        strlist_split(&state.customizable, buffer_text(&text), TEXT_BLANKS);
    buffer_free(&text);
    free(path);
}

bool file_labels_are_set(void)
{
    if (!state.is_known) {
        bool is_disabled;
        char *policy = selinux_find_policy("", &is_disabled);

        state.is_known = true;
        state.is_loaded = policy && selinux_is_loaded();
        state.is_on = policy && (runs_in_chroot() ? !is_disabled : state.is_loaded);
        if (state.is_on)
            read_customizable_types(policy);
        free(policy);
    }
    return state.is_on;
}

void file_label_forget(void)
{
    struct policy_answer *answer = state.answers;

    HASH_CLEAR(hh, state.answers);
    while (answer) {
        struct policy_answer *next = answer->hh.next;

        free(answer->key);
        free(answer->label);
        free(answer);
        answer = next;
    }
    strlist_free(&state.customizable);
    pairs_free(&state.mounts);
    state = (struct label_state){ 0 };
}

void file_label_inherit_below(const char *dir)
{
    strlist_add_once(&inheriting_dirs, dir);
}

char *label_path_of_fd(int fd)
{
    char path[PATH_MAX] = "";

    return readlink(fd_path(fd).text, path, sizeof(path) - 1) < 0 ? NULL : xstrdup(path);
}

char *label_real_path(int dir, const char *name, bool follow, struct error *err)
{
    char *base = *name == '/'      ? xstrdup("")
                 : dir == AT_FDCWD ? getcwd(NULL, 0)
                                   : label_path_of_fd(dir);
    char *whole, *real;

    if (!base) {
        error_format_errno(err, "cannot find the directory of %s", name);
        return NULL;
    }
    whole = xasprintf("%s/%s", base, name);
    real = path_in_root("", whole, follow, err);
    if (real && !*real) {
        free(real);
        real = xstrdup("/");
    }
    free(whole);
    free(base);
    return real;
}

static char *parent_of(const char *real)
{
    size_t length = (size_t)(strrchr(real, '/') - real);

    return xstrndup(real, length ? length : 1);
}

static bool inherits(const char *real)
{
    bool found = false;

    for (size_t i = 0; !found && i < inheriting_dirs.count; i++) {
        struct error unusable;
        char *dir = label_real_path(AT_FDCWD, inheriting_dirs.items[i], true, &unusable);

        found = dir && path_is_within(real, dir) && !text_equal(real, dir);
        free(dir);
    }
    return found;
}

char *label_read(const char *real)
{
    char label[LONGEST_LABEL + 1] = "";

    return lgetxattr(real, SELINUX_ATTRIBUTE, label, LONGEST_LABEL) < 0 ? NULL : xstrdup(label);
}

static struct policy_answer *answer_for(const char *real, mode_t type)
{
    char *key = xasprintf("%c%s", 'a' + (int)(type >> 12), real);
    struct policy_answer *answer;

    HASH_FIND_STR(state.answers, key, answer);
    if (answer) {
        free(key);
        return answer;
    }
    answer = xcalloc(1, sizeof(*answer));
    answer->key = key;
    HASH_ADD_KEYPTR(hh, state.answers, key, strlen(key), answer);
    return answer;
}

/* Returns the policy's label or "", or NULL on failure. If it has to ask, it asks about all
 * expected files of this type. */
static const char *policy_label(const char *real, mode_t type, struct error *err)
{
    struct policy_answer *wanted = answer_for(real, type), *each;
    struct strlist paths = { 0 }, labels = { 0 };
    size_t next = 0;

    if (wanted->label)
        return wanted->label;
    for (each = state.answers; each; each = each->hh.next)
        if (!each->label && *each->key == *wanted->key)
            strlist_add(&paths, each->key + 1);
    if (selinux_match_paths(&paths, type, NULL, NULL, &labels, err) == 0)
        for (each = state.answers; each; each = each->hh.next)
            if (!each->label && *each->key == *wanted->key)
                each->label = xstrdup(labels.items[next++]);
    strlist_free(&paths);
    strlist_free(&labels);
    return wanted->label;
}

/* The directories count too, up to the first that exists. */
static void expect(const char *real, mode_t type)
{
    char *parent;

    if (!inherits(real))
        (void)answer_for(real, type);
    if (access(real, F_OK) == 0 || text_equal(real, "/"))
        return;
    parent = parent_of(real);
    expect(parent, S_IFDIR);
    free(parent);
}

void file_label_expect(const char *path, mode_t type)
{
    struct error shows_later;
    char *real =
        file_labels_are_set() ? label_real_path(AT_FDCWD, path, false, &shows_later) : NULL;

    if (real)
        expect(real, type);
    free(real);
}

/* Returns true if a label that differs from the policy's is the site's own choice. Where the policy
 * has only default_t, which no daemon may read, that holds for all but the types that a file gets
 * by accident. */
static bool is_sites_choice(const char *label, const char *policy)
{
    static const char *const accidental[] = { "root_t", "etc_runtime_t", "unlabeled_t", "file_t" };
    bool is = label && selinux_has_type(policy, "default_t");

    for (size_t i = 0; i < ARRAY_LENGTH(accidental); i++)
        is = is && !selinux_has_type(label, accidental[i]);
    FOR_EACH (type, &state.customizable)
        is = is || selinux_has_type(label, *type);
    return is && !selinux_same_type(label, policy);
}

/* Like restorecon, this changes only the type. */
static char *label_for_existing(const char *now, const char *policy)
{
    if (!*policy || is_sites_choice(now, policy))
        return now ? xstrdup(now) : NULL;
    return selinux_with_type_of(now, policy);
}

/* A new file shares the site's choice for its directory, unless the policy tells the two apart.
 * Without a rule it inherits, which a kernel that has loaded the policy does by itself. */
static int label_for_new(const char *real, const char *policy, char **label, struct error *err)
{
    char *parent = parent_of(real), *inherited = label_read(parent);
    const char *for_parent = "", *chosen;

    if (*policy && is_sites_choice(inherited, policy))
        for_parent = policy_label(parent, S_IFDIR, err);
    if (*policy)
        chosen = selinux_same_type(for_parent, policy) ? inherited : policy;
    else
        chosen = state.is_loaded ? NULL : inherited;
    *label = chosen && for_parent ? xstrdup(chosen) : NULL;
    free(inherited);
    free(parent);
    return for_parent ? 0 : -1;
}

int label_choose(const char *real, mode_t type, char **label, struct error *err)
{
    const char *policy;
    struct stat found;
    char *now;

    *label = NULL;
    if (inherits(real))
        return label_for_new(real, "", label, err);
    expect(real, type);
    if (!(policy = policy_label(real, type, err)))
        return -1;
    if (lstat(real, &found) < 0 || (found.st_mode & S_IFMT) != type)
        return label_for_new(real, policy, label, err);
    now = label_read(real);
    *label = label_for_existing(now, policy);
    free(now);
    return 0;
}

int label_choose_at(int dir, const char *name, mode_t type, char **label, struct error *err)
{
    char *real;
    int result;

    *label = NULL;
    if (!file_labels_are_set())
        return 0;
    real = label_real_path(dir, name, false, err);
    result = real ? label_choose(real, type, label, err) : -1;
    free(real);
    return result;
}

int file_label_choose(const char *path, mode_t type, char **label, struct error *err)
{
    return label_choose_at(AT_FDCWD, path, type, label, err);
}

int file_label_prepare(const char *path, mode_t type, struct error *err)
{
    char *label = NULL;
    int result = !file_labels_are_set() || (type == S_IFDIR && access(path, F_OK) == 0)
                     ? 0
                     : file_label_choose(path, type, &label, err);

    free(label);
    return result;
}

static void read_mounts(void)
{
    FILE *list = setmntent("/proc/self/mounts", "re");
    char text[4 * PATH_MAX];
    struct mntent entry;

    while (list && getmntent_r(list, &entry, text, sizeof(text)))
        *APPEND(&state.mounts) =
            (struct pair){ xstrdup(entry.mnt_dir),
                           xstrdup(hasmntopt(&entry, "seclabel") ? "seclabel" : "") };
    if (list)
        (void)endmntent(list);
}

bool label_can_be_stored(const char *real)
{
    size_t longest = 0;
    bool stores = true;

    if (!state.is_loaded)
        return lgetxattr(real, SELINUX_ATTRIBUTE, NULL, 0) >= 0 || errno != ENOTSUP;
    if (!state.mounts.count)
        read_mounts();
    FOR_EACH (mount, &state.mounts) {
        size_t length = strlen(mount->name);

        if (length >= longest && (length == 1 || path_is_within(real, mount->name))) {
            longest = length;
            stores = *mount->value;
        }
    }
    return stores;
}

bool label_policy_is_loaded(void)
{
    return state.is_loaded;
}
