#include "engine/boot/init_state.h"

#include "db/store/state.h"

#define STATE_SITE_INIT "init"

bool init_has_run(struct db *db)
{
    return state_has(db, STATE_SITE, STATE_SITE_INIT);
}

void init_state_load(struct db *db, struct init_state *state)
{
    json_t *stored = state_get(db, STATE_SITE, STATE_SITE_INIT);
    struct strlist texts = { 0 };

    *state = (struct init_state){ .keeps_dns = json_is_true(json_object_get(stored, "keeps_dns")) };
    (void)json_to_list(json_object_get(stored, "addresses"), &texts);
    FOR_EACH (text, &texts) {
        struct error of_an_edited_dump;
        struct address address;

        if (address_parse(*text, &address, &of_an_edited_dump) == 0 && address.version == 4)
            *APPEND(&state->addresses) = address;
    }
    strlist_free(&texts);
    json_decref(stored);
}

void init_state_store(struct db *db, const struct init_state *state)
{
    json_t *addresses = json_must(json_array());
    json_t *stored =
        json_must(json_pack("{so, sb}", "addresses", addresses, "keeps_dns", state->keeps_dns));

    FOR_EACH (address, &state->addresses)
        json_push(addresses, json_from_text(address_text(address).text));
    state_set(db, STATE_SITE, STATE_SITE_INIT, stored);
    json_decref(stored);
}

bool init_state_covers(const struct init_state *state, const struct subnet *subnet)
{
    FOR_EACH (address, &state->addresses)
        if (subnet_contains(subnet, address))
            return true;
    return false;
}
