/* desired_state.h - computes what the node's network should be, from the definition, the present
 * state and the ledger. Nothing in this directory does I/O. */
#pragma once

#include "postscripts/network/plan/nic_bindings.h"

struct diagnostic {
    struct label resource;
    enum message_severity severity;
    char *text;
};

/* A zeroed struct is empty. */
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
        } * items; /* dependencies other than that of a link on its parent */
        size_t count;
    } needs;
};

/* The caller frees *desired, even after a failure. */
int desired_build(struct desired_state *desired, const struct plan_input *input, struct error *err);
void desired_free(struct desired_state *desired);

/* The steps of desired_build(), in the order in which it calls them. */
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

void desired_report_unused(struct desired_state *desired,
                           const struct plan_input *input); /* unused_settings.c */

/* The remaining functions are helpers for those steps. */
void desired_add_diagnostic(struct desired_state *desired, const char *resource,
                            enum message_severity severity, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* Resets each setting that the ledger ("known") controls, and "managed" no longer does, to the
 * value that it had before Railyard set it. */
void link_unmanage(struct managed_link *managed, const struct managed_link *known);

/* Returns an unmanaged link that has this one as its parent or master, or NULL. */
const struct link *link_foreign_user(const struct desired_state *desired,
                                     const struct plan_input *input, struct ifname name);

/* Returns the NIC whose gateway should carry the default route of that IP version, or NULL. */
const struct nic_binding *bindings_default_route(const struct nic_bindings *bindings,
                                                 const struct net_options *opts, int version);

/* True if the desired state gives the link an address whose subnet contains "address". */
bool desired_reaches(const struct desired_state *desired, struct ifname link,
                     const struct address *address);

/* True if this address of the NIC overlaps the subnet of another NIC. */
bool binding_shares_subnet(const struct nic_bindings *bindings, const struct nic_binding *binding,
                           const struct subnet *address);
