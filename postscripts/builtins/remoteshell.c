/* remoteshell.c - installs root's authorized keys and the cluster's SSH host keys.
 *
 * sshd's configuration is never edited. A host key is replaced only if sshd already has that key
 * file, so the key types that sshd offers stay the same. The management node relies on that: see
 * trust_expect(). */
#include <string.h>

#include "common/content/digest.h"
#include "common/text.h"
#include "postscripts/builtins/authorized_keys.h"
#include "postscripts/builtins/inputs.h"
#include "postscripts/builtins/sshd.h"
#include "postscripts/runner/relabel.h"
#include "postscripts/system/process.h"
#include "postscripts/system/sysfs.h"
#include "postscripts/system/textfile.h"

#define LOGIN_KEYS "authorized keys"
#define HOST_KEYS "host keys"
#define ECDSA "ecdsa-sha2-"
#define USUAL_FILE ".ssh/authorized_keys"

static void verify(struct script_ctx *ctx, const struct service_config *config)
{
    FOR_EACH (file, &config->files)
        if (text_equal(file->resource, HOST_KEYS) && !text_ends_with(file->path, ".pub") &&
            !text_equal(file->found, file->wanted))
            ctx_report(ctx, HOST_KEYS, MESSAGE_WARNING,
                       "ssh clients that know the old host key will refuse the new one; use "
                       "ssh-keygen -R on them");
}

static const struct service_spec spec = {
    { "sshd", { "ssh", "sshd" } },
    HOST_KEYS,
    .has_label_stage = true,
    .test = sshd_test,
    .validate = sshd_validate_key,
    .reload = sshd_reload,
    .verify = verify,
};

/* Returns the path of root's authorized_keys file. The caller frees the result. */
static char *root_authorized_keys_path(void)
{
    enum { HOME = 4 }; /* The index counts the passwd fields after the name. */
    char *entry = sysfs_value("root:", "/etc/passwd"), *path;
    struct strlist fields = { 0 };

    strlist_split_fields(&fields, entry, ":");
    path = xasprintf("%s/" USUAL_FILE, fields.count > HOME && fields.items[HOME][0] == '/'
                                           ? fields.items[HOME]
                                           : "/root");
    strlist_free(&fields);
    free(entry);
    return path;
}

/* Reports an unmet setting if sshd reads its authorized keys from another file. A failure to ask
 * sshd is ignored, because in an installer sshd has no host key yet and cannot answer. */
static void check_file_is_read(struct script_ctx *ctx, const char *path)
{
    struct strlist values = { 0 }, files = { 0 };
    struct error no_answer;

    if (sshd_setting(ctx, "authorizedkeysfile", &values, &no_answer) == 0 && values.count) {
        strlist_split(&files, values.items[0], " ");
        if (!strlist_has(&files, USUAL_FILE) && !strlist_has(&files, "%h/" USUAL_FILE) &&
            !strlist_has(&files, path))
            ctx_report(ctx, LOGIN_KEYS, MESSAGE_UNMET, "sshd reads %s, not %s", values.items[0],
                       path);
    }
    strlist_free(&values);
    strlist_free(&files);
}

static int ensure_login_keys(struct script_ctx *ctx, struct service_config *config,
                             const char *keys, struct error *err)
{
    char *path = root_authorized_keys_path(), *merged;
    struct service_file *file = service_config_add_file(config, LOGIN_KEYS, path, 0600, err);
    size_t count;

    free(path);
    if (!file)
        return -1;
    merged = authorized_keys_merge(file->found, keys, &count, err);
    if (!merged)
        return error_prefix(err, BUILTIN_FILE_AUTHORIZED_KEYS " in the postscripts directory");
    if (count) {
        service_file_set(file, merged);
        check_file_is_read(ctx, file->path);
    } else {
        free(merged);
    }
    ctx_describe(ctx, LOGIN_KEYS, "root has the site's %zu key%s", count, count == 1 ? "" : "s");
    return 0;
}

static int ensure_public_half(const struct script_ctx *ctx, struct service_config *config,
                              const char *private_path, struct error *err)
{
    char *path = xasprintf("%s.pub", private_path);
    char *key = input_file(ctx, BUILTIN_FILE_HOST_KEYS, basename(path));
    struct service_file *file = service_config_add_file(config, HOST_KEYS, path, 0644, err);

    if (file && key && !(file->found && text_starts_with(file->found, key)))
        service_file_set(file, xasprintf("%s\n", key));
    free(key);
    free(path);
    return file ? 0 : -1;
}

/* Sets *is_offered to whether sshd would offer the cluster's key. The type of an ECDSA key includes
 * its curve, and HostKeyAlgorithms may allow only the curve of the node's present key. */
static int check_curve(struct script_ctx *ctx, const char *name, bool *is_offered,
                       struct error *err)
{
    char *public_name = xasprintf("%s.pub", name);
    char *type = input_file(ctx, BUILTIN_FILE_HOST_KEYS, public_name);
    struct strlist values = { 0 }, types = { 0 };
    int result = 0;

    *is_offered = true;
    if (type && text_starts_with(type, ECDSA))
        result = sshd_setting(ctx, "hostkeyalgorithms", &values, err);
    if (type && values.count && strstr(values.items[0], ECDSA)) {
        type[strcspn(type, " ")] = '\0';
        strlist_split(&types, values.items[0], ",");
        *is_offered = strlist_has(&types, type);
    }
    if (!*is_offered)
        ctx_report(ctx, HOST_KEYS, MESSAGE_UNMET,
                   "the node keeps its own %s, since sshd's HostKeyAlgorithms lacks %s", name,
                   type);
    strlist_free(&values);
    strlist_free(&types);
    free(public_name);
    free(type);
    return result;
}

/* Returns true if the job holds digests in place of the private host keys, as a dry run and a job
 * stored on the node do. */
static bool has_digests(const struct script_ctx *ctx)
{
    return ctx_is_dry(ctx) || ctx->job->boot.resumed;
}

static int ensure_private_half(const struct script_ctx *ctx, struct service_config *config,
                               const char *path, const char *key, struct error *err)
{
    struct service_file *file = service_config_add_file(config, HOST_KEYS, path, 0600, err);

    if (!file)
        return -1;
    if (has_digests(ctx) && file->found && text_equal(digest_of_text(file->found).text, key))
        return 0;
    if (ctx->job->boot.resumed)
        return error_set(err, ERR_REFUSED,
                         "%s is not the cluster's key, which only the management node has", path);
    service_file_set(file, xstrdup(key));
    return 0;
}

static int ensure_host_key(struct script_ctx *ctx, struct service_config *config, const char *path,
                           struct strlist *names, struct error *err)
{
    const char *name = basename(path);
    char *key = input_file(
        ctx, has_digests(ctx) ? BUILTIN_FILE_HOST_KEY_DIGESTS : BUILTIN_FILE_HOST_KEYS, name);
    bool replaces = false;
    int result = key && sysfs_exists("%s", path) ? check_curve(ctx, name, &replaces, err) : 0;

    if (result == 0 && replaces) {
        strlist_add(names, name);
        if (ensure_private_half(ctx, config, path, key, err) < 0 ||
            ensure_public_half(ctx, config, path, err) < 0)
            result = -1;
    }
    free(key);
    return result;
}

static int ensure_host_keys(struct script_ctx *ctx, struct service_config *config,
                            struct error *err)
{
    struct strlist paths = { 0 }, certificates = { 0 }, names = { 0 };
    int result = sshd_setting(ctx, "hostcertificate", &certificates, err);
    char *joined;

    if (result == 0 && !certificates.count)
        result = sshd_setting(ctx, "hostkey", &paths, err);
    for (size_t i = 0; result == 0 && i < paths.count; i++)
        result = ensure_host_key(ctx, config, paths.items[i], &names, err);
    joined = strlist_join(&names, ", ");
    if (result == 0 && names.count)
        ctx_describe(ctx, HOST_KEYS, "the cluster's %s", joined);
    else if (result == 0 && !ctx_resource(ctx, HOST_KEYS)->messages[MESSAGE_UNMET].count)
        ctx_report(
            ctx, HOST_KEYS, MESSAGE_UNMET, "the node keeps its own host keys, since sshd has %s",
            certificates.count ? "a certificate for them"
                               : "no host key with the same file name as one of the cluster's");
    free(joined);
    strlist_free(&paths);
    strlist_free(&certificates);
    strlist_free(&names);
    return result;
}

static bool has_host_keys(const struct script_ctx *ctx)
{
    FOR_EACH (file, &ctx->job->files)
        if (text_starts_with(file->name, BUILTIN_FILE_HOST_KEYS))
            return true;
    return false;
}

/* Adds the host keys to the configuration, and returns whether the site has any. A problem with
 * them fails only the host keys, so that root's authorized keys are still installed. */
static bool prepare_host_keys(struct script_ctx *ctx, struct service_config *config)
{
    char *fault = input_file(ctx, BUILTIN_FILE_ERROR, BUILTIN_FILE_HOST_KEYS);
    bool has_any = fault || has_host_keys(ctx);
    struct error err;

    if (fault)
        ctx_report(ctx, HOST_KEYS, MESSAGE_FAILURE, "on the management node: %s", fault);
    else if (has_any && ensure_host_keys(ctx, config, &err) < 0)
        ctx_report(ctx, HOST_KEYS, MESSAGE_FAILURE, "%s", err.text);
    free(fault);
    return has_any;
}

static int prepare(struct script_ctx *ctx, void **state, struct error *err)
{
    char *keys;
    int result = 0;

    *state = service_config_create(&spec);
    if (input_check_available(ctx, err) < 0)
        return -1;
    if (input_is_management_node(ctx)) {
        ctx_log(ctx, "nothing to do: this is the management node");
        return 0;
    }
    keys = input_file(ctx, "", BUILTIN_FILE_AUTHORIZED_KEYS);
    if (!keys && textfile_read(JOB_TREE "/" BUILTIN_FILE_AUTHORIZED_KEYS, &keys, err) < 0)
        return -1;
    if (text_is_set(keys))
        result = ensure_login_keys(ctx, *state, keys, err);
    if (result == 0 && !prepare_host_keys(ctx, *state) && !text_is_set(keys))
        ctx_log(ctx,
                "nothing to do: the site has no " BUILTIN_FILE_AUTHORIZED_KEYS " and no host keys");
    free(keys);
    return result;
}

static int observe_labels(struct script_ctx *ctx, void *state, struct error *err)
{
    const struct service_config *config = state;

    (void)err;
    FOR_EACH (file, &config->files) {
        char *target = file->wanted && file_labels_are_set() ? realpath(file->path, NULL) : NULL;

        if (target)
            relabel_watch(ctx, file->resource, target, S_IFREG, true);
        free(target);
    }
    return 0;
}

static void plan_nothing(const void *state, struct plan *steps)
{
    (void)state;
    (void)steps;
}

static void undo_nothing(const void *state, const struct strlist *resources, struct plan *steps)
{
    (void)resources;
    plan_nothing(state, steps);
}

/* The policy's label may be one that sshd cannot read, so the runner sets it under the watchdog.
 * That has to be confirmed before the host keys change. */
static const struct builtin_stage label_stage = { observe_labels, plan_nothing, NULL,
                                                  undo_nothing };

static const struct builtin_stage *const stages[] = { &label_stage, &service_config_stage, NULL };

const struct postscript postscript_remoteshell = {
    .prepare = prepare,
    .release = service_config_free,
    .stages = stages,
};
