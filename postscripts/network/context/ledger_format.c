/* Converts the ledger to and from JSON. Later releases must be able to read it, so add keys, but
 * never change the meaning of one. Only the settings that Railyard controls are written, so that
 * the text stays the same from run to run. */
#include <string.h>

#include "common/state_file.h"
#include "common/text.h"
#include "postscripts/network/context/ledger.h"
#include "postscripts/network/kinds/link_ops.h"

static const struct state_file_format format = {
    1, "remove it, and the next run will record the defined settings again"
};

/* in the order of the bits */
static const char *const control_names[] = { "mtu", "mode", "master", "tunables" };
static const char *const origin_names[ORIGIN_COUNT] = { "foreign", "nic", "carried", "routes" };
static const char *const mode_names[] = { "unset", "datagram", "connected" };

/* Zero, false and "" are not written. A missing key reads back as one of them. */
static void put_number(json_t *json, const char *key, unsigned number)
{
    if (number)
        json_put(json, key, json_integer(number));
}

static void put_flag(json_t *json, const char *key, bool flag)
{
    if (flag)
        json_put(json, key, json_true());
}

static void put_name(json_t *json, const char *key, const char *name)
{
    json_put_if_set(json, key, *name ? name : NULL);
}

static json_t *format_settings(const struct link *link, unsigned controls)
{
    json_t *json = json_must(json_object());

    put_number(json, "mtu", controls & CONTROL_MTU ? link->mtu : 0);
    put_name(json, "mode", controls & CONTROL_MODE ? mode_names[link->mode] : "");
    put_name(json, "master", controls & CONTROL_MASTER ? link->master.text : "");
    for (int i = 0; controls & CONTROL_TUNABLES && i < TUNABLE_COUNT; i++)
        put_number(json, tunable_names[i], link->tunables[i]);
    return json;
}

static json_t *format_bond(const struct bond_options *bond, bool given)
{
    json_t *json = json_must(json_object());

    for (int i = 0; i < BOND_OPTION_COUNT; i++)
        if (given ? bond_option_is_given(bond, i)
                  : !bond_option_is_given(bond, i) && bond->values[i] && i != BOND_FAIL_OVER_MAC)
            json_put(json, bond_option_info[i].name, json_integer(bond->values[i]));
    put_name(json, "primary", given ? bond->primary : "");
    return json;
}

static json_t *format_link(const struct managed_link *managed)
{
    const struct link *link = &managed->link;
    /* An MTU or a mode that others have set is stored too, because even a run that skips this link
     * must write it to the network manager's files. An MTU that was not stored reads back as 0. */
    bool set_by_others = link->kind == LINK_ETHERNET
                             ? managed->before.mtu && managed->before.mtu != ETHERNET_MTU
                             : link->kind == LINK_IPOIB && managed->before.mode == IPOIB_CONNECTED;
    unsigned both = set_by_others || managed->controls & (CONTROL_MTU | CONTROL_MODE)
                        ? CONTROL_MTU | CONTROL_MODE
                        : 0;
    json_t *json = json_must(json_object()), *controls = json_must(json_array());
    json_t *before =
        format_settings(&managed->before, both | (managed->controls & CONTROL_TUNABLES));

    for (size_t i = 0; i < ARRAY_LENGTH(control_names); i++)
        if (managed->controls & 1U << i)
            json_push(controls, json_string(control_names[i]));
    put_flag(before, "up", managed->before.up);
    put_name(json, "name", link->name.text);
    put_name(json, "kind", link_ops(link->kind)->name);
    put_name(json, "nic", managed->nic.text);
    put_name(json, "owner", managed->owner.text);
    put_name(json, "parent", link->parent.text);
    put_number(json, "tag", link_ops(link->kind)->is_virtual ? link->tag : 0);
    put_flag(json, "infiniband", link->infiniband);
    put_flag(json, "described", managed->described);
    put_flag(json, "commanded", managed->commanded);
    put_flag(json, "made", managed->made);
    put_flag(json, "install", managed->install);
    put_flag(json, "transient", managed->transient);
    json_put(json, "controls", controls);
    json_put(json, "set", format_settings(link, managed->controls));
    json_put(json, "before", before);
    if (link->kind == LINK_BOND && managed->described) {
        json_put(json, "bond", format_bond(&link->bond, true));
        json_put(json, "bond_defaults", format_bond(&link->bond, false));
    }
    put_flag(json, "mode_refused", managed->mode_refused);
    put_number(json, "mtu_refused", managed->mtu_refused);
    return json;
}

static json_t *format_object(const struct managed_object *managed)
{
    const struct net_object *object = &managed->object;
    json_t *json = json_must(json_object());

    put_name(json, "kind", net_object_kind_names[object->kind]);
    put_name(json, "link", object->link.text);
    put_name(json, "subnet", subnet_text(&object->subnet).text);
    put_name(json, "via", object->via.version ? address_text(&object->via).text : "");
    put_number(json, "table", object->table);
    put_number(json, "metric", object->metric);
    put_name(json, "owner", managed->owner.text);
    put_name(json, "origin", origin_names[managed->origin]);
    return json;
}

char *ledger_format(const struct ledger *ledger)
{
    json_t *json = state_file_create(&format);
    json_t *links = json_must(json_array()), *items = json_must(json_array());
    bool needs_boot = ledger->driver_restarted;
    struct buffer text = { 0 };

    FOR_EACH (managed, &ledger->config.links) {
        json_push(links, format_link(managed));
        needs_boot = needs_boot || managed->mode_refused || managed->mtu_refused;
    }
    FOR_EACH (managed, &ledger->config.objects)
        json_push(items, format_object(managed));
    put_name(json, "boot", needs_boot ? ledger->boot : "");
    put_flag(json, "driver_restarted", ledger->driver_restarted);
    json_put(json, "links", links);
    json_put(json, "items", items);
    json_append_to(&text, json);
    buffer_add_char(&text, '\n');
    json_decref(json);
    return buffer_take(&text);
}

static unsigned get_number(const json_t *json, const char *key)
{
    return (unsigned)json_integer_value(json_object_get(json, key));
}

static bool get_flag(const json_t *json, const char *key)
{
    return json_is_true(json_object_get(json, key));
}

static struct label get_label(const json_t *json, const char *key)
{
    char *text = json_to_text(json_object_get(json, key));
    struct label label = label_of(text ? text : "");

    free(text);
    return label;
}

static struct ifname get_name(const json_t *json, const char *key)
{
    return ifname_of(get_label(json, key).text);
}

/* Returns the index of the text in "names". If it is not there, clears *valid. */
static unsigned position(const json_t *text, const char *const *names, size_t count, bool *valid)
{
    for (unsigned i = 0; i < count; i++)
        if (text_equal(json_string_value(text), names[i]))
            return i;
    *valid = false;
    return 0;
}

static void parse_settings(const json_t *json, struct link *link, bool *valid)
{
    const json_t *mode = json_object_get(json, "mode");

    link->mtu = get_number(json, "mtu");
    link->mode = mode ? position(mode, mode_names, ARRAY_LENGTH(mode_names), valid) : IPOIB_UNSET;
    link->master = get_name(json, "master");
    link->up = get_flag(json, "up");
    for (int i = 0; i < TUNABLE_COUNT; i++)
        link->tunables[i] = get_number(json, tunable_names[i]);
}

static void parse_link(const json_t *json, bool same_boot, struct managed_link *managed,
                       bool *valid)
{
    const json_t *controls = json_object_get(json, "controls"),
                 *bond = json_object_get(json, "bond");
    struct link *link = &managed->link;

    parse_settings(json_object_get(json, "set"), link, valid);
    parse_settings(json_object_get(json, "before"), &managed->before, valid);
    link->name = get_name(json, "name");
    if (!link_kind_parse(json_string_value(json_object_get(json, "kind")), &link->kind))
        *valid = false;
    link->parent = get_name(json, "parent");
    link->tag = get_number(json, "tag");
    link->infiniband = get_flag(json, "infiniband");
    link->up = true;
    managed->nic = get_label(json, "nic");
    managed->owner = get_label(json, "owner");
    managed->described = get_flag(json, "described");
    managed->commanded = get_flag(json, "commanded");
    managed->made = get_flag(json, "made");
    managed->install = get_flag(json, "install");
    managed->transient = get_flag(json, "transient");
    managed->mode_refused = same_boot && get_flag(json, "mode_refused");
    managed->mtu_refused = same_boot ? get_number(json, "mtu_refused") : 0;
    for (size_t i = 0; i < json_array_size(controls); i++)
        managed->controls |= 1U << position(json_array_get(controls, i), control_names,
                                            ARRAY_LENGTH(control_names), valid);
    for (int i = 0; i < BOND_OPTION_COUNT; i++) {
        bool given = json_object_get(bond, bond_option_info[i].name);

        link->bond.values[i] = get_number(given ? bond : json_object_get(json, "bond_defaults"),
                                          bond_option_info[i].name);
        link->bond.given |= given ? 1U << i : 0;
    }
    memcpy(link->bond.primary, get_name(bond, "primary").text, sizeof(link->bond.primary));
    *valid = *valid && ifname_is_set(link->name);
}

static void parse_object(const json_t *json, struct managed_object *managed, bool *valid)
{
    struct label via = get_label(json, "via");
    struct net_object *object = &managed->object;
    struct error err;

    object->kind = position(json_object_get(json, "kind"), net_object_kind_names,
                            NET_OBJECT_KIND_COUNT, valid);
    object->link = get_name(json, "link");
    object->table = get_number(json, "table");
    object->metric = get_number(json, "metric");
    managed->owner = get_label(json, "owner");
    managed->origin = position(json_object_get(json, "origin"), origin_names, ORIGIN_COUNT, valid);
    if (subnet_parse(get_label(json, "subnet").text, NULL, &object->subnet, &err) < 0 ||
        (*via.text && address_parse(via.text, &object->via, &err) < 0))
        *valid = false;
}

int ledger_parse(struct ledger *ledger, const char *text, struct error *err)
{
    json_t *json = state_file_parse(&format, LEDGER_PATH, text, strlen(text), err);
    const json_t *links = json_object_get(json, "links"), *items = json_object_get(json, "items");
    bool same_boot = text_equal(get_label(json, "boot").text, ledger->boot);
    bool valid = json_is_array(links) && json_is_array(items);

    if (!json)
        return -1;
    ledger->driver_restarted = same_boot && get_flag(json, "driver_restarted");
    for (size_t i = 0; valid && i < json_array_size(links); i++)
        parse_link(json_array_get(links, i), same_boot, APPEND(&ledger->config.links), &valid);
    for (size_t i = 0; valid && i < json_array_size(items); i++)
        parse_object(json_array_get(items, i), APPEND(&ledger->config.objects), &valid);
    json_decref(json);
    return valid ? 0 : state_file_damaged(&format, LEDGER_PATH, err);
}
