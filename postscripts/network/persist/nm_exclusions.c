#include "postscripts/network/persist/nm_exclusions.h"

#include <fnmatch.h>
#include <string.h>

#include "common/pairs.h"
#include "common/strlist.h"
#include "common/text.h"

/* Only the last 8 bytes of an InfiniBand address, the port's GUID, stay the same. */
static bool is_same_address(const char *given, const char *own)
{
    enum { INFINIBAND_LENGTH = 20 * 3 - 1, UNSTABLE_LENGTH = 12 * 3 };

    if (own && strlen(own) == INFINIBAND_LENGTH && strlen(given) == INFINIBAND_LENGTH)
        return text_equal_nocase(given + UNSTABLE_LENGTH, own + UNSTABLE_LENGTH);
    return text_equal_nocase(given, own);
}

static const char *after(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* Returns 1 if one entry of a list matches, 0 if it does not, and -1 if we cannot tell. */
static int match_entry(const char *entry, const struct nm_device *device)
{
    const char *rest;

    if (text_equal(entry, "*"))
        return 1;
    if ((rest = after(entry, "interface-name:=")))
        return text_equal(rest, device->name);
    if ((rest = after(entry, "interface-name:")))
        return fnmatch(rest + (*rest == '~'), device->name, 0) == 0;
    if ((rest = after(entry, "type:")))
        return device->type ? text_equal(rest, device->type) : -1;
    if ((rest = after(entry, "driver:")))
        return device->driver && !strchr(rest, '/') ? text_equal(rest, device->driver) : -1;
    if ((rest = after(entry, "mac:")))
        return device->hardware_address ? is_same_address(rest, device->hardware_address) : -1;
    if (text_equal(entry, device->name) || is_same_address(entry, device->hardware_address))
        return 1;
    return after(entry, "s390-subchannels:") || after(entry, "dhcp-plugin:") ? -1 : 0;
}

/* True if the list certainly selects the device. A list of nothing but exceptions selects all
 * other devices. */
static bool list_selects(const char *list, const struct nm_device *device)
{
    bool included = false, excluded = false, only_exceptions = true;
    struct strlist entries = { 0 };

    strlist_split(&entries, list, ",;");
    FOR_EACH (entry, &entries) {
        const char *exception = after(*entry, "except:");

        if (exception)
            excluded = excluded || match_entry(exception, device) != 0;
        else
            included = included || match_entry(*entry, device) > 0;
        only_exceptions = only_exceptions && exception;
    }
    included = included || (entries.count && only_exceptions);
    strlist_free(&entries);
    return included && !excluded;
}

/* Adds the setting of a line KEY=VALUE, without quotes around the value or a comment after it. */
static void add_setting(struct pairs *settings, const char *line, bool is_shell)
{
    size_t length = strcspn(line, "=");
    const char *rest = line + length + (line[length] == '=');
    char *key = text_trimmed(line, length), *value;

    rest += is_shell ? strspn(rest, "\"'") : 0;
    value = text_trimmed(rest, strcspn(rest, is_shell ? "\"'#" : ""));
    if (line[length])
        pairs_set(settings, key, value);
    free(key);
    free(value);
}

static bool is_flag(const struct pairs *settings, const char *key, bool wanted)
{
    const char *text = pairs_get(settings, key);
    bool flag;

    return text && text_to_flag(text, &flag) && flag == wanted;
}

/* Returns true if the [device] section ends the search, and then sets *rule. */
static bool section_decides(const struct pairs *settings, const struct nm_device *device,
                            enum nm_rule *rule)
{
    const char *list = pairs_get(settings, "match-device");

    if (list && !list_selects(list, device))
        return false;
    *rule = is_flag(settings, "managed", true)    ? NM_RULE_MANAGED
            : is_flag(settings, "managed", false) ? NM_RULE_NOT_MANAGED
                                                  : NM_RULE_NONE;
    return pairs_get(settings, "managed") || is_flag(settings, "stop-match", true);
}

/* NetworkManager prints its [device-NAME] sections in the order in which it searches them. The
 * plain [device] is printed first, but searched last. */
enum nm_rule nm_config_rule(const char *config, const struct nm_device *device)
{
    bool decided = false, listed = false;
    enum nm_rule rule = NM_RULE_NONE, fallback = NM_RULE_NONE;
    struct strlist lines = { 0 };

    strlist_split(&lines, config, "\n");
    for (size_t i = 0; i < lines.count;) {
        const char *header = lines.items[i++];
        struct pairs settings = { 0 };

        for (; i < lines.count && *lines.items[i] != '['; i++)
            add_setting(&settings, lines.items[i], false);
        if (text_equal(header, "[keyfile]"))
            listed = list_selects(pairs_get(&settings, "unmanaged-devices"), device);
        else if (text_equal(header, "[device]"))
            (void)section_decides(&settings, device, &fallback);
        else if (!decided && text_starts_with(header, "[device"))
            decided = section_decides(&settings, device, &rule);
        pairs_free(&settings);
    }
    strlist_free(&lines);
    return listed ? NM_RULE_UNMANAGED_DEVICES : decided ? rule : fallback;
}

bool nm_config_has_plugin(const char *config, const char *plugin)
{
    struct strlist lines = { 0 }, plugins = { 0 };
    bool found;

    strlist_split(&lines, config, "\n");
    FOR_EACH (line, &lines)
        strlist_split(&plugins, after(*line + strspn(*line, "# "), "plugins="), ",");
    found = strlist_has(&plugins, plugin);
    strlist_free(&lines);
    strlist_free(&plugins);
    return found;
}

bool nm_ifcfg_excludes(const char *text, const struct nm_device *device)
{
    struct strlist lines = { 0 };
    struct pairs settings = { 0 };
    const char *address;
    bool excludes;

    strlist_split(&lines, text, "\n");
    FOR_EACH (line, &lines)
        add_setting(&settings, *line, true);
    address = pairs_get(&settings, "HWADDR");
    excludes = is_flag(&settings, "NM_CONTROLLED", false) &&
               (text_is_set(address) ? is_same_address(address, device->hardware_address)
                                     : text_equal(pairs_get(&settings, "DEVICE"), device->name));
    strlist_free(&lines);
    pairs_free(&settings);
    return excludes;
}
