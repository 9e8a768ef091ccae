#include "engine/fabric/sweep.h"

#include <string.h>
#include <time.h>

#include "common/subprocess.h"
#include "common/text.h"
#include "db/input/input.h"
#include "engine/fabric/diags_host.h"

enum { MOST_LOCAL_PORTS = 256 };

struct port_sweep {
    const struct diags_host *host;
    const char *adapter, *number, *name;
    struct diags_answer answer;
};

static const char *complaint_of(const struct diags_answer *answer, struct pool *pool)
{
    const char *line = pool_take(pool, subprocess_last_line(&answer->complaints));

    return *line ? line : pool_printf(pool, "its exit status was %d", answer->status);
}

static int ask_manager(struct port_sweep *sweep, struct fabric *fabric, struct error *err)
{
    const char *const argv[] = { "sminfo", "-C", sweep->adapter, "-P", sweep->number, NULL };
    uint64_t guid;

    if (diags_host_run(sweep->host, argv, &sweep->answer, err) < 0)
        return -1;
    guid = sweep->answer.status ? 0 : sminfo_parse(buffer_text(&sweep->answer.output));
    fabric->lacks_manager = !guid;
    fabric->manager = topology_port_with_guid(&fabric->topology, guid);
    return 0;
}

/* PortXmitWait measures congestion. It is above 0 on every switch, whose ports would then all be
 * asked one by one. The site's thresholds would hide the first errors. */
static int ask_counters(struct port_sweep *sweep, struct fabric *fabric, struct error *err)
{
    const char *const argv[] = { "ibqueryerrors",
                                 "-C",
                                 sweep->adapter,
                                 "-P",
                                 sweep->number,
                                 "--suppress=PortXmitWait",
                                 "--threshold-file=/dev/null",
                                 NULL };

    if (diags_host_run(sweep->host, argv, &sweep->answer, err) < 0)
        return -1;
    if (!ibqueryerrors_parse(sweep->answer.output.data, sweep->answer.complaints.data, fabric))
        fabric->counters_error = complaint_of(&sweep->answer, &fabric->topology.pool);
    return 0;
}

static int sweep_port(struct port_sweep *sweep, struct fabrics *fabrics, struct pool *pool,
                      struct error *err)
{
    const char *const argv[] = { "ibnetdiscover", "-C", sweep->adapter, "-P", sweep->number, NULL };
    struct diags_answer *answer = &sweep->answer;
    struct fabric *fabric;

    if (diags_host_run(sweep->host, argv, answer, err) < 0)
        return -1;
    if (answer->status) {
        strlist_addf(&fabrics->unswept_ports, "ibnetdiscover failed on %s (%s)", sweep->name,
                     complaint_of(answer, pool));
        return 0;
    }
    buffer_printf(&answer->complaints, "\n%s", buffer_text(&answer->output));
    if (ibnetdiscover_parse(answer->complaints.data, sweep->name, fabrics, err) < 0)
        return -1;
    fabric = &fabrics->items[fabrics->count - 1];
    fabric->time = time(NULL);
    if (ask_manager(sweep, fabric, err) < 0)
        return -1;
    /* Without a subnet manager, each question for counters could wait for its timeout. */
    return fabric->lacks_manager ? 0 : ask_counters(sweep, fabric, err);
}

static bool is_on_swept_fabric(const struct fabrics *fabrics, const struct local_port *port)
{
    FOR_EACH (fabric, fabrics)
        if (topology_port_with_guid(&fabric->topology, port->guid))
            return true;
    return false;
}

static int sweep_ports(const struct diags_host *host, const struct local_ports *ports,
                       struct fabrics *fabrics, struct error *err)
{
    struct port_sweep sweep = { host };
    struct pool pool = { 0 };
    int result = 0;

    FOR_EACH (port, ports) {
        if (result < 0 || port->is_ethernet || is_on_swept_fabric(fabrics, port))
            continue;
        sweep.adapter = port->adapter;
        sweep.number = pool_printf(&pool, "%u", port->number);
        sweep.name = pool_printf(&pool, "%.64s port %u of %s", port->adapter, port->number,
                                 host->node ? host->node : "this host");
        if (port->is_up)
            result = sweep_port(&sweep, fabrics, &pool, err);
        else
            strlist_addf(&fabrics->unswept_ports, "%s has no link", sweep.name);
    }
    diags_answer_free(&sweep.answer);
    pool_free(&pool);
    return result;
}

static int no_fabric(const struct diags_host *host, const struct fabrics *fabrics,
                     struct error *err)
{
    char *reasons = strlist_join(&fabrics->unswept_ports, ", and ");

    error_format(err, ERR_NOT_FOUND, "%s%s; sweep from %s node with --from NODE",
                 *reasons     ? reasons
                 : host->node ? host->node
                              : "this host",
                 *reasons ? "" : " has no InfiniBand port", host->node ? "another" : "a");
    free(reasons);
    return -1;
}

int fabrics_sweep(struct fabrics *fabrics, const struct settings *settings, const char *node,
                  struct error *err)
{
    struct diags_answer listing = { 0 };
    struct local_ports ports = { 0 };
    struct diags_host host;
    int result = diags_host_open(&host, settings, node, err);

    if (result == 0)
        result = diags_host_run(&host, (const char *[]){ "ibstat", NULL }, &listing, err);
    if (result == 0) {
        ibstat_parse(listing.output.data, &ports);
        result =
            ports.count > MOST_LOCAL_PORTS
                ? error_set(err, ERR_LIMIT, "ibstat lists more than %d ports", MOST_LOCAL_PORTS)
                : sweep_ports(&host, &ports, fabrics, err);
    }
    if (result == 0 && !fabrics->count)
        result = no_fabric(&host, fabrics, err);
    free(ports.items);
    diags_answer_free(&listing);
    diags_host_close(&host);
    return result;
}

int fabrics_read_file(struct fabrics *fabrics, const char *path, struct error *err)
{
    const int64_t now = time(NULL);
    struct input input = { 0 };
    int result = input_read(&input, text_equal(path, "-") ? NULL : path, err);

    if (result == 0)
        result = ibnetdiscover_parse(input.text.data, input.name, fabrics, err);
    /* The file does not say in which time zone it was made. */
    FOR_EACH (fabric, fabrics) {
        fabric->is_saved = true;
        if (fabric->time <= 0 || fabric->time > now)
            fabric->time = now;
    }
    input_free(&input);
    return result;
}

void fabrics_free(struct fabrics *fabrics)
{
    FOR_EACH (fabric, fabrics)
        topology_free(&fabric->topology);
    free(fabrics->items);
    strlist_free(&fabrics->unswept_ports);
}
