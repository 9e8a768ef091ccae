#include "engine/boot/groups.h"

#include "common/text.h"
#include "db/range/noderange.h"

void node_groups_add(struct node_groups *groups, const char *node, const char *text)
{
    struct node_group *same = NULL;

    for (size_t i = groups->count; !same && i--;)
        if (text_equal(groups->items[i].text, text))
            same = &groups->items[i];
    if (!same) {
        same = APPEND(groups);
        same->text = xstrdup(text);
    }
    strlist_add(&same->nodes, node);
}

void node_groups_note(struct node_groups *groups, struct db *db,
                      void (*note)(struct db *db, const char *format, ...))
{
    FOR_EACH (group, groups) {
        char *range = noderange_fold(&group->nodes);

        note(db, "%s: %s", range, group->text);
        free(range);
    }
    node_groups_free(groups);
}

void node_groups_free(struct node_groups *groups)
{
    FOR_EACH (group, groups) {
        free(group->text);
        strlist_free(&group->nodes);
    }
    free(groups->items);
    *groups = (struct node_groups){ 0 };
}
