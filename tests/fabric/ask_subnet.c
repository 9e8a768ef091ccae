/* ask_subnet [GUID]... - puts the node program's questions to the fabric that ibsim simulates. It
 * is a program of its own because ibsim needs dynamic linking. */
#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "postscripts/network/kernel/subnet_query.h"
#include "postscripts/system/sysfs.h"

#define PORT "/sys/class/infiniband/ibsim0/ports/1"

/* ibsim reads each request through libibumad, which assumes an old layout until it has opened a
 * port itself. */
static void prepare_simulator(void)
{
    void *symbol = dlsym(RTLD_DEFAULT, "umad_open_port");
    int (*open_port)(const char *, int);

    memcpy(&open_port, &symbol, sizeof(open_port));
    if (!open_port || open_port("ibsim0", 1) < 0)
        fputs("cannot open the port with libibumad\n", stderr);
}

int main(int argc, char **argv)
{
    static const char *const answers[] = { "unknown", "hidden", "no", "yes" };
    struct port port = { .adapter = "ibsim0", .number = 1 };
    struct subnet_query query;
    struct fabric_view view;
    struct address gid = { 0 };
    struct error err;
    unsigned leaf_port = 0;
    char *text = sysfs_text(PORT "/gids/0");
    int result = address_parse(text ? text : "", &gid, &err);

    free(text);
    prepare_simulator();
    for (int i = 0; i < 8; i++) {
        port.prefix = port.prefix << 8 | gid.bytes[i];
        port.guid = port.guid << 8 | gid.bytes[8 + i];
    }
    port.manager_lid = (unsigned)sysfs_number(PORT "/sm_lid");
    if (result < 0 || subnet_query_open(&query, &port, &err) < 0) {
        fprintf(stderr, "%s\n", err.text);
        return 1;
    }
    view.manager = subnet_query_manager(&query);
    view.leaf = subnet_query_switch(&query, &leaf_port);
    printf("0x%016" PRIx64 " 0x%016" PRIx64 " %u", view.manager, view.leaf, leaf_port);
    for (int i = 1; i < argc; i++)
        printf(" %s", answers[subnet_query_presence(&query, strtoull(argv[i], NULL, 16))]);
    putchar('\n');
    subnet_query_close(&query);
    return 0;
}
