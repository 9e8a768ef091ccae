#include "engine/ssh/crew.h"

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

enum { SESSIONS_A_LOOP = 16, MOST_LOOPS = 32 };

struct member {
    struct crew *crew;
    struct ev_loop *loop;
    ev_async bell;
    pthread_t thread;
    size_t sessions;
    bool is_waiting;
};

struct crew {
    pthread_mutex_t lock;
    struct member members[MOST_LOOPS]; /* the first is the caller */
    size_t count, cores;
    bool is_dismissed;
};

void crew_lock(struct crew *crew)
{
    if (crew && pthread_mutex_lock(&crew->lock) != 0)
        abort();
}

void crew_unlock(struct crew *crew)
{
    if (crew && pthread_mutex_unlock(&crew->lock) != 0)
        abort();
}

static void before_wait(struct ev_loop *loop)
{
    struct member *member = ev_userdata(loop);

    member->is_waiting = true;
    crew_unlock(member->crew);
}

static void after_wait(struct ev_loop *loop)
{
    struct member *member = ev_userdata(loop);

    crew_lock(member->crew);
    member->is_waiting = false;
}

static void on_bell(struct ev_loop *loop, ev_async *bell, int events)
{
    (void)loop, (void)bell, (void)events;
}

static struct member *enlist(struct crew *crew, struct ev_loop *loop)
{
    struct member *member = &crew->members[crew->count++];

    *member = (struct member){ crew, loop };
    ev_set_userdata(loop, member);
    ev_set_loop_release_cb(loop, before_wait, after_wait);
    ev_async_init(&member->bell, on_bell);
    ev_async_start(loop, &member->bell);
    return member;
}

struct crew *crew_create(struct ev_loop *first)
{
    struct crew *crew = xmalloc(sizeof(*crew));
    cpu_set_t cores;

    *crew = (struct crew){ PTHREAD_MUTEX_INITIALIZER, .cores = MOST_LOOPS };
    if (sched_getaffinity(0, sizeof(cores), &cores) == 0 && CPU_COUNT(&cores) < MOST_LOOPS)
        crew->cores = (size_t)CPU_COUNT(&cores);
    crew_lock(crew);
    enlist(crew, first);
    return crew;
}

static void *work(void *argument)
{
    struct member *member = argument;

    crew_lock(member->crew);
    while (!member->crew->is_dismissed)
        ev_run(member->loop, EVRUN_ONCE);
    crew_unlock(member->crew);
    return NULL;
}

/* Without a further thread the run is only slower. */
static struct member *grow(struct crew *crew)
{
    struct ev_loop *loop = ev_loop_new(EVFLAG_NOENV);
    struct member *member = loop ? enlist(crew, loop) : NULL;

    if (member && pthread_create(&member->thread, NULL, work, member) == 0)
        return member;
    if (member) {
        ev_loop_destroy(loop);
        crew->count--;
    }
    crew->cores = crew->count;
    return NULL;
}

struct ev_loop *crew_take_loop(struct crew *crew)
{
    struct member *idlest, *fresh = NULL;

    if (!crew)
        return NULL;
    idlest = crew->members;
    for (size_t i = 1; i < crew->count; i++)
        if (crew->members[i].sessions < idlest->sessions)
            idlest = &crew->members[i];
    if (idlest->sessions >= SESSIONS_A_LOOP && crew->count < crew->cores)
        fresh = grow(crew);
    idlest = fresh ? fresh : idlest;
    idlest->sessions++;
    return idlest->loop;
}

void crew_return_loop(struct crew *crew, struct ev_loop *loop)
{
    if (crew)
        ((struct member *)ev_userdata(loop))->sessions--;
}

void crew_rouse(struct crew *crew, struct ev_loop *loop)
{
    struct member *member = crew ? ev_userdata(loop) : NULL;

    if (member && member->is_waiting)
        ev_async_send(loop, &member->bell);
}

void crew_free(struct crew *crew)
{
    if (!crew)
        return;
    crew->is_dismissed = true;
    for (size_t i = 1; i < crew->count; i++)
        ev_async_send(crew->members[i].loop, &crew->members[i].bell);
    crew_unlock(crew);
    for (size_t i = 1; i < crew->count; i++) {
        if (pthread_join(crew->members[i].thread, NULL) != 0)
            abort();
        ev_loop_destroy(crew->members[i].loop);
    }
    ev_async_stop(crew->members->loop, &crew->members->bell);
    ev_set_loop_release_cb(crew->members->loop, NULL, NULL);
    free(crew);
}
