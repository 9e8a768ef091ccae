#include "engine/hosts/ssh_config_names.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/text.h"
#include "engine/ssh/openssh/config.h"

enum { AT_ONCE = 8, POLL_MILLISECONDS = 1000 };

static int await_answer(struct ssh_config *config, int seconds, struct error *err)
{
    double deadline = clock_now() + seconds;

    while (ssh_config_read(config, err) == 0) {
        if (config->is_read)
            return 0;
        if (clock_now() > deadline)
            return error_set(err, ERR_TIMEOUT, "ssh -G has not answered in %d s", seconds);
        if (poll(&(struct pollfd){ config->query.fd, POLLIN }, 1, POLL_MILLISECONDS) < 0 &&
            errno != EINTR)
            return error_errno(err, "cannot wait for ssh -G");
    }
    return -1;
}

/* Returns a copy in lower case, or NULL for a name that known_hosts would read as syntax. */
static char *plain_name(const char *name)
{
    return text_is_set(name) && !name[strspn(name, TEXT_LETTERS TEXT_DIGITS "_.:-")]
               ? text_lower(xstrdup(name))
               : NULL;
}

static int read_some(struct targets *targets, size_t first, const char *ssh,
                     const struct ssh_settings *settings, struct error *err)
{
    size_t count = MIN((size_t)AT_ONCE, targets->nodes.count - first);
    struct ssh_config configs[AT_ONCE] = { 0 };
    int result = 0;

    for (size_t i = 0; result == 0 && i < count; i++)
        result = ssh_config_ask(&configs[i], ssh, settings, targets->nodes.items[first + i], err);
    for (size_t i = 0; i < count; i++) {
        struct target *target = &targets->items[first + i];

        if (result == 0)
            result = await_answer(&configs[i], settings->connect_timeout, err);
        target->ssh_port = configs[i].port;
        target->ssh_host_name = plain_name(configs[i].host_name);
        target->host_key_alias = plain_name(configs[i].host_key_alias);
        ssh_config_free(&configs[i]);
    }
    return result;
}

int ssh_config_names_read(struct targets *targets, const struct settings *settings,
                          struct error *err)
{
    int result = 0;
    char *ssh;

    if (!text_equal(settings->ssh.transport, "openssh"))
        return 0;
    ssh = launch_find_ssh(err);
    if (!ssh)
        return error_prefix(err, "ssh.transport");
    for (size_t first = 0; result == 0 && first < targets->nodes.count; first += AT_ONCE)
        result = read_some(targets, first, ssh, &settings->ssh, err);
    free(ssh);
    return result;
}
