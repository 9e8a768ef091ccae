/* setupntp.c - gives chrony the site's time servers, and leaves the rest of its configuration as it
 * is. */
#include <string.h>

#include "common/text.h"
#include "postscripts/builtins/inputs.h"
#include "postscripts/builtins/service_config.h"
#include "postscripts/system/process.h"
#include "postscripts/system/sysfs.h"

#define RESOURCE "chrony"
#define SET_ASIDE "# Not in the site's ntpservers: "
#define TRIES_AT_BOOT "30" /* The tries are one second apart. */

/* Checks chrony's configuration. Before version 4 chronyd lacks -p, and the check is skipped. */
static int test(struct script_ctx *ctx, struct error *err)
{
    struct buffer output = { 0 };
    int result = process_check((const char *[]){ "chronyd", "-p", NULL }, ctx_deadline_in(ctx, 60),
                               &output, err);

    if (strstr(buffer_text(&output), "invalid option -- "))
        result = 0;
    buffer_free(&output);
    return result;
}

/* Warns if the clock is not synchronised. At boot this waits, because later scripts may need the
 * right time. At other times it does not wait, and does not check a daemon that has just
 * started. */
static void verify(struct script_ctx *ctx, const struct service_config *config)
{
    bool waits = ctx_is_at_boot(ctx) && !ctx_is_dry(ctx);
    struct error err;

    if (!config->now.running || (!waits && ctx_would_change(ctx, RESOURCE)))
        return;
    if (process_check((const char *[]){ "chronyc", "-n", "waitsync", waits ? TRIES_AT_BOOT : "1",
                                        "0", "0", "1", NULL },
                      ctx_deadline_in(ctx, 60), NULL, &err) < 0)
        ctx_report(ctx, RESOURCE, MESSAGE_WARNING,
                   "the clock is not synchronised yet; see chronyc sources");
}

static const struct service_spec spec = {
    { "chronyd", { "chrony", "chronyd" } },
    RESOURCE,
    .starts = true,
    .enables = true,
    .test = test,
    .verify = verify,
};

static int read_servers(const struct script_ctx *ctx, struct strlist *servers, struct error *err)
{
    const char *master = input_variable(ctx, "MASTER", "");
    struct strlist names = { 0 };
    int result = 0;

    strlist_split(&names, input_variable(ctx, "NTPSERVERS", "<xcatmaster>"), ", ");
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        const char *host = text_equal(names.items[i], "<xcatmaster>") ? master : names.items[i];

        if (!*host || input_is_this_node(ctx, host))
            continue;
        result = input_check_host(host == master ? "xcatmaster" : "site.ntpservers", host, err);
        strlist_add_once(servers, host);
    }
    strlist_free(&names);
    return result;
}

/* Returns the configuration with exactly these servers; the caller frees it. The line of a wanted
 * server keeps its options. The line of any other server is commented out, and is restored if that
 * server is wanted again. */
static char *with_servers(const char *text, const struct strlist *servers)
{
    struct strlist present = { 0 };
    struct buffer result = { 0 };

    while (*text) {
        size_t length = strcspn(text, "\n");
        size_t mark = text_starts_with(text, SET_ASIDE) ? strlen(SET_ASIDE) : 0;
        char *line = xstrndup(text + mark, length - mark);
        bool sets_aside = mark;
        struct strlist words = { 0 };

        strlist_split(&words, line, " \t");
        if (words.count > 1 && (text_equal_nocase(words.items[0], "server") ||
                                text_equal_nocase(words.items[0], "pool"))) {
            sets_aside = !strlist_has(servers, words.items[1]) ||
                         (mark && strlist_has(&present, words.items[1]));
            if (!sets_aside)
                strlist_add(&present, words.items[1]);
        }
        buffer_printf(&result, "%s%s\n", sets_aside ? SET_ASIDE : "", line);
        text += length + (text[length] == '\n');
        strlist_free(&words);
        free(line);
    }
    FOR_EACH (server, servers)
        if (!strlist_has(&present, *server))
            buffer_printf(&result, "server %s iburst\n", *server);
    strlist_free(&present);
    return buffer_take(&result);
}

static int ensure_servers(struct script_ctx *ctx, struct service_config *config,
                          const struct strlist *servers, struct error *err)
{
    const char *debian = "/etc/chrony/chrony.conf";
    bool is_debian = sysfs_exists("%s", debian) ||
                     (sysfs_exists("/etc/chrony") && !sysfs_exists("/etc/chrony.conf"));
    struct service_file *file;
    char *names;

    if (!process_can_run("chronyd"))
        return error_set(err, ERR_NOT_FOUND,
                         "chrony is not installed; add it to the image's pkglist");
    file = service_config_add_file(config, RESOURCE, is_debian ? debian : "/etc/chrony.conf", 0644,
                                   err);
    if (!file)
        return -1;
    service_file_set(file,
                     with_servers(file->found ? file->found : "makestep 1 3\nrtcsync\n", servers));
    names = strlist_join(servers, ", ");
    ctx_describe(ctx, RESOURCE, "takes the time from %s", names);
    free(names);
    return 0;
}

static int prepare(struct script_ctx *ctx, void **state, struct error *err)
{
    struct strlist servers = { 0 };
    int result = read_servers(ctx, &servers, err);

    *state = service_config_create(&spec);
    if (result == 0 && input_is_management_node(ctx))
        ctx_log(ctx, "nothing to do: this is the management node");
    else if (result == 0 && !servers.count)
        ctx_log(ctx, "nothing to do: no other host is defined as a time server");
    else if (result == 0)
        result = ensure_servers(ctx, *state, &servers, err);
    strlist_free(&servers);
    return result;
}

const struct postscript postscript_setupntp = {
    .prepare = prepare,
    .release = service_config_free,
    .stages = service_config_stages,
};
