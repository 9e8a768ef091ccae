#include "engine/boot/nodeset/nodeset.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "db/objects/assign.h"
#include "engine/boot/init_state.h"
#include "engine/boot/nodeset/bootloaders.h"
#include "engine/boot/nodeset/cmdline.h"
#include "engine/boot/nodeset/unused_settings.h"
#include "engine/identity/approval.h"
#include "engine/node_buckets.h"

#define OWN_DIR_MARK ".railyard"

struct nodeset_planner {
    struct netboot_config *config;
    const struct settings *settings;
    const struct nodeset_request *request;
    struct nodeset_plan *plan;
    struct aliases aliases;
    struct pool pool;
    struct strlist done; /* the shared files that have already been planned */
    struct {
        struct known_image {
            const char *request; /* This is NAME or NAME@ID. */
            bool is_rolled_back; /* The ID is then no pin. */
            struct image image;
        } * items;
        size_t count;
    } images;
};

int nodeset_may_write(const struct settings *settings, const char *tftpdir, struct error *err)
{
    char *real = realpath(tftpdir, NULL), *usual = realpath("/tftpboot", NULL);
    bool foreign =
        text_equal(tftpdir, "/tftpboot") || (real && text_equal(real, usual)) ||
        (!file_exists_in(tftpdir, OWN_DIR_MARK) &&
         (file_exists_in(tftpdir, "xcat") || file_exists_in(tftpdir, GRUB_DIR) ||
          file_exists_in(tftpdir, "pxelinux.cfg") || file_exists_in(tftpdir, PETITBOOT_DIR)));

    free(real);
    free(usual);
    if (foreign && settings_xcat_is_active(settings))
        return error_set(err, ERR_REFUSED,
                         "xCAT is installed and writes %s; set take_over = true in railyard.conf, "
                         "or make site.tftpdir a new directory",
                         tftpdir);
    return 0;
}

static bool is_first_time(struct nodeset_planner *planner, const char *what, const char *where)
{
    const char *key = pool_printf(&planner->pool, "%s %s", what, where);
    bool first = !strlist_has(&planner->done, key);

    strlist_add_once(&planner->done, key);
    return first;
}

const char *nodeset_recorded_image(struct object *node)
{
    const char *kernel = object_text(node, attribute_named(TYPE_NODE, "kernel"), NULL);

    if (!kernel || !text_starts_with(kernel, NODESET_IMAGES_DIR))
        return NULL;
    kernel += strlen(NODESET_IMAGES_DIR);
    return pool_bytes(&node->pool, kernel, strcspn(kernel, "/"));
}

const char *nodeset_recorded_version(struct object *node, bool *is_pinned)
{
    const char *line = object_text(node, attribute_named(TYPE_NODE, "kcmdline"), NULL);
    const char *version = version_named_by(line, &node->pool);

    *is_pinned = version && strstr(line, " " VERSION_PINNED_WORD);
    return version;
}

/* Returns NAME@ID if the node is pinned to a version of this image, and otherwise the name. */
static const char *with_pin(struct object *node, const char *name)
{
    bool is_pinned;
    const char *version = nodeset_recorded_version(node, &is_pinned);

    return is_pinned && text_equal(name, nodeset_recorded_image(node)) ? version : name;
}

static void warn_of_unused_settings(struct db *db, const char *image)
{
    struct strlist notes = { 0 };

    unused_settings_of_site(db, &notes);
    unused_settings_of_image(db, image, &notes);
    FOR_EACH (note, &notes)
        db_warn(db, "%s", *note);
    strlist_free(&notes);
}

static const struct image *image_for(struct nodeset_planner *planner, struct object *node,
                                     struct error *err)
{
    const char *name = planner->request->next == NEXT_AS_RECORDED ? nodeset_recorded_image(node)
                                                                  : planner->request->image;
    const bool is_rolled_back = strlist_sorted_has(&planner->request->rolled_back, node->name);
    struct image image;
    bool is_pinned;

    if (!name && node_value(node, "provmethod", &name, err) < 0)
        return NULL;
    if (!name) {
        error_format(err, ERR_INPUT, "provmethod is not set; give osimage=NAME");
        return NULL;
    }
    if (is_rolled_back)
        name = nodeset_recorded_version(node, &is_pinned);
    else if (!planner->request->image)
        name = with_pin(node, name);
    FOR_EACH (known, &planner->images)
        if (text_equal(known->request, name) && known->is_rolled_back == is_rolled_back)
            return &known->image;
    name = pool_text(&planner->pool, name);
    if (image_read(node->db, name, &image, &planner->pool, err) < 0)
        return NULL;
    image.is_pinned &= !is_rolled_back;
    image_warn_if_unready(node->db, &image);
    if (planner->request->next == NEXT_IMAGE)
        warn_of_unused_settings(node->db, image.name);
    *APPEND(&planner->images) = (struct known_image){ name, is_rolled_back, image };
    return &planner->images.items[planner->images.count - 1].image;
}

/* Plans a copy of an image's kernel or initrd, and returns its path relative to the TFTP
 * directory. */
static const char *publish(struct nodeset_planner *planner, const char *tftpdir,
                           const struct image *image, const char *source)
{
    const char *path =
        pool_printf(&planner->pool, NODESET_IMAGES_DIR "%s/%s%s%s", image->name, basename(source),
                    image->version ? "-" : "", image->version ? image->version : "");

    if (is_first_time(planner, path, tftpdir) &&
        !(planner->request->keeps_kernels && file_exists_in(tftpdir, path)))
        file_txn_add(&planner->plan->txn, FILE_TXN_COPY, xasprintf("%s/%s", tftpdir, path), source);
    return path;
}

/* Sets an attribute, unless it already has that value; an inherited value then stays inherited. */
static int set(struct object *node, const char *attribute, const char *value, struct error *err)
{
    struct attr_assignment assignment;
    const char *now;

    if (node_value(node, attribute, &now, err) == 0 && text_equal(now, value))
        return 0;
    if (attr_assignment_make(&assignment, TYPE_NODE, attribute, value ? value : "", err) < 0)
        return -1;
    return object_assign(&(struct object_ref){ node->db, TYPE_NODE, node->name }, &assignment, err);
}

static int record_image(struct object *node, const struct image *image,
                        const struct boot_entry *entry, const char *kernel_line, struct error *err)
{
    const char *const values[][2] = {
        { "provmethod", image->name }, { "os", image->os },         { "arch", image->arch },
        { "profile", image->profile }, { "kernel", entry->kernel }, { "initrd", entry->initrd },
        { "kcmdline", kernel_line },
    };

    for (size_t i = 0; i < ARRAY_LENGTH(values); i++)
        if (values[i][1] && set(node, values[i][0], values[i][1], err) < 0)
            return -1;
    return 0;
}

static int plan_image(struct nodeset_planner *planner, struct object *node,
                      struct boot_entry *entry, struct strlist *words, struct error *err)
{
    const struct image *image = image_for(planner, node, err);
    struct cmdline_request request = { planner->config,
                                       node,
                                       entry->host,
                                       image,
                                       planner->settings->boot.port,
                                       image && image->arch ? image->arch : entry->arch };
    const char *kernel_line;
    size_t own_words;
    char *missing;

    if (!image || cmdline_make(&request, words, &own_words, err) < 0)
        return -1;
    entry->state = image->os && image->arch && image->profile
                       ? pool_printf(&planner->pool, "netboot %s-%s-%s", image->os, image->arch,
                                     image->profile)
                       : pool_printf(&planner->pool, "netboot %s", image->name);
    if (!boot_word_is_plain(entry->state + strlen("netboot ")))
        return error_set(err, ERR_INPUT, "osvers, osarch and profile of %s must be plain words",
                         image->name);
    entry->passes_address = image->version;
    entry->arch = request.arch;
    entry->kernel = publish(planner, entry->tftpdir, image, image->kernel);
    entry->initrd = publish(planner, entry->tftpdir, image, image->initrd);
    missing = bootloader_missing_program(entry);
    if (missing)
        db_warn(node->db, "%s is missing; the firmware needs it%s; see nodeset(1)", missing,
                entry->host->loader == BOOTLOADER_XNBA ? " unless it is iPXE itself" : "");
    free(missing);
    kernel_line =
        pool_take(&node->pool, strlist_join(&(struct strlist){ words->items, own_words }, " "));
    if (planner->request->next != NEXT_AS_RECORDED) {
        approval_give(node->db, node->name, "nodeset");
        return record_image(node, image, entry, kernel_line, err);
    }
    entry->state = nodeset_recorded_state(node);
    if (!boot_word_is_plain(entry->state + strlen("netboot ")))
        return error_set(err, ERR_INPUT, "its currstate is not one that nodeset writes");
    /* The image's latest version may be another than when nodeset ran. */
    if (set(node, "kernel", entry->kernel, err) < 0 || set(node, "initrd", entry->initrd, err) < 0)
        return -1;
    return set(node, "kcmdline", kernel_line, err);
}

static bool add_fault(struct nodeset_planner *planner, const struct object *node, const char *text)
{
    node_buckets_add(&planner->plan->faults, text, node->name);
    return false;
}

/* On a cluster that init has set up, a PC without netboot gets the loaders that init installed. */
static void default_netboot(struct nodeset_planner *planner, struct object *node,
                            struct boot_entry *entry, struct boot_host *host, enum next_boot next)
{
    struct error reported_later;
    const struct image *image;
    const char *arch;

    if (host->netboot || planner->request->next == NEXT_AS_RECORDED || !init_has_run(node->db))
        return;
    image = next == NEXT_IMAGE ? image_for(planner, node, &reported_later) : NULL;
    arch = image && image->arch ? image->arch : entry->arch;
    if (!arch || text_starts_with(arch, "x86") || text_equal(arch, "amd64")) {
        host->netboot = "xnba";
        host->loader = BOOTLOADER_XNBA;
    }
}

/* Returns whether the node has everything that it needs to boot. Each thing that is missing gets a
 * fault of its own, so that the administrator can fix all of them before trying again. */
static bool check_prerequisites(struct nodeset_planner *planner, struct object *node,
                                struct boot_entry *entry, struct boot_host *host,
                                enum next_boot next)
{
    bool has_mac = false, is_complete = true, is_located;
    struct error err;

    default_netboot(planner, node, entry, host, next);
    if (!host->loader)
        is_complete = add_fault(planner, node,
                                pool_printf(&node->pool,
                                            "netboot is %.100s; set it to xnba, pxe, grub2, "
                                            "grub2-tftp, grub2-http or petitboot",
                                            host->netboot ? host->netboot : "not set"));
    is_located = boot_host_locate(planner->config, node, host, &err) == 0;
    FOR_EACH (port, &host->ports)
        has_mac = has_mac || !port->name;
    if (!has_mac)
        is_complete = add_fault(
            planner, node, "mac has no Ethernet address for the node itself; set it with chdef");
    if (!is_located)
        is_complete = add_fault(planner, node, err.text);
    if (next == NEXT_IMAGE && !image_for(planner, node, &err))
        is_complete = add_fault(planner, node, err.text);
    return is_complete;
}

static int claim_dir(struct nodeset_planner *planner, const char *tftpdir, struct error *err)
{
    struct stat found;

    if (stat(tftpdir, &found) == 0 && !S_ISDIR(found.st_mode))
        return error_set(err, ERR_INPUT, "its tftpdir, %s, is not a directory", tftpdir);
    if (planner->request->previews || !settings_xcat_is_active(planner->settings))
        return 0;
    if (nodeset_may_write(planner->settings, tftpdir, err) < 0)
        return -1;
    if (is_first_time(planner, OWN_DIR_MARK, tftpdir))
        file_txn_add(&planner->plan->txn, FILE_TXN_WRITE, xasprintf("%s/" OWN_DIR_MARK, tftpdir),
                     "Railyard, not xCAT, writes this folder.\n");
    return 0;
}

const char *nodeset_recorded_state(struct object *node)
{
    const char *state = object_text(node, attribute_named(TYPE_NODE, "currstate"), NULL);

    return state ? state : "offline";
}

static int choose_next(const struct nodeset_planner *planner, struct object *node,
                       enum next_boot *next, struct error *err)
{
    const char *state = nodeset_recorded_state(node);

    *next = planner->request->next;
    if (*next != NEXT_AS_RECORDED)
        return 0;
    *next = text_equal(state, "boot")      ? NEXT_DISK
            : text_equal(state, "offline") ? NEXT_OFFLINE
                                           : NEXT_IMAGE;
    if (*next == NEXT_IMAGE && !text_starts_with(state, "netboot "))
        return error_set(err, ERR_REFUSED, "Railyard writes no boot file for the state '%.*s'",
                         (int)strcspn(state, " "), state);
    return 0;
}

static int plan_files(struct nodeset_planner *planner, const struct boot_entry *entry,
                      struct error *err)
{
    struct nodeset_plan *plan = planner->plan;
    size_t before = plan->txn.count;
    int result = bootloaders_plan(entry, &planner->aliases, &plan->txn, err);

    if (result < 0)
        file_txn_truncate(&plan->txn, before);
    if (plan->txn.count > before)
        *APPEND(&plan->changed) = (struct pair){ xstrdup(entry->node), xstrdup(entry->tftpdir) };
    return result;
}

static int plan_state(struct nodeset_planner *planner, struct object *node,
                      struct boot_entry *entry, enum next_boot next, struct strlist *words,
                      struct error *err)
{
    const char *state;

    if (next == NEXT_IMAGE && plan_image(planner, node, entry, words, err) < 0)
        return -1;
    entry->state = next == NEXT_DISK ? "boot" : entry->state;
    if (plan_files(planner, entry, err) < 0)
        return -1;
    if (planner->request->next == NEXT_AS_RECORDED)
        return 0;
    if (next != NEXT_IMAGE)
        approval_remove(node->db, node->name);
    state = entry->state ? entry->state : "offline";
    buffer_printf(&planner->plan->report, "%s: %s\n", node->name, state);
    if (set(node, "netboot", entry->host->netboot, err) < 0)
        return -1;
    return set(node, "currstate", state, err);
}

static void plan_node(struct nodeset_planner *planner, struct object *node)
{
    struct strlist words = { 0 };
    struct boot_host host;
    struct boot_entry entry = {
        .node = node->name, .host = &host, .http_port = planner->config->http_port, .words = &words
    };
    enum next_boot next;
    struct error err;

    if (boot_host_read(node, &host, &err) < 0 || choose_next(planner, node, &next, &err) < 0 ||
        !(entry.tftpdir = boot_tftpdir(node, &err)) ||
        claim_dir(planner, entry.tftpdir, &err) < 0 ||
        node_value(node, "arch", &entry.arch, &err) < 0 ||
        ((next == NEXT_OFFLINE || check_prerequisites(planner, node, &entry, &host, next)) &&
         plan_state(planner, node, &entry, next, &words, &err) < 0))
        add_fault(planner, node, err.text);
    strlist_free(&words);
    free(host.ports.items);
}

int nodeset_plan(struct netboot_config *config, const struct settings *settings,
                 const struct nodeset_request *request, const struct strlist *nodes,
                 struct nodeset_plan *plan, struct error *err)
{
    struct nodeset_planner planner = { config, settings, request, plan };
    struct error fault;

    FOR_EACH (name, nodes) {
        struct object node;

        object_open(&node, config->db, TYPE_NODE, *name);
        plan_node(&planner, &node);
        object_close(&node);
    }
    /* Removals come last, so that a renamed node has already taken over the links for its MAC and
     * address. */
    FOR_EACH (gone, &request->gone)
        if (plan_files(
                &planner,
                &(struct boot_entry){ gone->value, gone->name, .host = &(struct boot_host){ 0 } },
                &fault) < 0)
            node_buckets_add(&plan->faults, fault.text, gone->name);
    aliases_free(&planner.aliases);
    strlist_free(&planner.done);
    free(planner.images.items);
    pool_free(&planner.pool);
    return db_status(config->db, err);
}

void nodeset_plan_free(struct nodeset_plan *plan)
{
    file_txn_free(&plan->txn);
    pairs_free(&plan->changed);
    buffer_free(&plan->report);
    node_buckets_free(&plan->faults);
}

char *nodeset_state(struct db *db, const char *name, struct error *err)
{
    const char *tftpdir, *netboot;
    struct object node;
    char *state = NULL;

    object_open(&node, db, TYPE_NODE, name);
    if ((tftpdir = boot_tftpdir(&node, err)) && node_value(&node, "netboot", &netboot, err) == 0)
        state = bootloader_read_state(tftpdir, name, bootloader_named(netboot), err);
    object_close(&node);
    return state;
}
