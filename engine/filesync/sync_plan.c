#include "engine/filesync/sync_plan.h"

#include <glob.h>
#include <string.h>

#include "common/content/lines.h"
#include "common/file.h"
#include "common/hash.h"
#include "common/pool.h"
#include "common/text.h"
#include "db/noderange/noderange.h"
#include "db/objects/names.h"
#include "engine/filesync/copy.h"
#include "engine/filesync/fileset_build.h"
#include "engine/filesync/script_dir.h"
#include "engine/filesync/synclist.h"

/* The loaded state of one synclist line. plan->lines[i] belongs to plan->rules.items[i]. */
struct sync_line {
    struct source_files files;
    bool loaded, counted;
    size_t count;        /* the number of files, valid if "counted" */
    struct error *fault; /* why it could not be loaded, or NULL */
};

/* Indexes of lines, in ascending order. A zeroed struct is an empty list. */
struct line_numbers {
    size_t *items;
    size_t count;
};

/* Maps a name to its lines. A synclist may have a line per node, and scanning all lines for every
 * node would take quadratic time. */
struct lines_by_name {
    struct line_numbers numbers;
    UT_hash_handle hh;
};

struct sync_plan {
    struct sync_rules rules;
    struct sync_line *lines;
    struct line_numbers common; /* the lines that apply to every node */
    size_t common_loaded;       /* how many of those are loaded */
    size_t common_counted, common_files;
    struct lines_by_name *by_node; /* the other lines, by node */
    struct pool names;
    struct strlist unknown_names;
    char *origin_list;    /* see struct manifest_entry */
    struct fileset *last; /* reused, as most nodes get the same files */
    const struct line_numbers *last_choice;
};

static const struct line_numbers *lines_of(const struct lines_by_name *hash, const char *name)
{
    static const struct line_numbers none;
    const struct lines_by_name *found;

    HASH_FIND_STR(hash, name, found);
    return found ? &found->numbers : &none;
}

static void add_line_to(struct lines_by_name **hash, struct pool *pool, const char *name,
                        size_t number)
{
    struct lines_by_name *found;

    HASH_FIND_STR(*hash, name, found);
    if (!found) {
        name = pool_text(pool, name);
        found = pool_alloc(pool, sizeof(*found));
        HASH_ADD_KEYPTR(hh, *hash, name, strlen(name), found);
    }
    if (!found->numbers.count || found->numbers.items[found->numbers.count - 1] != number)
        *APPEND(&found->numbers) = number;
}

static void lines_by_name_free(struct lines_by_name **hash)
{
    for (struct lines_by_name *each = *hash; each; each = each->hh.next)
        free(each->numbers.items);
    HASH_CLEAR(hh, *hash);
}

/* Expands a line's noderange. An unknown name is reported in *notes and the other names still
 * count: a removed node must not stop every sync, but it cannot be distinguished from a typo. */
static int expand(struct db *db, const struct sync_rule *rule, struct strlist *nodes,
                  struct strlist *notes, struct error *err)
{
    struct strlist unknown = { 0 };

    if (noderange_names(db, rule->range, RANGE_UNKNOWN_TOO | RANGE_EXCLUDED_TOO | RANGE_STORED,
                        nodes, err) < 0)
        return error_prefix(err, "%s", rule->place);
    FOR_EACH (node, nodes)
        if (strpbrk(*node, TEXT_BLANKS))
            return error_set(err, ERR_INPUT,
                             "%s: '%.100s' is not a valid name; separate names with commas",
                             rule->place, *node);
    FOR_EACH (node, nodes)
        if (!object_exists(db, TYPE_NODE, *node))
            strlist_add(&unknown, *node);
    if (unknown.count) {
        char *range = noderange_fold(&unknown);

        strlist_addf(
            notes,
            "%s: there is no node or group '%.300s'; correct the name, take it out, or define it",
            rule->place, range);
        free(range);
    }
    strlist_free(&unknown);
    return 0;
}

/* Appends the paths that "source" matches. Returns 1 if it is a pattern, 0 if it is a plain path,
 * or -1 if it is a pattern that matches nothing. */
static int match(const char *source, struct strlist *paths, struct error *err)
{
    glob_t found = { 0 };
    int result = strpbrk(source, "*?[{") ? glob(source, GLOB_BRACE, NULL, &found) : -1;

    for (size_t i = 0; result == 0 && i < found.gl_pathc; i++)
        strlist_add(paths, found.gl_pathv[i]);
    globfree(&found);
    if (result < 0)
        strlist_add(paths, source);
    return result > 0 ? error_set(err, ERR_NOT_FOUND, "no file matches %s", source) : result == 0;
}

/* Appends the tidied paths of a line's sources. A pattern that matches nothing stands for itself;
 * loading the line reports it. */
static void list_sources(const struct sync_rule *rule, struct strlist *paths)
{
    struct strlist matches = { 0 };
    struct error when_loaded;

    FOR_EACH (source, &rule->sources)
        if (match(*source, &matches, &when_loaded) < 0)
            strlist_add(&matches, *source);
    FOR_EACH (path, &matches)
        strlist_add_owned(paths, copy_tidy_path(*path));
    strlist_free(&matches);
}

/* Maps each source to the lines that send it. Only scripts need this. */
static void index_sources(const struct sync_rules *rules, struct lines_by_name **copies,
                          struct pool *pool)
{
    bool has_scripts = false;

    FOR_EACH (rule, rules)
        has_scripts = has_scripts || !rule->target;
    for (size_t i = 0; has_scripts && i < rules->count; i++) {
        struct strlist paths = { 0 };

        if (rules->items[i].target)
            list_sources(&rules->items[i], &paths);
        FOR_EACH (path, &paths)
            add_line_to(copies, pool, *path, i);
        strlist_free(&paths);
    }
}

/* Appends the lines that send the trigger of a line's script, or a directory above it. */
static void find_senders(const struct sync_rule *rule, const struct lines_by_name *copies,
                         struct line_numbers *senders, struct strlist *notes)
{
    struct strlist scripts = { 0 };

    list_sources(rule, &scripts);
    FOR_EACH (script, &scripts) {
        char *trigger = fileset_script_trigger(rule->kind, *script), *path = xstrdup(trigger);
        size_t before = senders->count;

        for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
            *end = '\0';
            FOR_EACH (number, lines_of(copies, path))
                *APPEND(senders) = *number;
        }
        if (senders->count == before)
            strlist_addf(notes, "%s: this script never runs, since no line copies %.500s",
                         rule->place, trigger);
        free(trigger);
        free(path);
    }
    strlist_free(&scripts);
}

/* Finds the nodes that a line applies to. Returns 1 if it applies to every node, 0 after filling
 * *nodes, or -1. A script applies to the nodes that get its trigger. */
static int find_nodes(struct sync_plan *plan, struct db *db, const struct sync_rule *rule,
                      const struct lines_by_name *copies, struct strlist *nodes,
                      struct strlist *notes, struct error *err)
{
    struct line_numbers senders = { 0 };
    struct strlist duplicate_notes = { 0 };
    int result = 0;

    if (rule->target)
        return rule->range ? expand(db, rule, nodes, &plan->unknown_names, err) : 1;
    find_senders(rule, copies, &senders, notes);
    for (size_t i = 0; result == 0 && i < senders.count; i++) {
        const struct sync_rule *sender = &plan->rules.items[senders.items[i]];
        struct strlist more = { 0 };

        result = sender->range ? expand(db, sender, &more, &duplicate_notes, err) : 1;
        strlist_add_all(nodes, &more);
        strlist_free(&more);
    }
    strlist_free(&duplicate_notes);
    free(senders.items);
    return result;
}

static int sort_lines(struct sync_plan *plan, struct db *db, struct strlist *notes,
                      struct error *err)
{
    struct lines_by_name *copies = NULL;
    struct pool pool = { 0 };
    int result = 0;

    index_sources(&plan->rules, &copies, &pool);
    for (size_t i = 0; result >= 0 && i < plan->rules.count; i++) {
        struct strlist nodes = { 0 };

        result = find_nodes(plan, db, &plan->rules.items[i], copies, &nodes, notes, err);
        if (result > 0)
            *APPEND(&plan->common) = i;
        for (size_t n = 0; result == 0 && n < nodes.count; n++)
            add_line_to(&plan->by_node, &plan->names, nodes.items[n], i);
        strlist_free(&nodes);
    }
    lines_by_name_free(&copies);
    pool_free(&pool);
    return result < 0 ? -1 : 0;
}

struct sync_plan *sync_plan_create(struct db *db, const char *lists, const char *environvar,
                                   bool of_image, struct strlist *notes, struct error *err)
{
    struct sync_plan *plan = xcalloc(1, sizeof(*plan));
    struct strlist paths = { 0 };
    int result = 0;

    strlist_split(&paths, lists, ",");
    for (size_t i = 0; result == 0 && i < paths.count; i++)
        result = synclist_read(paths.items[i], environvar, &plan->rules, err);
    if (result < 0 && of_image && err->kind == ERR_NOT_FOUND) {
        struct error plain = *err;

        error_format(err, plain.kind, "%s; put it there, or correct the osimage's synclists",
                     plain.text);
    }
    plan->lines = xcalloc(plan->rules.count + 1, sizeof(*plan->lines));
    if (result == 0)
        result = sort_lines(plan, db, notes, err);
    plan->origin_list = of_image ? NULL : realpath(lists, NULL);
    strlist_free(&paths);
    if (result == 0)
        return plan;
    sync_plan_free(plan);
    return NULL;
}

void sync_plan_free(struct sync_plan *plan)
{
    if (!plan)
        return;
    for (size_t i = 0; i < plan->rules.count; i++) {
        free(plan->lines[i].fault);
        source_files_free(&plan->lines[i].files);
    }
    free(plan->lines);
    free(plan->origin_list);
    sync_rules_free(&plan->rules);
    fileset_unref(plan->last);
    free(plan->common.items);
    lines_by_name_free(&plan->by_node);
    pool_free(&plan->names);
    strlist_free(&plan->unknown_names);
    free(plan);
}

const struct strlist *sync_plan_unknown_names(const struct sync_plan *plan)
{
    return &plan->unknown_names;
}

/* Returns the target for copy_load(); the caller frees it. In a synclist, "/opt/app -> /opt/app"
 * means that directory itself, and not /opt/app/app. */
static char *target_for(const struct sync_rule *rule, const struct strlist *paths)
{
    const char *name = basename(rule->target);
    struct stat status;
    bool is_itself = paths->count == 1 && *name && text_equal(basename(paths->items[0]), name) &&
                     stat(paths->items[0], &status) == 0 && S_ISDIR(status.st_mode);

    return xstrndup(rule->target, strlen(rule->target) - (is_itself ? strlen(name) : 0));
}

static int load_files(struct file_scanner *scanner, const struct sync_rule *rule,
                      const struct strlist *paths, bool by_pattern, struct source_files *files,
                      struct error *err)
{
    char *target = target_for(rule, paths);
    int result = copy_load(scanner, paths, target, by_pattern, files, err);

    free(target);
    return result;
}

/* Returns true if the numeric fields of an account line are valid. Ids must be numbers, and root's
 * must be 0. The day counts in /etc/shadow may be empty or -1. */
static bool has_valid_numbers(const char *path, const char *line, size_t length)
{
    bool is_shadow = text_equal(path, "/etc/shadow"), valid = true;
    size_t last = is_shadow                         ? 7
                  : text_equal(path, "/etc/passwd") ? 3
                  : text_equal(path, "/etc/group")  ? 2
                                                    : 0;
    char *account_line = xstrndup(line, length);
    struct strlist fields = { 0 };
    unsigned long number;

    strlist_split_fields(&fields, account_line, ":");
    for (size_t i = 2; valid && i <= last && i < fields.count; i++)
        valid = (is_shadow && (!*fields.items[i] || text_equal(fields.items[i], "-1"))) ||
                text_to_number(fields.items[i], 0,
                               !is_shadow && i == 2 && text_equal(fields.items[0], "root")
                                   ? 0
                                   : UINT32_MAX - 1,
                               &number);
    strlist_free(&fields);
    free(account_line);
    return valid;
}

/* Validates lines that will be added to an account file, since a malformed line in /etc/passwd can
 * lock everyone out. A compat entry, such as "+", may leave out fields. Messages never quote the
 * line, which may contain a password hash. */
static int check_entries(const struct source_file *file, const char *source, struct error *err)
{
    unsigned wanted = lines_account_fields(file->entry.path), number = 0;
    const char *line = buffer_text(&file->bytes), *end = line + file->bytes.length;

    if (!wanted)
        return error_set(err, ERR_INPUT,
                         "MERGE is only for /etc/passwd, /etc/shadow, /etc/group and /etc/gshadow");
    for (size_t length; line < end; line += length + 1) {
        bool is_compat = lines_is_compat_entry(line), is_entry;
        unsigned fields = 1;
        size_t used;

        length = strcspn(line, "\n");
        /* Merging trims each entry, while appending copies the bytes. */
        used = length - (file->entry.kind == ENTRY_MERGE && length && line[length - 1] == '\r');
        is_entry = *line != '#' && strspn(line, " \t") < used;
        number++;
        for (size_t i = 0; i < length; i++)
            fields += line[i] == ':';
        if (line[length] != '\n' ||
            (is_entry &&
             (fields > wanted || (fields < wanted && !is_compat) || strchr(": \t\xef", *line))))
            return error_set(err, ERR_INPUT, "%s:%u is not a name and %u more fields, as in %s",
                             source, number, wanted - 1, file->entry.path);
        if (is_entry && !is_compat && !has_valid_numbers(file->entry.path, line, length))
            return error_set(
                err, ERR_INPUT,
                "%s:%u has an id or a date that is not a number, or gives root an id other than 0",
                source, number);
        if (memchr(line, '\r', used))
            return error_set(err, ERR_INPUT, "%s was saved with CRLF line ends; convert it",
                             source);
    }
    return 0;
}

static int load_part(struct file_scanner *scanner, const struct sync_rule *rule, const char *source,
                     const char *origin_list, struct source_files *files, struct error *err)
{
    char *path = copy_tidy_path(rule->target ? rule->target : source);
    char *tidy_source = copy_tidy_path(source);
    size_t first = files->count;
    int result = rule->target && file_check_size(source, FILE_INPUT_LIMIT, err) < 0
                     ? -1
                     : source_files_scan(scanner, tidy_source, path, NULL, files, err);
    struct buffer whole_lines = { 0 };
    enum script_kind kind;
    struct source_file *file;

    free(path);
    free(tidy_source);
    if (result < 0)
        return -1;
    file = &files->items[first];
    if (file->entry.kind != ENTRY_FILE)
        return error_set(err, ERR_INPUT, "%s is a directory", source);
    file->entry.kind = rule->kind;
    if (!rule->target && strchr(source, '\n'))
        return error_set(err, ERR_INPUT, "the name of a script has a line break");
    if (!rule->target)
        return script_dir_check_script(source, &kind, err);
    if (source_file_load(file, err) < 0)
        return -1;
    lines_append(&whole_lines, &file->bytes);
    buffer_free(&file->bytes);
    file->bytes = whole_lines;
    source_file_rehash(file);
    file->entry.origin_list = origin_list ? xstrdup(origin_list) : NULL;
    return rule->kind == ENTRY_MERGE || lines_account_fields(file->entry.path)
               ? check_entries(file, source, err)
               : 0;
}

static int load_line(struct file_scanner *scanner, const struct sync_rule *rule,
                     const char *origin_list, struct sync_line *line, struct error *err)
{
    struct strlist paths = { 0 };
    bool by_pattern = false;
    int result = 0;

    for (size_t i = 0; result >= 0 && i < rule->sources.count; i++) {
        result = match(rule->sources.items[i], &paths, err);
        by_pattern = by_pattern || result > 0;
    }
    if (result >= 0 && rule->kind == ENTRY_FILE)
        result = load_files(scanner, rule, &paths, by_pattern, &line->files, err);
    for (size_t i = 0; result >= 0 && rule->kind != ENTRY_FILE && i < paths.count; i++)
        result = load_part(scanner, rule, paths.items[i], origin_list, &line->files, err);
    strlist_free(&paths);
    return result < 0 ? error_prefix(err, "%s", rule->place) : 0;
}

/* Loads a line on first use. An error is saved, so that it fails every node that the line applies
 * to and not only the first. */
static int load_once(struct sync_plan *plan, struct file_scanner *scanner, size_t number,
                     struct error *err)
{
    struct sync_line *line = &plan->lines[number];

    if (!line->loaded &&
        load_line(scanner, &plan->rules.items[number], plan->origin_list, line, err) < 0)
        line->fault = memcpy(xmalloc(sizeof(*err)), err, sizeof(*err));
    line->loaded = true;
    if (line->fault)
        *err = *line->fault;
    return line->fault ? -1 : 0;
}

/* A pattern that matches nothing counts as no file; loading the line reports it. */
static size_t count_line(const struct sync_rule *rule)
{
    struct strlist paths = { 0 };
    struct error ignored;
    size_t count = 0;

    FOR_EACH (source, &rule->sources)
        (void)match(*source, &paths, &ignored);
    for (size_t i = 0; i < paths.count && source_file_count(paths.items[i], &count, &ignored) == 0;
         i++)
        continue;
    strlist_free(&paths);
    return count;
}

static size_t count_once(struct sync_plan *plan, size_t number)
{
    struct sync_line *line = &plan->lines[number];

    if (!line->counted)
        line->count = count_line(&plan->rules.items[number]);
    line->counted = true;
    return line->count;
}

/* Counting is much cheaper than loading, so a list that is too large is refused quickly. */
static int check_count(struct sync_plan *plan, const struct line_numbers *own, struct error *err)
{
    size_t total;

    while (plan->common_counted < plan->common.count && plan->common_files <= MANIFEST_ENTRY_LIMIT)
        plan->common_files += count_once(plan, plan->common.items[plan->common_counted++]);
    total = plan->common_files;
    for (size_t i = 0; i < own->count && total <= MANIFEST_ENTRY_LIMIT; i++)
        total += count_once(plan, own->items[i]);
    if (total > MANIFEST_ENTRY_LIMIT)
        return error_set(err, ERR_LIMIT, "there are over %d files in the node's synclists",
                         MANIFEST_ENTRY_LIMIT);
    return 0;
}

int sync_plan_load(struct sync_plan *plan, struct file_scanner *scanner, const char *node,
                   struct error *err)
{
    const struct line_numbers *own = lines_of(plan->by_node, node);

    if (check_count(plan, own, err) < 0)
        return -1;

    for (; plan->common_loaded < plan->common.count; plan->common_loaded++)
        if (load_once(plan, scanner, plan->common.items[plan->common_loaded], err) < 0)
            return -1;
    FOR_EACH (number, own)
        if (load_once(plan, scanner, *number, err) < 0)
            return -1;
    return 0;
}

/* Builds a file set from the common lines and the node's own lines, in synclist order. */
static struct fileset *build_fileset(const struct sync_plan *plan, const struct line_numbers *own,
                                     struct error *err)
{
    const struct line_numbers *common = &plan->common;
    struct chosen_files chosen = { 0 };
    struct fileset *fileset;

    for (size_t c = 0, o = 0; c < common->count || o < own->count;) {
        size_t number = o == own->count || (c < common->count && common->items[c] < own->items[o])
                            ? common->items[c++]
                            : own->items[o++];

        FOR_EACH (file, &plan->lines[number].files)
            *APPEND(&chosen) = file;
    }
    fileset = fileset_build(&chosen, err);
    free(chosen.items);
    return fileset;
}

struct fileset *sync_plan_fileset(struct sync_plan *plan, const char *node, struct error *err)
{
    const struct line_numbers *own = lines_of(plan->by_node, node), *last = plan->last_choice;

    if (!plan->last || own->count != last->count ||
        (own->count && memcmp(own->items, last->items, own->count * sizeof(*own->items)) != 0)) {
        fileset_unref(plan->last);
        plan->last = build_fileset(plan, own, err);
    }
    plan->last_choice = own;
    return plan->last ? fileset_ref(plan->last) : NULL;
}
