#include "postscripts/network/driver/restart_rule.h"

enum driver_action driver_decide(const struct driver_facts *facts)
{
    if (facts->service == SERVICE_STARTING)
        return DRIVER_WAIT;
    if (facts->forced && !facts->restarted_in_run && facts->service != SERVICE_ABSENT)
        return DRIVER_RESTART;
    if (facts->may_load_ipoib)
        return DRIVER_LOAD_IPOIB;
    if (facts->service == SERVICE_ABSENT || facts->restarted_in_run)
        return DRIVER_LEAVE;
    if (!facts->port_missing)
        return facts->service == SERVICE_STOPPED ? DRIVER_LEAVE_STOPPED : DRIVER_LEAVE;
    if (facts->service != SERVICE_STOPPED)
        return facts->service == SERVICE_RUNNING ? DRIVER_KEEP_RUNNING : DRIVER_KEEP_UNKNOWN;
    if (facts->in_use)
        return DRIVER_KEEP_IN_USE;
    return facts->restarted_in_boot ? DRIVER_KEEP_RESTARTED : DRIVER_RESTART;
}
