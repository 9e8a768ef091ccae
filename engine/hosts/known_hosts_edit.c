#include "engine/hosts/known_hosts_edit.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/base64.h"
#include "common/file.h"
#include "common/text.h"

struct host_key_list {
    struct buffer *items;
    size_t count;
};

static int read_key(const char *path, struct host_key_list *keys, struct error *err)
{
    char *line = file_read_line(path, err);
    struct strlist fields = { 0 };
    struct buffer *key = APPEND(keys);
    struct ssh_buf rest;
    bool valid;

    if (!line)
        return -1;
    strlist_split(&fields, line, TEXT_BLANKS);
    valid = fields.count > 1 && base64_decode(fields.items[1], key);
    rest = ssh_buf_of(key);
    valid = valid && ssh_buf_is(ssh_buf_take_string(&rest), fields.items[0]);
    strlist_free(&fields);
    free(line);
    return valid ? 0 : error_set(err, ERR_INPUT, "%s is not a public SSH key", path);
}

static int read_keys(const char *dir, struct host_key_list *keys, struct error *err)
{
    static const char *const kinds[] = { "ed25519", "ecdsa", "rsa" };
    int result = 0;

    for (size_t i = 0; result == 0 && i < ARRAY_LENGTH(kinds); i++) {
        char *path = xasprintf("%s/ssh_host_%s_key.pub", dir, kinds[i]);

        if (access(path, F_OK) == 0 || errno != ENOENT)
            result = read_key(path, keys, err);
        free(path);
    }
    return result;
}

void known_hosts_edit_find(const struct trust *trust, const struct targets *targets, size_t node,
                           struct known_host_keys *known)
{
    const struct target *target = &targets->items[node];
    const char *name = targets->nodes.items[node];
    char *qualified = targets->domain ? xasprintf("%s.%s", name, targets->domain) : NULL;
    const struct host host = { name, qualified, target->address, .port = target->ssh_port,
                               .alias = target->host_key_alias ? target->host_key_alias
                                                               : target->ssh_host_name };

    trust_find(trust, &host, known);
    free(qualified);
}

/* Returns true if the key is new for the node, and the node has either no known key or one of the
 * same type. A key of another type is not added: the client might negotiate that type first, and
 * the node may have a key of its own for it. */
static bool should_add(const struct known_host_keys *known, struct ssh_buf key)
{
    bool type_is_known = !known->count;

    FOR_EACH (each, known) {
        if (known_host_key_is(*each, key))
            return false;
        type_is_known = type_is_known || ssh_buf_equal(ssh_buf_key_type(key),
                                                       ssh_buf_key_type(ssh_buf_of(&(*each)->key)));
    }
    return type_is_known;
}

bool known_hosts_edit_may_record(const struct trust *trust, struct ssh_buf key)
{
    struct error revoked;

    return key.length && !trust_is_image_key(trust, key) &&
           trust_check_revocation(trust, key, &revoked) == 0;
}

/* Returns true if the known keys are shared ones, and none is to be added. */
static bool is_up_to_date(const struct known_host_keys *known, const struct host_key_list *keys)
{
    bool is = true;

    FOR_EACH (key, keys)
        is = is && !should_add(known, ssh_buf_of(key));
    FOR_EACH (each, known) {
        bool is_shared = false;

        FOR_EACH (key, keys)
            is_shared = is_shared || known_host_key_is(*each, ssh_buf_of(key));
        is = is && is_shared;
    }
    return is;
}

/* Adds the shared keys for one node. The keys known from other files are copied first, because
 * entries in Railyard's file hide them and the user's are about to be replaced. For a diskless node
 * that would turn them into proof. */
static int add_node(const struct trust *trust, const char *own_file, const struct targets *targets,
                    size_t node, const struct host_key_list *keys, struct error *err)
{
    const struct host host = { targets->nodes.items[node], .port = targets->items[node].ssh_port };
    struct known_host_keys known = { 0 };
    int result = 0;
    bool copies;

    known_hosts_edit_find(trust, targets, node, &known);
    copies = !targets->items[node].diskless.is_diskless && !is_up_to_date(&known, keys);
    FOR_EACH (each, &known)
        if (result == 0 && copies && !text_equal((*each)->path, own_file) &&
            known_hosts_edit_may_record(trust, ssh_buf_of(&(*each)->key)) &&
            !trust_has_remembered(trust, &host, ssh_buf_of(&(*each)->key)))
            result = trust_remember(trust, &host, ssh_buf_of(&(*each)->key), err);
    FOR_EACH (key, keys)
        if (result == 0 && should_add(&known, ssh_buf_of(key)))
            result = trust_remember(trust, &host, ssh_buf_of(key), err);
    free(known.items);
    return result;
}

static int drop_unfit(const struct trust *trust, const char *dir, struct host_key_list *keys,
                      struct strlist *notes, struct error *err)
{
    size_t kept = 0;

    FOR_EACH (key, keys) {
        struct ssh_buf type = ssh_buf_key_type(ssh_buf_of(key));

        if (known_hosts_edit_may_record(trust, ssh_buf_of(key))) {
            keys->items[kept++] = *key;
            continue;
        }
        strlist_addf(notes, "the %.*s key in %s is not recorded, because it is %s",
                     (int)type.length, (const char *)type.bytes, dir,
                     trust_is_image_key(trust, ssh_buf_of(key))
                         ? "also in an image, which anyone can download"
                         : "revoked");
        buffer_free(key);
    }
    keys->count = kept;
    return kept ? 0
                : error_set(err, ERR_REFUSED,
                            "%s has no key that can prove a node; replace its keys", dir);
}

int known_hosts_edit_add_shared(const struct settings *settings, const struct targets *targets,
                                const char *dir, struct strlist *shared, struct strlist *notes,
                                struct error *err)
{
    char *own_file = xasprintf("%s/known_hosts", settings->state_dir);
    struct trust *trust = NULL;
    struct host_key_list keys = { 0 };
    int result = read_keys(dir, &keys, err);

    if (result == 0 && keys.count) {
        trust = trust_load(settings, settings_home_dir(), err);
        result = trust ? drop_unfit(trust, dir, &keys, notes, err) : -1;
    }
    for (size_t i = 0; trust && result == 0 && i < targets->nodes.count; i++)
        result = add_node(trust, own_file, targets, i, &keys, err);
    trust_free(trust);
    FOR_EACH (key, &keys) {
        if (result == 0)
            strlist_add_owned(shared, ssh_buf_key_text(ssh_buf_of(key)));
        buffer_free(key);
    }
    free(keys.items);
    free(own_file);
    return result;
}

/* Returns the node name in a line, which is "NAME KEY" or "[NAME]:PORT KEY". The caller frees
 * it. */
static char *name_in(const char *line)
{
    const char *start = line + (*line == '[');

    return xstrndup(start, strcspn(start, "]" TEXT_BLANKS));
}

static bool is_line_of(const char *line, const struct strlist *nodes)
{
    char *name = name_in(line);
    bool found = strlist_sorted_has(nodes, name);

    free(name);
    return found;
}

/* Railyard's own file, while it is being rewritten. */
struct own_file {
    char *path;
    int lock; /* stops a concurrent run from appending */
    struct strlist lines;
    struct buffer new;
};

/* Locks and reads the file. A missing file is created only if "creates" is set; otherwise it reads
 * as empty. Call own_file_close() afterwards, even after a failure. */
static int own_file_open(struct own_file *file, const char *state_dir, bool creates,
                         struct error *err)
{
    struct buffer text = { 0 };
    int result;

    *file = (struct own_file){ xasprintf("%s/known_hosts", state_dir) };
    file->lock = known_hosts_lock(file->path, creates ? O_RDONLY | O_CREAT : O_RDONLY);
    if (file->lock < 0)
        return errno == ENOENT && !creates ? 0 : error_errno(err, "cannot read %s", file->path);
    result = file_read_fd(file->lock, file->path, FILE_INPUT_LIMIT, &text, err);
    if (result == 0 && strlen(buffer_text(&text)) != text.length)
        result =
            error_set(err, ERR_INPUT, "%s contains NUL bytes; the file is damaged, or is not UTF-8",
                      file->path);
    strlist_split(&file->lines, text.data, "\n");
    buffer_free(&text);
    return result;
}

static int own_file_close(struct own_file *file, bool writes, struct error *err)
{
    int result = writes && file->lock >= 0 ? file_update(file->path, &file->new, 0600, err) : 0;

    file_close(&file->lock);
    strlist_free(&file->lines);
    buffer_free(&file->new);
    free(file->path);
    return result;
}

static int remove_lines(const char *state_dir, const struct strlist *nodes, struct error *err)
{
    struct own_file file;
    int result = own_file_open(&file, state_dir, false, err);

    FOR_EACH (line, &file.lines)
        if (!is_line_of(*line, nodes))
            buffer_printf(&file.new, "%s\n", *line);
    return own_file_close(&file, result == 0, err) < 0 ? -1 : result;
}

int known_hosts_edit_rename(const char *state_dir, const char *old, const char *new, bool keeps_old,
                            struct error *err)
{
    struct own_file file;
    int result = own_file_open(&file, state_dir, false, err);

    FOR_EACH (line, &file.lines) {
        char *name = name_in(*line);
        int bracket = **line == '[';

        if (text_equal(name, old))
            buffer_printf(&file.new, "%.*s%s%s\n", bracket, *line, new,
                          *line + bracket + strlen(old));
        if (!text_equal(name, new) && (keeps_old || !text_equal(name, old)))
            buffer_printf(&file.new, "%s\n", *line);
        free(name);
    }
    return own_file_close(&file, result == 0, err) < 0 ? -1 : result;
}

int known_hosts_edit_export(const char *state_dir, struct strlist *lines, struct error *err)
{
    struct own_file file;
    int result = own_file_open(&file, state_dir, false, err);

    FOR_EACH (line, &file.lines)
        strlist_add(lines, *line);
    return own_file_close(&file, false, err) < 0 ? -1 : result;
}

int known_hosts_edit_import(const char *state_dir, const struct strlist *lines, struct error *err)
{
    struct strlist known = { 0 };
    struct own_file file;
    int result = own_file_open(&file, state_dir, lines->count, err);

    FOR_EACH (line, &file.lines) {
        strlist_add_owned(&known, name_in(*line));
        buffer_printf(&file.new, "%s\n", *line);
    }
    strlist_sort(&known);
    FOR_EACH (line, lines)
        if (!is_line_of(*line, &known))
            buffer_printf(&file.new, "%s\n", *line);
    strlist_free(&known);
    return own_file_close(&file, result == 0, err) < 0 ? -1 : result;
}

int known_hosts_edit_remove(const struct settings *settings, const struct targets *targets,
                            struct strlist *elsewhere, struct error *err)
{
    struct trust *trust = remove_lines(settings->state_dir, &targets->nodes, err) == 0
                              ? trust_load(settings, settings_home_dir(), err)
                              : NULL;
    int still_known = 0;

    if (!trust)
        return -1;
    for (size_t i = 0; i < targets->nodes.count; i++) {
        struct known_host_keys known = { 0 };

        known_hosts_edit_find(trust, targets, i, &known);
        still_known += known.count > 0;
        if (known.count)
            strlist_addf(
                elsewhere,
                "%s is still known at %s:%u, which makeknownhosts does not change; if its key has "
                "changed, take the node out of that line",
                targets->nodes.items[i], known.items[0]->path, known.items[0]->line);
        free(known.items);
    }
    trust_free(trust);
    return still_known;
}
