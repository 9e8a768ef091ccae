#include "engine/run/reconnect.h"

#include <inttypes.h>
#include <sys/random.h>

#include "common/clock.h"
#include "common/wire/watchdog.h"

enum { CHANGE_SECONDS = 60, MOST_WATCHDOGS = 100 };

void reconnect_init(struct reconnect *reconnect, const struct job *job)
{
    const char *ip = pairs_get(&job->variables, "IPADDR"),
               *nics = pairs_get(&job->variables, "NICIPS");

    *reconnect =
        (struct reconnect){ .defined = xasprintf("%s,%s", ip ? ip : "", nics ? nics : "") };
}

void reconnect_free(struct reconnect *reconnect)
{
    buffer_free(&reconnect->token);
    free(reconnect->defined);
}

static bool is_defined(const struct reconnect *reconnect, const struct address *address)
{
    struct strlist words = { 0 };
    struct address defined;
    struct error other_word;
    bool found = false;

    strlist_split(&words, reconnect->defined, ",!|");
    FOR_EACH (word, &words)
        found = found || (address_parse(*word, &defined, &other_word) == 0 &&
                          address_equal(&defined, address));
    strlist_free(&words);
    return found;
}

int reconnect_begin(struct reconnect *reconnect, const struct address *after, struct error *err)
{
    uint64_t random[2];
    char *token;

    if (reconnect->active || ++reconnect->watchdogs > MOST_WATCHDOGS)
        return error_set(
            err, ERR_PROTOCOL,
            "it announced too many network changes, or a second before the first had ended");
    if (getrandom(random, sizeof(random), 0) != sizeof(random))
        return error_errno(err, "cannot make a token");
    token = xasprintf("%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    buffer_free(&reconnect->token);
    watchdog_token_encode(token, &reconnect->token);
    free(token);
    if (is_defined(reconnect, after))
        reconnect->moved = address_text(after);
    reconnect->active = true;
    reconnect->began = clock_now();
    reconnect->attempts = 0;
    return 0;
}

bool reconnect_next(struct reconnect *reconnect, const struct ssh_target *original,
                    enum failure failure)
{
    double waited = clock_now() - reconnect->began;

    if (!reconnect->active || waited > CHANGE_SECONDS + WATCHDOG_SECONDS + WATCHDOG_REPORT_SECONDS)
        return false;
    reconnect->target = *original;
    reconnect->target.timeout = WATCHDOG_ANSWER_SECONDS;
    reconnect->target.delay = reconnect->attempts++ < 2 ? 0.1 : 0.5;
    if (ssh_penalty_seconds(failure) > reconnect->target.delay)
        reconnect->target.delay = ssh_penalty_seconds(failure);
    /* Once the watchdog may have expired, the node may be back at its old address, so the
     * attempts alternate between the two. */
    if (*reconnect->moved.text && (waited < WATCHDOG_SECONDS || reconnect->attempts % 2)) {
        reconnect->target.address = reconnect->moved.text;
        reconnect->target.known_at = original->address;
    }
    return true;
}
