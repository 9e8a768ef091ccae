#include "postscripts/network/context/ledger.h"

#include <string.h>

#include "common/file.h"
#include "common/text.h"

int ledger_load(struct ledger *ledger, struct error *err)
{
    struct buffer text = { 0 };
    int result;

    *ledger = (struct ledger){ .boot = file_read_line("/proc/sys/kernel/random/boot_id", err) };
    if (!ledger->boot)
        return -1;
    result = file_read(LEDGER_PATH, FILE_INPUT_LIMIT, &text, err);
    if (result == 0) {
        ledger->found = true;
        ledger->stored = buffer_take(&text);
        result = ledger_parse(ledger, ledger->stored, err);
    } else if (err->kind == ERR_NOT_FOUND) {
        ledger->stored = ledger_format(ledger);
        result = 0;
    }
    buffer_free(&text);
    return result;
}

int ledger_store(struct ledger *ledger, struct error *err)
{
    char *text = ledger_format(ledger);

    if (!text_equal(text, ledger->stored) &&
        file_replace(LEDGER_PATH, text, strlen(text), 0600, err) < 0) {
        free(text);
        return -1;
    }
    free(ledger->stored);
    ledger->stored = text;
    return 0;
}

void ledger_free(struct ledger *ledger)
{
    net_config_free(&ledger->config);
    free(ledger->boot);
    free(ledger->stored);
    *ledger = (struct ledger){ 0 };
}

#define REMOVE(list, object)                                                                       \
    memmove(object, (object) + 1,                                                                  \
            (size_t)((list)->items + --(list)->count - (object)) * sizeof(*(object)))

static void take_link(struct net_config *ledger, const struct managed_link *managed, bool reached)
{
    struct managed_link *known = net_config_link(ledger, managed->link.name), next = *managed;

    if (managed->dropped) {
        if (known && reached)
            REMOVE(&ledger->links, known);
        return;
    }
    if (known && !reached) {
        next.controls |= known->controls;
        if (!(managed->controls & CONTROL_MASTER))
            next.link.master = known->link.master;
    }
    *(known ? known : APPEND(&ledger->links)) = next;
}

static void take_object(struct net_config *ledger, const struct managed_object *managed,
                        bool reached)
{
    struct managed_object *known = net_config_object(ledger, &managed->object);

    if (managed->absent && known && reached)
        REMOVE(&ledger->objects, known);
    else if (!managed->absent && managed->origin != ORIGIN_FOREIGN)
        net_config_add(ledger, &managed->object, managed->owner, managed->origin);
}

void ledger_take(struct net_config *ledger, const struct net_config *desired,
                 const struct strlist *failed, bool reached)
{
    FOR_EACH (managed, &desired->links)
        if (!strlist_has(failed, managed->owner.text))
            take_link(ledger, managed, reached);
    FOR_EACH (managed, &desired->objects)
        if (!strlist_has(failed, managed->owner.text))
            take_object(ledger, managed, reached);
}
