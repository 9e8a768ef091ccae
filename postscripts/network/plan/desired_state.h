/* desired_state.h - what the node's network should be. Nothing in this folder does I/O. */
#pragma once

#include "postscripts/network/plan/nic_bindings.h"

struct diagnostic {
    struct label resource;
    enum message_severity severity;
    char *text;
};

/* All zero is empty. */
struct desired_state {
    struct nic_bindings bindings;
    struct net_config config;
    struct {
        struct diagnostic *items;
        size_t count;
    } diagnostics;
    struct {
        struct need {
            struct label resource, needed;
        } * items; /* beyond those between a link and its parent */
        size_t count;
    } needs;
};

/* Free *goal after a failure too. */
int desired_build(struct desired_state *desired, const struct plan_input *input, struct error *err);
void desired_free(struct desired_state *desired);

/* The parts of desired_build, in order. */
void desired_add_links(struct desired_state *desired, const struct plan_input *input); /* links.c */
void desired_drop_links(struct desired_state *desired,
                        const struct plan_input *input); /* drop_links.c */
void desired_add_addresses(struct desired_state *desired,
                           const struct plan_input *input); /* addresses.c */
void desired_keep_routes(struct desired_state *desired,
                         const struct plan_input *input);    /* kept_routes.c */
void desired_add_rail_tables(struct desired_state *desired); /* multirail.c */
void desired_add_routes(struct desired_state *desired,
                        const struct plan_input *input); /* routes.c */

/* For those parts. */
void desired_add_diagnostic(struct desired_state *desired, const char *resource,
                            enum message_severity severity, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* Gives back what the ledger controls and the goal no longer does. */
void link_unmanage(struct managed_link *managed, const struct managed_link *known);

/* A link that others made on this one, or put into it; NULL if there is none. */
const struct link *link_foreign_user(const struct desired_state *desired,
                                     const struct plan_input *input, struct ifname name);

/* Whether the goal gives the link an address whose subnet holds that address. */
bool desired_reaches(const struct desired_state *desired, struct ifname link,
                     const struct address *address);

/* Whether the NIC has an address in the subnet of another NIC. */
bool binding_shares_subnet(const struct nic_bindings *bindings, const struct nic_binding *binding,
                           const struct subnet *address);
