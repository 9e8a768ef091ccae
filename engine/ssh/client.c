/* client.c - creates and frees the SSH client, which holds the state that all sessions share. */
#include "engine/ssh/client.h"

#include <libssh2.h>
#include <unistd.h>

#include "common/text.h"
#include "db/noderange/noderange.h"
#include "engine/ssh/jump_host.h"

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
    client->keyring = keyring_load(&settings->ssh, home, err);
    client->trust = client->keyring ? trust_load(settings, home, err) : NULL;
    if (client->trust)
        return client;
    ssh_client_free(client);
    return NULL;
}

void ssh_client_use_cores(struct ssh_client *client)
{
    client->loop_pool = loop_pool_create(client->loop);
}

void ssh_client_take_warnings(struct ssh_client *client, struct strlist *warnings)
{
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
    loop_pool_free(client->loop_pool);
    resolver_free(client->resolver);
    trust_free(client->trust);
    keyring_free(client->keyring);
    free(client);
    libssh2_exit();
}
