#include "engine/ssh/loop_pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

enum { SESSIONS_PER_LOOP = 16, MOST_LOOPS = 32 };

struct loop_worker {
    struct loop_pool *loop_pool;
    struct ev_loop *loop;
    ev_async wakeup;
    pthread_t thread;
    size_t sessions;
    bool is_waiting;
};

struct loop_pool {
    pthread_mutex_t lock;
    struct loop_worker workers[MOST_LOOPS]; /* The first is the caller's thread. */
    size_t count, cores, users;
    bool is_stopping;
};

void loop_pool_lock(struct loop_pool *loop_pool)
{
    if (loop_pool && pthread_mutex_lock(&loop_pool->lock) != 0)
        abort();
}

void loop_pool_unlock(struct loop_pool *loop_pool)
{
    if (loop_pool && pthread_mutex_unlock(&loop_pool->lock) != 0)
        abort();
}

static void before_wait(struct ev_loop *loop)
{
    struct loop_worker *worker = ev_userdata(loop);

    worker->is_waiting = true;
    loop_pool_unlock(worker->loop_pool);
}

static void after_wait(struct ev_loop *loop)
{
    struct loop_worker *worker = ev_userdata(loop);

    loop_pool_lock(worker->loop_pool);
    worker->is_waiting = false;
}

static void on_wakeup(struct ev_loop *loop, ev_async *wakeup, int events)
{
    (void)loop, (void)wakeup, (void)events;
}

static struct loop_worker *add_worker(struct loop_pool *loop_pool, struct ev_loop *loop)
{
    struct loop_worker *worker = &loop_pool->workers[loop_pool->count++];

    *worker = (struct loop_worker){ loop_pool, loop };
    ev_set_userdata(loop, worker);
    ev_set_loop_release_cb(loop, before_wait, after_wait);
    ev_async_init(&worker->wakeup, on_wakeup);
    ev_async_start(loop, &worker->wakeup);
    return worker;
}

struct loop_pool *loop_pool_create(struct ev_loop *first)
{
    const struct loop_worker *existing = ev_userdata(first);
    struct loop_pool *loop_pool = existing ? existing->loop_pool : xmalloc(sizeof(*loop_pool));
    cpu_set_t cores;

    if (existing) {
        loop_pool->users++;
        return loop_pool;
    }
    *loop_pool = (struct loop_pool){ PTHREAD_MUTEX_INITIALIZER, .cores = MOST_LOOPS, .users = 1 };
    if (sched_getaffinity(0, sizeof(cores), &cores) == 0 && CPU_COUNT(&cores) < MOST_LOOPS)
        loop_pool->cores = (size_t)CPU_COUNT(&cores);
    loop_pool_lock(loop_pool);
    add_worker(loop_pool, first);
    return loop_pool;
}

static void *work(void *argument)
{
    struct loop_worker *worker = argument;

    loop_pool_lock(worker->loop_pool);
    while (!worker->loop_pool->is_stopping)
        ev_run(worker->loop, EVRUN_ONCE);
    loop_pool_unlock(worker->loop_pool);
    return NULL;
}

/* Starts another thread. Returns NULL if that fails, which only makes the run slower. */
static struct loop_worker *grow(struct loop_pool *loop_pool)
{
    struct ev_loop *loop = ev_loop_new(EVFLAG_NOENV);
    struct loop_worker *worker = loop ? add_worker(loop_pool, loop) : NULL;

    if (worker && pthread_create(&worker->thread, NULL, work, worker) == 0)
        return worker;
    if (worker) {
        ev_loop_destroy(loop);
        loop_pool->count--;
    }
    loop_pool->cores = loop_pool->count;
    return NULL;
}

struct ev_loop *loop_pool_take_loop(struct loop_pool *loop_pool)
{
    struct loop_worker *idlest, *fresh = NULL;

    if (!loop_pool)
        return NULL;
    idlest = loop_pool->workers;
    for (size_t i = 1; i < loop_pool->count; i++)
        if (loop_pool->workers[i].sessions < idlest->sessions)
            idlest = &loop_pool->workers[i];
    if (idlest->sessions >= SESSIONS_PER_LOOP && loop_pool->count < loop_pool->cores)
        fresh = grow(loop_pool);
    idlest = fresh ? fresh : idlest;
    idlest->sessions++;
    return idlest->loop;
}

void loop_pool_return_loop(struct loop_pool *loop_pool, struct ev_loop *loop)
{
    if (loop_pool)
        ((struct loop_worker *)ev_userdata(loop))->sessions--;
}

void loop_pool_wake(struct loop_pool *loop_pool, struct ev_loop *loop)
{
    struct loop_worker *worker = loop_pool ? ev_userdata(loop) : NULL;

    if (worker && worker->is_waiting)
        ev_async_send(loop, &worker->wakeup);
}

void loop_pool_free(struct loop_pool *loop_pool)
{
    if (!loop_pool || --loop_pool->users)
        return;
    loop_pool->is_stopping = true;
    for (size_t i = 1; i < loop_pool->count; i++)
        ev_async_send(loop_pool->workers[i].loop, &loop_pool->workers[i].wakeup);
    loop_pool_unlock(loop_pool);
    for (size_t i = 1; i < loop_pool->count; i++) {
        if (pthread_join(loop_pool->workers[i].thread, NULL) != 0)
            abort();
        ev_loop_destroy(loop_pool->workers[i].loop);
    }
    ev_async_stop(loop_pool->workers->loop, &loop_pool->workers->wakeup);
    ev_set_loop_release_cb(loop_pool->workers->loop, NULL, NULL);
    ev_set_userdata(loop_pool->workers->loop, NULL);
    free(loop_pool);
}
