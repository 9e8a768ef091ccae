#include "postscripts/files/file_diff.h"

#include <errno.h>
#include <string.h>

#include "common/base64.h"
#include "common/path_in_root.h"
#include "common/wire/diff.h"

void file_differ_note_dir(struct file_differ *differ, const char *path, mode_t mode,
                          bool keeps_mode)
{
    struct error fails_its_files_too;
    struct stat now;
    bool exists = stat(path, &now) == 0;
    char *real;

    if ((!exists || now.st_mode & S_IXOTH) && (mode & S_IXOTH || (exists && keeps_mode)))
        return;
    real = path_in_root("", path, true, &fails_its_files_too);
    if (real)
        strlist_add_owned(&differ->closed_dirs, real);
    differ->is_sorted = false;
}

/* A missing directory that is not among the closed ones will be made with mode 0755. */
static bool others_can_reach(struct file_differ *differ, const char *path)
{
    struct error is_closed;
    char *real = path_in_root("", path, false, &is_closed);
    bool can = real;

    if (!differ->is_sorted)
        strlist_sort(&differ->closed_dirs);
    differ->is_sorted = true;
    for (char *slash; can && (slash = strrchr(real, '/'));) {
        const char *dir = slash == real ? "/" : real;
        struct stat status;

        *slash = '\0';
        can = !strlist_sorted_has(&differ->closed_dirs, dir) &&
              (stat(dir, &status) == 0 ? (status.st_mode & S_IXOTH) != 0 : errno == ENOENT);
    }
    free(real);
    return can;
}

static bool is_private(const struct file_state *state)
{
    return state->kind == PATH_FILE && !(state->permissions.mode & S_IROTH);
}

static bool is_large(const struct file_state *state)
{
    return state->kind == PATH_FILE && state->size > DIFF_LARGEST_FILE;
}

static bool is_binary(const struct buffer *content)
{
    return strlen(buffer_text(content)) != content->length;
}

static void put_identity(json_t *description, const char *key, const struct file_state *state)
{
    const struct file_permissions *permissions = &state->permissions;

    if (state->kind == PATH_LINK)
        json_put(description, key, json_string("symbolic link"));
    else if (state->kind != PATH_ABSENT)
        json_put(
            description, key,
            json_sprintf("%u:%u %04o", permissions->owner, permissions->group, permissions->mode));
}

static void put_content(json_t *description, const char *key, const struct buffer *content)
{
    char *encoded = base64_encode(buffer_text(content), content->length);

    json_put_if_set(description, key, encoded);
    free(encoded);
}

/* Adds both versions to the description, or returns the reason why not. */
static const char *put_versions(struct file_differ *differ, json_t *description,
                                const struct buffer *old, const struct file_state *after,
                                const struct buffer *content)
{
    size_t bytes = old->length + (after->kind == PATH_FILE ? (size_t)after->size : 0);
    struct buffer cached = { 0 };
    const struct buffer *new = content ? content : &cached;
    const char *omitted = NULL;
    struct error err;

    if (differ->bytes + bytes > DIFF_NODE_BYTES)
        return DIFF_OVER_LIMIT;
    if (!content && cache_read(differ->ctx, &after->digest, &cached, &err) < 0) {
        omitted = DIFF_UNREADABLE;
    } else if (is_binary(old) || is_binary(new)) {
        omitted = DIFF_BINARY;
    } else {
        put_content(description, "old", old);
        put_content(description, "new", new);
        differ->bytes += bytes;
    }
    buffer_free(&cached);
    return omitted;
}

json_t *file_differ_describe(struct file_differ *differ, const char *path,
                             const struct file_state *after, const struct buffer *content)
{
    const char *omitted = NULL;
    struct buffer old = { 0 };
    struct file_state before;
    json_t *description;
    struct error err;

    if (after->kind == PATH_DIR || differ->files++ > DIFF_NODE_FILES)
        return NULL;
    if (differ->files > DIFF_NODE_FILES)
        return json_must(json_pack("{ss ss}", "path", "", "omitted", DIFF_MORE_FILES));
    description = json_must(json_object());
    if (file_state_read(path, DIFF_LARGEST_FILE, &before, &old, &err) < 0)
        omitted = DIFF_UNREADABLE;
    else if (file_state_has_content(&before, after))
        omitted = NULL;
    else if (is_private(&before) || is_private(after) || !others_can_reach(differ, path))
        omitted = DIFF_PRIVATE;
    else if (is_large(&before) || is_large(after))
        omitted = DIFF_LARGE;
    else
        omitted = put_versions(differ, description, &old, after, content);
    json_put_if_set(description, "path", path);
    json_put_if_set(description, "omitted", omitted);
    put_identity(description, "from", &before);
    put_identity(description, "to", after);
    file_state_free(&before);
    buffer_free(&old);
    return description;
}

int file_differ_send(const struct file_differ *differ, json_t *description, struct error *err)
{
    const struct event event = { .kind = EVENT_DIFF, .details = description };

    return description ? ctx_send_event(differ->ctx, &event, err) : 0;
}

void file_differ_free(struct file_differ *differ)
{
    strlist_free(&differ->closed_dirs);
}
