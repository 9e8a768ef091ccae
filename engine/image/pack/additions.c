#include "engine/image/pack/additions.h"

#include <string.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/path_in_root.h"
#include "engine/image/prepare.h"

#define UNIT_DIR "/etc/systemd/system/"
#define KEYS_UNIT "railyard-host-keys.service"
#define KEYS_SCRIPT "/usr/local/sbin/railyard-host-keys"

/* Debian's unit is ssh.service and Red Hat's is sshd.service. Roots that were made for containers
 * often have neither enabled, so this unit starts whichever exists. */
static const char keys_unit[] = "# Written by Railyard's packimage.\n"
                                "[Unit]\n"
                                "Description=Make SSH host keys for this boot\n"
                                "Documentation=man:packimage(1)\n"
                                "Before=ssh.service sshd.service\n"
                                "Wants=ssh.service sshd.service\n"
                                "\n[Service]\n"
                                "Type=oneshot\n"
                                "RemainAfterExit=yes\n"
                                "ExecStart=" KEYS_SCRIPT "\n";

static const char keys_script[] =
    "#!/bin/sh\n"
    "# Written by Railyard's packimage. sshd uses these keys until Railyard brings the node's "
    "own.\n"
    "# An RSA key takes long to make, so there is one only if sshd is told to use no other.\n"
    "types='ed25519 ecdsa'\n"
    "case $(grep -hsiE '^[[:space:]]*HostKey[[:space:]=]' /etc/ssh/sshd_config "
    "/etc/ssh/sshd_config.d/*.conf) in\n"
    "*_ed25519_key* | *_ecdsa_key*) ;;\n"
    "*_rsa_key*) types=rsa ;;\n"
    "esac\n"
    "status=1\n"
    "for type in $types; do\n"
    "    key=/etc/ssh/ssh_host_${type}_key\n"
    "    { [ -s \"$key\" ] || ssh-keygen -q -t \"$type\" -N '' -C '' -f \"$key\"; } && status=0\n"
    "done\n"
    "[ ! -e /sys/fs/selinux/enforce ] || restorecon /etc/ssh/ssh_host_*_key*\n"
    "exit $status\n";

static int plan_text(const char *root, const char *path, const char *text, mode_t mode,
                     struct install_changes *changes, struct error *err)
{
    struct buffer content = { 0 };
    int result;

    buffer_add_text(&content, text);
    result = agent_plan_file(root, path, &content, mode, changes, err);
    buffer_free(&content);
    return result;
}

/* The masks turn off the distributions' own key generators, which would also make an RSA key. */
static int plan_links(const char *root, struct install_changes *changes, struct error *err)
{
    static const char *const links[][2] = {
        { UNIT_DIR "multi-user.target.wants/" KEYS_UNIT, UNIT_DIR KEYS_UNIT },
        { UNIT_DIR "sshd-keygen@.service", "/dev/null" },
        { UNIT_DIR "sshd-keygen.service", "/dev/null" },
    };

    for (size_t i = 0; i < ARRAY_LENGTH(links); i++) {
        char *path = path_in_root(root, links[i][0], false, err);
        struct install_change *change;

        if (!path)
            return -1;
        change = APPEND(changes);
        *change = (struct install_change){ INSTALL_LINK, path, .mode = 0644 };
        buffer_add_text(&change->bytes, links[i][1]);
    }
    return 0;
}

/* Container images have no hosts file, or an empty one, since their runtime mounts its own. A node
 * would then not know the name localhost. */
static int plan_hosts(const char *root, struct install_changes *changes, struct error *err)
{
    char *path = path_in_root(root, "/etc/hosts", false, err);
    struct stat found;
    int result = path ? 0 : -1;

    if (path && (lstat(path, &found) < 0 || found.st_size == 0))
        result = plan_text(root, "/etc/hosts", "127.0.0.1 localhost\n::1 localhost\n", 0644,
                           changes, err);
    free(path);
    return result;
}

/* An empty machine-id makes systemd choose one. A missing one would also make it treat every boot
 * as the first, and enable and disable units by its presets. */
static int plan(const struct settings *settings, const char *root, struct install_changes *changes,
                struct error *err)
{
    return prepare_plan(settings, root, NULL, changes, err) < 0 ||
                   plan_text(root, UNIT_DIR KEYS_UNIT, keys_unit, 0644, changes, err) < 0 ||
                   plan_text(root, KEYS_SCRIPT, keys_script, 0755, changes, err) < 0 ||
                   plan_text(root, "/etc/machine-id", "", 0444, changes, err) < 0 ||
                   plan_hosts(root, changes, err) < 0 || plan_links(root, changes, err) < 0
               ? -1
               : 0;
}

int additions_describe(const struct settings *settings, const char *root, struct hasher *hasher,
                       struct error *err)
{
    struct install_changes changes = { 0 };
    int result = plan(settings, root, &changes, err);

    FOR_EACH (change, &changes) {
        hasher_add(hasher, change->path, strlen(change->path) + 1);
        hasher_add(hasher, buffer_text(&change->bytes), change->bytes.length + 1);
    }
    install_changes_free(&changes);
    return result;
}

static int make_mount_points(const char *view, struct error *err)
{
    static const char *const dirs[] = { "/dev", "/proc", "/run", "/sys", "/tmp" };
    int result = 0;

    for (size_t i = 0; result == 0 && i < ARRAY_LENGTH(dirs); i++) {
        char *path = path_in_root(view, dirs[i], true, err);

        result = path ? file_make_dir(path, 0755, err) : -1;
        free(path);
    }
    return result;
}

int additions_install(const struct settings *settings, const char *view, struct error *err)
{
    struct install_changes changes = { 0 };
    int result = plan(settings, view, &changes, err);

    FOR_EACH (change, &changes)
        if (result == 0)
            result = install_change_apply(change, err);
    install_changes_free(&changes);
    return result < 0 ? -1 : make_mount_points(view, err);
}
