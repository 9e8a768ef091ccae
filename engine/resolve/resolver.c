#include "engine/resolve/resolver.h"

#include <errno.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <utlist.h>

#include "engine/resolve/hosts_index.h"

enum { MOST_THREADS = 16 };

struct lookup {
    char *name;
    lookup_done_f *done;
    void *context;
    atomic_bool cancelled;
    struct lookup_result result;
    struct lookup *prev, *next;
};

/* The resolver is freed by its last user: resolver_free(), or a thread that was still blocked in
 * getaddrinfo() at that time. */
struct resolver {
    pthread_mutex_t lock;
    struct ev_loop *loop; /* NULL after resolver_free() */
    ev_async wake;
    struct lookup *waiting, *answered;
    unsigned threads;
    struct hosts_index *index; /* used only by the loop's thread */
};

static void lock(struct resolver *resolver)
{
    if (pthread_mutex_lock(&resolver->lock) != 0)
        abort();
}

static void unlock(struct resolver *resolver)
{
    if (pthread_mutex_unlock(&resolver->lock) != 0)
        abort();
}

static void free_lookups(struct lookup *lookup)
{
    while (lookup) {
        struct lookup *next = lookup->next;

        free(lookup->name);
        free(lookup);
        lookup = next;
    }
}

static void unlock_and_leave(struct resolver *resolver)
{
    bool last = !resolver->loop && !resolver->threads;

    unlock(resolver);
    if (last) {
        free_lookups(resolver->waiting);
        free_lookups(resolver->answered);
        free(resolver);
    }
}

static void look_up(const char *name, struct lookup_result *result)
{
    struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *list;
    int status = getaddrinfo(name, NULL, &hints, &list);

    result->failure = gai_strerror(status ? status : EAI_NONAME);
    result->is_unanswered = status == EAI_AGAIN;
    if (status)
        return;
    for (const struct addrinfo *one = list; one && result->count < ARRAY_LENGTH(result->addresses);
         one = one->ai_next)
        result->addresses[result->count++] = address_from_socket(one->ai_addr, NULL);
    freeaddrinfo(list);
}

static void *work(void *argument)
{
    struct resolver *resolver = argument;

    lock(resolver);
    while (resolver->loop && resolver->waiting) {
        struct lookup *lookup = resolver->waiting;

        DL_DELETE(resolver->waiting, lookup);
        unlock(resolver);
        if (!lookup->cancelled)
            look_up(lookup->name, &lookup->result);
        lock(resolver);
        DL_APPEND(resolver->answered, lookup);
        if (resolver->loop)
            ev_async_send(resolver->loop, &resolver->wake);
    }
    resolver->threads--;
    unlock_and_leave(resolver);
    return NULL;
}

static void deliver(struct ev_loop *loop, ev_async *wake, int events)
{
    struct resolver *resolver = wake->data;
    struct lookup *answered;

    (void)loop, (void)events;
    lock(resolver);
    answered = resolver->answered;
    resolver->answered = NULL;
    unlock(resolver);
    for (const struct lookup *lookup = answered; lookup; lookup = lookup->next)
        if (!lookup->cancelled)
            lookup->done(lookup->context, &lookup->result);
    free_lookups(answered);
}

struct resolver *resolver_create(struct ev_loop *loop)
{
    struct resolver *resolver = xmalloc(sizeof(*resolver));

    *resolver = (struct resolver){ .lock = PTHREAD_MUTEX_INITIALIZER, .loop = loop };
    resolver->index = hosts_index_create(_PATH_HOSTS);
    ev_async_init(&resolver->wake, deliver);
    resolver->wake.data = resolver;
    ev_async_start(loop, &resolver->wake);
    return resolver;
}

void resolver_free(struct resolver *resolver)
{
    if (!resolver)
        return;
    lock(resolver);
    ev_async_stop(resolver->loop, &resolver->wake);
    resolver->loop = NULL;
    hosts_index_free(resolver->index);
    unlock_and_leave(resolver);
}

static int add_thread(struct resolver *resolver)
{
    pthread_t thread;

    errno = pthread_create(&thread, NULL, work, resolver);
    if (errno)
        return -1;
    resolver->threads++;
    return pthread_detach(thread) == 0 ? 0 : -1;
}

bool resolver_find_listed(struct resolver *resolver, const char *name, struct lookup_result *result)
{
    return hosts_index_find(resolver->index, name, result);
}

struct lookup *resolver_start(struct resolver *resolver, const char *name, lookup_done_f *done,
                              void *context, struct error *err)
{
    struct lookup *lookup = xcalloc(1, sizeof(*lookup));
    bool is_listed = hosts_index_find(resolver->index, name, &lookup->result);

    lookup->name = xstrdup(name);
    lookup->done = done;
    lookup->context = context;
    lock(resolver);
    if (is_listed) {
        DL_APPEND(resolver->answered, lookup);
        ev_async_send(resolver->loop, &resolver->wake);
    } else if (resolver->threads < MOST_THREADS && add_thread(resolver) < 0 && !resolver->threads) {
        error_errno(err, "cannot start a thread to look up the name");
        free_lookups(lookup);
        lookup = NULL;
    } else {
        DL_APPEND(resolver->waiting, lookup);
    }
    unlock(resolver);
    return lookup;
}

void resolver_cancel(struct lookup *lookup)
{
    lookup->cancelled = true;
}
