#include "engine/bootserver/boot_record.h"

#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "db/store/state.h"
#include "engine/identity/boot_proof.h"
#include "engine/image/keys.h"

static bool parse(json_t *object, struct boot_record *record)
{
    int done, established, reboot_script;
    const char *boot;

    if (json_unpack(object, "{s:s, s:b, s:b, s:b}", "boot", &boot, "done", &done, "established",
                    &established, "lost_in_rebooter", &reboot_script) < 0)
        return false;
    *record =
        (struct boot_record){ .done = done,
                              .established = established,
                              .is_repeated = json_is_true(json_object_get(object, "is_repeated")),
                              .image = json_to_text(json_object_get(object, "image")),
                              .failure = json_to_text(json_object_get(object, "failure")),
                              .lost_in = json_to_text(json_object_get(object, "lost_in")),
                              .lost_in_reboot_script = reboot_script };
    snprintf(record->boot.text, sizeof(record->boot.text), "%s", boot);
    return json_to_list(json_object_get(object, "rebooters"), &record->reboot_scripts) &&
           json_to_list(json_object_get(object, "suspects"), &record->interrupted_scripts);
}

void boot_record_load(struct db *db, const char *node, struct boot_record *record)
{
    json_t *object = state_get(db, STATE_BOOTS, node);

    if (object && !parse(object, record))
        boot_record_free(record);
    json_decref(object);
}

void boot_record_store(struct db *db, const char *node, const struct boot_record *record)
{
    json_t *object = json_must(json_pack("{s:o, s:b, s:b, s:o, s:o, s:b}", "boot",
                                         json_from_text(record->boot.text), "done", record->done,
                                         "established", record->established, "rebooters",
                                         json_from_list(&record->reboot_scripts), "suspects",
                                         json_from_list(&record->interrupted_scripts),
                                         "lost_in_rebooter", record->lost_in_reboot_script));

    if (record->is_repeated)
        json_put(object, "is_repeated", json_true());
    json_put_if_set(object, "image", record->image);
    json_put_if_set(object, "failure", record->failure);
    json_put_if_set(object, "lost_in", record->lost_in);
    state_set(db, STATE_BOOTS, node, object);
    json_decref(object);
}

static void forget_loss(struct boot_record *record)
{
    free(record->lost_in);
    record->lost_in = NULL;
    record->lost_in_reboot_script = false;
}

void boot_record_begin(struct boot_record *record, const struct boot_id *boot)
{
    if (record->done || (record->is_repeated && !record->lost_in)) {
        strlist_free(&record->reboot_scripts);
        strlist_free(&record->interrupted_scripts);
    }
    if (record->lost_in)
        strlist_add_once(record->lost_in_reboot_script ||
                                 strlist_has(&record->interrupted_scripts, record->lost_in)
                             ? &record->reboot_scripts
                             : &record->interrupted_scripts,
                         record->lost_in);
    /* No list is being resumed, so an earlier failure no longer counts. */
    if (!record->reboot_scripts.count) {
        free(record->failure);
        record->failure = NULL;
    }
    forget_loss(record);
    record->boot = *boot;
    record->done = record->is_repeated = false;
    free(record->image);
    record->image = NULL;
}

void boot_record_conclude(struct boot_record *record, bool succeeded)
{
    forget_loss(record);
    record->done = true;
    record->is_repeated = false;
    record->established = record->established || succeeded;
}

struct boot_id boot_record_latest(struct db *db, const char *node)
{
    struct boot_record record = { 0 };
    struct boot_id boot;

    boot_record_load(db, node, &record);
    boot = record.boot;
    boot_record_free(&record);
    return boot;
}

void boot_record_load_proof(struct db *db, const char *node, struct boot_proof *proof)
{
    boot_proof_load(db, node, proof);
    if (!text_equal(proof->boot, boot_record_latest(db, node).text)) {
        free(proof->note);
        proof->note = NULL;
        proof->proof = PROOF_UNKNOWN;
        proof->failure = FAIL_NONE;
        proof->is_revoked = false;
    }
}

bool boot_record_is_waiting(struct db *db, const char *node)
{
    struct boot_record record = { 0 };
    struct boot_proof proof;
    bool is_waiting;

    boot_record_load(db, node, &record);
    boot_record_load_proof(db, node, &proof);
    is_waiting = *record.boot.text && (!proof_holds(proof.proof) || record.is_repeated) &&
                 node_is_diskless(db, node);
    boot_proof_free(&proof);
    boot_record_free(&record);
    return is_waiting;
}

void boot_record_free(struct boot_record *record)
{
    forget_loss(record);
    strlist_free(&record->reboot_scripts);
    strlist_free(&record->interrupted_scripts);
    free(record->failure);
    free(record->image);
    *record = (struct boot_record){ 0 };
}
