/* Upgrades railyard.db from format 1 to format 2, in one transaction. Format 1 kept the state (see
 * state.h) in files beside the database, and could neither prune history nor erase secrets from
 * it. */
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/state_file.h"
#include "common/text.h"
#include "db/store/internal.h"

static const char second_schema[] =
    "ALTER TABLE history ADD COLUMN expired INTEGER NOT NULL DEFAULT 0;"
    "CREATE INDEX history_to_expire ON history (time) WHERE NOT expired;"
    "ALTER TABLE history_rows ADD COLUMN old_erased INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE history_rows ADD COLUMN new_erased INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE history_rows ADD COLUMN erased_changes INTEGER NOT NULL DEFAULT 0;"
    "CREATE TABLE history_upkeep (last_pruned INTEGER NOT NULL, needs_vacuum INTEGER NOT NULL);"
    "INSERT INTO history_upkeep VALUES (0, 0);"
    "PRAGMA user_version = 2;";

static const struct state_file_format format = { 1, "it is left where it is, and not used" };

/* Stores a node's state. If the database has no nodes, it is about to be restored and the files
 * belong to the lost database, so the state is stored even though the node is not defined. */
static void put_for_node(struct db *db, enum state_kind kind, const char *node, const json_t *value)
{
    if (db_table_is_unused(db, table_named("nodelist")))
        state_put(db, kind, node, value);
    else
        state_set(db, kind, node, value);
}

/* Handles a state file that cannot be used. A damaged file causes only a warning, because its
 * content can be learnt again. A file that cannot be read at the moment stops the upgrade, which
 * would otherwise lose it. */
static void note_unusable(struct db *db, const struct error *err)
{
    if (err->kind == ERR_SYSTEM && !sql_has_failed(&db->sql))
        db->sql.failure = *err;
    else if (err->kind != ERR_NOT_FOUND)
        db_warn(db, "%s", err->text);
}

static void read_json(struct db *db, const char *file, const char *node,
                      bool (*take)(struct db *db, const char *node, json_t *top))
{
    const char *path = pool_printf(&db->pool, "%s/%s", db->dir, file);
    struct error err;
    json_t *top = state_file_load(&format, path, &err);

    if (top && take(db, node, top))
        strlist_add(&db->state_files, path);
    else if (!top || state_file_damaged(&format, path, &err) < 0)
        note_unusable(db, &err);
    json_decref(top);
}

static bool take_hardware(struct db *db, const char *unused, json_t *top)
{
    json_t *nodes = json_object_get(top, "nodes"), *hardware;
    const char *node;

    (void)unused;
    json_object_foreach (nodes, node, hardware)
        if (*node && json_is_object(hardware))
            put_for_node(db, STATE_HARDWARE, node, hardware);
    return json_is_object(nodes);
}

/* Imports dhcp.json. An entry that has the node's own name is stored with the name "", so that it
 * follows a rename. */
static bool take_dhcp(struct db *db, const char *unused, json_t *top)
{
    json_t *hosts = json_object_get(top, "hosts"), *host, *server;
    size_t i;

    (void)unused;
    if (!json_is_array(hosts))
        return false;
    json_array_foreach (hosts, i, host) {
        char *node = json_to_text(json_object_get(host, "node"));
        json_t *entries = text_is_set(node) ? state_get(db, STATE_DHCP, node) : NULL;

        if (text_is_set(node) && json_object_del(host, "node") == 0) {
            if (text_equal(json_string_value(json_object_get(host, "name")), node))
                json_put(host, "name", json_string(""));
            entries = entries ? entries : json_must(json_array());
            json_push(entries, json_incref(host));
            put_for_node(db, STATE_DHCP, node, entries);
        }
        json_decref(entries);
        free(node);
    }
    server = json_must(json_pack("{sb}", "pending", json_is_true(json_object_get(top, "pending"))));
    state_put(db, STATE_SITE, STATE_SITE_DHCP, server);
    json_decref(server);
    return true;
}

static bool take_boots(struct db *db, const char *node, json_t *top)
{
    if (json_object_del(top, "version") < 0 || !json_is_string(json_object_get(top, "boot")))
        return false;
    put_for_node(db, STATE_BOOTS, node, top);
    return true;
}

/* A file is called NODE.json, with %2f for "/" and %25 for "%". */
static const char *node_of_file(struct db *db, const char *file)
{
    char *node = pool_bytes(&db->pool, file, strlen(file) - strlen(".json")), *to = node;

    for (const char *from = node; *from; to++) {
        bool is_escape = text_starts_with(from, "%2f") || text_starts_with(from, "%25");

        *to = (char)(!is_escape ? *from : from[2] == 'f' ? '/' : '%');
        from += is_escape ? 3 : 1;
    }
    *to = '\0';
    return node;
}

static void read_boots(struct db *db)
{
    const char *path = pool_printf(&db->pool, "%s/boots", db->dir);
    DIR *dir = opendir(path);
    const struct dirent *entry;
    struct error err;

    while (dir && (errno = 0, entry = readdir(dir)))
        if (*entry->d_name != '.' && text_ends_with(entry->d_name, ".json"))
            read_json(db, pool_printf(&db->pool, "boots/%s", entry->d_name),
                      node_of_file(db, entry->d_name), take_boots);
    if (errno && error_errno(&err, "cannot read %s", path) < 0)
        note_unusable(db, &err);
    if (dir) {
        closedir(dir);
        strlist_add(&db->state_files, path);
    }
}

/* A line is "NAME TYPE BASE64 ROOT". The name starts with "former-" once the key was replaced. */
static void read_image_keys(struct db *db)
{
    const char *path = pool_printf(&db->pool, "%s/image_keys", db->dir);
    struct strlist lines = { 0 };
    struct buffer text = { 0 };
    struct error err;

    if (file_read(path, FILE_INPUT_LIMIT, &text, &err) < 0)
        note_unusable(db, &err);
    else
        strlist_add(&db->state_files, path);
    strlist_split(&lines, text.data, "\n");
    FOR_EACH (line, &lines) {
        const char *key = strchr(*line, ' ');
        bool current = !text_starts_with(*line, "former-");
        json_t *value = json_must(json_pack("{sb}", "current", current));

        if (key && (current || !db_row(db, table_at(TABLE_COUNT + STATE_IMAGE_KEYS), key + 1)))
            state_put(db, STATE_IMAGE_KEYS, key + 1, value);
        json_decref(value);
    }
    strlist_free(&lines);
    buffer_free(&text);
}

void upgrade_read_state_files(struct db *db)
{
    read_json(db, "hardware.json", NULL, take_hardware);
    read_json(db, "dhcp.json", NULL, take_dhcp);
    read_boots(db);
    read_image_keys(db);
}

/* The old files are removed only after the commit. If a crash leaves one behind, it is never read
 * again. */
void upgrade_format(struct db *db)
{
    db->has_state_files = true;
    upgrade_read_state_files(db);
    sql_run(&db->sql, second_schema);
    commit_rows(db);
    sql_run(&db->sql, "COMMIT");
    if (sql_has_failed(&db->sql))
        return;
    strlist_addf(&db->state_files, "%s/hardware.lock", db->dir);
    FOR_EACH (path, &db->state_files)
        if (remove(*path) < 0 && errno != ENOENT && errno != ENOTEMPTY)
            db_warn(db, "%s is no longer used, but cannot be removed: %s", *path, strerror(errno));
}
