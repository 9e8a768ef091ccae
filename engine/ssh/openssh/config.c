#include "engine/ssh/openssh/config.h"

#include <string.h>

#include "common/text.h"

enum { OUTPUT_LIMIT = 1 << 20, USUAL_PORT = 22, HIGHEST_PORT = 65535 };

static int refuse_name(const char *name, struct error *err)
{
    return error_named(err, ERR_INPUT, FAIL_BAD_DEFINITION,
                       "the name '%s' cannot be given to ssh, which would read it as syntax", name);
}

int ssh_config_ask(struct ssh_config *config, const char *ssh, const struct ssh_settings *settings,
                   const char *node, struct error *err)
{
    struct strlist words = { 0 };
    int result;

    if (!launch_takes_name(node))
        return refuse_name(node, err);
    strlist_add(&words, ssh);
    strlist_split(&words, "-G -T -l", " ");
    strlist_add(&words, settings->user);
    if (settings->port != USUAL_PORT)
        strlist_addf(&words, "-p%d", settings->port);
    if (settings->options)
        strlist_add_all(&words, settings->options);
    strlist_add(&words, "--");
    strlist_add(&words, node);
    result = launch(&config->query, &words, LAUNCH_OUTPUT_AND_ERRORS, err);
    strlist_free(&words);
    return result;
}

static void take_setting(struct ssh_config *config, const char *keyword, const char *value)
{
    static const char *const overrides[][2] = {
        { "gssapikeyexchange", "-oGSSAPIKeyExchange=no" },
        { "knownhostscommand", "-oKnownHostsCommand=none" },
        { "forkafterauthentication", "-oForkAfterAuthentication=no" },
    };
    const struct {
        const char *keyword;
        char **field;
    } texts[] = {
        { "hostname", &config->host_name },
        { "hostkeyalias", &config->host_key_alias },
        { "proxycommand", &config->proxy_command },
        { "proxyjump", &config->proxy_jump },
    };
    unsigned long port;

    for (size_t i = 0; i < ARRAY_LENGTH(overrides); i++)
        if (text_equal(keyword, overrides[i][0]))
            strlist_add_once(&config->overrides, overrides[i][1]);
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
        if (text_equal(keyword, texts[i].keyword) && !*texts[i].field && !text_equal(value, "none"))
            *texts[i].field = xstrdup(value);
    if (text_equal(keyword, "proxyusefdpass"))
        config->proxy_passes_fd = text_equal(value, "yes");
    if (text_equal(keyword, "port") && text_to_number(value, 1, HIGHEST_PORT, &port))
        config->port = (int)port;
}

int ssh_config_parse(struct ssh_config *config, const char *output, struct error *err)
{
    struct strlist lines = { 0 };

    strlist_split(&lines, output, "\n");
    FOR_EACH (line, &lines) {
        char *value = *line;
        const char *keyword = strsep(&value, " ");

        if (value)
            take_setting(config, keyword, value);
    }
    strlist_free(&lines);
    config->is_read = config->host_name && config->port;
    return config->is_read ? 0 : error_set(err, ERR_INPUT, "ssh -G shows no host name and port");
}

int ssh_config_read(struct ssh_config *config, struct error *err)
{
    char bytes[8192], *words;
    ssize_t got;

    while ((got = launch_read(config->query.fd, bytes, sizeof(bytes))) > 0 &&
           config->output.length < OUTPUT_LIMIT)
        buffer_add(&config->output, bytes, (size_t)got);
    if (!got)
        return 0;
    /* ssh checks the whole configuration before it prints any, so the output tells a failure. */
    (void)launch_stop(&config->query, NULL);
    if (ssh_config_parse(config, buffer_text(&config->output), err) == 0) {
        buffer_free(&config->output);
        return 0;
    }
    words = launch_last_words(&config->output);
    error_format(err, ERR_INPUT, "ssh cannot read its configuration: %s", words);
    free(words);
    return -1;
}

/* Returns the ProxyCommand that ssh makes of a ProxyJump, which is "[HOP,]...HOP". */
static char *command_of_jump(const char *ssh, const char *hops)
{
    const char *comma = strrchr(hops, ',');
    struct strlist words = { 0 };
    struct buffer command = { 0 };

    strlist_add(&words, ssh);
    strlist_add(&words, "-oBatchMode=yes");
    if (comma)
        strlist_addf(&words, "-J%.*s", (int)(comma - hops), hops);
    strlist_add(&words, "-W[%h]:%p");
    strlist_add(&words, "--");
    hops = comma ? comma + 1 : hops;
    strlist_addf(&words, "%s%s", text_starts_with(hops, "ssh://") ? "" : "ssh://", hops);
    FOR_EACH (word, &words) {
        char *quoted = text_shell_word(*word);

        buffer_printf(&command, "%s%s", command.length ? " " : "", quoted);
        free(quoted);
    }
    strlist_free(&words);
    return buffer_take(&command);
}

/* "values" has the text for each letter of "tokens". */
static int expand(const char *text, const char *tokens, const char *const *values,
                  struct buffer *command, struct error *err)
{
    for (const char *c = text; *c; c++) {
        const char *token = *c == '%' && c[1] ? strchr(tokens, c[1]) : NULL;

        if (*c != '%' || c[1] == '%')
            buffer_add_char(command, *c);
        else if (!token)
            return error_set(err, ERR_INPUT, "ssh's ProxyCommand has the unknown token %.2s", c);
        else if (!launch_takes_name(values[token - tokens]))
            return refuse_name(values[token - tokens], err);
        else
            buffer_add_text(command, values[token - tokens]);
        c += *c == '%';
    }
    return 0;
}

char *ssh_config_proxy(const struct ssh_config *config, const char *ssh, const char *node,
                       const char *host, const char *user, struct error *err)
{
    char *text = config->proxy_jump ? command_of_jump(ssh, config->proxy_jump)
                                    : xstrdup(config->proxy_command);
    char *port = xasprintf("%d", config->port);
    const char *const values[] = { host, config->host_key_alias ? config->host_key_alias : node,
                                   node, port, user };
    struct buffer command = { 0 };
    int result;

    buffer_add_text(&command, "exec ");
    if (config->proxy_passes_fd && !config->proxy_jump)
        result = error_set(err, ERR_INPUT, "a ProxyCommand with ProxyUseFdpass is not supported");
    else
        result = expand(text, "hknpr", values, &command, err);
    free(text);
    free(port);
    if (result == 0)
        return buffer_take(&command);
    buffer_free(&command);
    return NULL;
}

void ssh_config_free(struct ssh_config *config)
{
    (void)launch_stop(&config->query, NULL);
    buffer_free(&config->output);
    free(config->host_name);
    free(config->host_key_alias);
    free(config->proxy_command);
    free(config->proxy_jump);
    strlist_free(&config->overrides);
    *config = (struct ssh_config){ 0 };
}
