/* probe.c - probes nodes with TCP connects and a ping. The probe is implemented as a transport
 * so that the common scheduler limits how many nodes are probed at once. */
#include "engine/probe/probe.h"

#include <errno.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#include "common/debug.h"
#include "engine/resolve/resolver.h"
#include "engine/run/schedule.h"
#include "engine/ssh/ssh.h"

static const double silence_seconds = 3, look_up_seconds = 10;
/* After a node's first answer, its other ports get time for one retransmission. */
static const double grace_seconds = 1.2;

/* Each task's "request" points to its probe_request. */
struct probe_request {
    const int *ports;
    size_t port_count;
    const struct target *target;
    const char *name;
    struct probe_result *result;
};

/* This is the state of the transport. */
struct port_scan {
    struct ev_loop *loop;
    const struct transport_handlers *handlers;
    struct resolver *resolver;
    int ssh_port;
    struct ssh_client *client; /* This is NULL unless a node is behind a service node. */
};

struct probe {
    struct port_scan *scan;
    const struct probe_request *request;
    struct probe_result *result;
    void *context;
    struct report report;
    struct ssh_session *session; /* This is set while a service node is being asked. */
    struct lookup *lookup;
    ev_io tcp_probes[PROBE_MOST_PORTS], echo;
    ev_timer timer;
    size_t unanswered;
    bool is_ipv6, sees_ip_header;
};

static void drop(struct ev_loop *loop, ev_io *io)
{
    if (!ev_is_active(io))
        return;
    ev_io_stop(loop, io);
    close(io->fd);
}

static void end_in(struct probe *probe, double seconds)
{
    ev_timer_stop(probe->scan->loop, &probe->timer);
    ev_timer_set(&probe->timer, seconds, 0);
    ev_timer_start(probe->scan->loop, &probe->timer);
}

static void report_conclusion(struct probe *probe)
{
    const struct probe_result *result = probe->result;
    struct error out_of_order;

    if (probe->report.interrupted)
        report_abandon(&probe->report, OUTCOME_FAILED, FAIL_INTERRUPTED, "stopped while probing");
    else if (result->fault)
        report_abandon(&probe->report, OUTCOME_FAILED, FAIL_OTHER, result->fault);
    else if (!result->answers)
        report_abandon(&probe->report, OUTCOME_UNREACHABLE, FAIL_OTHER, "no answer");
    else if (report_take(&probe->report, &(struct event){ .kind = EVENT_END }, &out_of_order) < 0)
        report_abandon(&probe->report, OUTCOME_FAILED, FAIL_OTHER, out_of_order.text);
}

static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct probe *probe = timer->data;

    (void)events;
    if (probe->lookup) {
        resolver_cancel(probe->lookup);
        probe->result->fault = xstrdup("the lookup of the node's name timed out");
    }
    for (size_t i = 0; i < PROBE_MOST_PORTS; i++)
        drop(loop, &probe->tcp_probes[i]);
    drop(loop, &probe->echo);
    report_conclusion(probe);
    probe->scan->handlers->ended(probe->context, &probe->report);
    report_free(&probe->report);
    free(probe);
}

static void note_answer(struct probe *probe, bool answered)
{
    bool is_first = answered && !probe->result->answers;

    probe->result->answers = probe->result->answers || answered;
    if (!probe->unanswered && (probe->result->answers || !ev_is_active(&probe->echo)))
        end_in(probe, 0);
    else if (is_first)
        end_in(probe, grace_seconds);
}

static void on_tcp_probe(struct ev_loop *loop, ev_io *io, int events)
{
    struct probe *probe = io->data;
    socklen_t size = sizeof(int);
    int cause;

    (void)events;
    if (getsockopt(io->fd, SOL_SOCKET, SO_ERROR, &cause, &size) < 0)
        cause = errno;
    drop(loop, io);
    debug_log("%s: port %d: %s", probe->request->name,
              probe->request->ports[io - probe->tcp_probes], cause ? strerror(cause) : "open");
    probe->result->open[io - probe->tcp_probes] = !cause;
    probe->unanswered--;
    note_answer(probe, !cause || cause == ECONNREFUSED);
}

static void on_echo(struct ev_loop *loop, ev_io *io, int events)
{
    struct probe *probe = io->data;
    unsigned char packet[128] = { 0 };
    ssize_t got = recv(io->fd, packet, sizeof(packet), 0);
    ssize_t type_at = probe->sees_ip_header ? (packet[0] & 0x0f) * 4 : 0;
    bool answered =
        got > type_at && packet[type_at] == (probe->is_ipv6 ? ICMP6_ECHO_REPLY : ICMP_ECHOREPLY);

    (void)events;
    if (answered || (got < 0 && errno != EAGAIN)) {
        debug_log("%s: ping: %s", probe->request->name, answered ? "answered" : strerror(errno));
        drop(loop, io);
        note_answer(probe, answered);
    }
}

/* Makes the kernel hold back the last packet of the TCP handshake, and reset the connection when it
 * is closed. The node's daemon thus never sees the probe, so sshd starts no process for it, logs
 * nothing and gives no penalty. */
static int leave_half_open(int fd)
{
    const struct linger reset = { .l_onoff = 1, .l_linger = 0 };
    const int off = 0;

    return setsockopt(fd, IPPROTO_TCP, TCP_QUICKACK, &off, sizeof(off)) < 0
               ? -1
               : setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
}

/* Returns the socket, or -1 with errno set. */
static int open_to(const struct address *address, int port, int type, int protocol)
{
    struct sockaddr_storage peer;
    socklen_t size = address_to_socket(address, port, &peer);
    int fd = socket(peer.ss_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, protocol), cause;

    if (fd < 0 || ((type != SOCK_STREAM || leave_half_open(fd) == 0) &&
                   (connect(fd, (struct sockaddr *)&peer, size) == 0 || errno == EINPROGRESS)))
        return fd;
    cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static void watch(struct probe *probe, ev_io *io, void (*handler)(struct ev_loop *, ev_io *, int),
                  int fd, int events)
{
    ev_io_init(io, handler, fd, events);
    io->data = probe;
    ev_io_start(probe->scan->loop, io);
}

/* Sends one echo request. If the user may not ping, only the ports are probed. */
static void ping(struct probe *probe, const struct address *address)
{
    bool is_ipv6 = address->version == 6;
    /* With all other bytes zero, the ICMP checksum is the complement of the type. The kernel
     * computes the checksum for IPv6. */
    const unsigned char request[8] = { is_ipv6 ? ICMP6_ECHO_REQUEST : ICMP_ECHO, 0,
                                       (unsigned char)~ICMP_ECHO, 0xff };
    int protocol = is_ipv6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP,
        fd = open_to(address, 0, SOCK_DGRAM, protocol);

    probe->is_ipv6 = is_ipv6;
    if (fd < 0) {
        fd = open_to(address, 0, SOCK_RAW, protocol);
        probe->sees_ip_header = !is_ipv6;
    }
    if (fd >= 0 && send(fd, request, sizeof(request), 0) == sizeof(request))
        watch(probe, &probe->echo, on_echo, fd, EV_READ);
    else if (fd >= 0)
        close(fd);
}

static void tcp_probe(struct probe *probe, const struct address *address)
{
    bool refused = false;

    debug_log("%s: probing %s, for up to %.0f s", probe->request->name, address_text(address).text,
              silence_seconds);
    end_in(probe, silence_seconds);
    for (size_t i = 0; i < probe->request->port_count; i++) {
        int fd = open_to(address, probe->request->ports[i], SOCK_STREAM, 0);

        if (fd >= 0) {
            watch(probe, &probe->tcp_probes[i], on_tcp_probe, fd, EV_WRITE);
            probe->unanswered++;
        } else if (errno == ECONNREFUSED) {
            refused = true;
        } else if (!probe->result->fault) {
            probe->result->fault = xasprintf("cannot probe the node: %s", strerror(errno));
        }
    }
    ping(probe, address);
    note_answer(probe, refused);
}

static void on_lookup(void *context, const struct lookup_result *found)
{
    struct probe *probe = context;

    probe->lookup = NULL;
    if (found->count) {
        tcp_probe(probe, found->addresses);
        return;
    }
    probe->result->fault = xasprintf("cannot look up the name (%s)", found->failure);
    end_in(probe, 0);
}

static void on_forwarded(void *context, enum ssh_ending ending, const struct error *how)
{
    struct probe *probe = context;

    probe->session = NULL;
    probe->result->answers = ending == SSH_EXITED;
    for (size_t i = 0; i < probe->request->port_count; i++)
        probe->result->open[i] =
            ending == SSH_EXITED && probe->request->ports[i] == probe->scan->ssh_port;
    if (ending == SSH_UNTRIED)
        probe->result->fault = xstrdup(how->text);
    end_in(probe, 0);
}

static void ask_service_node(struct probe *probe, const char *name, const struct target *target)
{
    static const struct ssh_handlers handlers = { .ended = on_forwarded };
    const struct ssh_target way = { name,
                                    NULL,
                                    target->address,
                                    .timeout = silence_seconds,
                                    .diskless = &target->diskless,
                                    .jumps = target->jumps };

    probe->session = ssh_session_start(probe->scan->client, &way, NULL, &handlers, probe);
}

static void probe_directly(struct probe *probe, const char *name, const char *ip)
{
    struct address address;
    struct error err;

    if (!ip) {
        debug_log("%s: looking up the name, for up to %.0f s", name, look_up_seconds);
        probe->lookup = resolver_start(probe->scan->resolver, name, on_lookup, probe, &err);
    } else if (address_parse(ip, &address, &err) == 0) {
        tcp_probe(probe, &address);
        return;
    }
    probe->result->fault = probe->lookup ? NULL : xstrdup(err.text);
    end_in(probe, probe->lookup ? look_up_seconds : 0);
}

static void *start(void *state, const struct node_task *task, void *context)
{
    const struct probe_request *request = task->request;
    struct probe *probe = xmalloc(sizeof(*probe));

    *probe = (struct probe){
        .scan = state, .request = request, .result = request->result, .context = context
    };
    report_init(&probe->report, &task->job, NULL);
    ev_init(&probe->timer, on_timer);
    probe->timer.data = probe;
    if (request->target->jumps)
        ask_service_node(probe, request->name, request->target);
    else
        probe_directly(probe, request->name, request->target->address);
    return probe;
}

static void interrupt(void *session)
{
    struct probe *probe = session;

    probe->report.interrupted = true;
    if (probe->session)
        ssh_session_stop(probe->session);
    else
        end_in(probe, 0);
}

static void take_warnings(void *state, struct strlist *warnings)
{
    ssh_client_take_warnings(((struct port_scan *)state)->client, warnings);
}

static void close_scan(void *state)
{
    struct port_scan *scan = state;

    ssh_client_free(scan->client);
    resolver_free(scan->resolver);
    free(scan);
}

static void *open_scan(struct ev_loop *loop, const struct settings *settings,
                       const struct transport_handlers *handlers, struct error *err)
{
    struct port_scan *scan = xmalloc(sizeof(*scan));

    (void)err;
    *scan = (struct port_scan){ .loop = loop,
                                .handlers = handlers,
                                .resolver = resolver_create(loop),
                                .ssh_port = settings->ssh.port };
    return scan;
}

static void *open_scan_with_ssh(struct ev_loop *loop, const struct settings *settings,
                                const struct transport_handlers *handlers, struct error *err)
{
    struct port_scan *scan = open_scan(loop, settings, handlers, err);

    scan->client = ssh_client_create(loop, settings, err);
    if (scan->client)
        return scan;
    close_scan(scan);
    return NULL;
}

/* This transport loads no SSH keys, so nodestat works for a user who has none. */
static const struct transport direct_transport = {
    .name = "a port probe",
    .open = open_scan,
    .close = close_scan,
    .start = start,
    .interrupt = interrupt,
};

static const struct transport service_node_transport = {
    .name = "a port probe",
    .open = open_scan_with_ssh,
    .close = close_scan,
    .start = start,
    .interrupt = interrupt,
    .take_warnings = take_warnings,
};

static int prepare(void *requests, size_t node, struct node_task *task, struct error *err)
{
    struct probe_request *request = (struct probe_request *)requests + node;

    task->job.node = xstrdup(request->name);
    task->request = request;
    return request->target->fault ? error_set(err, ERR_INPUT, "%s", request->target->fault) : 0;
}

static void on_end(void *requests, size_t node, const struct report *report)
{
    struct probe_result *result = ((struct probe_request *)requests)[node].result;

    if (report->outcome == OUTCOME_FAILED && !result->fault)
        result->fault = xstrdup(report->cause);
}

int probe_nodes(const struct settings *settings, const struct targets *targets, const int *ports,
                size_t port_count, struct probe_result *results, struct strlist *warnings,
                struct error *err)
{
    static const struct schedule_handlers handlers = { .prepare = prepare, .ended = on_end };
    struct probe_request *requests = xcalloc(targets->nodes.count, sizeof(*requests));
    struct schedule schedule = {
        .transport = &direct_transport,
        .count = targets->nodes.count,
        .policy = rollout_policy_unpaced((size_t)settings->ssh.fanout),
        .handlers = &handlers,
        .context = requests,
        .warnings = warnings,
    };
    int result;

    for (size_t i = 0; i < targets->nodes.count; i++) {
        requests[i] = (struct probe_request){ .ports = ports,
                                              .port_count = port_count,
                                              .target = &targets->items[i],
                                              .name = targets->nodes.items[i],
                                              .result = &results[i] };
        if (targets->items[i].jumps)
            schedule.transport = &service_node_transport;
    }
    result = schedule_run(settings, &schedule, err);
    free(requests);
    return result;
}
