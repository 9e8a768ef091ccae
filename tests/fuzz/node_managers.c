/* Targets: what nmcli prints, and the files of netplan. The linker's --wrap sees to it that no
 * program is started and no folder of the host is listed. */
#include <stdarg.h>
#include <string.h>
#include <yaml.h>

#include "postscripts/network/persist/netplan_files.h"
#include "postscripts/network/persist/nm_exclusions.h"
#include "postscripts/system/process.h"
#include "postscripts/system/sysfs.h"
#include "postscripts/system/textfile.h"
#include "tests/fuzz/node.h"

static const char *const netplan_sections[] = { "ethernets", "bonds", "vlans", "bridges" };

static const struct buffer *answers;

__typeof__(process_check_list) __wrap_process_check_list;
__typeof__(textfile_match) __wrap_textfile_match;
__typeof__(sysfs_exists) __wrap_sysfs_exists PRINTF_LIKE(1, 2);

int __wrap_process_check_list(const struct strlist *words, double deadline, struct buffer *output,
                              struct error *err)
{
    (void)deadline, (void)err;
    REQUIRE(answers && strlist_has(words, "show") && !strlist_has(words, ""));
    buffer_add_text(output, part_of(answers, strlist_has(words, "profile")));
    return 0;
}

void __wrap_textfile_match(const char *pattern, struct strlist *paths)
{
    match_files(pattern, paths);
}

bool __wrap_sysfs_exists(const char *format, ...)
{
    va_list args;
    const char *path;

    va_start(args, format);
    path = kept(xvasprintf(format, args));
    va_end(args);
    return file_text(path);
}

/* Returns how many. */
static size_t write_files(struct config_edits *edits)
{
    size_t count = 0;

    FOR_EACH (edit, edits) {
        if (edit->new) {
            put_text_file(edit->object, edit->new);
            count++;
        }
    }
    edits_free(edits);
    return count;
}

/* Returns whether a profile that was there is to change. */
static bool plan_nmcli_edits(const struct profiles *profiles)
{
    const struct backend_input input = { .profiles = profiles,
                                         .old_ledger = &(struct net_config){ 0 },
                                         .net = &(struct net_state){ 0 },
                                         .name_servers = &(struct strlist){ 0 } };
    struct config_edits edits = { 0 };
    bool updates = false;

    REQUIRE(backend_networkmanager.plan_edits(&input, &edits, &why) == 0 || why.kind == ERR_LIMIT);
    FOR_EACH (edit, &edits) {
        REQUIRE(!text_starts_with(edit->action, "delete") ||
                text_starts_with(edit->object, OWN_PROFILE_PREFIX));
        REQUIRE(edit->command.count || (edit->inert && !strstr(edit->object, "..")));
        updates = updates || text_starts_with(edit->action, "update");
    }
    write_files(&edits);
    return updates;
}

/* The list of profiles, and their properties. What is saved of them must be read back when the
 * links are let go. Taken means that one is for eth0 or eth1. */
bool fuzz_nmcli(const struct buffer *input)
{
    struct net_object address = { NET_OBJECT_ADDRESS, { "eth1" }, { { 4, { 10, 8, 0, 6 } }, 24 } },
                      route = route_object(ifname_of("eth0"),
                                           (struct subnet){ { 4, { 10, 9 } }, 16 }, NULL);
    struct profile own[] = {
        { { { "eth1" }, LINK_ETHERNET }, .objects = { &address, 1 } },
        { { { "eth0" }, LINK_ETHERNET }, .objects = { &route, 1 }, .foreign = true },
    };
    bool found;

    answers = input;
    found = plan_nmcli_edits(&(struct profiles){ own, ARRAY_LENGTH(own) });
    plan_nmcli_edits(&(struct profiles){ 0 });
    answers = NULL;
    return found;
}

/* How often the path of keys is there. Like netplan, it follows each of two equal keys. */
static size_t count_path(yaml_document_t *document, const yaml_node_t *node,
                         const char *const *keys)
{
    size_t count = 0;

    if (!*keys)
        return 1;
    if (!node || node->type != YAML_MAPPING_NODE)
        return 0;
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = yaml_document_get_node(document, pair->key);

        if (key->type == YAML_SCALAR_NODE && text_equal((char *)key->data.scalar.value, *keys))
            count += count_path(document, yaml_document_get_node(document, pair->value), keys + 1);
    }
    return count;
}

static size_t count_setting(const char *path, const char *id, const char *setting)
{
    const char *text = file_text(path);
    yaml_document_t document;
    yaml_parser_t parser;
    size_t count = 0;

    REQUIRE(yaml_parser_initialize(&parser));
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
    REQUIRE(yaml_parser_load(&parser, &document));
    for (size_t i = 0; i < ARRAY_LENGTH(netplan_sections); i++)
        count += count_path(&document, yaml_document_get_root_node(&document),
                            (const char *[]){ "network", netplan_sections[i], id, setting, NULL });
    yaml_document_delete(&document);
    yaml_parser_delete(&parser);
    return count;
}

/* Returns how many files that changes, or -1. */
static int release_eth1(void)
{
    const struct profile profile = { { { "eth1" }, LINK_BOND, .mtu = 9000 } };
    struct netplan_files *files = netplan_files_load(&why);
    struct config_edits edits = { 0 };
    bool valid = taken(files && netplan_files_release(files, "eth1", &profile, &why) == 0);
    size_t count;

    if (valid) {
        REQUIRE(!netplan_files_match_many(files, "eth1") || netplan_files_section(files, "eth1"));
        valid = taken(netplan_files_store(files, &edits, &why) == 0);
    }
    netplan_files_free(files);
    count = write_files(&edits);
    return valid ? (int)count : -1;
}

/* Taken means that it had something of eth1 to take out. Nothing of that may be left, and nothing
 * else may go. */
bool fuzz_netplan(const struct buffer *input)
{
    static const char path[] = NETPLAN_DIR "/50-site.yaml", first[] = "first";
    int changed;

    put_file(path, buffer_text(input), input->length);
    put_file(first, buffer_text(input), input->length);
    changed = release_eth1();
    if (changed < 0)
        return false;
    REQUIRE(!count_setting(path, "eth1", "addresses") && !count_setting(path, "eth1", "dhcp4"));
    REQUIRE(count_setting(path, "eth1", "match") == count_setting(first, "eth1", "match"));
    REQUIRE(count_setting(path, "eth0", "addresses") == count_setting(first, "eth0", "addresses"));
    REQUIRE(release_eth1() == 0);
    return changed;
}

/* NetworkManager's settings, or an ifcfg file. Taken means that they leave ib0 unmanaged. */
bool fuzz_nm_config(const struct buffer *input)
{
    const struct nm_device device = {
        "ib0", "infiniband", "ib_ipoib",
        "80:00:00:48:FE:80:00:00:00:00:00:00:02:00:00:00:00:00:01:01"
    };

    (void)nm_config_has_plugin(buffer_text(input), "ifcfg-rh");
    return nm_config_rule(buffer_text(input), &device) >= NM_RULE_NOT_MANAGED ||
           nm_ifcfg_excludes(buffer_text(input), &device);
}
