#include "engine/bootserver/fanout_reloader.h"

#include <sys/stat.h>
#include <utlist.h>

#include "common/text.h"
#include "engine/image/keys.h"
#include "engine/ssh/ssh.h"

struct generation {
    struct fanout *fanout;
    struct generation *next;
};

struct fanout_reloader {
    struct ev_loop *loop;
    struct settings settings; /* This is a shallow copy. */
    char strict[sizeof("strict")];
    const struct transport_handlers *handlers;
    struct generation *generations; /* The newest comes first. */
    struct strlist watched;
    char *seen; /* This is the last result of describe_keys(). */
};

/* Returns text that changes whenever a trusted key may have changed, or NULL with *err set. The
 * caller frees it. */
static char *describe_keys(const struct fanout_reloader *reloader, struct error *err)
{
    struct strlist image_keys = { 0 };
    struct buffer text = { 0 };
    int result = image_keys_list(reloader->settings.state_dir, &image_keys, err);

    FOR_EACH (line, &image_keys)
        buffer_add_text(&text, *line);
    strlist_free(&image_keys);
    if (result < 0) {
        buffer_free(&text);
        return NULL;
    }
    FOR_EACH (path, &reloader->watched) {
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

struct fanout *fanout_reloader_fanout(struct fanout_reloader *reloader, struct error *err)
{
    char *now = describe_keys(reloader, err);

    if (!now)
        return NULL;

    if (!text_equal(now, reloader->seen)) {
        struct fanout *fanout = fanout_create(reloader->loop, &reloader->settings,
                                              &ssh_agent_transport, reloader->handlers, err);
        struct generation *newest;

        if (!fanout) {
            free(now);
            return NULL;
        }
        fanout_use_cores(fanout);
        newest = xcalloc(1, sizeof(*newest));
        newest->fanout = fanout;
        LL_PREPEND(reloader->generations, newest);
    }
    free(reloader->seen);
    reloader->seen = now;
    retire(&reloader->generations->next);
    return reloader->generations->fanout;
}

struct fanout_reloader *fanout_reloader_create(struct ev_loop *loop,
                                               const struct settings *settings,
                                               const struct transport_handlers *handlers,
                                               struct error *err)
{
    struct fanout_reloader *reloader = xmalloc(sizeof(*reloader));

    *reloader = (struct fanout_reloader){ loop, *settings, "strict", handlers };
    reloader->settings.ssh.host_keys = reloader->strict;

    strlist_addf(&reloader->watched, "%s/known_hosts", settings->state_dir);
    strlist_add(&reloader->watched, "/etc/ssh/ssh_known_hosts");
    if (settings->ssh.known_hosts)
        strlist_add(&reloader->watched, settings->ssh.known_hosts);
    else
        strlist_addf(&reloader->watched, "%s/.ssh/known_hosts", settings_home_dir());
    if (fanout_reloader_fanout(reloader, err))
        return reloader;
    fanout_reloader_free(reloader);
    return NULL;
}

size_t fanout_reloader_busy(const struct fanout_reloader *reloader)
{
    size_t busy = 0;

    for (const struct generation *each = reloader->generations; each; each = each->next)
        busy += fanout_busy(each->fanout);
    return busy;
}

void fanout_reloader_interrupt(struct fanout_reloader *reloader)
{
    for (const struct generation *each = reloader->generations; each; each = each->next)
        fanout_interrupt(each->fanout);
}

void fanout_reloader_take_warnings(struct fanout_reloader *reloader, struct strlist *warnings)
{
    for (const struct generation *each = reloader->generations; each; each = each->next)
        fanout_take_warnings(each->fanout, warnings);
}

void fanout_reloader_free(struct fanout_reloader *reloader)
{
    if (!reloader)
        return;
    retire(&reloader->generations);
    strlist_free(&reloader->watched);
    free(reloader->seen);
    free(reloader);
}
