#include "engine/probe/probe.h"

#include <errno.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <string.h>
#include <unistd.h>

#include "engine/resolve/resolver.h"
#include "engine/run/fanout.h"
#include "engine/ssh/ssh.h"

static const double silence_seconds = 3, look_up_seconds = 10;
static const double rest_seconds = 1.2; /* after one answer, the others get one retransmission */

struct port_scan {
    struct ev_loop *loop;
    struct resolver *resolver;
    const int *ports;
    size_t port_count, busy;
    int ssh_port;
    struct ssh_client *client; /* if any node is behind a service node */
};

struct probe {
    struct port_scan *scan;
    struct probe_result *result;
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

static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct probe *probe = timer->data;

    (void)events;
    if (probe->lookup) {
        resolver_cancel(probe->lookup);
        probe->result->fault = xstrdup("the look-up of its name got no answer");
    }
    for (size_t i = 0; i < PROBE_MOST_PORTS; i++)
        drop(loop, &probe->tcp_probes[i]);
    drop(loop, &probe->echo);
    probe->scan->busy--;
    free(probe);
}

static void note_answer(struct probe *probe, bool answered)
{
    bool is_first = answered && !probe->result->answers;

    probe->result->answers = probe->result->answers || answered;
    if (!probe->unanswered && (probe->result->answers || !ev_is_active(&probe->echo)))
        end_in(probe, 0);
    else if (is_first)
        end_in(probe, rest_seconds);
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
        drop(loop, io);
        note_answer(probe, answered);
    }
}

/* Returns the socket, or -1 with errno set. */
static int open_to(const struct address *address, int port, int type, int protocol)
{
    struct sockaddr_storage peer;
    socklen_t size = address_to_socket(address, port, &peer);
    int fd = socket(peer.ss_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, protocol), cause;

    if (fd < 0 || connect(fd, (struct sockaddr *)&peer, size) == 0 || errno == EINPROGRESS)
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

/* A user who may not ping still learns all that the ports tell. */
static void ping(struct probe *probe, const struct address *address)
{
    bool is_ipv6 = address->version == 6;
    /* With all else zero, ICMP's checksum is the type's complement; the kernel makes IPv6's. */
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

    end_in(probe, silence_seconds);
    for (size_t i = 0; i < probe->scan->port_count; i++) {
        int fd = open_to(address, probe->scan->ports[i], SOCK_STREAM, 0);

        if (fd >= 0) {
            watch(probe, &probe->tcp_probes[i], on_tcp_probe, fd, EV_WRITE);
            probe->unanswered++;
        } else if (errno == ECONNREFUSED) {
            refused = true;
        } else if (!probe->result->fault) {
            probe->result->fault = xasprintf("cannot ask it: %s", strerror(errno));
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

    probe->result->answers = ending == SSH_EXITED;
    for (size_t i = 0; i < probe->scan->port_count; i++)
        probe->result->open[i] =
            ending == SSH_EXITED && probe->scan->ports[i] == probe->scan->ssh_port;
    if (ending == SSH_UNTRIED)
        probe->result->fault = xstrdup(how->text);
    end_in(probe, 0);
}

static void ask_service_node(struct probe *probe, const char *name, const struct target *target)
{
    static const struct ssh_handlers handlers = { .ended = on_forwarded };
    const struct ssh_target way = { name, NULL, target->address, .timeout = silence_seconds,
                                    .jumps = target->jumps };

    ssh_session_start(probe->scan->client, &way, NULL, &handlers, probe);
}

static void start(struct port_scan *scan, const char *name, const struct target *target,
                  struct probe_result *result)
{
    struct probe *probe = xmalloc(sizeof(*probe));
    struct address address;
    struct error err;

    *probe = (struct probe){ scan, result };
    ev_init(&probe->timer, on_timer);
    probe->timer.data = probe;
    scan->busy++;
    if (!target->fault && target->jumps) {
        ask_service_node(probe, name, target);
        return;
    }
    if (target->fault)
        error_set(&err, ERR_INPUT, "%s", target->fault);
    else if (!target->address)
        probe->lookup = resolver_start(scan->resolver, name, on_lookup, probe, &err);
    else if (address_parse(target->address, &address, &err) == 0) {
        tcp_probe(probe, &address);
        return;
    }
    result->fault = probe->lookup ? NULL : xstrdup(err.text);
    end_in(probe, probe->lookup ? look_up_seconds : 0);
}

static void scan_all(struct port_scan *scan, const struct targets *targets, size_t at_once,
                     struct probe_result *results)
{
    for (size_t next = 0; next < targets->nodes.count || scan->busy;) {
        if (next < targets->nodes.count && scan->busy < at_once) {
            start(scan, targets->nodes.items[next], &targets->items[next], &results[next]);
            next++;
        } else {
            ev_run(scan->loop, EVRUN_ONCE);
        }
    }
}

int probe_nodes(const struct settings *settings, const struct targets *targets, const int *ports,
                size_t port_count, struct probe_result *results, struct strlist *warnings,
                struct error *err)
{
    struct port_scan scan = { ev_loop_new(EVFLAG_NOENV), NULL, ports, port_count,
                              .ssh_port = settings->ssh.port };
    bool logs_in = false;
    int result;

    if (!scan.loop)
        return error_errno(err, "cannot make an event loop");
    for (size_t i = 0; i < targets->nodes.count; i++)
        logs_in = logs_in || targets->items[i].jumps;
    scan.resolver = resolver_create(scan.loop);
    scan.client = logs_in ? ssh_client_create(scan.loop, settings, err) : NULL;
    result = logs_in && !scan.client ? -1 : 0;
    if (result == 0)
        scan_all(&scan, targets, fanout_reserve_fds((size_t)settings->ssh.fanout), results);
    if (scan.client)
        ssh_client_take_warnings(scan.client, warnings);
    ssh_client_free(scan.client);
    resolver_free(scan.resolver);
    ev_loop_destroy(scan.loop);
    return result;
}
