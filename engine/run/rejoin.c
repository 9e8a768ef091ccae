#include "engine/run/rejoin.h"

#include <inttypes.h>
#include <sys/random.h>

#include "common/clock.h"
#include "common/wire/watchdog.h"

enum { CHANGE_SECONDS = 60, MOST_WATCHDOGS = 100 };

void rejoin_init(struct rejoin *rejoin, const struct job *job)
{
    const char *ip = pairs_get(&job->variables, "IPADDR"),
               *nics = pairs_get(&job->variables, "NICIPS");

    *rejoin = (struct rejoin){ .defined = xasprintf("%s,%s", ip ? ip : "", nics ? nics : "") };
}

void rejoin_free(struct rejoin *rejoin)
{
    buffer_free(&rejoin->token);
    free(rejoin->defined);
}

static bool is_defined(const struct rejoin *rejoin, const struct address *address)
{
    struct strlist words = { 0 };
    struct address defined;
    struct error other_word;
    bool found = false;

    strlist_split(&words, rejoin->defined, ",!|");
    FOR_EACH (word, &words)
        found = found || (address_parse(*word, &defined, &other_word) == 0 &&
                          address_equal(&defined, address));
    strlist_free(&words);
    return found;
}

int rejoin_begin(struct rejoin *rejoin, const struct address *after, struct error *err)
{
    uint64_t random[2];
    char *token;

    if (rejoin->active || ++rejoin->watchdogs > MOST_WATCHDOGS)
        return error_set(err, ERR_PROTOCOL, "it announces change after change");
    if (getrandom(random, sizeof(random), 0) != sizeof(random))
        return error_errno(err, "cannot make a token");
    token = xasprintf("%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    buffer_free(&rejoin->token);
    watchdog_token_encode(token, &rejoin->token);
    free(token);
    if (is_defined(rejoin, after))
        rejoin->moved = address_text(after);
    rejoin->active = true;
    rejoin->began = clock_now();
    rejoin->attempts = 0;
    return 0;
}

bool rejoin_next(struct rejoin *rejoin, const struct ssh_target *original)
{
    double waited = clock_now() - rejoin->began;

    if (!rejoin->active || waited > CHANGE_SECONDS + WATCHDOG_SECONDS + WATCHDOG_REPORT_SECONDS)
        return false;
    rejoin->target = *original;
    rejoin->target.patience = WATCHDOG_ANSWER_SECONDS;
    rejoin->target.delay = rejoin->attempts++ < 2 ? 0.1 : 0.5;
    /* Once its time may be up, the node may be back at its old address. */
    if (*rejoin->moved.text && (waited < WATCHDOG_SECONDS || rejoin->attempts % 2)) {
        rejoin->target.address = rejoin->moved.text;
        rejoin->target.known_at = original->address;
    }
    return true;
}
