/* goal.h - what the node's network should be. Nothing in this folder does I/O. */
#pragma once

#include "postscripts/network/plan/wants.h"

struct remark {
    struct label resource;
    enum message_severity severity;
    char *text;
};

/* All zero is empty. */
struct goal {
    struct wants wants;
    struct layout layout;
    struct {
        struct remark *items;
        size_t count;
    } remarks;
    struct {
        struct need {
            struct label resource, needed;
        } * items; /* beyond those between a link and its parent */
        size_t count;
    } needs;
};

/* Free *goal after a failure too. */
int goal_build(struct goal *goal, const struct facts *facts, struct error *err);
void goal_free(struct goal *goal);

/* The parts of goal_build, in order. */
void goal_add_links(struct goal *goal, const struct facts *facts);     /* links.c */
void goal_drop_links(struct goal *goal, const struct facts *facts);    /* drop.c */
void goal_add_addresses(struct goal *goal, const struct facts *facts); /* addresses.c */
void goal_keep_routes(struct goal *goal, const struct facts *facts);   /* kept_routes.c */
void goal_add_rail_tables(struct goal *goal);                          /* multirail.c */
void goal_add_routes(struct goal *goal, const struct facts *facts);    /* routes.c */

/* For those parts. */
void goal_remark(struct goal *goal, const char *resource, enum message_severity severity,
                 const char *format, ...) PRINTF_LIKE(4, 5);

/* Gives back what the ledger controls and the goal no longer does. */
void link_let_go(struct managed_link *managed, const struct managed_link *known);

/* A link that others made on this one, or put into it; NULL if there is none. */
const struct link *link_foreign_user(const struct goal *goal, const struct facts *facts,
                                     struct ifname name);

/* Whether the goal gives the link an address whose subnet holds that address. */
bool goal_reaches(const struct goal *goal, struct ifname link, const struct address *address);

/* Whether the NIC has an address in the subnet of another NIC. */
bool want_shares_subnet(const struct wants *wants, const struct want *want,
                        const struct subnet *address);
