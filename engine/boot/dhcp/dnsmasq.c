/* dnsmasq.c - writes the DHCP model (model.h) as a dnsmasq configuration file. The file also makes
 * dnsmasq serve TFTP. */
#include <string.h>

#include "common/text.h"
#include "engine/boot/dhcp/model.h"

static struct address_text mask_of(const struct subnet *subnet)
{
    struct address mask =
        subnet_first(&(struct subnet){ { 4, { 255, 255, 255, 255 } }, subnet->prefix });

    return address_text(&mask);
}

static void write_subnet(const struct dhcp_model *model, const struct dhcp_subnet *subnet,
                         struct buffer *text)
{
    const struct subnet *net = &subnet->network->subnet;
    struct address_text tag = address_text(&net->address);
    bool has_router = false, has_names = false;

    buffer_printf(text, "\ndhcp-range=set:net-%s,%s,static,%s,%lu\n", tag.text, tag.text,
                  mask_of(net).text, model->lease);
    FOR_EACH (range, &subnet->ranges)
        buffer_printf(text, "dhcp-range=set:net-%s,%s,%s,%s,%lu\n", tag.text,
                      address_text(&range->first).text, address_text(&range->last).text,
                      mask_of(net).text, model->lease);
    FOR_EACH (option, &subnet->options) {
        buffer_printf(text, "dhcp-option=tag:net-%s,%d,%s\n", tag.text, option->code,
                      option->value);
        has_router = has_router || option->code == OPTION_ROUTER;
        has_names = has_names || option->code == OPTION_NAME_SERVERS;
    }
    /* Without these empty options, dnsmasq would offer itself as router and name server. */
    if (!has_router)
        buffer_printf(text, "dhcp-option=tag:net-%s,%d\n", tag.text, OPTION_ROUTER);
    if (!has_names && !model->keep_dns)
        buffer_printf(text, "dhcp-option=tag:net-%s,%d\n", tag.text, OPTION_NAME_SERVERS);
}

static void write_boot_files(const struct dhcp_model *model, const struct dhcp_host *host,
                             struct buffer *text)
{
    struct address_text tag = address_text(&host->address),
                        server = address_text(&host->next_server);
    enum bootloader_kind loader = bootloader_named(host->netboot);

    if (loader == BOOTLOADER_PXE)
        buffer_printf(text, "dhcp-boot=tag:%s," PXE_PROGRAM ",,%s\n", tag.text, server.text);
    if (loader == BOOTLOADER_GRUB)
        buffer_printf(text, "dhcp-boot=tag:%s,/" GRUB_PROGRAM_PREFIX "%s,,%s\n", tag.text,
                      host->node, server.text);
    if (loader == BOOTLOADER_PETITBOOT) {
        char *url = dhcp_petitboot_url(model, host);

        buffer_printf(text, "dhcp-option-force=tag:%s,%d,\"%s\"\n", tag.text, OPTION_CONFIG_FILE,
                      url);
        free(url);
    }
    for (int uefi = 0; loader == BOOTLOADER_XNBA && uefi < 2; uefi++) {
        buffer_printf(text, "dhcp-boot=tag:%s,tag:!ipxe,tag:%suefi,%s,,%s\n", tag.text,
                      uefi ? "" : "!", uefi ? XNBA_UEFI_PROGRAM : XNBA_BIOS_PROGRAM, server.text);
        buffer_printf(text,
                      "dhcp-boot=tag:%s,tag:ipxe,tag:%suefi,http://%s:%lu" TFTP_URL_PATH
                      "/" XNBA_DIR "/%s%s,,%s\n",
                      tag.text, uefi ? "" : "!", server.text, model->config->http_port, host->node,
                      uefi ? ".uefi" : "", server.text);
    }
}

/* Writes one host entry. The host name is sent as option 12, because in a dhcp-host line a name
 * such as "12h" or "ignore" would be read as a keyword. */
static void write_host(const struct dhcp_model *model, const struct dhcp_host *host,
                       struct buffer *text)
{
    struct address_text address = address_text(&host->address);
    char *macs = strlist_join(&host->macs, ",");

    buffer_printf(text, "\n# %s\n", host->node);
    if (host->name) {
        buffer_printf(text, "dhcp-host=%s,id:*,set:%s,%s\n", macs, address.text, address.text);
        buffer_printf(text, "dhcp-option-force=tag:%s,12,\"%s\"\n", address.text, host->name);
        write_boot_files(model, host, text);
    } else {
        buffer_printf(text, "dhcp-host=%s,ignore\n", macs);
    }
    free(macs);
}

/* Returns true if a client on the interface may get an address from a dynamic range. A relay for a
 * network in which this host has no address can be behind any interface. */
static bool leads_to_range(const struct dhcp_model *model, const char *interface)
{
    FOR_EACH (subnet, &model->subnets) {
        bool is_local = false, is_on_interface = false;

        FOR_EACH (own, &model->config->own) {
            if (subnet_contains(&subnet->network->subnet, &own->subnet.address)) {
                is_local = true;
                is_on_interface |= text_equal(own->interface, interface);
            }
        }
        if (subnet->ranges.count && (is_on_interface || !is_local))
            return true;
    }
    return model->has_site_ranges;
}

static void write_file(const struct dhcp_model *model, struct buffer *text)
{
    buffer_printf(text, "# " DHCP_HEADER "\n%s%s", model->keep_dns ? "" : "port=0\n",
                  model->binds_interfaces ? "" : "bind-dynamic\n");
    FOR_EACH (interface, &model->interfaces)
        buffer_printf(text, "interface=%s\n", *interface);
    /* Being authoritative, dnsmasq would otherwise refuse the leases of other servers' clients. */
    FOR_EACH (interface, &model->interfaces)
        if (!leads_to_range(model, *interface))
            buffer_printf(text, "dhcp-ignore=tag:%s,tag:!known\n", *interface);
    buffer_printf(text,
                  "# A stored lease would keep an address from the node's new MAC.\n"
                  "leasefile-ro\ndhcp-authoritative\ndhcp-lease-max=1000000\n"
                  "dhcp-ignore-names\ndhcp-no-override\n"
                  "enable-tftp\ntftp-root=%s\ntftp-no-fail\ntftp-max=1000\n"
                  "dhcp-userclass=set:ipxe,iPXE\ndhcp-userclass=set:ipxe,xNBA\n"
                  "dhcp-match=set:uefi,option:client-arch,7\n"
                  "dhcp-match=set:uefi,option:client-arch,9\n",
                  model->config->tftpdir);
    FOR_EACH (subnet, &model->subnets)
        write_subnet(model, subnet, text);
    FOR_EACH (host, model->hosts)
        write_host(model, host, text);
}

const struct dhcp_server dhcp_dnsmasq = {
    .name = "dnsmasq",
    .file = "/etc/dnsmasq.d/railyard.conf",
    .program = "dnsmasq",
    .test_flags = { "--test", "-C" },
    /* dnsmasq --test compares each host's address with every other, which is slow in a large file.
     * dhcp_model_make() has already checked for duplicates. */
    .lines_a_test = 5000,
    .units = { "dnsmasq" },
    .write = write_file,
};
