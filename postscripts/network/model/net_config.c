#include "postscripts/network/model/net_config.h"

#include <string.h>

struct label label_of(const char *text)
{
    struct label label = { 0 };

    memcpy(label.text, text, strnlen(text, sizeof(label.text) - 1));
    return label;
}

struct managed_link *net_config_link(const struct net_config *config, struct ifname name)
{
    FOR_EACH (managed, &config->links)
        if (ifname_equal(managed->link.name, name))
            return managed;
    return NULL;
}

struct managed_object *net_config_object(const struct net_config *config,
                                         const struct net_object *like)
{
    FOR_EACH (managed, &config->objects)
        if (net_object_equal(&managed->object, like))
            return managed;
    return NULL;
}

void net_config_add(struct net_config *config, const struct net_object *object, struct label owner,
                    enum origin origin)
{
    struct managed_object *managed = net_config_object(config, object);

    *(managed ? managed : APPEND(&config->objects)) =
        (struct managed_object){ *object, owner, origin };
}

void net_config_remove(struct net_config *config, const struct net_object *object,
                       struct label owner)
{
    struct managed_object *managed = net_config_object(config, object);

    if (!managed || managed->origin == ORIGIN_FOREIGN)
        *(managed ? managed : APPEND(&config->objects)) =
            (struct managed_object){ *object, owner, .absent = true };
}

void net_config_copy(struct net_config *copy, const struct net_config *config)
{
    *copy = (struct net_config){ 0 };
    FOR_EACH (link, &config->links)
        *APPEND(&copy->links) = *link;
    FOR_EACH (object, &config->objects)
        *APPEND(&copy->objects) = *object;
}

void net_config_free(struct net_config *config)
{
    free(config->links.items);
    free(config->objects.items);
    *config = (struct net_config){ 0 };
}
