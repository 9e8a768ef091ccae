#include "engine/job/job_inputs.h"

#include <netinet/in.h>
#include <string.h>

#include "common/base64.h"
#include "common/content/digest.h"
#include "common/file.h"
#include "common/text.h"
#include "common/wire/builtin_files.h"
#include "engine/image/image.h"
#include "engine/install_dir.h"
#include "engine/job/package_lists.h"
#include "engine/job/variables.h"
#include "engine/resolve/address_cache.h"
#include "engine/resolve/routable_address.h"
#include "engine/ssh/auth/private_key.h"

enum { KEY_FILE_LIMIT = 1 << 20 };

struct image_inputs {
    char *name;
    bool is_missing;
    struct pairs variables;
    struct pairs faults; /* by built-in */
};

struct job_inputs {
    struct {
        struct image_inputs *items;
        size_t count;
    } images;
    struct pairs addresses; /* of the masters that are given by name; "" if there is none */

    char *install_dir, *config_dir;
    bool keys_are_read;
    struct pairs key_files, private_keys, key_digests;
    struct strlist host_keys;
    char *key_fault; /* or NULL */
};

struct job_inputs *job_inputs_create(struct db *db)
{
    struct job_inputs *inputs = xcalloc(1, sizeof(*inputs));
    const char *config_dir = site_value(db, "xcatconfdir");

    inputs->install_dir = xstrdup(site_install_dir(db));
    inputs->config_dir = xstrdup(config_dir ? config_dir : "/etc/xcat");
    return inputs;
}

void job_inputs_free(struct job_inputs *inputs)
{
    if (!inputs)
        return;
    FOR_EACH (image, &inputs->images) {
        free(image->name);
        pairs_free(&image->variables);
        pairs_free(&image->faults);
    }
    free(inputs->images.items);
    pairs_free(&inputs->addresses);
    pairs_free(&inputs->key_files);
    pairs_free(&inputs->private_keys);
    pairs_free(&inputs->key_digests);
    strlist_free(&inputs->host_keys);
    free(inputs->key_fault);
    free(inputs->install_dir);
    free(inputs->config_dir);
    free(inputs);
}

static const struct image_inputs *find_image(const struct job_inputs *inputs, const char *name)
{
    FOR_EACH (image, &inputs->images)
        if (text_equal(image->name, name))
            return image;
    return NULL;
}

static void read_image(struct db *db, struct image_inputs *image)
{
    static const struct {
        const char *builtin, *list, *dir, *variable;
        __typeof__(package_lists_read_os) *read;
    } kinds[] = {
        { "ospkgs", "pkglist", "pkgdir", "OSPKGDIR", package_lists_read_os },
        { "otherpkgs", "otherpkglist", "otherpkgdir", "OTHERPKGDIR", package_lists_read_other },
    };
    const struct row *row = db_enabled_row(db, table_named("linuximage"), image->name);
    struct pairs settings = { 0 };
    struct error err;

    image->is_missing = !row && !image_name_is_method(image->name) &&
                        !db_enabled_row(db, table_named("osimage"), image->name);
    variables_of_image(db, image->name, &settings);
    for (size_t i = 0; row && i < ARRAY_LENGTH(kinds); i++) {
        const char *list = row_cell(row, kinds[i].list), *dir = row_cell(row, kinds[i].dir);

        /* What otherpkglist names may need packages of the distribution. */
        if (dir && (list || row_cell(row, "otherpkglist")))
            pairs_set(&image->variables, kinds[i].variable, dir);
        if (list && kinds[i].read(list, &settings, &image->variables, &err) < 0) {
            error_format_prefix(&err, "%s of image %s", kinds[i].list, image->name);
            pairs_set(&image->faults, kinds[i].builtin, err.text);
        }
    }
    pairs_free(&settings);
}

void job_inputs_add_node(struct job_inputs *inputs, struct db *db, const struct pairs *variables)
{
    const char *name = pairs_get(variables, "PROVMETHOD"), *master = pairs_get(variables, "MASTER");

    if (text_is_set(master) && !text_is_set(pairs_get(variables, "MASTER_IP")))
        pairs_set(&inputs->addresses, master, "");

    if (text_is_set(name) && !find_image(inputs, name)) {
        struct image_inputs *image = APPEND(&inputs->images);

        image->name = xstrdup(name);
        read_image(db, image);
    }
}

void job_inputs_look_up_masters(struct job_inputs *inputs, const struct address_cache *cache)
{
    FOR_EACH (master, &inputs->addresses) {
        struct address address =
            cache ? address_cache_get(cache, master->name) : routable_address(NULL, master->name);

        if (address.version)
            pairs_set(&inputs->addresses, master->name, address_text(&address).text);
    }
}

static void add_master_address(const struct job_inputs *inputs, struct job *job)
{
    const char *master = pairs_get(&job->variables, "MASTER");
    const char *address = master ? pairs_get(&inputs->addresses, master) : NULL;

    if (address)
        pairs_set(&job->variables, "MASTER_IP", address);
}

static void add_file(struct pairs *files, const char *prefix, const char *name, const char *content)
{
    *APPEND(files) =
        (struct pair){ xasprintf("%s%s", prefix, name), base64_encode(content, strlen(content)) };
}

/* The caller frees *text, which is NULL if there is no such file. */
static int read_key_file(const char *path, char **text, struct error *err)
{
    struct buffer content = { 0 };
    int result = file_read(path, KEY_FILE_LIMIT, &content, err);

    if (result == 0 && strlen(buffer_text(&content)) != content.length)
        result = error_set(err, ERR_INPUT, "%s holds NUL bytes; save it as UTF-8", path);
    *text = result == 0 ? buffer_take(&content) : NULL;
    buffer_free(&content);
    return result < 0 && err->kind != ERR_NOT_FOUND ? -1 : 0;
}

static int read_authorized_keys(struct job_inputs *inputs, struct error *err)
{
    char *path = xasprintf("%s/postscripts/" BUILTIN_FILE_AUTHORIZED_KEYS, inputs->install_dir);
    char *text;
    int result = read_key_file(path, &text, err);

    if (text && strstr(text, "PRIVATE KEY-----"))
        result = error_set(err, ERR_REFUSED, "%s holds a private key", path);
    else /* an empty one keeps the node from reading an old copy in /xcatpost */
        add_file(&inputs->key_files, "", BUILTIN_FILE_AUTHORIZED_KEYS, text ? text : "");
    free(text);
    free(path);
    return result;
}

/* The public half is derived, since what is trusted must be what the node will show. */
static int add_host_key(struct job_inputs *inputs, const char *path, const char *kind,
                        const char *text, struct error *err)
{
    struct private_key *key = private_key_load(path, err);
    struct ssh_buf public, type;
    char *line, *name;
    int result = 0;

    if (!key)
        return error_set(err, ERR_INPUT, "%s is not a private key without a passphrase", path);
    public = ssh_buf_of(private_key_public(key));
    type = ssh_buf_key_type(public);
    line = ssh_buf_key_text(public);
    name = xasprintf("%s.pub", basename(path));
    if (!memmem(type.bytes, type.length, kind, strlen(kind)))
        result = error_set(err, ERR_INPUT, "%s holds a key of another type than %s", path, kind);
    add_file(&inputs->private_keys, BUILTIN_FILE_HOST_KEYS, basename(path), text);
    add_file(&inputs->key_digests, BUILTIN_FILE_HOST_KEY_DIGESTS, basename(path),
             digest_of_text(text).text);
    add_file(&inputs->key_files, BUILTIN_FILE_HOST_KEYS, name, line);
    strlist_add_owned(&inputs->host_keys, line);
    private_key_free(key);
    free(name);
    return result;
}

static int read_host_keys(struct job_inputs *inputs, struct error *err)
{
    static const char *const kinds[] = { "ed25519", "ecdsa", "rsa" };
    int result = 0;

    for (size_t i = 0; result == 0 && i < ARRAY_LENGTH(kinds); i++) {
        char *path = xasprintf("%s/hostkeys/ssh_host_%s_key", inputs->config_dir, kinds[i]);
        char *text;

        result = read_key_file(path, &text, err);
        if (text)
            result = add_host_key(inputs, path, kinds[i], text, err);
        free(text);
        free(path);
    }
    return result;
}

/* A bad host key does not keep root's keys from the nodes. */
static void read_keys(struct job_inputs *inputs)
{
    struct error err;

    if (read_authorized_keys(inputs, &err) < 0) {
        add_file(&inputs->key_files, BUILTIN_FILE_ERROR, "remoteshell", err.text);
        inputs->key_fault = xstrdup(err.text);
    } else if (read_host_keys(inputs, &err) < 0) {
        pairs_free(&inputs->private_keys);
        strlist_free(&inputs->host_keys);
        add_file(&inputs->key_files, BUILTIN_FILE_ERROR, BUILTIN_FILE_HOST_KEYS, err.text);
        inputs->key_fault = xstrdup(err.text);
    }
    inputs->keys_are_read = true;
}

const struct strlist *job_inputs_attach(struct job_inputs *inputs, struct job *job)
{
    const struct image_inputs *image = find_image(inputs, pairs_get(&job->variables, "PROVMETHOD"));
    const struct pairs *secrets;

    add_master_address(inputs, job);
    if (image) {
        if (image->is_missing)
            add_file(&job->files, "", BUILTIN_FILE_NO_IMAGE, "");
        FOR_EACH (variable, &image->variables)
            pairs_set(&job->variables, variable->name, variable->value);
        FOR_EACH (fault, &image->faults)
            if (job_has_builtin(job, fault->name))
                add_file(&job->files, BUILTIN_FILE_ERROR, fault->name, fault->value);
    }
    if (!job_has_builtin(job, "remoteshell"))
        return NULL;
    if (!inputs->keys_are_read)
        read_keys(inputs);
    FOR_EACH (file, &inputs->key_files)
        pairs_set(&job->files, file->name, file->value);
    secrets = job->mode == JOB_APPLY ? &inputs->private_keys : &inputs->key_digests;
    FOR_EACH (file, secrets)
        pairs_set(&job->files, file->name, file->value);
    return job->mode == JOB_APPLY && inputs->host_keys.count ? &inputs->host_keys : NULL;
}

const char *job_inputs_fault(struct job_inputs *inputs, const char *image, const char *builtin)
{
    const struct image_inputs *found = find_image(inputs, image);

    if (!text_equal(builtin, "remoteshell"))
        return found ? pairs_get(&found->faults, builtin) : NULL;
    if (!inputs->keys_are_read)
        read_keys(inputs);
    return inputs->key_fault;
}
