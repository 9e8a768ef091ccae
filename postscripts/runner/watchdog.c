#include "postscripts/runner/watchdog.h"

#include <sys/socket.h>

#include "common/file.h"
#include "postscripts/system/frames.h"

struct watchdog_reply {
    int result;
    struct error err;
};

static int ask(const struct watchdog *watchdog, const struct event *question, struct error *err)
{
    struct watchdog_reply reply;

    if (frames_send(watchdog->runner, question) < 0 ||
        recv(watchdog->runner, &reply, sizeof(reply), MSG_WAITALL) != sizeof(reply))
        return error_set(err, ERR_SYSTEM, "lost contact with the main railyard-node process");
    *err = reply.err;
    return reply.result;
}

int watchdog_arm(struct watchdog *watchdog, struct error *err)
{
    struct event event = { EVENT_WATCHDOG, .master = watchdog->master, .after = watchdog->after };

    watchdog->armed = watchdog->armed || ask(watchdog, &event, err) == 0;
    return watchdog->armed ? 0 : -1;
}

int watchdog_confirm(struct watchdog *watchdog, struct error *err)
{
    watchdog->armed = false;
    return ask(watchdog, &(struct event){ EVENT_CHALLENGE }, err);
}

void watchdog_reply(int built_in, int result, const struct error *err)
{
    struct watchdog_reply reply = { result, *err };

    /* If the built-in has exited, the runner notices that at its next read. */
    (void)file_write_all(built_in, &reply, sizeof(reply));
}
