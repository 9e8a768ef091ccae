/* The makenetworks command, which defines a network for each subnet of this host that is not yet in
 * the database. */
#include <stdio.h>

#include "engine/hosts/local_networks.h"
#include "tools/cli/command.h"
#include "tools/objects/listing.h"

/* A defined network is shown as it is stored, so that feeding the output to chdef -z changes only
 * the new ones. */
static int display_networks(struct command *command, const struct definitions *missing,
                            const struct strlist *defined, struct error *err)
{
    struct listing listing = { command->db, FORMAT_STANZA, .json = command->json };
    int result;

    FOR_EACH (definition, missing)
        listing_print(&listing, TYPE_NETWORK, definition->name, &(struct view){ 0 });
    for (size_t i = 0; !command->json && i < defined->count; i++) {
        const char *name = defined->items[i];

        if (db_enabled_row(command->db, type_table(TYPE_NETWORK), name)) {
            listing_print(&listing, TYPE_NETWORK, name, &(struct view){ 0 });
            puts("# This network is already defined.");
        } else {
            db_warn(command->db, "network %s is disabled in the networks table, so it is not shown",
                    name);
        }
    }
    listing_free(&listing);
    result = db_status(command->db, err);
    command_close(command);
    return result;
}

static int makenetworks(struct command *command, struct error *err)
{
    bool display = flag_given(&command->arguments, 'd');
    struct definitions definitions = { 0 };
    struct strlist defined = { 0 };
    int result = -1;

    if (command->json && !display)
        return error_set(err, ERR_USAGE, "--json needs -d");
    command->dry_run |= display;
    if (command_open(command, err) == 0 &&
        local_networks_define(command->db, &definitions, &defined, err) == 0) {
        FOR_EACH (word, &command->arguments.words)
            db_warn(
                command->db,
                "'%.100s' has no effect, as in xCAT: all attached networks are taken, and each is "
                "named after its address",
                *word);
        definitions_apply(command->db, &definitions, DEFINE_NEW, ASSIGN_SET);
        result = display ? display_networks(command, &definitions, &defined, err) : 0;
    }
    definitions_free(&definitions);
    strlist_free(&defined);
    return result;
}

static const struct flag flags[] = {
    { 'd', "display", NULL, "print the attached networks without defining any" },
    { 0 },
};

const struct subcommand cmd_makenetworks = {
    .name = "makenetworks",
    .summary = "define the networks that this host is attached to",
    .usage = "Usage: makenetworks [OPTION]...\n",
    .execute = makenetworks,
    .flags = flags,
    .traits = CMD_CHANGES_DB | CMD_JSON | CMD_OWN_DB,
};
