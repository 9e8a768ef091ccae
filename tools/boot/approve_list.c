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

static void add_line(struct node_bucket **section, const char *node, char *text)
{
    node_buckets_add(section, text, node);
    free(text);
}

static void add_lines(struct node_bucket **sections, const struct listed_node *node)
{
    bool is_approved = approval_is_valid(&node->approval) && !node->enrolment.exists;

    if (node->is_waiting)
        add_line(&sections[SECTION_WAITING], node->name,
                 xasprintf("waiting, since %s", proof_holds(node->proof.proof)
                                                    ? "its second push has not finished"
                                                : node->proof.note ? node->proof.note
                                                                   : "its boot was not proven"));
    if (is_approved)
        add_line(&sections[SECTION_APPROVED], node->name,
                 xasprintf("approved by %s until %s", node->approval.by,
                           expiry_of(&node->approval, false).text));
    if (node->enrolment.exists)
        add_line(&sections[SECTION_ENROLLED], node->name,
                 xasprintf("enrolled with a TPM (%s)", endorsement_key_type(&node->enrolment.key)));
    else if (!node->is_waiting && !is_approved)
        add_line(&sections[SECTION_OTHER], node->name,
                 node->proof.proof == PROOF_ADDRESS ? xstrdup("trusted for its address")
                 : node->proof.note
                     ? xasprintf("needs an approval for its next boot; %s", node->proof.note)
                     : xstrdup("needs an approval for its next boot"));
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
        struct object object;

        object_open(&object, db, TYPE_NODE, *name);
        boot_proof_load(db, *name, &node.proof);
        if (image_of_diskless(&object) || node.enrolment.exists) {
            if (command->json)
                print_json(&node);
            else
                add_lines(sections, &node);
        }
        boot_proof_free(&node.proof);
        object_close(&object);
    }
    if (!command->json)
        print_sections(sections);
    return db_status(db, err);
}
