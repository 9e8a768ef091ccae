#include "engine/daemons/ports.h"

#include <glob.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"

/* The columns of /proc/net/tcp and udp. */
enum { LOCAL = 1, STATE = 3, INODE = 9 };

/* Appends the listening sockets of one table, named as the links in /proc/PID/fd name them. */
static void find_sockets(const char *protocol, const char *version, const char *wanted,
                         unsigned long port, struct strlist *sockets)
{
    char *path = xasprintf("/proc/net/%s%s", protocol, version),
         *ending = xasprintf(":%04lX", port);
    const char *listening = text_equal(protocol, "tcp") ? "0A" : "07";
    struct strlist lines = { 0 };
    struct buffer table = { 0 };
    struct error no_such_protocol;

    if (file_read(path, FILE_INPUT_LIMIT, &table, &no_such_protocol) == 0)
        strlist_split(&lines, buffer_text(&table), "\n");
    FOR_EACH (line, &lines) {
        struct strlist fields = { 0 };

        strlist_split(&fields, *line, " ");
        if (fields.count > INODE && text_ends_with(fields.items[LOCAL], ending) &&
            text_equal(fields.items[STATE], listening) &&
            (fields.items[LOCAL][strspn(fields.items[LOCAL], "0")] == ':' ||
             (wanted && text_starts_with(fields.items[LOCAL], wanted))))
            strlist_addf(sockets, "socket:[%s]", fields.items[INODE]);
        strlist_free(&fields);
    }
    strlist_free(&lines);
    buffer_free(&table);
    free(ending);
    free(path);
}

static void add_owner(const char *descriptor, struct strlist *programs)
{
    char *path = xasprintf("%.*s/comm", (int)(strstr(descriptor, "/fd/") - descriptor), descriptor);
    struct error has_ended;
    char *name = file_read_line(path, &has_ended);

    if (name)
        strlist_add_once(programs, name);
    free(name);
    free(path);
}

void port_holders(const char *protocol, const struct address *address, unsigned long port,
                  struct strlist *programs)
{
    struct strlist sockets = { 0 };
    size_t before = programs->count;
    glob_t descriptors = { 0 };
    uint32_t raw;
    char *wanted;

    memcpy(&raw, address->bytes, sizeof(raw));
    wanted = xasprintf("%08X:", raw);
    find_sockets(protocol, "", wanted, port, &sockets);
    find_sockets(protocol, "6", NULL, port, &sockets);
    if (sockets.count && glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, NULL, &descriptors) == 0) {
        for (size_t i = 0; i < descriptors.gl_pathc; i++) {
            char target[64] = "";

            if (readlink(descriptors.gl_pathv[i], target, sizeof(target) - 1) > 0 &&
                strlist_has(&sockets, target))
                add_owner(descriptors.gl_pathv[i], programs);
        }
    }
    if (sockets.count && programs->count == before)
        strlist_add(programs, PORT_HOLDER_UNKNOWN);
    globfree(&descriptors);
    strlist_free(&sockets);
    free(wanted);
}

int port_require_free(const char *protocol, const struct address *address, unsigned long port,
                      const char *expected, struct error *err)
{
    struct strlist programs = { 0 };
    int result = 0;

    port_holders(protocol, address, port, &programs);
    (void)strlist_remove(&programs, expected);
    if (geteuid() != 0) /* It may well be the expected one. */
        (void)strlist_remove(&programs, PORT_HOLDER_UNKNOWN);
    if (programs.count) {
        char *names = strlist_join(&programs, " and ");

        result = error_set(err, ERR_REFUSED, "%s port %lu of %s is in use by %s",
                           text_equal(protocol, "tcp") ? "TCP" : "UDP", port,
                           address_text(address).text, names);
        free(names);
    }
    strlist_free(&programs);
    return result;
}
