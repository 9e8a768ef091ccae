/* The xdshbak command, a filter that groups the output of xdsh by node. */
#include <stdio.h>
#include <string.h>

#include "tools/cli/command.h"
#include "tools/collate/blocks.h"

enum { RULE_WIDTH = 79 };

static void print_rule(size_t width)
{
    while (width--)
        putchar('-');
    putchar('\n');
}

static void print_prefixed(const struct block *block)
{
    for (size_t i = 0; i < block->text.length; i++) {
        if (!i || block->text.data[i - 1] == '\n')
            printf("%s: ", block->heading);
        putchar(block->text.data[i]);
    }
}

static void print_headed(const struct block *block, bool merged)
{
    if (merged) {
        fputs("HOSTS ", stdout);
        print_rule(RULE_WIDTH - strlen("HOSTS "));
    }
    printf("%s%s\n", merged ? "" : "HOST:", block->heading);
    print_rule(merged ? RULE_WIDTH : strlen("HOST:") + strlen(block->heading) + 1);
    block_print_text(block);
}

static int xdshbak(struct command *command, struct error *err)
{
    const struct arguments *arguments = &command->arguments;
    struct blocks blocks = { 0 };

    if (words_expect(arguments, 0, 0, "", err) < 0 || flags_exclude(arguments, "cx", err) < 0 ||
        blocks_read(&blocks, flag_given(arguments, 'c'), err) < 0)
        return -1;
    FOR_EACH (block, &blocks) {
        block->heading = strlist_join(&block->nodes, ", ");
        if (flag_given(arguments, 'x')) {
            print_prefixed(block);
            continue;
        }
        if (block != blocks.items)
            putchar('\n');
        print_headed(block, flag_given(arguments, 'c'));
    }
    blocks_free(&blocks);
    return 0;
}

static const struct flag flags[] = {
    { 'c', NULL, NULL, "print one block for all nodes with the same output" },
    { 'x', NULL, NULL, "sort the lines by node, without adding headings" },
    { 'q', NULL, NULL, NO_EFFECT },
    { 0 },
};

const struct subcommand cmd_xdshbak = {
    .name = "xdshbak",
    .summary = "group 'NODE: TEXT' lines by node",
    .usage = "Usage: COMMAND | xdshbak [-c | -x]\n",
    .execute = xdshbak,
    .flags = flags,
    .traits = CMD_OWN_DB,
};
