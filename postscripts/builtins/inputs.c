#include "postscripts/builtins/inputs.h"

#include <string.h>
#include <unistd.h>

#include "common/base64.h"
#include "common/text.h"
#include "postscripts/system/sysfs.h"

const char *input_variable(const struct script_ctx *ctx, const char *name, const char *otherwise)
{
    const char *value = ctx_variable(ctx, name);

    return text_is_set(value) ? value : otherwise;
}

char *input_file(const struct script_ctx *ctx, const char *prefix, const char *name)
{
    char *key = xasprintf("%s%s", prefix, name), *text = NULL;
    const char *encoded = pairs_get(&ctx->job->files, key);
    struct buffer bytes = { 0 };

    if (encoded && base64_decode(encoded, &bytes))
        text = buffer_take(&bytes);
    buffer_free(&bytes);
    free(key);
    return text;
}

int input_check_available(const struct script_ctx *ctx, struct error *err)
{
    char *fault = input_file(ctx, BUILTIN_FILE_ERROR, ctx->words->items[0]);
    int result = fault ? error_set(err, ERR_INPUT, "on the management node: %s", fault) : 0;

    free(fault);
    return result;
}

int input_check_host(const char *variable, const char *host, struct error *err)
{
    struct address address;
    size_t length = strlen(host);

    if (address_parse(host, &address, err) == 0 ||
        (length < 254 && strspn(host, TEXT_LETTERS TEXT_DIGITS "._-") == length &&
         strpbrk(host, TEXT_LETTERS) && !strchr(".-", host[0])))
        return 0;
    length = strcspn(host, "\r\n");
    return error_set(err, ERR_INPUT, "%s: '%.*s%s' is neither an address nor a host name", variable,
                     length < 200 ? (int)length : 200, host, host[length] ? "\\n..." : "");
}

/* Returns true if the address belongs to this node. The test is whether bind() accepts it. */
static bool is_own_address(const struct address *address)
{
    struct sockaddr_storage place;
    socklen_t size = address_to_socket(address, 0, &place);
    int fd = socket(place.ss_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool own = fd >= 0 &&
               sysfs_number("/proc/sys/net/ipv%d/ip_nonlocal_bind", address->version) < 1 &&
               bind(fd, (struct sockaddr *)&place, size) == 0;

    if (fd >= 0)
        close(fd);
    return own;
}

bool input_is_this_node(const struct script_ctx *ctx, const char *host)
{
    size_t length = strlen(ctx->job->node);
    struct address address;
    struct error a_name;

    if (address_parse(host, &address, &a_name) == 0)
        return text_equal(host, ctx_variable(ctx, "IPADDR")) || is_own_address(&address);
    if (strncasecmp(host, ctx->job->node, length) != 0)
        return text_equal(host, "localhost");
    return !host[length] ||
           (host[length] == '.' &&
            text_equal_nocase(host + length + 1, input_variable(ctx, "DOMAIN", "")));
}

bool input_is_management_node(const struct script_ctx *ctx)
{
    return text_equal(ctx_variable(ctx, "NTYPE"), "MN") || sysfs_exists("/etc/xCATMN");
}
