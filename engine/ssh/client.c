/* client.c - creates and frees the SSH client, which holds the state that all sessions share. */
#include "engine/ssh/client.h"

#include <libssh2.h>
#include <sched.h>
#include <unistd.h>

#include "common/text.h"
#include "db/noderange/noderange.h"
#include "engine/ssh/jump_host.h"
#include "engine/ssh/openssh/launch.h"

enum { MOST_CONNECTING = 256, EXCHANGES_PER_CORE = 4, FEWEST_EXCHANGES = 8 };

static size_t most_exchanges(void)
{
    cpu_set_t cores;
    int count = sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;

    return count * EXCHANGES_PER_CORE > FEWEST_EXCHANGES ? (size_t)count * EXCHANGES_PER_CORE
                                                         : FEWEST_EXCHANGES;
}

static int prepare_logins(struct ssh_client *client, const char *home, struct error *err)
{
    const char *identity = client->settings->identity;

    if (!client->reads_ssh_config) {
        client->keyring = keyring_load(client->settings, home, err);
        return client->keyring ? 0 : -1;
    }
    if (identity && access(identity, R_OK) < 0)
        return error_errno(err, "ssh.identity: cannot read %s", identity);
    client->ssh_program = launch_find_ssh(err);
    return client->ssh_program ? 0 : error_prefix(err, "ssh.transport");
}

struct ssh_client *ssh_client_create(struct ev_loop *loop, const struct settings *settings,
                                     struct error *err)
{
    const char *home = settings_home_dir();
    struct ssh_client *client;

    if (libssh2_init(0) != 0) {
        error_set(err, ERR_SYSTEM, "cannot start libssh2");
        return NULL;
    }
    client = xcalloc(1, sizeof(*client));
    client->loop = loop;
    client->settings = &settings->ssh;
    client->resolver = resolver_create(loop);
    client->reads_ssh_config = text_equal(settings->ssh.transport, "openssh");
    client->hints = openssh_hints_load(settings->state_dir);
    client->connecting.free_places = MOST_CONNECTING;
    client->exchanging.free_places = most_exchanges();
    if (prepare_logins(client, home, err) == 0)
        client->trust = trust_load(settings, home, err);
    if (client->trust)
        return client;
    ssh_client_free(client);
    return NULL;
}

void ssh_client_use_cores(struct ssh_client *client)
{
    client->loop_pool = loop_pool_create(client->loop);
}

/* Empties the list, and returns its nodes as a range, or NULL if it had none. The caller frees it.
 */
static char *take_range(struct strlist *nodes)
{
    char *range;

    strlist_sort_unique(nodes);
    range = nodes->count ? noderange_fold(nodes) : NULL;
    strlist_free(nodes);
    return range;
}

static void warn_of_delays(struct ssh_client *client, struct strlist *warnings)
{
    char *fallen_back = take_range(&client->fallen_back),
         *penalizing = take_range(&client->penalizing);

    if (fallen_back)
        strlist_addf(warnings,
                     "used the slower ssh for %s, because libssh2 %s lacks sshd's algorithms or "
                     "cannot check the known host key",
                     fallen_back, libssh2_version(0));
    if (penalizing)
        strlist_addf(warnings,
                     "waited for sshd on %s, which had turned this host away; see "
                     "PerSourcePenalties in sshd_config(5)",
                     penalizing);
    free(fallen_back);
    free(penalizing);
}

void ssh_client_take_warnings(struct ssh_client *client, struct strlist *warnings)
{
    openssh_hints_save(client->hints);
    warn_of_delays(client, warnings);
    node_buckets_sort_by_name(&client->skipped_jumps);
    for (const struct node_bucket *jump = client->skipped_jumps; jump; jump = jump->hh.next) {
        char *range = noderange_fold(&jump->nodes);

        strlist_addf(warnings, "skipped the service node %s for %s: %s", jump->key, range,
                     jump->example);
        free(range);
    }
    node_buckets_free(&client->skipped_jumps);
}

void ssh_client_free(struct ssh_client *client)
{
    if (!client)
        return;
    jump_hosts_free(client);
    node_buckets_free(&client->skipped_jumps);
    strlist_free(&client->fallen_back);
    strlist_free(&client->penalizing);
    algorithms_free(&client->libssh2_algorithms);
    openssh_hints_free(client->hints);
    free(client->ssh_program);
    loop_pool_free(client->loop_pool);
    resolver_free(client->resolver);
    trust_free(client->trust);
    keyring_free(client->keyring);
    free(client);
    libssh2_exit();
}
