#include "engine/rails/ping_mesh.h"

#include <stdint.h>

#include "common/alloc.h"

enum { SECOND_TRIES = 3 };

/* What the replies show about one member. Only tries within its island are counted. */
struct ping_score {
    size_t island, island_size;  /* the size is kept in the island's root */
    size_t answered, unanswered; /* the tries of others at this member */
    size_t reached, missed;      /* its own tries */
    bool passes_small;
};

struct ping_islands {
    struct ping_score *scores;
    size_t largest; /* SIZE_MAX in a tie */
    size_t usable;  /* how many members have no fault of their own */
};

static bool add_try(struct ping_mesh *mesh, size_t from, size_t peer)
{
    FOR_EACH (try, &mesh->items[from].tries)
        if (try->peer == peer)
            return false;
    if (peer != from)
        APPEND(&mesh->items[from].tries)->peer = peer;
    return peer != from;
}

void ping_mesh_plan(struct ping_mesh *mesh, bool all)
{
    const size_t count = mesh->count, steps[] = { 1, 2, count / 3, count / 2 };

    for (size_t from = 0; from < count; from++) {
        for (size_t i = 1; all && i < count; i++)
            APPEND(&mesh->items[from].tries)->peer = (from + i) % count;
        for (size_t i = 0; !all && i < ARRAY_LENGTH(steps); i++)
            add_try(mesh, from, (from + steps[i]) % count);
    }
}

static size_t island_of(struct ping_score *scores, size_t member)
{
    while (scores[member].island != member)
        member = scores[member].island = scores[scores[member].island].island;
    return member;
}

static void join(struct ping_score *scores, size_t from, const struct ping_try *try)
{
    size_t own = island_of(scores, from), other = island_of(scores, try->peer);

    if (try->reply == REPLY_FULL)
        scores[own].island = other;
}

static void score(struct ping_score *scores, size_t from, const struct ping_try *try)
{
    struct ping_score *source = &scores[from], *target = &scores[try->peer];

    if (try->reply == REPLY_FULL) {
        source->reached++;
        target->answered++;
    } else if (island_of(scores, from) == island_of(scores, try->peer)) {
        source->missed++;
        target->unanswered++;
    }
    if (try->reply == REPLY_SMALL_ONLY)
        source->passes_small = target->passes_small = true;
}

/* Leaves out the tries from and to a member that has a fault of its own. */
static void visit_tries(const struct ping_mesh *mesh, struct ping_score *scores,
                        void (*visit)(struct ping_score *, size_t, const struct ping_try *))
{
    for (size_t i = 0; i < mesh->count; i++)
        FOR_EACH (try, &mesh->items[i].tries)
            if (try->reply && !mesh->items[i].fault && !mesh->items[try->peer].fault)
                visit(scores, i, try);
}

static struct ping_islands find_islands(const struct ping_mesh *mesh)
{
    struct ping_islands islands = { xcalloc(mesh->count + 1, sizeof(*islands.scores)), SIZE_MAX,
                                    0 };
    struct ping_score *scores = islands.scores;
    size_t most = 0;

    for (size_t i = 0; i < mesh->count; i++)
        scores[i].island = i;
    visit_tries(mesh, scores, join);
    visit_tries(mesh, scores, score);
    for (size_t i = 0; i < mesh->count; i++) {
        scores[island_of(scores, i)].island_size += !mesh->items[i].fault;
        islands.usable += !mesh->items[i].fault;
    }
    for (size_t i = 0; i < mesh->count; i++) {
        if (scores[i].island_size >= most)
            islands.largest = scores[i].island_size > most ? i : SIZE_MAX;
        most = scores[i].island_size > most ? scores[i].island_size : most;
    }
    return islands;
}

/* In a tie, any of the largest islands will do. */
static void plan_for_outsiders(struct ping_mesh *mesh)
{
    struct ping_islands islands = find_islands(mesh);
    size_t *good = xcalloc(mesh->count + 1, sizeof(*good)), count = 0, largest = 0, next = 0;

    for (size_t i = 0; i < mesh->count; i++)
        if (islands.scores[i].island_size > islands.scores[largest].island_size)
            largest = i;
    for (size_t i = 0; i < mesh->count; i++)
        if (!mesh->items[i].fault && island_of(islands.scores, i) == largest)
            good[count++] = i;
    for (size_t i = 0; count && i < mesh->count; i++)
        if (!mesh->items[i].fault && island_of(islands.scores, i) != largest)
            for (size_t tries = 0; tries < SECOND_TRIES; tries++)
                add_try(mesh, i, good[next++ % count]);
    free(good);
    free(islands.scores);
}

static char *blame_outsider(const struct ping_member *member, const struct ping_islands *islands,
                            size_t index)
{
    const struct ping_score *own = &islands->scores[index];
    size_t company = islands->scores[island_of(islands->scores, index)].island_size - 1;

    if (company)
        return xasprintf("it reaches only %zu of the %zu other nodes%s", company,
                         islands->usable - 1,
                         islands->largest == SIZE_MAX ? "; the network is split evenly" : "");
    if (own->passes_small)
        return xasprintf("small packets get through, but not those of its MTU, %u", member->mtu);
    return xstrdup(islands->usable == 2
                       ? "no packet gets through to the only other node; either may be at fault"
                       : "no packet gets through");
}

/* True if a member of the largest island fails in one direction with everybody. */
static bool is_deaf(const struct ping_score *own)
{
    return !own->answered && own->unanswered > 1;
}

static bool is_mute(const struct ping_score *own)
{
    return !own->reached && own->missed > 1;
}

static char *blame_insider(const struct ping_mesh *mesh, const struct ping_islands *islands,
                           const bool *is_excused, size_t index)
{
    const struct ping_member *member = &mesh->items[index];
    const struct ping_score *own = &islands->scores[index];

    if (is_deaf(own))
        return own->passes_small ? xasprintf("it does not answer packets of the other nodes' MTU; "
                                             "its own is %u",
                                             member->mtu)
                                 : xstrdup("it reaches other nodes, but does not answer them");
    if (is_mute(own))
        return xasprintf("it answers other nodes, but gets no reply to packets of its MTU, %u",
                         member->mtu);
    FOR_EACH (try, &member->tries)
        if (try->reply && try->reply != REPLY_FULL && !is_excused[try->peer])
            return xasprintf("no reply from %s%s, although both reach other nodes",
                             mesh->items[try->peer].node,
                             try->reply == REPLY_SMALL_ONLY ? " at the full MTU" : "");
    return NULL;
}

/* Returns the MTU that more than half of the working members have, or 0. */
static unsigned usual_mtu(const struct ping_mesh *mesh)
{
    size_t lead = 0, holders = 0, working = 0;
    unsigned mtu = 0;

    FOR_EACH (member, mesh) {
        if (member->fault)
            continue;
        mtu = lead ? mtu : member->mtu;
        lead = member->mtu == mtu ? lead + 1 : lead - 1;
        working++;
    }
    FOR_EACH (member, mesh)
        holders += !member->fault && member->mtu == mtu;
    return 2 * holders > working ? mtu : 0;
}

static void blame_mtu(struct ping_mesh *mesh, unsigned odd, unsigned usual)
{
    FOR_EACH (member, mesh) {
        if (member->fault || member->mtu != odd)
            continue;
        member->fault = xasprintf(
            "its MTU is %u, but most nodes have %u, and the larger packets are lost", odd, usual);
        member->failure = FAIL_NO_REPLY;
    }
}

/* Nodes with the same odd MTU answer each other, so the replies alone would put the blame on those
 * who try them. */
static void blame_odd_mtus(struct ping_mesh *mesh)
{
    const unsigned usual = usual_mtu(mesh);

    FOR_EACH (member, mesh) {
        FOR_EACH (try, &member->tries) {
            const struct ping_member *peer = &mesh->items[try->peer];

            if (try->reply == REPLY_SMALL_ONLY && !member->fault && !peer->fault &&
                member->mtu > peer->mtu && (member->mtu == usual || peer->mtu == usual))
                blame_mtu(mesh, member->mtu == usual ? peer->mtu : member->mtu, usual);
        }
    }
}

static void blame_by_replies(struct ping_mesh *mesh)
{
    struct ping_islands islands = find_islands(mesh);
    bool *is_excused = xcalloc(mesh->count + 1, sizeof(*is_excused));

    /* A try that fails at one of these says nothing against the node that made it. */
    for (size_t i = 0; i < mesh->count; i++)
        is_excused[i] = mesh->items[i].fault || island_of(islands.scores, i) != islands.largest ||
                        is_deaf(&islands.scores[i]);
    for (size_t i = 0; i < mesh->count; i++) {
        struct ping_member *member = &mesh->items[i];

        if (member->fault)
            continue;
        if (islands.usable == 1)
            member->fault =
                xstrdup("not tested: the noderange has no other working node in its network");
        else if (island_of(islands.scores, i) != islands.largest)
            member->fault = blame_outsider(member, &islands, i);
        else
            member->fault = blame_insider(mesh, &islands, is_excused, i);
        member->failure = member->fault ? FAIL_NO_REPLY : FAIL_NONE;
    }
    free(is_excused);
    free(islands.scores);
}

/* A member may have reached nobody but those with an odd MTU, so they are set aside first. */
void ping_mesh_plan_again(struct ping_mesh *mesh)
{
    blame_odd_mtus(mesh);
    plan_for_outsiders(mesh);
}

void ping_mesh_blame(struct ping_mesh *mesh)
{
    blame_odd_mtus(mesh);
    blame_by_replies(mesh);
}

void ping_mesh_free(struct ping_mesh *mesh)
{
    FOR_EACH (member, mesh) {
        free(member->tries.items);
        free(member->fault);
    }
    free(mesh->items);
    *mesh = (struct ping_mesh){ 0 };
}
