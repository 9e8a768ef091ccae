#include "engine/image/prepare.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/path_in_root.h"
#include "common/pool.h"
#include "common/text.h"
#include "engine/agent_binaries.h"
#include "engine/filesync/elf_note.h"
#include "engine/image/contain.h"
#include "engine/ssh/auth/keygen.h"
#include "engine/ssh/auth/keyring.h"
#include "engine/ssh/auth/private_key.h"

static bool is_this_host(const char *root)
{
    struct stat there, here;

    return stat(root, &there) == 0 && stat("/", &here) == 0 && there.st_dev == here.st_dev &&
           there.st_ino == here.st_ino;
}

char *prepare_find_root(const char *dir, struct error *err)
{
    char *inner = xasprintf("%s/rootimg", dir);
    char *root = realpath(access(inner, F_OK) == 0 ? inner : dir, NULL);

    free(inner);
    if (!root)
        error_format_errno(err, "cannot find %s", dir);
    else if (is_this_host(root))
        error_format(err, ERR_REFUSED, "%s is this host's own root", dir);
    else if (!exists_in_root(root, "/etc") || strchr(root, '\n'))
        error_format(err, ERR_INPUT, "%s is not an unpacked image: it has no etc directory", root);
    else
        return root;
    free(root);
    return NULL;
}

/* Reads a file inside the image. A missing file reads as empty. */
static int read_inside(const char *root, const char *path, struct buffer *content,
                       struct error *err)
{
    char *real = path_in_root(root, path, true, err);
    int result = real ? file_read(real, FILE_INPUT_LIMIT, content, err) : -1;

    free(real);
    return result < 0 && err->kind != ERR_NOT_FOUND ? -1 : 0;
}

/* Returns true if two ELF files are for the same architecture. The byte order and machine fields
 * are at the same offsets in 32-bit and 64-bit files. */
static bool same_machine(const struct buffer *one, const struct buffer *other)
{
    enum { MAGIC_CLASS_AND_ORDER = 6, MACHINE_AT = 18, MACHINE_SIZE = 2 };

    return one->length >= MACHINE_AT + MACHINE_SIZE && other->length >= MACHINE_AT + MACHINE_SIZE &&
           memcmp(one->data, other->data, MAGIC_CLASS_AND_ORDER) == 0 &&
           memcmp(one->data + MACHINE_AT, other->data + MACHINE_AT, MACHINE_SIZE) == 0;
}

/* A static program starts in any root. A dynamic one is tried there, since only the image's own
 * loader knows whether its libraries will do. */
static int check_starts_in(const struct agent_binary *program, const char *root, struct error *err)
{
    enum { TRIAL_SECONDS = 60 };
    static const char inside[] = "/run/railyard-node";
    const struct contain_bind binds[] = { { program->path, inside }, { 0 } };
    const struct containment where = { .root = root, .discard_writes = true, .binds = binds };
    const struct subprocess_options options = {
        .argv = (const char *[]){ inside, "--version", NULL },
        .seconds = TRIAL_SECONDS,
    };

    if (!elf_is_dynamic(program->fd) || contain_check(&where, &options, NULL, err) == 0)
        return 0;
    return error_prefix(err,
                        "%s is linked dynamically and does not start in the image; install a build "
                        "without --disable-static-node, or add its libraries to the image",
                        program->path);
}

static const struct agent_binary *program_for(const struct agent_binaries *binaries,
                                              const char *root, struct error *err)
{
    const struct agent_binary *found = NULL;
    struct buffer shell = { 0 };
    int result = read_inside(root, "/bin/sh", &shell, err);

    FOR_EACH (program, binaries)
        if (same_machine(&program->bytes, &shell) || (!shell.length && binaries->count == 1))
            found = program;
    buffer_free(&shell);
    if (result == 0 && !found)
        error_format(err, ERR_NOT_FOUND, "%s has no railyard-node for the machine of %s/bin/sh",
                     binaries->dir, root);
    else if (result == 0)
        result = check_starts_in(found, root, err);
    return result < 0 ? NULL : found;
}

/* Returns true if there is no key yet, or none that sshd takes in FIPS mode. */
static bool has_only_ed25519(const struct strlist *keys)
{
    FOR_EACH (key, keys)
        if (!text_starts_with(*key, "ssh-ed25519 "))
            return false;
    return true;
}

/* Appends the first public key that a run offers. If that is an Ed25519 key, the next key file
 * follows, for nodes in FIPS mode. An RSA key is offered first under the signature name
 * rsa-sha2-512; that offer is skipped, as the next is the same key. */
static int list_login_keys(const struct settings *settings, struct strlist *keys, struct error *err)
{
    struct keyring *keyring = keyring_load(&settings->ssh, settings_home_dir(), err);

    if (!keyring)
        return -1;
    for (size_t n = 0; has_only_ed25519(keys) && keyring_has_unlocked(keyring, n) &&
                       (!keys->count || keyring_file(keyring, n));
         n++) {
        struct ssh_buf offer = ssh_buf_of(keyring_offer(keyring, n));

        if (!ssh_buf_is(ssh_buf_key_type(offer), "rsa-sha2-512"))
            strlist_add_owned(keys, ssh_buf_key_text(offer));
    }
    keyring_free(keyring);
    return keys->count
               ? 0
               : error_set(
                     err, ERR_NOT_FOUND,
                     "there is no SSH key to authorize in the image; make one with ssh-keygen");
}

static int plan_authorized_key(const struct settings *settings, const char *root,
                               struct install_changes *changes, struct error *err)
{
    static const char path[] = "/root/.ssh/authorized_keys";
    struct buffer content = { 0 };
    struct strlist keys = { 0 }, lines = { 0 };
    int result =
        list_login_keys(settings, &keys, err) < 0 ? -1 : read_inside(root, path, &content, err);
    size_t old_length = content.length;

    strlist_split(&lines, content.data, "\n");
    FOR_EACH (key, &keys) {
        bool present = false;

        FOR_EACH (line, &lines)
            present = present || text_starts_with(*line, *key);
        if (!present)
            buffer_printf(&content, "%s%s railyard\n",
                          content.length && !text_ends_with(content.data, "\n") ? "\n" : "", *key);
    }
    if (result == 0 && content.length > old_length)
        result = agent_plan_file(root, path, &content, 0600, changes, err);
    strlist_free(&keys);
    strlist_free(&lines);
    buffer_free(&content);
    return result;
}

int prepare_plan(const struct settings *settings, const char *root, const char *server,
                 struct install_changes *changes, struct error *err)
{
    const struct agent_binary *program = NULL;
    struct agent_binaries binaries;
    struct error key_error;
    int result = -1;

    if (agent_binaries_load(&binaries, err) == 0)
        program = program_for(&binaries, root, err);
    /* The key is looked for even without a program, so that one error can name both. */
    if (plan_authorized_key(settings, root, changes, &key_error) < 0) {
        if (program) {
            *err = key_error;
        } else {
            struct error first = *err;

            error_format(err, first.kind, "%s; in addition, %s", first.text, key_error.text);
        }
    } else if (program) {
        result = agent_plan_install(&(struct agent_install){ root, &program->bytes, server },
                                    changes, err);
    }
    agent_binaries_free(&binaries);
    return result;
}

/* Derives the public key from the private one, as sshd does. The .pub file could be out of date. */
static int read_host_key(const char *path, struct strlist *keys, struct error *err)
{
    char *key = private_key_read_public(path, err);

    if (!key)
        return -1;
    strlist_add_owned(keys, key);
    return 0;
}

int prepare_read_host_keys(const char *root, struct strlist *keys, struct error *err)
{
    static const char *const paths[] = { "/etc/ssh/ssh_host_ed25519_key",
                                         "/etc/ssh/ssh_host_ecdsa_key",
                                         "/etc/ssh/ssh_host_rsa_key" };
    int result = 0;

    for (size_t i = 0; result == 0 && i < ARRAY_LENGTH(paths); i++) {
        char *real = path_in_root(root, paths[i], true, err);

        result = !real ? -1 : access(real, F_OK) == 0 ? read_host_key(real, keys, err) : 0;
        free(real);
    }
    return result;
}

bool prepare_lacks_host_key(const struct strlist *keys)
{
    return has_only_ed25519(keys);
}

/* Returns 1 if the image has a key of this type afterwards, 0 if libcrypto makes none, or -1. */
static int make_host_key(const char *root, const char *type, __typeof__(keygen_ecdsa) *make,
                         struct error *err)
{
    struct pool pool = { 0 };
    const char *name = pool_printf(&pool, "/etc/ssh/ssh_host_%s_key", type);
    char *path = path_in_root(root, name, true, err), *private = NULL, *public = NULL;
    char *public_path =
        path ? path_in_root(root, pool_printf(&pool, "%s.pub", name), true, err) : NULL;
    int result = !public_path ? -1 : access(path, F_OK) == 0 || make(&private, &public);

    if (private) {
        const char *line = pool_printf(&pool, "%s\n", public);

        if (file_replace(public_path, line, strlen(line), 0644, err) < 0 ||
            file_replace_private(path, private, strlen(private), err) < 0)
            result = -1;
    }
    free(private);
    free(public);
    free(public_path);
    free(path);
    pool_free(&pool);
    return result;
}

int prepare_make_host_keys(const char *root, struct error *err)
{
    char *dir = path_in_root(root, "/etc/ssh", true, err);
    int result = dir ? file_make_dir(dir, 0755, err) : -1;

    free(dir);
    if (result < 0 || make_host_key(root, "ed25519", keygen_ed25519, err) < 0 ||
        (result = make_host_key(root, "ecdsa", keygen_ecdsa, err)) < 0)
        return -1;
    return result ? 0 : error_set(err, ERR_SYSTEM, "libcrypto cannot make a host key");
}
