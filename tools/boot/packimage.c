/* The packimage command, which makes a version of a diskless image and points the nodes that follow
 * the image at it, or lists the versions. The work is done in engine/image/pack. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "db/noderange/noderange.h"
#include "engine/boot/nodeset/boot_files.h"
#include "engine/image/image.h"
#include "engine/image/pack/pack.h"
#include "engine/image/pack/usage.h"
#include "engine/rootfs/root_lock.h"
#include "tools/cli/change.h"
#include "tools/output/json.h"
#include "tools/output/terminal.h"
#include "tools/output/timestamp.h"

enum { FLAG_LIST = FLAG_OWN, FLAG_FORCE, FLAG_NOSYNCFILES, FLAG_TRACKER };

static void print_users(const char *label, const struct strlist *nodes)
{
    char *range = noderange_fold(nodes);

    if (nodes->count)
        terminal_say(stdout, "    %-11s %s", label, range);
    free(range);
}

/* "version" is NULL for one that nodes still run, but that has been removed. */
static void show_version(const struct command *command, const char *name, const char *id,
                         const struct image_version *version, bool is_latest,
                         const struct version_usage *usage)
{
    const struct strlist *running = version_users(usage->running, id),
                         *following = version_users(usage->following, id),
                         *pinned = version_users(usage->pinned, id);
    json_t *object;

    if (!command->json) {
        if (version)
            terminal_say(stdout, "%s@%s  %s  %lld MiB  kernel %s%s", name, id,
                         timestamp_of((double)version->time, false).text,
                         (version->root_size + (1 << 20) - 1) >> 20, version->kernel_release,
                         is_latest ? "  latest" : "");
        else
            terminal_say(stdout, "%s@%s  removed", name, id);
        print_users("running:", running);
        print_users("next boot:", following);
        print_users("pinned:", pinned);
        return;
    }
    object = json_must(
        json_pack("{s:o, s:s, s:b, s:b, s:o, s:o, s:o}", "image", json_from_text(name), "version",
                  id, "latest", is_latest, "removed", !version, "running", json_from_list(running),
                  "next_boot", json_from_list(following), "pinned", json_from_list(pinned)));
    json_put_text(object, "time", version ? timestamp_of((double)version->time, true).text : NULL);
    json_put(object, "size", version ? json_integer(version->root_size) : json_null());
    json_put_text(object, "sha256", version ? version->root_digest.text : NULL);
    json_put_text(object, "kernel", version ? version->kernel_release : NULL);
    json_print_line(object);
}

/* Returns the number of the image's versions, or -1. */
static int list_image(const struct command *command, const char *name, struct error *err)
{
    struct pool pool = { 0 };
    const char *dir = image_dir(command->db, name, &pool);
    struct image_versions versions = { 0 };
    struct version_usage usage = { 0 };
    int result = dir && image_versions_load(dir, &versions, err) < 0 ? -1 : (int)versions.count;

    if (result > 0)
        version_usage_read(command->db, dir, &usage);
    FOR_EACH (version, &versions)
        show_version(command, name, version->id, version, version == versions.items, &usage);
    for (const struct node_bucket *set = usage.running; set; set = set->hh.next)
        if (!image_versions_find(&versions, set->key))
            show_version(command, name, set->key, NULL, false, &usage);
    version_usage_free(&usage);
    image_versions_free(&versions);
    pool_free(&pool);
    return result;
}

static int list(const struct command *command, struct error *err)
{
    struct strlist names = { 0 };
    bool found = false;
    int status = 0;

    FOR_EACH (name, &command->arguments.words)
        if (!object_exists(command->db, TYPE_OSIMAGE, *name))
            return object_missing(command->db, TYPE_OSIMAGE, *name, err);
    FOR_EACH (name, &command->arguments.words)
        strlist_add(&names, *name);
    if (!names.count)
        object_names(command->db, TYPE_OSIMAGE, &names);
    FOR_EACH (name, &names) {
        int count = list_image(command, *name, err);

        found = found || count;
        if (count < 0) {
            command_complain(command, "%s", err->text);
            status = 1;
        }
    }
    if (!found)
        command_say(command, "there is no version yet; make one with: packimage %s",
                    names.count == 1 ? names.items[0] : "OSIMAGE");
    strlist_free(&names);
    return db_status(command->db, err) < 0 ? -1 : status;
}

static int read_flags(const struct arguments *arguments, struct pack_request *request,
                      struct error *err)
{
    const char *method = flag_value(arguments, 'm'), *compressor = flag_value(arguments, 'c');

    if (method && !text_equal(method, "squashfs"))
        return error_set(err, ERR_REFUSED,
                         "-m %.100s is not supported: a version is always a squashfs, which the "
                         "node mounts without unpacking it; leave the flag out",
                         method);
    request->compressor = text_equal(compressor, "pigz") ? "gzip" : compressor;
    if (compressor && !text_equal(request->compressor, "gzip") && !text_equal(compressor, "xz") &&
        !text_equal(compressor, "zstd"))
        return error_set(err, ERR_USAGE, "-c takes zstd, gzip, pigz or xz");
    request->forces = flag_given(arguments, FLAG_FORCE);
    return 0;
}

/* The strings are copied to the pool, because the database is closed while the image is packed. */
static int read_definition(struct db *db, const char *name, struct pack_request *request,
                           struct pool *pool, struct error *err)
{
    const struct row *row = db_enabled_row(db, table_named("linuximage"), name);
    const struct {
        const char *column, **value;
    } cells[] = { { "exlist", &request->exlist },
                  { "kernelver", &request->kernel_release },
                  { "netdrivers", &request->drivers } };
    const struct row *osimage = db_enabled_row(db, table_named("osimage"), name);
    const char *dir = image_bootable_dir(db, name, pool, err);

    if (!dir)
        return -1;
    if (osimage && row_cell(osimage, "synclists"))
        request->synclists = pool_text(pool, row_cell(osimage, "synclists"));
    if (osimage && row_cell(osimage, "environvar"))
        request->environvar = pool_text(pool, row_cell(osimage, "environvar"));
    request->dir = pool_text(pool, dir);
    for (size_t i = 0; row && i < ARRAY_LENGTH(cells); i++)
        if (row_cell(row, cells[i].column))
            *cells[i].value = pool_text(pool, row_cell(row, cells[i].column));
    return db_status(db, err);
}

static void find_behind(struct db *db, const char *dir, const char *id, struct strlist *nodes)
{
    struct version_usage usage;

    version_usage_read(db, dir, &usage);
    version_usage_find_behind(&usage, id, nodes);
    version_usage_free(&usage);
}

/* Rewrites the boot files of the nodes that follow the image, and lists those that did not yet boot
 * the version in *nodes. */
static int move_nodes(struct command *command, const char *dir, const char *id,
                      struct strlist *nodes, struct error *err)
{
    struct boot_files files = { .outdated = nodes };
    int result = command_open(command, err);

    if (result == 0)
        find_behind(command->db, dir, id, nodes);
    if (result == 0 && (nodes->count || boot_files_are_due(command->db)))
        result = change_finish_with(command, &files, err);
    command_close(command);
    boot_files_free(&files);
    return result;
}

/* Reads back which nodes have moved. Returns the exit status. */
static int report_nodes(const struct command *command, const char *dir, const char *id,
                        const struct strlist *before)
{
    struct strlist behind = { 0 }, moved = { 0 };
    char *range;
    int status;

    if (before->count)
        find_behind(command->db, dir, id, &behind);
    FOR_EACH (node, before)
        if (!strlist_sorted_has(&behind, *node))
            strlist_add(&moved, *node);
    range = noderange_fold(&moved);
    if (moved.count)
        terminal_say(stdout, "%s will run it after the next boot", range);
    free(range);
    range = noderange_fold(&behind);
    status = behind.count > 0;
    if (behind.count)
        command_say(command, "%s could not be set to the new version; run: nodeset '%s' osimage",
                    range, range);
    free(range);
    strlist_free(&behind);
    strlist_free(&moved);
    return status;
}

/* Large files are removed only when the database is free again for other writers. */
static int remove_unused(struct command *command, const char *name, const char *dir,
                         struct error *err)
{
    struct strlist dropped = { 0 };
    int result = versions_retire(command->db, dir, &dropped, err);

    command_close(command);
    if (result == 0) {
        command->db = db_open(command->settings->state_dir, DB_READ, err);
        result = command->db ? versions_sweep(command->db, dir, err) : -1;
    }
    FOR_EACH (id, &dropped)
        if (result == 0)
            terminal_say(stdout, "removed %s@%s, which no node is set to boot", name, *id);
    strlist_free(&dropped);
    return result;
}

static int put_to_use(struct command *command, const char *name, const char *dir, const char *id,
                      struct error *err)
{
    struct strlist nodes = { 0 };
    int status = -1;

    if (move_nodes(command, dir, id, &nodes, err) < 0)
        error_format_prefix(err, "the version is made, but its nodes are not set to it; run "
                                 "packimage again when this is corrected");
    else if (command_open(command, err) == 0)
        status = report_nodes(command, dir, id, &nodes);
    if (status >= 0 && remove_unused(command, name, dir, err) < 0)
        status = error_prefix(err, "the version is made, but older ones could not be removed");
    strlist_free(&nodes);
    return status;
}

static void show_progress(const void *command, const char *line)
{
    command_say(command, "%s", line);
}

static void report(const struct command *command, const char *name,
                   const struct pack_result *result)
{
    FOR_EACH (note, &result->notes)
        terminal_say(stdout, "%s", *note);
    if (!*result->id)
        terminal_say(stdout, "would pack %s", name);
    else
        terminal_say(stdout, "%s@%s %s", name, result->id,
                     result->is_new ? "is now the latest version" : "is up to date");
    FOR_EACH (warning, &result->warnings)
        command_say(command, "warning: %s", *warning);
}

static int pack(struct command *command, struct error *err)
{
    struct pack_request request = { command->settings, .previews = command->dry_run,
                                    .progress = { show_progress, command } };
    struct pack_result result = { 0 };
    struct pool pool = { 0 };
    int lock = -1, status = -1;
    const char *name;

    if (command->json)
        return error_set(err, ERR_USAGE, "--json can be used only with --list");
    if (words_expect(&command->arguments, 1, 1, "an osimage", err) < 0 ||
        read_flags(&command->arguments, &request, err) < 0)
        return -1;
    name = command->arguments.words.items[0];
    umask(022);
    if (read_definition(command->db, name, &request, &pool, err) == 0) {
        command_close(command);
        if (geteuid() != 0)
            error_format(err, ERR_REFUSED, "only root can pack an image");
        else if ((lock = root_lock(name, request.dir, "packimage", err)) >= 0)
            status = pack_image(&request, &result, err);
    }
    if (status == 0)
        report(command, name, &result);
    if (status == 0 && !command->dry_run)
        status = put_to_use(command, name, request.dir, result.id, err);
    file_close(&lock);
    pack_result_free(&result);
    pool_free(&pool);
    return status;
}

static int packimage(struct command *command, struct error *err)
{
    int status;

    command->db = db_open(command->settings->state_dir, DB_READ, err);
    if (!command->db)
        return -1;
    status = flag_given(&command->arguments, FLAG_LIST) ? list(command, err) : pack(command, err);
    command_close(command);
    return status;
}

#define NAME_THE_IMAGE "name an osimage instead"

static const struct flag flags[] = {
    { FLAG_LIST, "list", NULL, "show the versions, and the nodes that use each" },
    { FLAG_FORCE, "force", NULL, "pack, and make the initramfs, even if nothing has changed" },
    { 'c', "compress", "zstd|gzip|pigz|xz", "the root's compression; the default is zstd" },
    { 'm', "method", "squashfs", "the root's format, which is always this" },
    { FLAG_NOSYNCFILES, "nosyncfiles", NULL, "add no file of the synclist, which is always so" },
    { 'o', "osver", "NAME", .refusal = NAME_THE_IMAGE },
    { 'p', "profile", "NAME", .refusal = NAME_THE_IMAGE },
    { 'a', "arch", "NAME", .refusal = NAME_THE_IMAGE },
    { FLAG_TRACKER, "tracker", "NAME",
      .refusal = "nodes fetch the root by HTTP; to spread the load, let service nodes cache it" },
    { 0 },
};

const struct subcommand cmd_packimage = {
    .name = "packimage",
    .summary = "make a version of a diskless image from its root",
    .usage = "Usage: packimage [OPTION]... OSIMAGE\n"
             "       packimage --list [OSIMAGE]...\n",
    .operands = "OSIMAGE...",
    .execute = packimage,
    .flags = flags,
    .traits = CMD_JSON | CMD_CHANGES_DB | CMD_OWN_DB | CMD_GENERATES,
};
