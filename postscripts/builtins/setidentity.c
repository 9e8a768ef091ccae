/* setidentity.c - gives a diskless node what its image cannot hold: its host name and, once the
 * host is proven, its SSH host keys and root's password. The boot server puts this first in every
 * diskless boot.
 *
 * Every host key that came with the image is replaced or removed. Otherwise ssh would learn it as
 * one of the node's, and anyone with the image could pose as the node. */
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "common/text.h"
#include "postscripts/builtins/inputs.h"
#include "postscripts/builtins/sshd.h"

#define HOST_NAME "host name"
#define HOST_KEYS "host keys"
#define PASSWORD "root's password"

struct identity_state {
    struct service_config config; /* This comes first, so that its stage can use the same state. */
    const char *node;
    char host_name[HOST_NAME_MAX + 1];
};

static const struct service_spec spec = {
    { "sshd", { "ssh", "sshd" } }, HOST_KEYS, .test = sshd_test, .validate = sshd_validate_key,
    .reload = sshd_reload,
};

/* Returns true for the node's name, with or without a domain. */
static bool names_node(const char *text, const char *node)
{
    return text && text_starts_with(text, node) && strchr(".\n", text[strlen(node)]);
}

static int observe_name(struct script_ctx *ctx, void *state, struct error *err)
{
    struct identity_state *identity = state;

    (void)ctx;
    if (gethostname(identity->host_name, sizeof(identity->host_name)) < 0)
        return error_errno(err, "cannot read the host name");
    return 0;
}

static void plan_name(const void *state, struct plan *plan)
{
    const struct identity_state *identity = state;

    if (identity->node && !names_node(identity->host_name, identity->node))
        plan_add(plan, HOST_NAME, "set", NULL, identity->node, NULL, 0);
}

static int apply_name(struct script_ctx *ctx, void *state, const struct step *step,
                      struct error *err)
{
    const char *node = ((const struct identity_state *)state)->node;

    (void)ctx, (void)step;
    return sethostname(node, strlen(node)) < 0 ? error_errno(err, "cannot set the host name")
                                               : APPLY_DONE;
}

static int prepare_name(struct script_ctx *ctx, struct identity_state *identity, struct error *err)
{
    const char *node = ctx->job->node;
    struct service_file *file;

    if (strlen(node) > HOST_NAME_MAX) {
        ctx_report(ctx, HOST_NAME, MESSAGE_UNMET, "Linux allows only %d characters", HOST_NAME_MAX);
        return 0;
    }
    identity->node = node;
    file = service_config_add_file(&identity->config, HOST_NAME, "/etc/hostname", 0644, err);
    if (file && !names_node(file->found, node))
        service_file_set(file, xasprintf("%s\n", node));
    ctx_describe(ctx, HOST_NAME, "%s", node);
    return file ? 0 : -1;
}

/* Returns /etc/shadow with the hash in root's line. The caller frees it. */
static char *shadow_with(const char *shadow, const char *hash)
{
    static const char start[] = "root:";
    const char *line = shadow ? shadow : "", *rest;

    while (*line && !text_starts_with(line, start))
        line = strchrnul(line, '\n') + (strchr(line, '\n') != NULL);
    if (!*line)
        return xasprintf("%s%s:::::::\n%s", start, hash, shadow ? shadow : "");
    rest = line + strlen(start);
    return xasprintf("%.*s%s%s", (int)(rest - shadow), shadow, hash, rest + strcspn(rest, ":\n"));
}

static int prepare_password(struct script_ctx *ctx, struct service_config *config,
                            struct error *err)
{
    char *hash = input_file(ctx, BUILTIN_FILE_IDENTITY, IDENTITY_FILE_PASSWORD);
    char *fault = input_file(ctx, BUILTIN_FILE_IDENTITY, IDENTITY_FILE_PASSWORD_ERROR);
    struct service_file *file =
        hash ? service_config_add_file(config, PASSWORD, "/etc/shadow", 0600, err) : NULL;
    int result = hash && !file ? -1 : 0;

    if (file) {
        service_file_set(file, shadow_with(file->found, hash));
        ctx_describe(ctx, PASSWORD, "from the table passwd");
    }
    if (fault)
        ctx_report_named(ctx, PASSWORD, MESSAGE_FAILURE, FAIL_BAD_DEFINITION, "%s", fault);
    free(hash);
    free(fault);
    return result;
}

/* Returns the job's public key for the file of that name if sshd would offer it, and otherwise
 * NULL. The caller frees it. */
static char *offered_key(const struct script_ctx *ctx, const char *name,
                         const struct strlist *algorithms)
{
    char *public_name = xasprintf("%s.pub", name);
    char *key = input_file(ctx, BUILTIN_FILE_IDENTITY, public_name);
    char *type = key ? xstrndup(key, strcspn(key, " ")) : NULL;

    if (key && !strlist_has(algorithms, type) &&
        !(text_equal(type, "ssh-rsa") &&
          (strlist_has(algorithms, "rsa-sha2-512") || strlist_has(algorithms, "rsa-sha2-256")))) {
        free(key);
        key = NULL;
    }
    free(type);
    free(public_name);
    return key;
}

/* Asks for the job's key of that name at "path". Without "public", it asks for no key there. */
static int want_key(const struct script_ctx *ctx, struct service_config *config, const char *path,
                    const char *name, const char *public, struct error *err)
{
    char *public_path = xasprintf("%s.pub", path);
    struct service_file *file = service_config_add_file(config, HOST_KEYS, path, 0600, err);

    if (file) {
        service_file_set(file, public ? input_file(ctx, BUILTIN_FILE_IDENTITY, name) : NULL);
        file = service_config_add_file(config, HOST_KEYS, public_path, 0644, err);
    }
    if (file)
        service_file_set(file, public ? xasprintf("%s\n", public) : NULL);
    free(public_path);
    return file ? 0 : -1;
}

/* Lists, for each of sshd's key files, the name of the job's key that goes there. That is the
 * file's own name, unless sshd's configuration has only unusual names. Returns false if no key
 * fits. */
static bool assign_keys(const struct script_ctx *ctx, const struct strlist *paths,
                        const struct strlist *algorithms, struct strlist *names)
{
    static const char *const substitutes[] = { "ssh_host_ed25519_key", "ssh_host_ecdsa_key" };
    char *key = NULL;

    FOR_EACH (path, paths) {
        strlist_add(names, basename(*path));
        key = key ? key : offered_key(ctx, basename(*path), algorithms);
    }
    for (size_t i = 0; !key && names->count && i < ARRAY_LENGTH(substitutes); i++) {
        free(names->items[0]);
        names->items[0] = xstrdup(substitutes[i]);
        key = offered_key(ctx, substitutes[i], algorithms);
    }
    if (!key)
        return false;
    free(key);
    return true;
}

/* The new keys come first and the removals last, so that sshd is never without a key. */
static int want_keys(struct script_ctx *ctx, struct service_config *config,
                     const struct strlist *paths, const struct strlist *algorithms,
                     struct error *err)
{
    struct strlist names = { 0 };
    int result = assign_keys(ctx, paths, algorithms, &names)
                     ? 0
                     : error_set(err, ERR_REFUSED,
                                 "sshd's HostKeyAlgorithms allows none of the node's keys; add "
                                 "ssh-ed25519 or ecdsa-sha2-nistp256 to it in the image");

    for (int removes = 0; removes <= 1; removes++) {
        for (size_t i = 0; result == 0 && i < paths->count; i++) {
            char *public = offered_key(ctx, names.items[i], algorithms);

            if (removes == !public)
                result = want_key(ctx, config, paths->items[i], names.items[i], public, err);
            free(public);
        }
    }
    strlist_free(&names);
    return result;
}

static bool has_host_keys(const struct job *job)
{
    FOR_EACH (file, &job->files)
        if (text_starts_with(file->name, BUILTIN_FILE_IDENTITY "ssh_host_"))
            return true;
    return false;
}

static int prepare_keys(struct script_ctx *ctx, struct service_config *config, struct error *err)
{
    struct strlist paths = { 0 }, values = { 0 }, algorithms = { 0 };
    int result = 0;

    if (!has_host_keys(ctx->job))
        return 0;
    if (sshd_setting(ctx, "hostkey", &paths, err) < 0 ||
        sshd_setting(ctx, "hostkeyalgorithms", &values, err) < 0)
        result = -1;
    strlist_drop_repeats(&paths);
    strlist_split(&algorithms, values.count ? values.items[0] : NULL, ",");
    if (result == 0)
        result = want_keys(ctx, config, &paths, &algorithms, err);
    if (result == 0)
        ctx_describe(ctx, HOST_KEYS, "the same as at every boot");
    strlist_free(&paths);
    strlist_free(&values);
    strlist_free(&algorithms);
    return result;
}

static int prepare(struct script_ctx *ctx, void **state, struct error *err)
{
    struct identity_state *identity = *state = xcalloc(1, sizeof(*identity));
    struct error fault;

    (void)err;
    identity->config.spec = &spec;
    /* Each of the three fails alone. */
    if (prepare_name(ctx, identity, &fault) < 0)
        ctx_report(ctx, HOST_NAME, MESSAGE_FAILURE, "%s", fault.text);
    if (prepare_password(ctx, &identity->config, &fault) < 0)
        ctx_report(ctx, PASSWORD, MESSAGE_FAILURE, "%s", fault.text);
    if (prepare_keys(ctx, &identity->config, &fault) < 0)
        ctx_report(ctx, HOST_KEYS, MESSAGE_FAILURE, "%s", fault.text);
    return 0;
}

static const struct builtin_stage name_stage = { observe_name, plan_name, apply_name };
static const struct builtin_stage *const stages[] = { &name_stage, &service_config_stage, NULL };

const struct postscript postscript_setidentity = {
    .prepare = prepare,
    .release = service_config_free,
    .stages = stages,
};
