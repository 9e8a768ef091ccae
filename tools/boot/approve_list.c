#include "tools/boot/approve_list.h"

#include <stdio.h>

#include "db/noderange/noderange.h"
#include "engine/bootserver/boot_record.h"
#include "engine/identity/approval.h"
#include "engine/identity/boot_proof.h"
#include "engine/identity/enrolment.h"
#include "engine/image/keys.h"
#include "engine/node_buckets.h"
#include "tools/output/json.h"
#include "tools/output/terminal.h"
#include "tools/output/timestamp.h"

struct listed_node {
    const char *name;
    bool is_waiting;
    struct approval approval;
    struct enrolment enrolment;
    struct boot_proof proof;
};

/* Each node has one line, in the first of these sections that fits. */
enum { SECTION_WAITING, SECTION_APPROVED, SECTION_ENROLLED, SECTION_OTHER, SECTION_COUNT };

static struct timestamp expiry_of(const struct approval *approval, bool for_json)
{
    return timestamp_of((double)approval->given + APPROVAL_SECONDS, for_json);
}

static void print_json(const struct listed_node *node)
{
    json_t *object = json_must(json_object());
    bool is_approved = approval_is_valid(&node->approval);
    char *key = node->enrolment.key.algorithm ? endorsement_key_text(&node->enrolment.key) : NULL;

    json_put_text(object, "node", node->name);
    json_put(object, "waiting", json_boolean(node->is_waiting));
    json_put_text(object, "proof", proof_name(node->proof.proof));
    json_put_text(object, "proof_note", node->proof.note);
    json_put_text(object, "approved_by", is_approved ? node->approval.by : NULL);
    json_put_text(object, "approved_until",
                  is_approved ? expiry_of(&node->approval, true).text : NULL);
    json_put_text(object, "enrolled",
                  node->enrolment.exists ? timestamp_of((double)node->enrolment.time, true).text
                                         : NULL);
    json_put_text(object, "endorsement_key", key);
    json_put(object, "host_keys", json_from_list(&node->proof.given_keys));
    json_print_line(object);
    free(key);
}

static void add_line(struct node_bucket **sections, const struct listed_node *node)
{
    bool is_approved = approval_is_valid(&node->approval) && !node->enrolment.exists;
    const char *note = node->proof.note;
    struct strlist parts = { 0 };
    char *text;

    if (node->is_waiting)
        strlist_addf(&parts, "waiting, since %s",
                     proof_holds(node->proof.proof) ? "its second push has not finished"
                     : note                         ? note
                                                    : "its boot was not proven");
    if (is_approved)
        strlist_addf(&parts, "approved until %s (%s)", expiry_of(&node->approval, false).text,
                     node->approval.by);
    if (node->enrolment.exists)
        strlist_addf(&parts, "enrolled with a TPM (%s)",
                     endorsement_key_type(&node->enrolment.key));
    if (!parts.count && node->proof.proof == PROOF_ADDRESS)
        strlist_add(&parts, "trusted for its address");
    else if (!parts.count)
        strlist_addf(&parts, "needs an approval for its next boot%s%s", note ? "; " : "",
                     note ? note : "");
    text = strlist_join(&parts, "; ");
    node_buckets_add(&sections[node->is_waiting         ? SECTION_WAITING
                               : is_approved            ? SECTION_APPROVED
                               : node->enrolment.exists ? SECTION_ENROLLED
                                                        : SECTION_OTHER],
                     text, node->name);
    strlist_free(&parts);
    free(text);
}

static void print_sections(struct node_bucket **sections)
{
    bool is_empty = true;

    for (int i = 0; i < SECTION_COUNT; i++) {
        for (const struct node_bucket *line = sections[i]; line; line = line->hh.next) {
            char *range = noderange_fold(&line->nodes);

            terminal_say(stdout, "%s: %s", range, line->key);
            free(range);
            is_empty = false;
        }
        node_buckets_free(&sections[i]);
    }
    if (is_empty)
        puts("There is no diskless node to show.");
}

int approve_list(const struct command *command, const struct strlist *nodes, struct error *err)
{
    struct node_bucket *sections[SECTION_COUNT] = { 0 };
    struct db *db = command->db;

    FOR_EACH (name, nodes) {
        struct listed_node node = { *name, boot_record_is_waiting(db, *name),
                                    approval_load(db, *name), enrolment_load(db, *name) };

        boot_record_load_proof(db, *name, &node.proof);
        node.is_waiting = node.is_waiting && !node.proof.is_revoked;
        if (node_is_diskless(db, *name) || node.enrolment.exists) {
            if (command->json)
                print_json(&node);
            else
                add_line(sections, &node);
        }
        boot_proof_free(&node.proof);
    }
    if (!command->json)
        print_sections(sections);
    return db_status(db, err);
}
