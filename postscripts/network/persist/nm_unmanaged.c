/* The files on the disk say what the next boot brings, so they are read even for a link that is
 * managed now. The present state catches the reasons that we do not know. */
#include "postscripts/network/persist/nm_unmanaged.h"

#include <string.h>

#include "common/text.h"
#include "postscripts/network/persist/interfaces_file.h"
#include "postscripts/network/persist/nm_exclusions.h"
#include "postscripts/network/persist/nm_store.h"
#include "postscripts/system/process.h"
#include "postscripts/system/sysfs.h"
#include "postscripts/system/textfile.h"

#define UDEV_DATA "/run/udev/data"
#define REPLAY_UNIT "railyard-network.service"

/* Returns the ifcfg file that excludes the device, or NULL. The caller frees it. */
static char *find_ifcfg(const struct nm_device *device)
{
    static const char *const ignored[] = { "~",        ".bak",    ".orig",    ".rej",    ".rpmnew",
                                           ".rpmsave", ".augnew", ".augsave", ".rpmorig" };
    struct strlist paths = { 0 };
    char *found = NULL;

    textfile_match("/etc/sysconfig/network-scripts/ifcfg-*", &paths);
    FOR_EACH (path, &paths) {
        char *text = sysfs_text("%s", *path);
        bool is_read = true;

        for (size_t i = 0; i < ARRAY_LENGTH(ignored); i++)
            is_read = is_read && !text_ends_with(*path, ignored[i]);
        if (!found && is_read && nm_ifcfg_excludes(text, device))
            found = xstrdup(*path);
        free(text);
    }
    strlist_free(&paths);
    return found;
}

/* True if the line that starts with "key" in the file has this yes-or-no value. */
static bool file_says(const char *path, const char *key, bool wanted)
{
    char *value = sysfs_value(key, "%s", path);
    bool flag, says = value && text_to_flag(value, &flag) && flag == wanted;

    free(value);
    return says;
}

static bool udev_excludes(const struct profile *profile)
{
    char *path = xasprintf(UDEV_DATA "/n%d", profile->index);
    bool excludes = file_says(path, "E:NM_UNMANAGED=", true);

    free(path);
    return excludes;
}

/* Returns the reason that the node's files give, or NULL. The caller frees it. */
static char *reason_in_files(const struct profile *profile, const struct nm_device *device,
                             const char *config, bool is_unmanaged)
{
    enum nm_rule rule = nm_config_rule(config, device);
    char *file =
        is_unmanaged || nm_config_has_plugin(config, "ifcfg-rh") ? find_ifcfg(device) : NULL;
    const char *reason = NULL;

    if (file) {
        char *text = xasprintf("%s has NM_CONTROLLED=no; remove that file", file);

        free(file);
        return text;
    }
    if (file_says("/var/lib/NetworkManager/NetworkManager.state", "NetworkingEnabled=", false))
        reason = "networking is switched off; run 'nmcli networking on'";
    else if (rule == NM_RULE_UNMANAGED_DEVICES)
        reason = "unmanaged-devices in the section [keyfile] selects it; change that setting, "
                 "which 'NetworkManager --print-config' shows";
    else if (rule == NM_RULE_NOT_MANAGED)
        reason = "a section [device] sets managed=0 for it; change that setting, which "
                 "'NetworkManager --print-config' shows";
    else if (rule != NM_RULE_MANAGED && udev_excludes(profile))
        reason = "a udev rule sets NM_UNMANAGED for it; change that rule";
    else if (is_unmanaged && nm_config_has_plugin(config, "ifupdown") &&
             interfaces_concern(&(struct profiles){ (struct profile *)profile, 1 }))
        reason = INTERFACES " has a stanza for it; remove the stanza";
    return reason ? xstrdup(reason) : NULL;
}

/* True if the link may be unmanaged only for now. NetworkManager ignores a link until udev has
 * finished with it, a virtual link that others made until it is up and has an address, and any
 * link after "nmcli device set managed no" until the node reboots. */
static bool is_temporary(const struct profile *profile)
{
    char *state = xasprintf("/run/NetworkManager/devices/%d", profile->index);
    bool temporary = link_ops(profile->link.kind)->is_virtual ||
                     (sysfs_exists(UDEV_DATA) && !sysfs_exists(UDEV_DATA "/n%d", profile->index)) ||
                     file_says(state, "managed=", false);

    free(state);
    return temporary;
}

static void judge(const struct profile *profile, const struct nm_store *devices, const char *config,
                  struct pairs *reasons)
{
    struct nm_device device = { .name = profile->link.name.text };
    bool is_unmanaged = false;
    char *reason;

    FOR_EACH (known, devices) {
        if (!text_equal(nm_get(known, "GENERAL.DEVICE"), device.name))
            continue;
        device.driver = nm_get(known, "GENERAL.DRIVER");
        device.type = nm_get(known, "GENERAL.TYPE");
        device.hardware_address = nm_get(known, "GENERAL.HWADDR");
        is_unmanaged = text_starts_with(nm_get(known, "GENERAL.STATE"), "10 ");
    }
    reason = reason_in_files(profile, &device, config, is_unmanaged);
    if (reason)
        pairs_set(reasons, device.name, reason);
    else if (is_unmanaged && !is_temporary(profile))
        pairs_set(reasons, device.name,
                  "none of its files says why; restart NetworkManager if you have changed them, "
                  "and otherwise see its log");
    free(reason);
}

int nm_list_unmanaged(const struct backend_input *input, struct pairs *reasons, struct error *err)
{
    static const char *const print[] = { "NetworkManager", "--print-config", NULL };
    struct buffer config = { 0 };
    struct nm_store devices;
    int result = nm_devices_read(&devices, input->deadline, err);

    if (result == 0)
        result = process_check(print, input->deadline, &config, err);
    FOR_EACH (profile, input->profiles)
        if (result == 0 && (!profile->foreign || profile->objects.count || profile->controls))
            judge(profile, &devices, buffer_text(&config), reasons);
    nm_store_free(&devices);
    buffer_free(&config);
    return result;
}

static bool is_replayed_at_boot(const struct job *job)
{
    FOR_EACH (script, &job->scripts)
        if (job_script_builtin(script) && job_script_builtin(script)->installs_boot_units)
            return true;
    return job->boot.diskless || sysfs_exists("/etc/systemd/system/" REPLAY_UNIT);
}

static bool has_the_settings(const struct script_ctx *ctx)
{
    FOR_EACH (resource, &ctx->resources)
        if (text_equal(json_string_at((*resource)->facts, "manager"), backend_networkmanager.name))
            return !ctx_has_failed(ctx, (*resource)->name);
    return false;
}

void nm_report_unmanaged(const struct net_context *net_ctx, struct script_ctx *ctx)
{
    const char *name = backend_networkmanager.name;
    struct pairs reasons = { 0 };
    struct profiles profiles;
    struct error err;

    if (!has_the_settings(ctx))
        return;
    profiles_build(&profiles, &net_ctx->ledger.config, &net_ctx->net, &net_ctx->opts.ip);
    if (nm_list_unmanaged(
            &(struct backend_input){ .profiles = &profiles, .deadline = ctx->deadline }, &reasons,
            &err) < 0)
        ctx_report(ctx, name, MESSAGE_FAILURE, "cannot tell whether it will use the settings: %s",
                   err.text);
    FOR_EACH (reason, &reasons)
        if (is_replayed_at_boot(ctx->job))
            ctx_report(ctx, name, MESSAGE_NOTE,
                       "%s is unmanaged, so only " REPLAY_UNIT " sets it up at boot", reason->name);
        else
            ctx_report_named(
                ctx, name, MESSAGE_FAILURE, FAIL_UNMANAGED,
                "the settings of %s will not survive a reboot, since it is unmanaged: %s",
                reason->name, reason->value);
    pairs_free(&reasons);
    profiles_free(&profiles);
}
