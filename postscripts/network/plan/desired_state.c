#include "postscripts/network/plan/desired_state.h"

#include "common/text.h"

void desired_add_diagnostic(struct desired_state *desired, const char *resource,
                            enum message_severity severity, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    *APPEND(&desired->diagnostics) =
        (struct diagnostic){ label_of(resource), severity, xvasprintf(format, args) };
    va_end(args);
}

static void report_on(struct desired_state *desired, const struct nic_binding *binding,
                      const struct net_options *opts)
{
    const struct nic *nic = binding->nic;
    const char *resource = binding_top(binding)->nic->name;

    if (!binding->selected && !binding->custom) {
        if (binding->needed && binding->install && !binding->infiniband &&
            opts->scope & SCOPE_ETHERNET && !opts->only.count)
            desired_add_diagnostic(desired, resource, MESSAGE_NOTE,
                                   "left alone: it is the install NIC, which needs -s");
        return;
    }
    FOR_EACH (fault, &nic->faults)
        desired_add_diagnostic(desired, resource, MESSAGE_FAILURE, "%s", fault->text);
    FOR_EACH (word, &nic->params.unknown)
        desired_add_diagnostic(desired, resource, MESSAGE_WARNING,
                               "nicextraparams.%s: '%s' is not understood and has no effect",
                               nic->name, *word);
    if (binding->mapped)
        desired_add_diagnostic(desired, resource, MESSAGE_NOTE,
                               "%s is the interface %s here, by the order of the ports", nic->name,
                               binding->device.text);
}

/* Reports a failure for each NIC that was named in the arguments but that this run will not
 * configure. */
static void report_on_names(struct desired_state *desired, const struct net_options *opts)
{
    FOR_EACH (name, &opts->only) {
        const struct nic_binding *binding = bindings_named(&desired->bindings, *name);
        bool known = false;

        FOR_EACH (managed, &desired->config.links)
            known = known || text_equal(managed->nic.text, *name);
        if (known || opts->remove_undefined || (binding && (binding->selected || binding->custom)))
            continue;
        if (binding && binding->needed)
            desired_add_diagnostic(desired, *name, MESSAGE_FAILURE, "%s",
                                   binding->install      ? "it is the install NIC, which needs -s"
                                   : binding->infiniband ? "it is InfiniBand; use configib"
                                                         : "it is not InfiniBand; use confignics");
        else
            desired_add_diagnostic(desired, *name, MESSAGE_FAILURE,
                                   "it has no address; set nicips.%s", *name);
    }
}

int desired_build(struct desired_state *desired, const struct plan_input *input, struct error *err)
{
    *desired = (struct desired_state){ 0 };
    if (bindings_find(&desired->bindings, input, err) < 0)
        return -1;
    FOR_EACH (binding, &desired->bindings)
        report_on(desired, binding, input->opts);
    desired_add_links(desired, input);
    desired_drop_links(desired, input);
    desired_add_addresses(desired, input);
    desired_keep_routes(desired, input);
    desired_add_rail_tables(desired);
    desired_add_routes(desired, input);
    desired_report_unused(desired, input);
    report_on_names(desired, input->opts);
    return 0;
}

void desired_free(struct desired_state *desired)
{
    FOR_EACH (diagnostic, &desired->diagnostics)
        free(diagnostic->text);
    free(desired->diagnostics.items);
    free(desired->needs.items);
    bindings_free(&desired->bindings);
    net_config_free(&desired->config);
    *desired = (struct desired_state){ 0 };
}
