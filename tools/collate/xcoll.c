/* The xcoll command, a filter that prints identical output of several nodes only once, under the
 * names of those nodes or of their groups. */
#include <stdio.h>
#include <string.h>

#include "db/objects/group.h"
#include "tools/cli/command.h"
#include "tools/collate/blocks.h"

#define RULE "====================================\n"

static int compare_headings(const void *a, const void *b)
{
    return strcmp(((const struct block *)a)->heading, ((const struct block *)b)->heading);
}

static int collate(struct command *command, bool by_group, struct error *err)
{
    const struct arguments *arguments = &command->arguments;
    struct blocks blocks = { 0 };

    if (words_expect(arguments, 0, 0, "", err) < 0 ||
        blocks_read(&blocks, !flag_given(arguments, 'i'), err) < 0)
        return -1;
    if (by_group && blocks.count && command_open(command, err) < 0)
        command_say(command, "warning: groups are not looked up: %s", err->text);
    FOR_EACH (block, &blocks)
        block->heading = command->db ? groups_abbreviate(command->db, &block->nodes)
                                     : strlist_join(&block->nodes, ",");
    if (blocks.count)
        qsort(blocks.items, blocks.count, sizeof(*blocks.items), compare_headings);
    FOR_EACH (block, &blocks) {
        printf(RULE "%s\n" RULE, block->heading);
        if (flag_given(arguments, 'c'))
            printf("Node count = %zu \n" RULE, block->nodes.count);
        block_print_text(block);
        putchar('\n');
    }
    blocks_free(&blocks);
    return 0;
}

static int xcoll(struct command *command, struct error *err)
{
    const struct arguments *arguments = &command->arguments;

    return collate(command, !flag_given(arguments, 'n') && !flag_given(arguments, 'i'), err);
}

static int xdshcoll(struct command *command, struct error *err)
{
    return collate(command, false, err);
}

static const struct flag flags[] = {
    { 'n', NULL, NULL, "list node names, never group names" },
    { 'c', NULL, NULL, "show the number of nodes in each block" },
    { 'i', NULL, NULL, "print a separate block for each node" },
    { 0 },
};

const struct subcommand cmd_xcoll = {
    .name = "xcoll",
    .summary = "merge the 'NODE: TEXT' lines of nodes with the same output",
    .usage = "Usage: COMMAND | xcoll [OPTION]...\n",
    .execute = xcoll,
    .flags = flags,
    .traits = CMD_OWN_DB,
};

const struct subcommand cmd_xdshcoll = {
    .name = "xdshcoll",
    .summary = "the same as xcoll -n",
    .usage = "Usage: COMMAND | xdshcoll\n",
    .execute = xdshcoll,
    .traits = CMD_OWN_DB,
};
