#include "engine/boot/serve/memory.h"

#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "db/store/state.h"

static bool parse(json_t *object, struct boot_memory *memory)
{
    int done, established, rebooter;
    const char *boot;

    if (json_unpack(object, "{s:s, s:b, s:b, s:b}", "boot", &boot, "done", &done, "established",
                    &established, "lost_in_rebooter", &rebooter) < 0)
        return false;
    *memory = (struct boot_memory){ .done = done,
                                    .established = established,
                                    .failure = json_to_text(json_object_get(object, "failure")),
                                    .lost_in = json_to_text(json_object_get(object, "lost_in")),
                                    .lost_in_rebooter = rebooter };
    snprintf(memory->boot.text, sizeof(memory->boot.text), "%s", boot);
    return json_to_list(json_object_get(object, "rebooters"), &memory->rebooters) &&
           json_to_list(json_object_get(object, "suspects"), &memory->suspects);
}

void boot_memory_load(struct db *db, const char *node, struct boot_memory *memory)
{
    json_t *object = state_get(db, STATE_BOOTS, node);

    if (object && !parse(object, memory))
        boot_memory_free(memory);
    json_decref(object);
}

void boot_memory_store(struct db *db, const char *node, const struct boot_memory *memory)
{
    json_t *object = json_must(
        json_pack("{s:o, s:b, s:b, s:o, s:o, s:b}", "boot", json_from_text(memory->boot.text),
                  "done", memory->done, "established", memory->established, "rebooters",
                  json_from_list(&memory->rebooters), "suspects", json_from_list(&memory->suspects),
                  "lost_in_rebooter", memory->lost_in_rebooter));

    json_put_if_set(object, "failure", memory->failure);
    json_put_if_set(object, "lost_in", memory->lost_in);
    state_set(db, STATE_BOOTS, node, object);
    json_decref(object);
}

static void forget_loss(struct boot_memory *memory)
{
    free(memory->lost_in);
    memory->lost_in = NULL;
    memory->lost_in_rebooter = false;
}

void boot_memory_begin(struct boot_memory *memory, const struct boot_id *boot)
{
    if (memory->lost_in)
        strlist_add_once(memory->lost_in_rebooter || strlist_has(&memory->suspects, memory->lost_in)
                             ? &memory->rebooters
                             : &memory->suspects,
                         memory->lost_in);
    if (!memory->rebooters.count) { /* nothing goes on; the list starts anew */
        free(memory->failure);
        memory->failure = NULL;
    }
    forget_loss(memory);
    memory->boot = *boot;
    memory->done = false;
}

void boot_memory_conclude(struct boot_memory *memory, bool succeeded)
{
    struct boot_memory next = { memory->boot, true, memory->established || succeeded };

    boot_memory_free(memory);
    *memory = next;
}

void boot_memory_free(struct boot_memory *memory)
{
    forget_loss(memory);
    strlist_free(&memory->rebooters);
    strlist_free(&memory->suspects);
    free(memory->failure);
    *memory = (struct boot_memory){ 0 };
}
