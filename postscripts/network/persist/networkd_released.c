/* Keeps networkd from configuring a port that Railyard no longer manages, where that would do harm.
 *
 * Such a port falls back to the installer's file. If its subnet has moved to another link, that
 * file could bring the same address up twice. So Railyard writes a file that marks the port as
 * unmanaged. The file lists the subnets that moved, and is removed when none of them is configured
 * any more. */
#include <string.h>

#include "common/text.h"
#include "postscripts/network/persist/networkd.h"
#include "postscripts/system/textfile.h"

#define SUBNET_MARK "# Moved="

/* Lists the subnets that the link, and its bond or bridge, had before this run. */
static void list_former(const struct profiles *before, struct ifname link, struct strlist *subnets)
{
    for (const struct profile *profile = profiles_find(before, link); profile && !profile->foreign;
         profile = profiles_find(before, profile->link.master))
        FOR_EACH (object, &profile->objects)
            if (object->kind == NET_OBJECT_ADDRESS)
                strlist_add_once(subnets, subnet_text(&object->subnet).text);
}

static void list_noted(const char *file_text, struct strlist *subnets)
{
    struct strlist lines = { 0 };

    strlist_split(&lines, file_text, "\n");
    FOR_EACH (line, &lines)
        if (text_starts_with(*line, SUBNET_MARK))
            strlist_add_once(subnets, *line + strlen(SUBNET_MARK));
    strlist_free(&lines);
}

static int ensure_kept_away(struct ifname link, const struct profiles *before,
                            const struct backend_input *input, struct config_edits *edits,
                            struct error *err)
{
    char *path = xasprintf(NETWORKD_DIR "/" NETWORKD_OURS "%s.network", link.text), *old;
    struct strlist subnets = { 0 };
    struct buffer text = { 0 };
    int result = textfile_read(path, &old, err);

    if (old) {
        list_noted(old, &subnets);
        list_former(before, link, &subnets);
    }
    FOR_EACH (subnet, &subnets)
        if (profiles_overlap(input->profiles, *subnet))
            buffer_printf(&text, "%s" SUBNET_MARK "%s\n", text.length ? "" : WRITTEN_BY_RAILYARD,
                          *subnet);
    if (text.length) {
        buffer_printf(&text, "[Match]\nName=%s\n\n[Link]\nUnmanaged=yes\n", link.text);
        if (!text_equal(old, text.data))
            strlist_addf(&edits->warnings,
                         "%s is left unmanaged, since its subnet is now on another link; remove %s "
                         "to let networkd manage it again",
                         link.text, path);
        result = edits_ensure_file(edits, path, text.data, 0644, link, err);
    }
    buffer_free(&text);
    strlist_free(&subnets);
    free(old);
    free(path);
    return result;
}

/* True if the port has an unmanaged address, or an unmanaged link above it. The installer's file
 * may be what brings that up, and the node may be reached through it, so the file must stay in
 * effect. */
static bool serves_others(const struct link *port, const struct backend_input *input)
{
    FOR_EACH (object, &input->net->objects)
        if (object->kind == NET_OBJECT_ADDRESS && !object->automatic &&
            ifname_equal(object->link, port->name) && !net_config_object(input->old_ledger, object))
            return true;
    FOR_EACH (link, &input->net->links)
        if ((ifname_equal(link->parent, port->name) || ifname_equal(link->name, port->master)) &&
            !net_config_link(input->old_ledger, link->name))
            return true;
    return false;
}

int networkd_ensure_released(const struct backend_input *input, struct config_edits *edits,
                             struct error *err)
{
    struct profiles before;
    int result = 0;

    profiles_build(&before, input->old_ledger, input->net, &(struct address){ 0 });
    FOR_EACH (link, &input->net->links)
        if (result == 0 && link_ops(link->kind)->is_port &&
            !profiles_find(input->profiles, link->name) && !serves_others(link, input))
            result = ensure_kept_away(link->name, &before, input, edits, err);
    profiles_free(&before);
    return result;
}
