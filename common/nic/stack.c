#include "common/nic/nic.h"

#include <string.h>

#include "common/text.h"

enum { PKEY_FULL_MEMBER = 0x8000, HIGHEST_VLAN = 4094 };

static int compare_name(const void *name, const void *nic)
{
    return strcmp(name, ((const struct nic *)nic)->name);
}

/* A binary search works here, because the list is still sorted: nothing has been appended yet. */
static const struct nic *find(const struct nics *nics, const char *name)
{
    return bsearch(name, nics->items, nics->count, sizeof(*nics->items), compare_name);
}

static void read_partition(struct nic *nic, const char *suffix)
{
    size_t digits = strspn(suffix, TEXT_HEX_DIGITS);
    unsigned long key = digits <= 4 && !suffix[digits] ? strtoul(suffix, NULL, 16) : 0;

    if (key & ~(unsigned long)PKEY_FULL_MEMBER)
        nic->tag = (unsigned)key | PKEY_FULL_MEMBER;
    else
        nic_add_fault(nic, NIC_FAULT_STACK,
                      "'%s' is not a partition key; name the NIC like ib0.8012", suffix);
}

static void read_vlan(struct nic *nic, const char *dot)
{
    const char *word = strstr(nic->name, "vlan");
    const char *digits = dot ? dot + 1 : word ? word + strlen("vlan") : "";
    unsigned long id;

    if (text_to_number(digits, 1, HIGHEST_VLAN, &id))
        nic->tag = (unsigned)id;
    else
        nic_add_fault(nic, NIC_FAULT_STACK,
                      "the name has no VLAN id from 1 to %d; name the NIC like eth0.120",
                      HIGHEST_VLAN);
}

static void read_name(struct nic *nic)
{
    const char *dot = strrchr(nic->name, '.');

    if (nic->type == NIC_VLAN)
        read_vlan(nic, dot);
    else if (nic->type == NIC_INFINIBAND && dot)
        read_partition(nic, dot + 1);
    else
        return;
    if (dot && !nic->lower.count)
        strlist_add_owned(&nic->lower, xstrndup(nic->name, (size_t)(dot - nic->name)));
}

/* True if "goal" lies anywhere below "nic". For each NIC, "seen" holds the goal of the last search
 * that visited it, so that no search visits a NIC twice. */
static bool reaches(const struct nics *nics, const struct nic *nic, const struct nic *goal,
                    const struct nic **seen)
{
    FOR_EACH (name, &nic->lower) {
        const struct nic *lower = find(nics, *name);

        if (!lower || seen[lower - nics->items] == goal)
            continue;
        seen[lower - nics->items] = goal;
        if (lower == goal || reaches(nics, lower, goal, seen))
            return true;
    }
    return false;
}

static const char *member_of_type(const struct nics *nics, const struct nic *nic,
                                  enum nic_type type)
{
    FOR_EACH (name, &nic->lower) {
        const struct nic *lower = find(nics, *name);

        if (lower && lower->type == type)
            return *name;
    }
    return NULL;
}

static bool carries_ipoib(const struct nics *nics, const struct nic *nic)
{
    return nic->type == NIC_INFINIBAND ||
           (nic->type == NIC_BOND && member_of_type(nics, nic, NIC_INFINIBAND));
}

bool nic_has_members(const struct nic *nic)
{
    return nic->type == NIC_BOND || nic->type == NIC_BRIDGE || nic->type == NIC_OVS_BRIDGE;
}

bool nic_is_virtual(const struct nic *nic)
{
    return nic->tag || nic->type == NIC_VLAN || nic_has_members(nic);
}

static void check_bond(const struct nics *nics, struct nic *bond)
{
    const char *ipoib = member_of_type(nics, bond, NIC_INFINIBAND);
    const char *ethernet = member_of_type(nics, bond, NIC_ETHERNET);
    unsigned mode = bond->params.bond.values[BOND_MODE];

    if (ipoib && ethernet)
        nic_add_fault(bond, NIC_FAULT_STACK,
                      "a bond cannot mix InfiniBand (%s) and Ethernet (%s); correct nicdevices.%s",
                      ipoib, ethernet, bond->name);
    else if (ipoib && bond_option_is_given(&bond->params.bond, BOND_MODE) &&
             mode != BOND_ACTIVE_BACKUP)
        nic_add_fault(bond, NIC_FAULT_STACK,
                      "a bond over InfiniBand works only as active-backup, not %s; correct "
                      "nicextraparams.%s",
                      bond_value_text(BOND_MODE, mode).text, bond->name);
}

/* Returns the devices that are members of more than one bond or bridge, sorted. */
static struct strlist shared_members(const struct nics *nics)
{
    struct strlist members = { 0 }, shared = { 0 };

    FOR_EACH (nic, nics)
        if (nic_has_members(nic))
            FOR_EACH (name, &nic->lower)
                strlist_add(&members, *name);
    strlist_sort(&members);
    for (size_t i = 1; i < members.count; i++)
        if (text_equal(members.items[i - 1], members.items[i]))
            strlist_add(&shared, members.items[i]);
    strlist_free(&members);
    return shared;
}

static void check_lower(const struct nics *nics, struct nic *nic, const char *name,
                        const struct strlist *shared)
{
    const struct nic *lower = find(nics, name);

    if (nic_has_members(nic) && strlist_sorted_has(shared, name))
        FOR_EACH (other, nics)
            if (other != nic && nic_has_members(other) && strlist_has(&other->lower, name))
                nic_add_fault(nic, NIC_FAULT_STACK,
                              "%s is also a member of %s; take it out of one nicdevices", name,
                              other->name);
    if (!lower)
        return;
    if (nic->type == NIC_INFINIBAND) {
        /* The kernel crashes if it is asked for a partition of a bond. */
        if ((lower->type != NIC_INFINIBAND && lower->type != NIC_UNTYPED) || lower->tag)
            nic_add_fault(nic, NIC_FAULT_STACK,
                          "a partition needs an InfiniBand port below it, which %s is not; make "
                          "partitions on the ports and bond those",
                          name);
    } else if (nic->type == NIC_VLAN && carries_ipoib(nics, lower)) {
        nic_add_fault(nic, NIC_FAULT_STACK,
                      "IPoIB (%s) has no VLANs; use a partition, with nictypes.%s=infiniband", name,
                      nic->name);
    } else if (nic_has_members(nic) && nic->type != NIC_BOND && carries_ipoib(nics, lower)) {
        nic_add_fault(nic, NIC_FAULT_STACK,
                      "IPoIB (%s) cannot join a bridge; take it out of nicdevices.%s", name,
                      nic->name);
    }
}

static void check_stack(const struct nics *nics, struct nic *nic, const struct strlist *shared,
                        const struct nic **seen)
{
    if (!nic->lower.count) {
        if (nic->type == NIC_BOND || nic->type == NIC_VLAN)
            nic_add_fault(nic, NIC_FAULT_STACK, "a %s needs a device below it; set nicdevices.%s",
                          nic_type_name(nic->type), nic->name);
        return;
    }
    if (reaches(nics, nic, nic, seen)) {
        nic_add_fault(nic, NIC_FAULT_STACK,
                      "its nicdevices form a loop that leads back to it; correct nicdevices.%s",
                      nic->name);
        return;
    }
    if (nic->tag && nic->lower.count > 1)
        nic_add_fault(nic, NIC_FAULT_STACK,
                      "a VLAN or partition can have only one parent device; correct nicdevices.%s",
                      nic->name);
    if (nic->type == NIC_BOND)
        check_bond(nics, nic);
    FOR_EACH (name, &nic->lower)
        check_lower(nics, nic, *name, shared);
}

void nic_stack_resolve(struct nics *nics)
{
    const struct nic **seen = xcalloc(nics->count, sizeof(*seen));
    struct strlist shared;

    FOR_EACH (nic, nics)
        read_name(nic);
    shared = shared_members(nics);
    FOR_EACH (nic, nics)
        check_stack(nics, nic, &shared, seen);
    strlist_free(&shared);
    free(seen);
}
