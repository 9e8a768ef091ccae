#include "common/wire/rail.h"

#include <inttypes.h>
#include <stddef.h>
#include <string.h>

#include "common/text.h"

const char *const rail_counter_names[RAIL_COUNTER_COUNT] = {
    "symbol_error",
    "link_error_recovery",
    "link_downed",
    "port_rcv_errors",
    "port_rcv_remote_physical_errors",
    "port_rcv_switch_relay_errors",
    "port_xmit_discards",
    "port_xmit_constraint_errors",
    "port_rcv_constraint_errors",
    "local_link_integrity_errors",
    "excessive_buffer_overrun_errors",
    "VL15_dropped",
};

static const char *const cabling_names[] = { NULL, "right", "wrong", "split" };

#define FIELD(key, type, member)                                                                   \
    {                                                                                              \
        key, type, offsetof(struct rail_record, member), sizeof(((struct rail_record *)0)->member) \
    }

static const struct rail_field {
    const char *key;
    enum { FIELD_TEXT, FIELD_NUMBER, FIELD_GUID, FIELD_FLAG } type;
    size_t offset, size;
} fields[] = {
    FIELD("nic", FIELD_TEXT, nic),
    FIELD("interface", FIELD_TEXT, interface),
    FIELD("network", FIELD_TEXT, network),
    FIELD("group", FIELD_TEXT, group),
    FIELD("optional", FIELD_FLAG, optional),
    FIELD("adapter", FIELD_TEXT, adapter),
    FIELD("port", FIELD_NUMBER, port),
    FIELD("state", FIELD_TEXT, state),
    FIELD("guid", FIELD_GUID, guid),
    FIELD("lid", FIELD_NUMBER, lid),
    FIELD("width", FIELD_NUMBER, lanes),
    FIELD("speed", FIELD_TEXT, speed),
    FIELD("firmware", FIELD_TEXT, firmware),
    FIELD("subnet_prefix", FIELD_GUID, seen.prefix),
    FIELD("sm_lid", FIELD_NUMBER, manager_lid),
    FIELD("sm_guid", FIELD_GUID, seen.manager),
    FIELD("switch_guid", FIELD_GUID, seen.leaf),
    FIELD("switch_port", FIELD_NUMBER, leaf_port),
    FIELD("witness", FIELD_GUID, witness),
    FIELD("found_on", FIELD_TEXT, found_on),
    FIELD("accepted", FIELD_FLAG, accepted),
    FIELD("new_sm", FIELD_FLAG, has_new_manager),
    FIELD("good_subnet_prefix", FIELD_GUID, good.prefix),
    FIELD("good_sm_guid", FIELD_GUID, good.manager),
    FIELD("good_switch_guid", FIELD_GUID, good.leaf),
};

void rail_copy_text(char *place, size_t size, const char *text)
{
    size_t length = text ? strnlen(text, size - 1) : 0;

    for (size_t i = 0; i < length; i++)
        place[i] = (char)(text[i] < ' ' || text[i] > '~' ? '?' : text[i]);
    place[length] = '\0';
}

static json_t *guid_encode(uint64_t guid)
{
    return json_must(json_sprintf("0x%016" PRIx64, guid));
}

static uint64_t guid_decode(const json_t *value)
{
    const char *text = json_string_value(value);

    return text && text_starts_with(text, "0x") && strlen(text) == 18 &&
                   strspn(text + 2, TEXT_HEX_DIGITS) == 16
               ? strtoull(text, NULL, 16)
               : 0;
}

static int64_t number_decode(const json_t *value, int64_t most)
{
    json_int_t number = json_integer_value(value);

    return number > 0 && number <= most ? number : 0;
}

static void put_field(json_t *object, const struct rail_field *field, const void *place)
{
    if (field->type == FIELD_TEXT && *(const char *)place)
        json_put(object, field->key, json_string(place));
    else if (field->type == FIELD_NUMBER && *(const unsigned *)place)
        json_put(object, field->key, json_integer(*(const unsigned *)place));
    else if (field->type == FIELD_GUID && *(const uint64_t *)place)
        json_put(object, field->key, guid_encode(*(const uint64_t *)place));
    else if (field->type == FIELD_FLAG && *(const bool *)place)
        json_put(object, field->key, json_true());
}

static void take_field(const json_t *value, const struct rail_field *field, void *place)
{
    if (field->type == FIELD_TEXT)
        rail_copy_text(place, field->size, json_string_value(value));
    else if (field->type == FIELD_NUMBER)
        *(unsigned *)place = (unsigned)number_decode(value, UINT32_MAX);
    else if (field->type == FIELD_GUID)
        *(uint64_t *)place = guid_decode(value);
    else
        *(bool *)place = json_is_true(value);
}

json_t *rail_encode(const struct rail_record *rail)
{
    json_t *object = json_must(json_object());

    for (size_t i = 0; i < ARRAY_LENGTH(fields); i++)
        put_field(object, &fields[i], (const char *)rail + fields[i].offset);
    json_put(object, "rate", json_real(rail->rate));
    json_put_if_set(object, "cabling", cabling_names[rail->cabling]);
    if (rail->read_at)
        json_put(object, "read_at_ms", json_integer(rail->read_at));
    if (rail->has_counters) {
        json_t *errors = json_must(json_object());

        for (size_t i = 0; i < RAIL_COUNTER_COUNT; i++)
            if (rail->counters[i])
                json_put(errors, rail_counter_names[i],
                         json_integer((json_int_t)rail->counters[i]));
        json_put(object, "errors", errors);
    }
    return object;
}

void rail_decode(const json_t *object, struct rail_record *rail)
{
    const json_t *errors = json_object_get(object, "errors");
    double rate = json_number_value(json_object_get(object, "rate"));

    *rail = (struct rail_record){
        .rate = rate > 0 && rate < 1e6 ? rate : 0,
        .has_counters = json_is_object(errors),
        .read_at = number_decode(json_object_get(object, "read_at_ms"), INT64_MAX),
    };
    for (size_t i = 0; i < ARRAY_LENGTH(fields); i++)
        take_field(json_object_get(object, fields[i].key), &fields[i],
                   (char *)rail + fields[i].offset);
    for (size_t i = 0; json_object_size(errors) && i < RAIL_COUNTER_COUNT; i++)
        rail->counters[i] =
            (uint64_t)number_decode(json_object_get(errors, rail_counter_names[i]), INT64_MAX);
    for (enum rail_cabling cabling = CABLING_RIGHT; cabling <= CABLING_SPLIT; cabling++)
        if (text_equal(json_string_at(object, "cabling"), cabling_names[cabling]))
            rail->cabling = cabling;
}

json_t *rails_encode(const struct rail_records *rails)
{
    json_t *array = json_must(json_array());

    FOR_EACH (rail, rails)
        json_push(array, rail_encode(rail));
    return array;
}

void rails_decode(const json_t *array, struct rail_records *rails)
{
    *rails = (struct rail_records){ 0 };
    for (size_t i = 0; i < json_array_size(array) && i < MOST_RAILS_OF_NODE; i++)
        if (text_is_set(json_string_at(json_array_get(array, i), "nic")))
            rail_decode(json_array_get(array, i), APPEND(rails));
}

bool rail_is_same(const struct rail_record *a, const struct rail_record *b)
{
    for (size_t i = 0; i < ARRAY_LENGTH(fields); i++)
        if (memcmp((const char *)a + fields[i].offset, (const char *)b + fields[i].offset,
                   fields[i].size) != 0)
            return false;
    return a->rate == b->rate && a->cabling == b->cabling && a->has_counters == b->has_counters &&
           memcmp(a->counters, b->counters, sizeof(a->counters)) == 0;
}

bool rail_shows_its_fabric(const struct rail_record *rail, bool knows_switch, bool knows_manager)
{
    if (!rail->seen.prefix || rail->cabling == CABLING_WRONG)
        return false;
    return rail->accepted || ((rail->seen.manager || !knows_manager) &&
                              (rail->seen.leaf || !knows_switch || rail->cabling == CABLING_RIGHT));
}

const struct rail_record *rail_named(const struct rail_records *rails, const char *nic)
{
    FOR_EACH (rail, rails)
        if (*nic && text_equal(rail->nic, nic))
            return rail;
    return NULL;
}

const struct rail_record *rail_swapped_with(const struct rail_records *rails,
                                            const struct rail_record *rail)
{
    const struct rail_record *other = rail_named(rails, rail->found_on);
    const struct rail_record *back = other ? rail_named(rails, other->found_on) : NULL;

    /* A partition shares its port, and so its cable, with the NIC below it. */
    return back && rail->cabling == CABLING_WRONG && other->cabling == CABLING_WRONG &&
                   back->guid == rail->guid
               ? other
               : NULL;
}

char *rail_describe_miscabling(const struct rail_records *rails, const struct rail_record *rail,
                               const char *reference)
{
    const struct rail_record *other = rail_named(rails, rail->found_on);
    struct buffer text = { 0 };

    buffer_add_text(&text, "wrong fabric: ");
    if (rail_swapped_with(rails, rail)) {
        const struct rail_record *first = rail < other ? rail : other,
                                 *second = rail < other ? other : rail;

        buffer_printf(
            &text, "%s and %s are swapped; exchange the cables of %s port %u and %s port %u",
            first->nic, second->nic, first->adapter, first->port, second->adapter, second->port);
        return buffer_take(&text);
    }
    buffer_printf(&text, "%s port %u is cabled to ", rail->adapter, rail->port);
    if (other)
        buffer_printf(&text, "the fabric that %s belongs on", other->nic);
    else if (reference)
        buffer_printf(&text, "another fabric than %s", reference);
    else
        buffer_printf(&text, "another fabric than the rest of %s", rail->network);
    return buffer_take(&text);
}

bool guid_set_has(const struct guid_set *set, uint64_t guid)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i] == guid)
            return true;
    return false;
}

static void guid_set_add(struct guid_set *set, uint64_t guid)
{
    if (guid && set->count < MOST_FABRIC_GUIDS && !guid_set_has(set, guid))
        set->items[set->count++] = guid;
}

void fabric_guids_add(struct fabric_guids *guids, const struct fabric_view *view)
{
    guids->prefix = guids->prefix ? guids->prefix : view->prefix;
    guid_set_add(&guids->switches, view->leaf);
    guid_set_add(&guids->managers, view->manager);
}

static json_t *guid_set_encode(const struct guid_set *set)
{
    json_t *array = json_must(json_array());

    for (size_t i = 0; i < set->count; i++)
        json_push(array, guid_encode(set->items[i]));
    return array;
}

static struct guid_set guid_set_decode(const json_t *array)
{
    struct guid_set set = { 0 };

    for (size_t i = 0; i < json_array_size(array); i++)
        guid_set_add(&set, guid_decode(json_array_get(array, i)));
    return set;
}

json_t *fabric_guids_encode(const struct fabric_guids *guids)
{
    return json_must(json_pack("{so so so}", "prefix", guid_encode(guids->prefix), "switches",
                               guid_set_encode(&guids->switches), "managers",
                               guid_set_encode(&guids->managers)));
}

struct fabric_guids fabric_guids_decode(const json_t *object)
{
    return (struct fabric_guids){
        .prefix = guid_decode(json_object_get(object, "prefix")),
        .switches = guid_set_decode(json_object_get(object, "switches")),
        .managers = guid_set_decode(json_object_get(object, "managers")),
    };
}
