#include "engine/job/job_inputs.h"

#include <string.h>

#include "common/content/digest.h"
#include "common/file.h"
#include "common/text.h"
#include "engine/image/image.h"
#include "engine/image/keys.h"
#include "engine/install_dir.h"
#include "engine/job/package_lists.h"
#include "engine/job/variables.h"
#include "engine/ssh/auth/private_key.h"

enum { KEY_FILE_LIMIT = 1 << 20 };

static const struct {
    enum builtin_input input;
    const char *list, *dir, *variable;
    __typeof__(package_lists_read_os) *read;
} package_lists[] = {
    { INPUT_OS_PACKAGES, "pkglist", "pkgdir", "OSPKGDIR", package_lists_read_os },
    { INPUT_OTHER_PACKAGES, "otherpkglist", "otherpkgdir", "OTHERPKGDIR",
      package_lists_read_other },
};

struct image_inputs {
    char *name;
    bool is_missing;
    struct pairs variables;
    struct pairs faults; /* Each is under the name of the list that cannot be read. */
};

struct job_inputs {
    struct {
        struct image_inputs *items;
        size_t count;
    } images;

    char *install_dir, *config_dir;
    bool keys_are_read;
    struct pairs authorized_keys;
    struct host_keys cluster_keys;
    struct strlist public_keys; /* These are the public halves of "cluster_keys". */
    struct strlist image_keys;  /* These may not be among them. */
    char *authorized_keys_fault, *host_keys_fault; /* Each is NULL if all is well. */
};

struct job_inputs *job_inputs_create(struct db *db, bool trusts_image_keys)
{
    struct job_inputs *inputs = xcalloc(1, sizeof(*inputs));
    const char *config_dir = site_value(db, "xcatconfdir");

    inputs->install_dir = xstrdup(site_install_dir(db));
    inputs->config_dir = xstrdup(config_dir ? config_dir : "/etc/xcat");
    if (!trusts_image_keys)
        image_keys_known(db, &inputs->image_keys);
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
    pairs_free(&inputs->authorized_keys);
    host_keys_free(&inputs->cluster_keys);
    strlist_free(&inputs->public_keys);
    strlist_free(&inputs->image_keys);
    free(inputs->authorized_keys_fault);
    free(inputs->host_keys_fault);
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
    const struct row *row = db_enabled_row(db, table_named("linuximage"), image->name);
    struct pairs settings = { 0 };
    struct error err;

    image->is_missing = !row && !image_name_is_method(image->name) &&
                        !db_enabled_row(db, table_named("osimage"), image->name);
    variables_of_image(db, image->name, &settings);
    for (size_t i = 0; row && i < ARRAY_LENGTH(package_lists); i++) {
        const char *list = row_cell(row, package_lists[i].list),
                   *dir = row_cell(row, package_lists[i].dir);

        /* Packages in otherpkglist may depend on the distribution's, so they need pkgdir too. */
        if (dir && (list || row_cell(row, "otherpkglist")))
            pairs_set(&image->variables, package_lists[i].variable, dir);
        if (list && package_lists[i].read(list, &settings, &image->variables, &err) < 0) {
            error_format_prefix(&err, "%s of image %s", package_lists[i].list, image->name);
            pairs_set(&image->faults, package_lists[i].list, err.text);
        }
    }
    pairs_free(&settings);
}

void job_inputs_add_node(struct job_inputs *inputs, struct db *db, const struct pairs *variables)
{
    const char *name = pairs_get(variables, "PROVMETHOD");

    if (text_is_set(name) && !find_image(inputs, name)) {
        struct image_inputs *image = APPEND(&inputs->images);

        image->name = xstrdup(name);
        read_image(db, image);
    }
}

void job_inputs_add_variables(const struct job_inputs *inputs, struct job *job)
{
    const struct image_inputs *image = find_image(inputs, pairs_get(&job->variables, "PROVMETHOD"));

    if (image)
        FOR_EACH (variable, &image->variables)
            pairs_set(&job->variables, variable->name, variable->value);
}

/* Reads a key file into *text, which the caller frees. A missing file gives NULL and no error. */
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
    else /* even an empty file stops the node from using an old copy in /xcatpost */
        job_files_add(&inputs->authorized_keys, "", BUILTIN_FILE_AUTHORIZED_KEYS, text ? text : "");
    free(text);
    free(path);
    return result;
}

/* Adds one host key. The public key is derived from the private one and not read from the .pub
 * file, because the key that is trusted must be the one that the node will present. */
static int add_host_key(struct job_inputs *inputs, const char *path, const char *kind, char *text,
                        struct error *err)
{
    struct private_key *key = private_key_load(path, err);
    struct ssh_buf public, type;
    char *line;
    int result = 0;

    if (!key)
        return error_set(err, ERR_INPUT, "%s is not a private key without a passphrase", path);
    public = ssh_buf_of(private_key_public(key));
    type = ssh_buf_key_type(public);
    line = ssh_buf_key_text(public);
    if (!memmem(type.bytes, type.length, kind, strlen(kind)))
        result = error_set(err, ERR_INPUT, "%s holds a key of another type than %s", path, kind);
    else if (strlist_has(&inputs->image_keys, line))
        result = error_set(err, ERR_REFUSED,
                           "%s is also the host key of an image, which anyone can download, so it "
                           "proves nothing; remove it, or make a new one with ssh-keygen",
                           path);
    host_keys_set(&inputs->cluster_keys, &(struct host_key){ basename(path), text, line });
    strlist_add_owned(&inputs->public_keys, line);
    private_key_free(key);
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

/* Reads root's authorized keys and the host keys. The former are sent even if a host key is bad. */
static void read_keys(struct job_inputs *inputs)
{
    struct error err;

    if (inputs->keys_are_read)
        return;
    if (read_authorized_keys(inputs, &err) < 0) {
        inputs->authorized_keys_fault = xstrdup(err.text);
    } else if (read_host_keys(inputs, &err) < 0) {
        host_keys_free(&inputs->cluster_keys);
        strlist_free(&inputs->public_keys);
        inputs->host_keys_fault = xstrdup(err.text);
    }
    inputs->keys_are_read = true;
}

/* Returns why a built-in that wants these inputs cannot run at all, or NULL. */
static const char *fatal_fault(struct job_inputs *inputs, const struct image_inputs *image,
                               unsigned wanted)
{
    for (size_t i = 0; image && i < ARRAY_LENGTH(package_lists); i++) {
        const char *fault = pairs_get(&image->faults, package_lists[i].list);

        if (fault && wanted & package_lists[i].input)
            return fault;
    }
    if (!(wanted & (INPUT_AUTHORIZED_KEYS | INPUT_HOST_KEYS)))
        return NULL;
    read_keys(inputs);
    return inputs->authorized_keys_fault;
}

static void attach_files(struct job *job, const struct pairs *files)
{
    FOR_EACH (file, files)
        pairs_set(&job->files, file->name, file->value);
}

static void attach_faults(struct job_inputs *inputs, const struct image_inputs *image,
                          struct job *job)
{
    struct pairs faults = { 0 };

    FOR_EACH (script, &job->scripts) {
        const struct builtin *builtin = job_script_builtin(script);
        const char *fault = builtin ? fatal_fault(inputs, image, builtin->inputs) : NULL;

        if (fault)
            job_files_add(&faults, BUILTIN_FILE_ERROR, builtin->name, fault);
    }
    attach_files(job, &faults);
    pairs_free(&faults);
}

const struct host_keys *job_inputs_cluster_keys(struct job_inputs *inputs,
                                                const struct strlist **public)
{
    read_keys(inputs);
    *public = inputs->public_keys.count ? &inputs->public_keys : NULL;
    return &inputs->cluster_keys;
}

static const struct strlist *attach_host_keys(struct job_inputs *inputs, struct job *job)
{
    const struct strlist *public;
    const struct host_keys *keys = job_inputs_cluster_keys(inputs, &public);

    FOR_EACH (key, keys) {
        char *name = xasprintf("%s.pub", key->name);

        job_files_add(&job->files, BUILTIN_FILE_HOST_KEYS, name, key->public);
        if (job->mode == JOB_APPLY)
            job_files_add(&job->files, BUILTIN_FILE_HOST_KEYS, key->name, key->private);
        else
            job_files_add(&job->files, BUILTIN_FILE_HOST_KEY_DIGESTS, key->name,
                          digest_of_text(key->private).text);
        free(name);
    }
    if (inputs->host_keys_fault)
        job_files_add(&job->files, BUILTIN_FILE_ERROR, BUILTIN_FILE_HOST_KEYS,
                      inputs->host_keys_fault);
    return job->mode == JOB_APPLY ? public : NULL;
}

const struct strlist *job_inputs_attach(struct job_inputs *inputs, struct job *job)
{
    const struct image_inputs *image = find_image(inputs, pairs_get(&job->variables, "PROVMETHOD"));
    unsigned needed = job_needed_inputs(job);

    if (image && image->is_missing)
        job_files_add(&job->files, "", BUILTIN_FILE_NO_IMAGE, "");
    if (needed & INPUT_AUTHORIZED_KEYS) {
        read_keys(inputs);
        attach_files(job, &inputs->authorized_keys);
    }
    attach_faults(inputs, image, job);
    return needed & INPUT_HOST_KEYS ? attach_host_keys(inputs, job) : NULL;
}

const char *job_inputs_fault(struct job_inputs *inputs, const char *image, unsigned wanted)
{
    const char *fault = fatal_fault(inputs, find_image(inputs, image), wanted);

    return !fault && wanted & INPUT_HOST_KEYS ? inputs->host_keys_fault : fault;
}
