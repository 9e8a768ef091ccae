#include "engine/settings.h"

#include <pwd.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#include "common/file_label.h"
#include "common/settings_file.h"
#include "common/text.h"
#include "common/wire/boot_notify.h"

#define DEFAULT_FILE "/etc/railyard/railyard.conf"
#define AT(member) offsetof(struct settings, member)

static const struct setting_key {
    const char *path;
    int type;
    size_t offset;
    int highest; /* the maximum for a number; the minimum is 1 */
} keys[] = {
    { "hosts_file", CONFIG_TYPE_STRING, AT(hosts_file) },
    { "strict", CONFIG_TYPE_BOOL, AT(strict) },
    { "take_over", CONFIG_TYPE_BOOL, AT(take_over) },
    { "runs", CONFIG_TYPE_GROUP },
    { "runs.keep_days", CONFIG_TYPE_INT, AT(keep_days), 36500 },
    { "ssh", CONFIG_TYPE_GROUP },
    { "ssh.user", CONFIG_TYPE_STRING, AT(ssh.user) },
    { "ssh.port", CONFIG_TYPE_INT, AT(ssh.port), 65535 },
    { "ssh.fanout", CONFIG_TYPE_INT, AT(ssh.fanout), SETTINGS_WIDEST_FANOUT },
    { "ssh.connect_timeout", CONFIG_TYPE_INT, AT(ssh.connect_timeout), 3600 },
    { "ssh.identity", CONFIG_TYPE_STRING, AT(ssh.identity) },
    { "ssh.known_hosts", CONFIG_TYPE_STRING, AT(ssh.known_hosts) },
    { "ssh.host_keys", CONFIG_TYPE_STRING, AT(ssh.host_keys) },
    { "ssh.transport", CONFIG_TYPE_STRING, AT(ssh.transport) },
    { "boot", CONFIG_TYPE_GROUP },
    { "boot.listen", CONFIG_TYPE_STRING, AT(boot.listen) },
    { "boot.port", CONFIG_TYPE_INT, AT(boot.port), 65535 },
    { "boot.trust_image_key", CONFIG_TYPE_BOOL, AT(boot.trust_image_key) },
    { "dhcp", CONFIG_TYPE_GROUP },
    { "dhcp.file", CONFIG_TYPE_STRING, AT(dhcp.file) },
    { "dhcp.service", CONFIG_TYPE_STRING, AT(dhcp.service) },
    { "dhcp.keep_dns", CONFIG_TYPE_BOOL, AT(dhcp.keep_dns) },
    { "power", CONFIG_TYPE_GROUP },
    { "power.timeout", CONFIG_TYPE_INT, AT(power.timeout), 600 },
    { "power.ipmi_workarounds", CONFIG_TYPE_STRING, AT(power.ipmi_workarounds) },
};

static int read_group(struct settings *settings, const config_setting_t *group, const char *file,
                      struct error *err);

const char settings_default_state_dir[] = LOCALSTATEDIR "/lib/railyard";

static const char *environment_or(const char *name, const char *fallback)
{
    const char *value = getenv(name);

    return text_is_set(value) ? value : fallback;
}

static int read_value(struct settings *settings, const struct setting_key *key,
                      const config_setting_t *setting, struct error *err)
{
    void *field = (char *)settings + key->offset;
    bool typed = config_setting_type(setting) == key->type;
    const char *text = config_setting_get_string(setting);
    int number = config_setting_get_int(setting);

    switch (key->type) {
    case CONFIG_TYPE_BOOL:
        if (!typed)
            return error_set(err, ERR_INPUT, "%s takes true or false, without quotes", key->path);
        *(bool *)field = config_setting_get_bool(setting);
        return 0;
    case CONFIG_TYPE_INT:
        if (!typed || number < 1 || number > key->highest)
            return error_set(err, ERR_INPUT, "%s takes a number from 1 to %d, without quotes",
                             key->path, key->highest);
        *(int *)field = number;
        return 0;
    case CONFIG_TYPE_STRING:
        if (!text_is_set(text))
            return error_set(err, ERR_INPUT, "%s takes a string in double quotes", key->path);
        if (field == &settings->ssh.host_keys && !text_equal(text, "accept-new") &&
            !text_equal(text, "strict"))
            return error_set(err, ERR_INPUT, "%s takes \"accept-new\" or \"strict\"", key->path);
        if (field == &settings->ssh.transport && !text_equal(text, "auto") &&
            !text_equal(text, "openssh"))
            return error_set(err, ERR_INPUT, "%s takes \"auto\" or \"openssh\"", key->path);
        free(*(char **)field);
        *(char **)field = xstrdup(text);
        return 0;
    default:
        return error_set(err, ERR_INPUT, "%s takes a group: %s = { ... };", key->path, key->path);
    }
}

static int read_setting(struct settings *settings, const config_setting_t *setting,
                        const char *file, struct error *err)
{
    const char *group = config_setting_name(config_setting_parent(setting));
    char *path =
        xasprintf("%s%s%s", group ? group : "", group ? "." : "", config_setting_name(setting));
    const struct setting_key *key = NULL;
    int result;

    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
        if (text_equal(keys[i].path, path))
            key = &keys[i];
    if (key && key->type == CONFIG_TYPE_GROUP && config_setting_is_group(setting)) {
        result = read_group(settings, setting, file, err);
    } else {
        result = key ? read_value(settings, key, setting, err)
                     : error_set(err, ERR_INPUT, "unknown setting %s; see railyard.conf(5)", path);
        if (result < 0)
            error_prefix(err, "%s:%u", file, config_setting_source_line(setting));
    }
    free(path);
    return result;
}

static int read_group(struct settings *settings, const config_setting_t *group, const char *file,
                      struct error *err)
{
    for (int i = 0; i < config_setting_length(group); i++)
        if (read_setting(settings, config_setting_get_elem(group, (unsigned)i), file, err) < 0)
            return -1;
    return 0;
}

/* Adds an example to a syntax error. The manual writes "ssh.fanout", which is not valid in the
 * file, and libconfig's message does not explain that. */
static void add_syntax_example(struct error *err)
{
    struct error plain = *err;

    error_format(
        err, plain.kind,
        "%s; write settings as in: strict = true; ssh = { fanout = 64; user = \"root\"; };",
        plain.text);
}

int settings_load(struct settings *settings, struct error *err)
{
    const char *named = environment_or("RAILYARD_CONFIG", NULL);
    const char *file = named ? named : DEFAULT_FILE;
    config_t config;
    int result;

    *settings = (struct settings){
        .state_dir = xstrdup(environment_or("RAILYARD_STATE", settings_default_state_dir)),
        .hosts_file = xstrdup("/etc/hosts"),
        .keep_days = 30,
        .ssh = { .user = xstrdup("root"),
                 .port = 22,
                 .fanout = 256,
                 .connect_timeout = 10,
                 .host_keys = xstrdup("accept-new"),
                 .transport = xstrdup("auto") },
        .boot = { .port = NOTIFY_PORT },
        .power = { .timeout = 20 },
    };
    file_label_inherit_below(settings->state_dir);
    result = settings_file_read(file, &config, err);
    if (result == 0)
        result = read_group(settings, config_root_setting(&config), file, err);
    else if (!named && err->kind == ERR_NOT_FOUND)
        result = 0;
    else if (config_error_type(&config) == CONFIG_ERR_PARSE)
        add_syntax_example(err);
    config_destroy(&config);
    return result;
}

void settings_free(struct settings *settings)
{
    free(settings->state_dir);
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
        if (keys[i].type == CONFIG_TYPE_STRING)
            free(*(char **)((char *)settings + keys[i].offset));
    *settings = (struct settings){ 0 };
}

bool settings_xcat_is_active(const struct settings *settings)
{
    char *daemon = xasprintf("%s/sbin/xcatd", environment_or("XCATROOT", "/opt/xcat"));
    bool installed = access(daemon, F_OK) == 0;

    free(daemon);
    return installed && !settings->take_over;
}

const char *settings_home_dir(void)
{
    const char *home = getenv("HOME");
    const struct passwd *user = text_is_set(home) ? NULL : getpwuid(geteuid());

    return user ? user->pw_dir : home ? home : "";
}
