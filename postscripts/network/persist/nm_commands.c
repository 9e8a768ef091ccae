#include "postscripts/network/persist/nm_commands.h"

#include <string.h>

#include "common/text.h"
#include "postscripts/system/process.h"

/* The properties of a device that Railyard may set, besides those in each kind's link_ops. */
static const char *const of_devices[] = {
    "connection.id",
    "connection.interface-name",
    "connection.autoconnect",
    "connection.autoconnect-priority",
    "connection.autoconnect-slaves",
    "connection.master",
    "connection.slave-type",
    "infiniband.transport-mode",
    "infiniband.mtu",
    "infiniband.mac-address",
    "802-3-ethernet.mtu",
};

/* The IP properties that Railyard may set. Each exists under both "ipv4." and "ipv6.". */
static const char *const of_addresses[] = { "method",     "addresses",     "gateway",
                                            "routes",     "routing-rules", "dns",
                                            "dns-search", "route-metric",  "route-table" };

static void list_device_properties(struct strlist *names)
{
    for (size_t i = 0; i < ARRAY_LENGTH(of_devices); i++)
        strlist_add(names, of_devices[i]);
    for (enum link_kind kind = 0; kind < LINK_KIND_COUNT; kind++) {
        const struct link_ops *ops = link_ops(kind);

        for (size_t i = 0; i < ARRAY_LENGTH(ops->networkmanager.properties); i++)
            if (ops->networkmanager.properties[i])
                strlist_add(names, ops->networkmanager.properties[i]);
    }
}

bool nm_is_settable(const char *property)
{
    bool of_ip = text_starts_with(property, "ipv4.") || text_starts_with(property, "ipv6.");
    struct strlist names = { 0 };
    bool settable;

    list_device_properties(&names);
    settable = strlist_has(&names, property);
    strlist_free(&names);
    for (size_t i = 0; of_ip && i < ARRAY_LENGTH(of_addresses); i++)
        settable = settable || text_equal(property + strlen("ipv4."), of_addresses[i]);
    return settable;
}

static struct strlist command_with(const char *verb, const char *key, const char *value)
{
    struct strlist command = { 0 };

    strlist_add(&command, "nmcli");
    strlist_add(&command, "connection");
    strlist_add(&command, verb);
    strlist_add(&command, key);
    strlist_add(&command, value);
    return command;
}

static struct strlist command_on(const char *verb, const char *uuid)
{
    return command_with(verb, "uuid", uuid);
}

static void add_pair(struct strlist *command, const char *property, const char *value)
{
    strlist_add(command, property);
    strlist_add(command, value);
}

/* Appends the connection's present IP properties to the command. With "all", it also appends the
 * other properties that Railyard may have set. */
static void add_old_values(struct strlist *command, const struct nm_connection *connection,
                           bool all)
{
    struct strlist names = { 0 };

    if (all)
        list_device_properties(&names);
    FOR_EACH (name, &names)
        if (*nm_get(connection, *name))
            add_pair(command, *name, nm_get(connection, *name));
    strlist_free(&names);
    for (size_t i = 0; i < 2 * ARRAY_LENGTH(of_addresses); i++) {
        char *property = xasprintf("ipv%c.%s", i % 2 ? '6' : '4', of_addresses[i / 2]);

        if (*nm_get(connection, property))
            add_pair(command, property, nm_get(connection, property));
        free(property);
    }
}

void nm_ensure_properties(const struct nm_connection *connection, const struct pairs *wanted,
                          struct ifname link, struct config_edits *edits)
{
    const char *uuid = nm_get(connection, "connection.uuid");
    struct strlist command = command_on("modify", uuid), undo = command_on("modify", uuid);
    bool joins = text_is_set(pairs_get(wanted, "connection.master")) &&
                 !*nm_get(connection, "connection.master");
    size_t bare = command.count;

    FOR_EACH (pair, wanted) {
        if (!nm_has(connection, pair->name, pair->value)) {
            add_pair(&command, pair->name, pair->value);
            add_pair(&undo, pair->name, nm_get(connection, pair->name));
        }
    }
    if (joins) /* a profile loses its IP settings when it becomes a member */
        add_old_values(&undo, connection, false);
    if (command.count > bare)
        edits_add_command(edits, "update the profile", nm_get(connection, "connection.id"), link,
                          &command, &undo);
    strlist_free(&command);
    strlist_free(&undo);
}

/* Older versions of nmcli, such as 1.30, refuse a UUID for a new profile. So the undo goes by the
 * name, and would also delete any other profile of that name. */
int nm_ensure_new(const struct nm_store *store, const struct profile *profile,
                  const struct pairs *wanted, struct config_edits *edits, struct error *err)
{
    const char *id = pairs_get(wanted, "connection.id");
    struct strlist command, undo;

    FOR_EACH (connection, store)
        if (text_equal(nm_get(connection, "connection.id"), id) && !nm_is_ours(connection))
            return error_set(err, ERR_REFUSED,
                             "the profile %s exists, but is not for %s; rename or delete it", id,
                             profile->link.name.text);
    command = command_with("add", "connection.type", nm_type_of(profile));
    undo = command_with("delete", "id", id);
    FOR_EACH (pair, wanted)
        if (*pair->value)
            add_pair(&command, pair->name, pair->value);
    edits_add_command(edits, "add the profile", id, profile->link.name, &command, &undo);
    return 0;
}

void nm_ensure_absent(const struct nm_connection *connection, struct config_edits *edits)
{
    const char *uuid = nm_get(connection, "connection.uuid");
    struct strlist command = command_on("delete", uuid);
    struct strlist undo =
        command_with("add", "connection.type", nm_get(connection, "connection.type"));

    add_old_values(&undo, connection, true);
    edits_add_command(edits, "delete the profile", nm_get(connection, "connection.id"),
                      ifname_of(nm_get(connection, "connection.interface-name")), &command, &undo);
}

void nm_ensure_down(const struct nm_connection *connection, struct ifname link,
                    struct config_edits *edits)
{
    const char *uuid = nm_get(connection, "connection.uuid");
    struct strlist command = command_on("down", uuid), undo = command_on("up", uuid);

    edits_add_command(edits, "deactivate the profile", nm_get(connection, "connection.id"), link,
                      &command, &undo);
}

int nm_reapply_addresses(const struct nm_connection *connection, const char *link, double deadline,
                         struct error *err)
{
    struct strlist command = { 0 };
    int result;

    add_pair(&command, "nmcli", "device");
    add_pair(&command, "modify", link);
    for (size_t i = 0; i < 2 * ARRAY_LENGTH(of_addresses); i++) {
        char *property = xasprintf("ipv%c.%s", i % 2 ? '6' : '4', of_addresses[i / 2]);
        const char *value = nm_get(connection, property);

        if (!*value && text_ends_with(property, ".method")) /* a member has no IP settings */
            value = i % 2 ? "ignore" : "disabled";
        if (*value || !strstr(property, ".route-")) /* a number cannot be empty */
            add_pair(&command, property, value);
        free(property);
    }
    result = process_check_list(&command, deadline, NULL, err);
    strlist_free(&command);
    return result;
}
