#include "engine/run/fanout_query.h"

static void ignore_event(void *context, const struct report *report, const struct event *event)
{
    (void)context, (void)report, (void)event;
}

static void ask_all(struct ev_loop *loop, struct fanout *fanout, size_t wished,
                    const struct fanout_query *query)
{
    size_t at_once = fanout_reserve_fds(wished < query->count ? wished : query->count), next = 0;

    fanout_use_cores(fanout);
    while (next < query->count || fanout_busy(fanout)) {
        if (next < query->count && fanout_busy(fanout) < at_once)
            query->ask(fanout, query->context, next++);
        else
            ev_run(loop, EVRUN_ONCE);
    }
}

int fanout_query_run(const struct settings *settings, const struct fanout_query *query,
                     struct strlist *warnings, struct error *err)
{
    const struct fanout_handlers handlers = { ignore_event, query->answered };
    struct ev_loop *loop = ev_loop_new(EVFLAG_NOENV);
    struct fanout *fanout;
    int result;

    if (!loop)
        return error_errno(err, "cannot make an event loop");
    fanout = fanout_create(loop, settings, !query->uses_shell, &handlers, err);
    result = fanout ? 0 : -1;
    if (fanout) {
        ask_all(loop, fanout, (size_t)settings->ssh.fanout, query);
        fanout_take_warnings(fanout, warnings);
    }
    fanout_free(fanout);
    ev_loop_destroy(loop);
    return result;
}
