#include "db/hardware.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/file.h"

#define FILE_NAME "hardware.json"

enum { FORMAT_VERSION = 1 };

static json_t *parse(const char *path, const struct buffer *content, struct error *err)
{
    json_t *whole = json_loadb(buffer_text(content), content->length, 0, NULL);
    json_int_t version = json_integer_value(json_object_get(whole, "version"));
    json_t *nodes = json_object_get(whole, "nodes");

    if (version > FORMAT_VERSION)
        error_set(err, ERR_DB,
                  "%s has format %lld, and this Railyard knows only %d; install a newer one", path,
                  (long long)version, FORMAT_VERSION);
    else if (version < 1 || !json_is_object(nodes))
        error_set(err, ERR_DB, "%s is damaged; remove it, and the nodes are read again", path);
    nodes = version == FORMAT_VERSION && json_is_object(nodes) ? json_incref(nodes) : NULL;
    json_decref(whole);
    return nodes;
}

json_t *hardware_load(const char *folder, struct error *err)
{
    char *path = xasprintf("%s/" FILE_NAME, folder);
    struct buffer content = { 0 };
    json_t *nodes;

    if (file_read(path, FILE_INPUT_LIMIT, &content, err) == 0)
        nodes = parse(path, &content, err);
    else
        nodes = err->kind == ERR_NOT_FOUND ? json_must(json_object()) : NULL;
    buffer_free(&content);
    free(path);
    return nodes;
}

static int merge(const char *folder, json_t *nodes, struct error *err)
{
    json_t *all = hardware_load(folder, err), *whole;
    struct buffer content = { 0 };
    char *path;
    int result;

    if (!all)
        return -1;
    if (json_object_update(all, nodes) < 0)
        out_of_memory();
    whole = json_must(json_pack("{siso}", "version", FORMAT_VERSION, "nodes", all));
    json_append_to(&content, whole);
    buffer_add_char(&content, '\n');
    path = xasprintf("%s/" FILE_NAME, folder);
    result = file_replace(path, content.data, content.length, 0600, err);
    free(path);
    buffer_free(&content);
    json_decref(whole);
    return result;
}

int hardware_store(const char *folder, json_t *nodes, struct error *err)
{
    char *path = xasprintf("%s/hardware.lock", folder);
    int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    int result = lock < 0 || flock(lock, LOCK_EX) < 0 ? error_errno(err, "cannot lock %s", path)
                                                      : merge(folder, nodes, err);

    if (lock >= 0)
        close(lock);
    free(path);
    return result;
}
