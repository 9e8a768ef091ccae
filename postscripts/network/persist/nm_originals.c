#include "postscripts/network/persist/nm_originals.h"

#include <string.h>

#include "common/state_file.h"
#include "common/text.h"
#include "common/wire/frame.h"
#include "postscripts/network/persist/nm_commands.h"
#include "postscripts/system/textfile.h"

#define DIRECTORY WIRE_NODE_DIR "/networkmanager"

static const struct state_file_format format = {
    1, "remove it, and its profile will not be restored"
};

struct original {
    char *path;
    struct ifname link; /* empty if nothing is saved */
    bool taken;         /* if false, only its autoconnect was turned off */
    bool held_ip;       /* the link, or its bond or bridge, had the node's own address */
    struct nm_connection was;
};

static char *path_of(const struct nm_connection *connection)
{
    return xasprintf(DIRECTORY "/%s.json", nm_get(connection, "connection.uuid"));
}

static void original_free(struct original *original)
{
    free(original->path);
    pairs_free(&original->was.properties);
}

static int parse(struct original *original, const char *text, struct error *err)
{
    json_t *object = state_file_parse(&format, original->path, text, strlen(text), err), *value;
    json_t *properties = json_object_get(object, "properties");
    const char *link = json_string_value(json_object_get(object, "link")), *name;
    bool valid = text_is_set(link) && json_is_object(properties);

    if (!object)
        return -1;
    original->link = ifname_of(link ? link : "");
    original->taken = json_is_true(json_object_get(object, "taken"));
    original->held_ip = json_is_true(json_object_get(object, "held_ip"));
    json_object_foreach (properties, name, value) {
        char *old = json_to_text(value);

        valid = valid && old;
        if (old)
            pairs_set(&original->was.properties, name, old);
        free(old);
    }
    json_decref(object);
    return valid ? 0 : state_file_damaged(&format, original->path, err);
}

/* The caller frees *original, even after a failure. */
static int load(struct original *original, const struct nm_connection *connection,
                struct error *err)
{
    char *text;
    int result;

    *original = (struct original){ path_of(connection) };
    result = textfile_read(original->path, &text, err);
    if (text)
        result = parse(original, text, err);
    free(text);
    return result;
}

static int ensure_stored(const struct original *original, struct config_edits *edits,
                         struct error *err)
{
    json_t *object = state_file_create(&format), *properties = json_must(json_object());
    struct buffer text = { 0 };
    int result;

    FOR_EACH (pair, &original->was.properties)
        json_put(properties, pair->name, json_from_text(pair->value));
    json_put(object, "link", json_string(original->link.text));
    json_put(object, "taken", json_boolean(original->taken));
    json_put(object, "held_ip", json_boolean(original->held_ip));
    json_put(object, "properties", properties);
    json_append_to(&text, object);
    buffer_add_char(&text, '\n');
    result = edits_ensure_inert_file(edits, original->path, buffer_text(&text), 0600, err);
    buffer_free(&text);
    json_decref(object);
    return result;
}

/* Gets the connection's addresses and routes, without the routes that setroute added while the link
 * was unmanaged. */
static void list_without_ours(const struct nm_connection *connection, struct ifname link,
                              const struct backend_input *input, struct pairs *lists)
{
    struct net_config routes = { 0 };
    struct backend_input narrowed = *input;

    FOR_EACH (known, &input->old_ledger->objects)
        if (known->origin == ORIGIN_ROUTES)
            *APPEND(&routes.objects) = *known;
    narrowed.old_ledger = &routes;
    nm_properties_of(&(struct profile){ .link.name = link, .foreign = true }, connection, &narrowed,
                     lists);
    net_config_free(&routes);
}

static bool leads_to_ip(const struct profile *profile, const struct profiles *profiles)
{
    return profile && (profile->holds_ip ||
                       leads_to_ip(profiles_find(profiles, profile->link.master), profiles));
}

int nm_original_save(const struct nm_connection *connection, const struct profile *profile,
                     bool taken, const struct backend_input *input, struct config_edits *edits,
                     struct error *err)
{
    struct original original;
    struct pairs lists = { 0 };
    int result = load(&original, connection, err);

    if (result == 0 && !ifname_is_set(original.link)) {
        original.link = profile->link.name;
        original.held_ip = leads_to_ip(profile, input->profiles);
        list_without_ours(connection, original.link, input, &lists);
        /* All IP settings are saved, because a profile loses them when it becomes a member. */
        FOR_EACH (pair, &connection->properties) {
            const char *list = pairs_get(&lists, pair->name);

            if (nm_is_settable(pair->name) || text_starts_with(pair->name, "ipv"))
                pairs_set(&original.was.properties, pair->name,
                          list ? list : nm_get(connection, pair->name));
        }
    }
    original.taken = original.taken || taken;
    if (result == 0)
        result = ensure_stored(&original, edits, err);
    pairs_free(&lists);
    original_free(&original);
    return result;
}

/* True if the profile creates its link, as that of a bond does. */
static bool creates_link(const struct nm_connection *connection)
{
    for (enum link_kind kind = 0; kind < LINK_KIND_COUNT; kind++) {
        const char *property = link_ops(kind)->networkmanager.properties[0];

        if (property && *nm_get(connection, property))
            return true;
    }
    return false;
}

/* Returns the reason why the restored profile must not connect automatically, or NULL if it may. */
static const char *obstacle_to(const struct original *original, const struct backend_input *input)
{
    const struct nm_connection *was = &original->was;
    const struct link *live = net_link(input->net, original->link);

    if (profiles_find(input->profiles, original->link))
        return "its link is now of another kind";
    if (creates_link(was) && !live)
        return "its link was deleted";
    if (*nm_get(was, "connection.master") && !(live && ifname_is_set(live->master)))
        return "its link has left its bond or bridge";
    if (profiles_overlap(input->profiles, nm_get(was, "ipv4.addresses")) ||
        profiles_overlap(input->profiles, nm_get(was, "ipv6.addresses")))
        return "its subnet is now on another link";
    FOR_EACH (profile, input->profiles) /* DHCP would assign that address a second time */
        if (original->held_ip && profile->holds_ip &&
            text_equal(nm_get(was, "ipv4.method"), "auto"))
            return "the node's address is now on another link";
    return NULL;
}

/* Restoring takes two rounds, because a member's profile has no IP settings. The first round brings
 * them back with their default values. Only then can the second see which of them differ from the
 * saved ones. */
static int restore(const struct nm_connection *connection, const struct original *original,
                   const struct backend_input *input, struct config_edits *edits, struct error *err)
{
    const char *obstacle = text_equal(nm_get(&original->was, "connection.autoconnect"), "yes")
                               ? obstacle_to(original, input)
                               : NULL;
    bool first_round = nm_is_ours(connection);
    struct pairs wanted = { 0 };

    FOR_EACH (pair, &original->was.properties)
        if (first_round ? nm_is_settable(pair->name)
                        : original->taken || text_equal(pair->name, "connection.autoconnect"))
            pairs_set(&wanted, pair->name, pair->value);
    if (obstacle) {
        pairs_set(&wanted, "connection.autoconnect", "no");
        strlist_addf(&edits->warnings,
                     "the profile '%s' is restored, but no longer comes up by itself, since %s",
                     nm_get(&original->was, "connection.id"), obstacle);
    }
    /* Deactivate the profile while it still has our addresses, so that the old ones never come
     * up. */
    if (first_round && connection->devices.count &&
        text_equal(pairs_get(&wanted, "connection.autoconnect"), "no"))
        nm_ensure_down(connection, original->link, edits);
    nm_ensure_properties(connection, &wanted, original->link, edits);
    pairs_free(&wanted);
    return first_round ? 0 : edits_ensure_inert_file(edits, original->path, NULL, 0600, err);
}

int nm_original_restore(const struct nm_connection *connection, bool replaced,
                        const struct backend_input *input, struct config_edits *edits,
                        struct error *err)
{
    struct original original;
    int result = load(&original, connection, err) < 0 ? -1 : ifname_is_set(original.link);

    if (result > 0 && (replaced || !profiles_find(input->profiles, original.link)) &&
        restore(connection, &original, input, edits, err) < 0)
        result = -1;
    original_free(&original);
    return result;
}

int nm_originals_sweep(const struct nm_store *store, struct config_edits *edits, struct error *err)
{
    struct strlist paths = { 0 };
    int result = 0;

    textfile_match(DIRECTORY "/*.json", &paths);
    FOR_EACH (connection, store) {
        char *path = path_of(connection);

        strlist_remove(&paths, path);
        free(path);
    }
    FOR_EACH (path, &paths)
        if (result == 0)
            result = edits_ensure_inert_file(edits, *path, NULL, 0600, err);
    strlist_free(&paths);
    return result;
}
