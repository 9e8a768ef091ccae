#include "postscripts/network/persist/nm_store.h"

#include <string.h>

#include "common/text.h"
#include "postscripts/network/persist/backend.h"
#include "postscripts/system/process.h"

/* CHARSET is set because nmcli prints "?" for each non-ASCII character in the C locale, which may
 * be the only locale that a node has. */
#define QUERY "env CHARSET=UTF-8 nmcli --terse --escape no --fields "

const char *nm_get(const struct nm_connection *connection, const char *property)
{
    const char *value = pairs_get(&connection->properties, property);

    if (text_ends_with(property, ".mtu") && text_equal(value, "auto"))
        return "0";
    return value ? value : "";
}

bool nm_is_description(const struct nm_connection *connection)
{
    return connection->in_memory && text_equal(nm_get(connection, "connection.autoconnect"), "no");
}

bool nm_is_ours(const struct nm_connection *connection)
{
    const char *id = nm_get(connection, "connection.id");

    return text_starts_with(id, OWN_PROFILE_PREFIX) &&
           text_equal(id + strlen(OWN_PROFILE_PREFIX),
                      nm_get(connection, "connection.interface-name"));
}

bool nm_serves_many(const struct nm_connection *connection)
{
    return text_starts_with(nm_get(connection, "connection.multi-connect"), "3");
}

static struct nm_connection *find(const struct nm_store *store, const char *uuid)
{
    FOR_EACH (connection, store)
        if (text_equal(nm_get(connection, "connection.uuid"), uuid))
            return connection;
    return NULL;
}

/* Calls "take" for each line "KEY:VALUE" that the command prints. */
static int ask(const struct strlist *command, double deadline,
               void (*take)(const char *, const char *, void *), void *context, struct error *err)
{
    struct buffer answer = { 0 };
    struct strlist lines = { 0 };
    int result = process_check_list(command, deadline, &answer, err);

    strlist_split(&lines, result == 0 ? buffer_text(&answer) : NULL, "\n");
    FOR_EACH (line, &lines) {
        char *colon = strchr(*line, ':');

        if (colon) {
            *colon = '\0';
            take(*line, colon + 1, context);
        }
    }
    strlist_free(&lines);
    buffer_free(&answer);
    return result;
}

/* Reads one line of the list of profiles. "rest" is "DEVICE:FILENAME". */
static void take_row(const char *uuid, const char *rest, void *context)
{
    size_t length = strcspn(rest, ":");
    struct nm_store *store = context;
    struct nm_connection *connection = find(store, uuid);

    /* the line is a warning of nmcli */
    if (!*uuid || uuid[strspn(uuid, TEXT_DIGITS "abcdefABCDEF-")])
        return;
    if (!connection) {
        connection = APPEND(store);
        pairs_set(&connection->properties, "connection.uuid", uuid);
    }
    if (length)
        strlist_add_owned(&connection->devices, xstrndup(rest, length));
    connection->in_memory =
        !rest[length] || !rest[length + 1] || text_starts_with(rest + length, ":/run/");
}

/* The state of reading the profiles' properties. Each profile starts with its id, followed by its
 * UUID, and a warning may come between the two. */
struct details {
    struct nm_store *store;
    struct nm_connection *current;
    char *id;
};

static void take_detail(const char *property, const char *value, void *context)
{
    struct details *details = context;

    if (text_equal(property, "connection.id")) {
        free(details->id);
        details->id = xstrdup(value);
    } else if (text_equal(property, "connection.uuid")) {
        details->current = find(details->store, value);
        if (details->current && details->id)
            pairs_set(&details->current->properties, "connection.id", details->id);
    } else if (details->current && !property[strspn(property, TEXT_LETTERS TEXT_DIGITS "._-")]) {
        pairs_set(&details->current->properties, property, value);
    }
}

int nm_store_read(struct nm_store *store, double deadline, struct error *err)
{
    struct details details = { store };
    struct strlist list = { 0 }, show = { 0 };
    int result;

    *store = (struct nm_store){ 0 };
    strlist_split(&list, QUERY "UUID,DEVICE,FILENAME connection show", " ");
    strlist_split(&show, QUERY "profile connection show", " ");
    result = ask(&list, deadline, take_row, store, err);
    FOR_EACH (connection, store) {
        strlist_add(&show, "uuid");
        strlist_add(&show, nm_get(connection, "connection.uuid"));
    }
    if (result == 0 && store->count)
        result = ask(&show, deadline, take_detail, &details, err);
    free(details.id);
    strlist_free(&list);
    strlist_free(&show);
    return result < 0 ? error_prefix(err, "nmcli cannot list the profiles") : 0;
}

static void take_device_detail(const char *property, const char *value, void *context)
{
    struct nm_store *devices = context;

    if (text_equal(property, "GENERAL.DEVICE"))
        (void)APPEND(devices);
    if (devices->count)
        pairs_set(&devices->items[devices->count - 1].properties, property, value);
}

int nm_devices_read(struct nm_store *devices, double deadline, struct error *err)
{
    struct strlist show = { 0 };
    int result;

    *devices = (struct nm_store){ 0 };
    strlist_split(&show,
                  QUERY "GENERAL.DEVICE,GENERAL.TYPE,GENERAL.DRIVER,GENERAL.HWADDR,GENERAL.STATE "
                        "device show",
                  " ");
    result = ask(&show, deadline, take_device_detail, devices, err);
    strlist_free(&show);
    return result < 0 ? error_prefix(err, "nmcli cannot list the devices") : 0;
}

void nm_store_free(struct nm_store *store)
{
    FOR_EACH (connection, store) {
        pairs_free(&connection->properties);
        strlist_free(&connection->devices);
    }
    free(store->items);
    *store = (struct nm_store){ 0 };
}

/* Returns a form of the value that can be compared. Some versions of nmcli print a bond's options
 * that are 0, and the /32 of a rule, so both are dropped. */
static char *canonical(const char *value, bool ordered)
{
    struct strlist words = { 0 }, kept = { 0 };
    char *joined;

    strlist_split(&words, value, ", ");
    FOR_EACH (word, &words) {
        if (text_ends_with(*word, strchr(*word, ':') ? "/128" : "/32"))
            *strrchr(*word, '/') = '\0';
        if (!text_ends_with(*word, "=0"))
            strlist_add(&kept, *word);
    }
    if (!ordered)
        strlist_sort(&kept);
    joined = strlist_join(&kept, " ");
    strlist_free(&words);
    strlist_free(&kept);
    return joined;
}

static bool mean_the_same(const char *a, const char *b, bool ordered)
{
    char *first = canonical(a, ordered), *second = canonical(b, ordered);
    bool same = text_equal(first, second);

    free(first);
    free(second);
    return same;
}

bool nm_has(const struct nm_connection *connection, const char *property, const char *value)
{
    return mean_the_same(nm_get(connection, property), value, strstr(property, ".dns") != NULL);
}

bool nm_lists(const char *list, const char *entry)
{
    struct strlist entries = { 0 };
    bool found = false;

    strlist_split(&entries, list, ",");
    FOR_EACH (other, &entries)
        found = found || mean_the_same(*other, entry, false);
    strlist_free(&entries);
    return found;
}
