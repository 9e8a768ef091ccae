#include "postscripts/boot/settings.h"

#include <string.h>
#include <unistd.h>

#include "common/agent_install/units.h"
#include "common/file.h"
#include "common/settings_file.h"
#include "common/strlist.h"
#include "common/text.h"

bool node_notifies_server(void)
{
    return access(NODE_SETTINGS, F_OK) == 0;
}

static int read_setting(const config_setting_t *setting, struct node_settings *settings,
                        struct error *err)
{
    const char *text = config_setting_get_string(setting);

    if (!text_equal(config_setting_name(setting), "server"))
        return error_set(err, ERR_INPUT, "unknown setting %s", config_setting_name(setting));
    if (!text)
        return error_set(err, ERR_INPUT, "server takes an address in double quotes");
    return endpoint_parse(text, NOTIFY_PORT, &settings->server, err);
}

static int read_file(struct node_settings *settings, struct error *err)
{
    config_t config;
    int result = settings_file_read(NODE_SETTINGS, &config, err);

    for (int i = 0; result == 0 && i < config_setting_length(config_root_setting(&config)); i++) {
        const config_setting_t *setting =
            config_setting_get_elem(config_root_setting(&config), (unsigned)i);

        if (read_setting(setting, settings, err) < 0)
            result = error_prefix(err, NODE_SETTINGS ":%u", config_setting_source_line(setting));
    }
    config_destroy(&config);
    return result < 0 && err->kind != ERR_NOT_FOUND ? -1 : 0;
}

/* Returns the value of a kernel argument, or NULL. The last one counts, as it does for the
 * kernel. */
static const char *argument(const struct strlist *words, const char *prefix)
{
    const char *value = NULL;

    FOR_EACH (word, words)
        if (text_starts_with(*word, prefix))
            value = *word + strlen(prefix);
    return value;
}

static int read_server(const struct strlist *words, struct node_settings *settings,
                       struct error *err)
{
    const char *own = argument(words, NOTIFY_KERNEL_ARGUMENT), *xcat = argument(words, "XCAT=");

    if (own)
        return endpoint_parse(own, NOTIFY_PORT, &settings->server, err) < 0
                   ? error_prefix(err, "the kernel's argument " NOTIFY_KERNEL_ARGUMENT)
                   : 0;
    if (read_file(settings, err) < 0)
        return -1;
    if (settings->server.address.version || !xcat)
        return 0;
    if (endpoint_parse(xcat, NOTIFY_PORT, &settings->server, err) < 0)
        return error_prefix(err, "the kernel's argument XCAT= must hold an address");
    settings->server.port = NOTIFY_PORT; /* The port in XCAT= is xcatd's. */
    return 0;
}

char *node_kernel_argument(const char *prefix)
{
    struct error has_none;
    char *line = file_read_line("/proc/cmdline", &has_none), *value;
    struct strlist words = { 0 };

    strlist_split(&words, line, " ");
    value = argument(&words, prefix) ? xstrdup(argument(&words, prefix)) : NULL;
    strlist_free(&words);
    free(line);
    return value;
}

int node_settings_read(struct node_settings *settings, struct error *err)
{
    char *line = file_read_line("/proc/cmdline", err);
    struct strlist words = { 0 };
    int result;

    *settings = (struct node_settings){ 0 };
    if (!line)
        return -1;
    strlist_split(&words, line, " ");
    settings->diskless = argument(&words, "imgurl=");
    result = read_server(&words, settings, err);
    if (result < 0)
        settings->server = (struct endpoint){ 0 };
    strlist_free(&words);
    free(line);
    return result;
}
