/* The goal for the addresses on the managed links. */
#include "common/text.h"
#include "postscripts/network/plan/goal.h"

bool goal_reaches(const struct goal *goal, struct ifname link, const struct address *address)
{
    FOR_EACH (managed, &goal->layout.items)
        if (managed->item.kind == ITEM_ADDRESS && !managed->absent &&
            ifname_equal(managed->item.link, link) &&
            subnet_contains(&managed->item.subnet, address))
            return true;
    return false;
}

/* While an address of ours stands in the subnet, the others there were put beside it on purpose. */
static bool holds_own_address(const struct goal *goal, const struct facts *facts,
                              const struct item *wanted)
{
    FOR_EACH (item, &facts->net->items) {
        const struct managed_item *managed = layout_item(&goal->layout, item);

        if (item->kind == ITEM_ADDRESS && ifname_equal(item->link, wanted->link) &&
            subnet_contains(&wanted->subnet, &item->subnet.address) &&
            ((managed && !managed->absent) || layout_item(facts->ledger, item)))
            return true;
    }
    return false;
}

/* The address itself in the wrong place or with the wrong length, and strays in its subnet. */
static void clear_the_way(struct goal *goal, const struct facts *facts, const struct item *wanted,
                          struct label owner)
{
    const struct address *address = &wanted->subnet.address;
    bool absent = !holds_own_address(goal, facts, wanted);

    /* The node would answer itself from then on, whatever its routes say. */
    if ((address_equal(address, &facts->order->master) ||
         address_equal(address, &facts->order->site_master)) &&
        !net_item(facts->net, wanted))
        goal_remark(goal, owner.text, MESSAGE_FAILURE, "%s is the management node's address",
                    address_text(address).text);

    FOR_EACH (item, &facts->net->items) {
        const struct managed_link *holder = layout_link(&goal->layout, item->link);
        bool same = address_equal(&item->subnet.address, &wanted->subnet.address);
        bool here = ifname_equal(item->link, wanted->link);

        if (item->kind != ITEM_ADDRESS || item->automatic || item_equal(item, wanted))
            continue;
        if (same && holder && !here) /* if that one cannot let go, this one must not take */
            *APPEND(&goal->needs) = (struct need){ owner, holder->owner };
        if (same && !holder && !layout_item(&goal->layout, item))
            goal_remark(goal, owner.text, MESSAGE_FAILURE,
                        "%s is already on %s, which this run does not configure; remove it there",
                        address_text(&item->subnet.address).text, item->link.text);
        else if (holder && (same || (absent && here &&
                                     subnet_contains(&wanted->subnet, &item->subnet.address))))
            layout_unwant(&goal->layout, item, holder->owner);
    }
}

static void add_wanted(struct goal *goal, const struct want *want)
{
    struct label owner = label_of(want_top(want)->nic->name);

    if (want->master && want->nic->addresses.count) {
        goal_remark(goal, owner.text, MESSAGE_WARNING,
                    "nicips.%s has no effect, since it is a member of %s", want->nic->name,
                    want->master->nic->name);
        return;
    }
    FOR_EACH (address, &want->nic->addresses)
        layout_want(&goal->layout, &(struct item){ ITEM_ADDRESS, want->device, *address }, owner,
                    ORIGIN_NIC);
}

/* Whatever the ledger has on a managed link goes, unless it is wanted again. */
static void unwant_known(struct goal *goal, const struct facts *facts)
{
    FOR_EACH (known, &facts->ledger->items) {
        const struct managed_link *managed = layout_link(&goal->layout, known->item.link);

        if (managed && known->origin != ORIGIN_ROUTES)
            layout_unwant(&goal->layout, &known->item, managed->owner);
    }
}

static void keep_foreign(struct goal *goal, const struct facts *facts)
{
    FOR_EACH (item, &facts->net->items) {
        const struct managed_link *managed = layout_link(&goal->layout, item->link);
        const struct link *now = net_link(facts->net, item->link);

        if (item->kind != ITEM_ADDRESS || item->automatic || !managed || !now || managed->absent ||
            layout_item(&goal->layout, item))
            continue;
        if (ifname_is_set(managed->link.master) && !ifname_equal(managed->link.master, now->master))
            layout_unwant(&goal->layout, item, managed->owner);
        else
            layout_want(&goal->layout, item, managed->owner, ORIGIN_FOREIGN);
    }
}

void goal_add_addresses(struct goal *goal, const struct facts *facts)
{
    size_t first = goal->layout.items.count, end;

    FOR_EACH (want, &goal->wants)
        if (want_is_ready(want))
            add_wanted(goal, want);
    end = goal->layout.items.count;
    for (size_t i = first; i < end; i++) {
        struct managed_item wanted = goal->layout.items.items[i];

        clear_the_way(goal, facts, &wanted.item, wanted.owner);
    }
    unwant_known(goal, facts);
    keep_foreign(goal, facts);
}
