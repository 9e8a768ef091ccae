/* kea.c - writes the DHCP model (model.h) as a configuration file for Kea's DHCPv4 server. */
#include <glob.h>
#include <string.h>

#include "common/json.h"
#include "common/subprocess.h"
#include "common/text.h"
#include "engine/boot/dhcp/model.h"

/* A reservation cannot name one file for the firmware and another for iPXE, and a class per node
 * would be evaluated for every packet. The node's name is therefore sent in a site-specific option,
 * and iPXE substitutes it into the URL. */
#define NODE_OPTION 224
#define NODE_SETTING "${224:string}"

#define IS_XNBA "member('KNOWN') and member('xnba')"
#define IS_IPXE "(option[77].hex == 'iPXE' or option[77].hex == 'xNBA')"
#define IS_UEFI "(option[93].hex == 0x0007 or option[93].hex == 0x0009)"

/* Kea does not give an address to a second MAC while the first has a lease on it. So on a node with
 * several MACs, Kea keeps a lease for only a second, and its hook flex_option puts the full time
 * into the answer. The reservation protects the address meanwhile. Without that hook, only a
 * loader's lease can be short, so that the system which it starts can use another port. */
#define SEVERAL_MACS "several-macs"
#define SHORT_LEASE "short-lease"
#define HAS_SEVERAL_MACS "member('KNOWN') and member('" SEVERAL_MACS "')"
#define IS_LOADER "(substring(option[60].hex, 0, 9) == 'PXEClient' or " IS_IPXE ")"
enum {
    HIDDEN_LEASE_SECONDS = 1,
    LOADER_LEASE_SECONDS = 20,
    OPTION_LEASE_TIME = 51,
    DHCPINFORM = 8
};

/* Returns the path of flex_option, which the caller frees, or NULL. A hook fits only the Kea that
 * it was built with, so it is looked for under the program's own prefix. */
static char *find_hook(void)
{
    const char *path = getenv("PATH");
    char *dirs = xasprintf("%s:/usr/local/sbin:/usr/sbin", path ? path : "/usr/bin");
    char *program = subprocess_find(dhcp_kea.program, dirs);
    char *real = program ? realpath(program, NULL) : NULL, *pattern = NULL, *hook = NULL;
    glob_t found = { 0 };

    if (real)
        pattern = xasprintf("%.*s../{lib64,lib/*-linux-*,lib}/kea/hooks/libdhcp_flex_option.so",
                            (int)(basename(real) - real), real);
    if (pattern && glob(pattern, GLOB_BRACE, NULL, &found) == 0)
        hook = realpath(found.gl_pathv[0], NULL);
    globfree(&found);
    free(pattern);
    free(real);
    free(program);
    free(dirs);
    return hook;
}

static bool has_node_with_several_macs(const struct dhcp_model *model)
{
    FOR_EACH (host, model->hosts)
        if (host->name && host->macs.count > 1)
            return true;
    return false;
}

/* An empty value leaves the answer as it is. The answer to a DHCPINFORM has no lease time. */
static json_t *hooks_json(const struct dhcp_model *model, const char *hook)
{
    return json_pack("[{s:s, s:{s:[{s:i, s:o}]}}]", "library", hook, "parameters", "options",
                     "code", OPTION_LEASE_TIME, "supersede",
                     json_sprintf("ifelse(member('" SHORT_LEASE
                                  "') and not (pkt4.msgtype == %d), 0x%08lx, '')",
                                  DHCPINFORM, model->lease));
}

/* Kea has no definition of this option, so its value is given in hexadecimal. */
static json_t *petitboot_option(const struct dhcp_model *model, const struct dhcp_host *host)
{
    char *url = dhcp_petitboot_url(model, host);
    struct buffer digits = { 0 };
    json_t *options;

    for (const char *c = url; *c; c++)
        buffer_printf(&digits, "%02x", (unsigned char)*c);
    options = json_pack("[{s:i, s:b, s:s, s:b}]", "code", OPTION_CONFIG_FILE, "csv-format", 0,
                        "data", buffer_text(&digits), "always-send", 1);
    buffer_free(&digits);
    free(url);
    return options;
}

static json_t *reservation(const struct dhcp_model *model, const struct dhcp_host *host,
                           const char *mac)
{
    enum bootloader_kind loader = bootloader_named(host->netboot);
    json_t *entry = json_pack("{s:s, s:s, s:s, s:s}", "hw-address", mac, "ip-address",
                              address_text(&host->address).text, "hostname", host->name,
                              "next-server", address_text(&host->next_server).text);
    json_t *classes = json_must(json_array());

    if (host->macs.count > 1)
        json_push(classes, json_string(SEVERAL_MACS));
    if (loader == BOOTLOADER_PXE)
        json_put(entry, "boot-file-name", json_string(PXE_PROGRAM));
    if (loader == BOOTLOADER_GRUB)
        json_put(entry, "boot-file-name", json_sprintf("/" GRUB_PROGRAM_PREFIX "%s", host->node));
    if (loader == BOOTLOADER_PETITBOOT)
        json_put(entry, "option-data", petitboot_option(model, host));
    if (loader == BOOTLOADER_XNBA) {
        json_push(classes, json_string("xnba"));
        json_put(entry, "option-data",
                 json_pack("[{s:i, s:s, s:b}]", "code", NODE_OPTION, "data", host->node,
                           "always-send", 1));
    }
    if (json_array_size(classes))
        json_put(entry, "client-classes", json_incref(classes));
    json_decref(classes);
    return entry;
}

static json_t *subnet_json(const struct dhcp_model *model, const struct dhcp_subnet *subnet)
{
    json_t *pools = json_array(), *options = json_array(), *reservations = json_array();

    /* A node whose address is still leased to another of its MACs must wait for it, and not take
     * one from a pool. */
    FOR_EACH (range, &subnet->ranges)
        json_push(pools, json_pack("{s:s++, s:s}", "pool", address_text(&range->first).text, " - ",
                                   address_text(&range->last).text, "client-class", "UNKNOWN"));
    FOR_EACH (option, &subnet->options)
        json_push(options, json_pack("{s:i, s:s}", "code", option->code, "data", option->value));
    FOR_EACH (host, &subnet->hosts)
        FOR_EACH (mac, &(*host)->macs)
            json_push(reservations, reservation(model, *host, *mac));
    return json_pack("{s:i, s:s, s:o, s:o, s:o}", "id", (int)(subnet - model->subnets.items) + 1,
                     "subnet", subnet_text(&subnet->network->subnet).text, "pools", pools,
                     "option-data", options, "reservations", reservations);
}

static void add_dropped(const struct dhcp_model *model, json_t *classes)
{
    struct buffer test = { 0 };

    FOR_EACH (host, model->hosts) {
        for (size_t i = 0; !host->name && i < host->macs.count; i++) {
            buffer_printf(&test, "%spkt4.mac == 0x", test.length ? " or " : "");
            for (const char *digit = host->macs.items[i]; *digit; digit++)
                if (*digit != ':')
                    buffer_add_char(&test, *digit);
        }
    }
    if (test.length)
        json_push(classes, json_pack("{s:s, s:s}", "name", "DROP", "test", test.data));
    buffer_free(&test);
}

static json_t *classes_json(const struct dhcp_model *model, bool has_hook)
{
    json_t *classes = json_pack(
        "[{s:s}, {s:s}, {s:s, s:s, s:i}]", "name", "xnba", "name", SEVERAL_MACS, "name",
        SHORT_LEASE, "test", has_hook ? HAS_SEVERAL_MACS : HAS_SEVERAL_MACS " and " IS_LOADER,
        "valid-lifetime", has_hook ? HIDDEN_LEASE_SECONDS : LOADER_LEASE_SECONDS);

    for (int uefi = 0; uefi < 2; uefi++) {
        const char *firmware = uefi ? IS_UEFI : "not " IS_UEFI, *label = uefi ? "uefi" : "bios";

        json_push(classes,
                  json_pack("{s:s+, s:s+, s:s}", "name", "firmware-", label, "test",
                            IS_XNBA " and not " IS_IPXE " and ", firmware, "boot-file-name",
                            uefi ? XNBA_UEFI_PROGRAM : XNBA_BIOS_PROGRAM));
        json_push(classes, json_pack("{s:s+, s:s+, s:o}", "name", "ipxe-", label, "test",
                                     IS_XNBA " and " IS_IPXE " and ", firmware, "boot-file-name",
                                     json_sprintf("http://${next-server}:%lu" TFTP_URL_PATH
                                                  "/" XNBA_DIR "/" NODE_SETTING "%s",
                                                  model->config->http_port, uefi ? ".uefi" : "")));
    }
    add_dropped(model, classes);
    return classes;
}

static void write_file(const struct dhcp_model *model, struct buffer *text)
{
    json_t *interfaces = json_array(), *subnets = json_array(), *top;
    char *hook = has_node_with_several_macs(model) ? find_hook() : NULL, *dump;

    FOR_EACH (interface, &model->interfaces)
        json_push(interfaces, json_string(*interface));
    FOR_EACH (subnet, &model->subnets)
        json_push(subnets, subnet_json(model, subnet));
    /* Leases are not stored, because a stored lease would keep the address from a node's new MAC.
     * Client ids are ignored, because the firmware, iPXE and Linux each send a different one. */
    top =
        json_pack("{s:{s:{s:o}, s:{s:s, s:b}, s:b, s:b, s:b, s:I, s:[{s:s, s:i, s:s}], s:o, s:o}}",
                  "Dhcp4", "interfaces-config", "interfaces", interfaces, "lease-database", "type",
                  "memfile", "persist", 0, "authoritative", 1, "match-client-id", 0,
                  "ip-reservations-unique", 0, "valid-lifetime", (json_int_t)model->lease,
                  "option-def", "name", "railyard-node", "code", NODE_OPTION, "type", "string",
                  "client-classes", classes_json(model, hook), "subnet4", subnets);
    if (hook)
        json_put(json_object_get(top, "Dhcp4"), "hooks-libraries", hooks_json(model, hook));
    free(hook);
    dump = json_dumps(top, JSON_INDENT(2));
    if (!dump)
        out_of_memory();
    buffer_printf(text, "# " DHCP_HEADER "\n%s\n", dump);
    free(dump);
    json_decref(top);
}

const struct dhcp_server dhcp_kea = {
    .name = "kea",
    .file = "/etc/kea/kea-dhcp4.conf",
    .program = "kea-dhcp4",
    .test_flags = { "-t" },
    .units = { "kea-dhcp4-server", "kea-dhcp4" },
    .write = write_file,
};
