/* The makenetworks command, which defines a network for each subnet of this host that is not yet in
 * the database. */
#include "engine/hosts/local_networks.h"
#include "tools/cli/command.h"
#include "tools/objects/listing.h"

static int makenetworks(struct command *command, struct error *err)
{
    bool display = flag_given(&command->arguments, 'd');
    struct definitions definitions = { 0 };
    struct listing listing = { .format = FORMAT_STANZA, .json = command->json };
    int result = 0;

    if (command->json && !display)
        return error_set(err, ERR_USAGE, "--json needs -d");
    command->dry_run |= display;
    if (words_expect(&command->arguments, 0, 0, "", err) < 0 || command_open(command, err) < 0 ||
        local_networks_define(command->db, &definitions, err) < 0)
        result = -1;
    else
        definitions_apply(command->db, &definitions, DEFINE_NEW, ASSIGN_SET);
    if (result == 0 && display) {
        listing.db = command->db;
        FOR_EACH (definition, &definitions)
            listing_print(&listing, TYPE_NETWORK, definition->name, &(struct view){ 0 });
        listing_free(&listing);
        result = db_status(command->db, err);
        command_close(command);
    }
    definitions_free(&definitions);
    return result;
}

static const struct flag flags[] = {
    { 'd', "display", NULL, "print the missing networks without defining them" },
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
