#include "engine/boot/serve/pusher.h"

#include <sys/stat.h>
#include <utlist.h>

#include "common/text.h"
#include "engine/boot/image/keys.h"
#include "engine/ssh/ssh.h"

struct generation {
    struct fanout *fanout;
    struct generation *next;
};

struct pusher {
    struct ev_loop *loop;
    struct settings settings; /* a shallow copy */
    char strict[sizeof("strict")];
    const struct fanout_handlers *handlers;
    struct generation *generations; /* the newest first */
    struct strlist watched;
    char *seen; /* from describe_keys */
};

/* The text differs whenever a trusted key may have changed. */
static char *describe_keys(const struct pusher *pusher, struct error *err)
{
    struct strlist image_keys = { 0 };
    struct buffer text = { 0 };
    int result = image_keys_list(pusher->settings.state_folder, &image_keys, err);

    FOR_EACH (line, &image_keys)
        buffer_add_text(&text, *line);
    strlist_free(&image_keys);
    if (result < 0) {
        buffer_free(&text);
        return NULL;
    }
    FOR_EACH (path, &pusher->watched) {
        struct stat file;

        if (stat(*path, &file) == 0)
            buffer_printf(&text, "%ju %jd %jd.%ld", (uintmax_t)file.st_ino, (intmax_t)file.st_size,
                          (intmax_t)file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
        buffer_add_char(&text, '\n');
    }
    return buffer_take(&text);
}

static void retire(struct generation **link)
{
    while (*link) {
        struct generation *old = *link;

        if (fanout_busy(old->fanout)) {
            link = &old->next;
        } else {
            *link = old->next;
            fanout_free(old->fanout);
            free(old);
        }
    }
}

struct fanout *pusher_fanout(struct pusher *pusher, struct error *err)
{
    char *now = describe_keys(pusher, err);

    if (!now)
        return NULL;

    if (!text_equal(now, pusher->seen)) {
        struct fanout *fanout =
            fanout_create(pusher->loop, &pusher->settings, true, pusher->handlers, err);
        struct generation *newest;

        if (!fanout) {
            free(now);
            return NULL;
        }
        newest = xcalloc(1, sizeof(*newest));
        newest->fanout = fanout;
        LL_PREPEND(pusher->generations, newest);
    }
    free(pusher->seen);
    pusher->seen = now;
    retire(&pusher->generations->next);
    return pusher->generations->fanout;
}

struct pusher *pusher_create(struct ev_loop *loop, const struct settings *settings,
                             const struct fanout_handlers *handlers, struct error *err)
{
    struct pusher *pusher = xmalloc(sizeof(*pusher));

    *pusher = (struct pusher){ loop, *settings, "strict", handlers };
    pusher->settings.ssh.host_keys = pusher->strict;
    pusher->settings.boot.trust_image_key = true; /* for the login; the roster withholds secrets */
    strlist_addf(&pusher->watched, "%s/known_hosts", settings->state_folder);
    strlist_add(&pusher->watched, "/etc/ssh/ssh_known_hosts");
    if (settings->ssh.known_hosts)
        strlist_add(&pusher->watched, settings->ssh.known_hosts);
    else
        strlist_addf(&pusher->watched, "%s/.ssh/known_hosts", ssh_home_folder());
    if (pusher_fanout(pusher, err))
        return pusher;
    pusher_free(pusher);
    return NULL;
}

size_t pusher_busy(const struct pusher *pusher)
{
    size_t busy = 0;

    for (const struct generation *each = pusher->generations; each; each = each->next)
        busy += fanout_busy(each->fanout);
    return busy;
}

void pusher_interrupt(struct pusher *pusher)
{
    for (const struct generation *each = pusher->generations; each; each = each->next)
        fanout_interrupt(each->fanout);
}

void pusher_take_warnings(struct pusher *pusher, struct strlist *warnings)
{
    for (const struct generation *each = pusher->generations; each; each = each->next)
        fanout_take_warnings(each->fanout, warnings);
}

void pusher_free(struct pusher *pusher)
{
    if (!pusher)
        return;
    retire(&pusher->generations);
    strlist_free(&pusher->watched);
    free(pusher->seen);
    free(pusher);
}
