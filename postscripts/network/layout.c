#include "postscripts/network/layout.h"

#include <string.h>

struct label label_of(const char *text)
{
    struct label label = { 0 };

    memcpy(label.text, text, strnlen(text, sizeof(label.text) - 1));
    return label;
}

struct managed_link *layout_link(const struct layout *layout, struct ifname name)
{
    FOR_EACH (managed, &layout->links)
        if (ifname_equal(managed->link.name, name))
            return managed;
    return NULL;
}

struct managed_item *layout_item(const struct layout *layout, const struct item *like)
{
    FOR_EACH (managed, &layout->items)
        if (item_equal(&managed->item, like))
            return managed;
    return NULL;
}

void layout_want(struct layout *layout, const struct item *item, struct label owner,
                 enum origin origin)
{
    struct managed_item *managed = layout_item(layout, item);

    *(managed ? managed : APPEND(&layout->items)) = (struct managed_item){ *item, owner, origin };
}

void layout_unwant(struct layout *layout, const struct item *item, struct label owner)
{
    struct managed_item *managed = layout_item(layout, item);

    if (!managed || managed->origin == ORIGIN_FOREIGN)
        *(managed ? managed : APPEND(&layout->items)) =
            (struct managed_item){ *item, owner, .absent = true };
}

void layout_copy(struct layout *copy, const struct layout *layout)
{
    *copy = (struct layout){ 0 };
    FOR_EACH (link, &layout->links)
        *APPEND(&copy->links) = *link;
    FOR_EACH (item, &layout->items)
        *APPEND(&copy->items) = *item;
}

void layout_free(struct layout *layout)
{
    free(layout->links.items);
    free(layout->items.items);
    *layout = (struct layout){ 0 };
}
