#include "postscripts/builtins/packages/manager.h"

#include <string.h>

#include "common/file.h"
#include "common/text.h"
#include "postscripts/builtins/inputs.h"
#include "postscripts/system/process.h"
#include "postscripts/system/sysfs.h"

enum { EXCERPT_LINES = 6 };

void words_add(struct strlist *words, ...)
{
    const char *word;
    va_list args;

    va_start(args, words);
    while ((word = va_arg(args, const char *)))
        strlist_add(words, word);
    va_end(args);
}

char *os_release(const char *key)
{
    char *text = sysfs_value(key, "/etc/os-release");
    const char *start = text ? text + strspn(text, "\"'") : "";
    char *value = xstrndup(start, strcspn(start, "\"'"));

    free(text);
    return value;
}

/* The choice follows /etc/os-release, because distributions also ship each other's managers. */
const struct package_manager *manager_find(struct error *err)
{
    char *id = os_release("ID="), *like = os_release("ID_LIKE="),
         *both = xasprintf("%s %s", id, like);
    const struct package_manager *manager = &manager_dnf;

    if (strstr(both, "debian") || strstr(both, "ubuntu"))
        manager = &manager_apt;
    else if (strstr(both, "suse") || strstr(both, "sle"))
        manager = &manager_zypper;
    if (!process_can_run(manager->program)) {
        error_set(err, ERR_NOT_FOUND, "%s is not installed; apt, dnf and zypper are supported",
                  manager->program);
        manager = NULL;
    }
    free(id);
    free(like);
    free(both);
    return manager;
}

/* Appends the start of the directory's URL. That is "file://" if the node has the directory
 * mounted, since no web server is needed then. */
static int add_server(const struct script_ctx *ctx, const char *dir, struct buffer *url,
                      struct error *err)
{
    const char *host = input_variable(ctx, "NFSSERVER", input_variable(ctx, "MASTER", NULL));
    struct strlist names = { 0 };
    unsigned long port;

    sysfs_list(&names, "%s", dir);
    if (names.count || !host) {
        strlist_free(&names);
        buffer_add_text(url, "file://");
        return 0;
    }
    if (input_check_host("nfsserver", host, err) < 0)
        return -1;
    if (!text_to_number(input_variable(ctx, "HTTPPORT", "80"), 1, 65535, &port))
        return error_set(err, ERR_INPUT, "site.httpport is not a port number");
    buffer_printf(url, strchr(host, ':') ? "http://[%s]:%lu" : "http://%s:%lu", host, port);
    return 0;
}

static void note_server(struct pkg_session *session, const char *url)
{
    const char *start = strstr(url, "://");
    size_t length = strcspn(start + strlen("://"), ":/");
    char *server = xstrndup(start, strlen("://") + length);

    if (length)
        strlist_add_once(&session->servers, server);
    free(server);
}

int repo_urls(struct pkg_session *session, const struct repository *repo,
              const char *const *sub_dirs, struct strlist *urls, struct error *err)
{
    struct buffer url = { 0 };

    if (repo->place[0] != '/') {
        note_server(session, repo->place);
        strlist_add(urls, repo->place);
        return 0;
    }
    if (add_server(session->ctx, repo->place, &url, err) < 0)
        return -1;
    for (const char *c = repo->place; *c; c++) {
        if (strchr(TEXT_LETTERS TEXT_DIGITS "-._~/+", *c))
            buffer_add_char(&url, *c);
        else
            buffer_printf(&url, "%%%02X", (unsigned char)*c);
    }
    note_server(session, buffer_text(&url));
    strlist_add(urls, buffer_text(&url));
    for (; repo->is_distribution && *sub_dirs; sub_dirs++)
        strlist_addf(urls, "%s/%s", buffer_text(&url), *sub_dirs);
    buffer_free(&url);
    return 0;
}

char *error_excerpt(const char *output)
{
    static const char *const signs[] = { "E: ",
                                         "Error",
                                         "Problem",
                                         "No match",
                                         "Depends:",
                                         "Conflicts:",
                                         "not found",
                                         "- ",
                                         "error",
                                         "No provider",
                                         "Ignoring repositories" };
    struct strlist lines = { 0 }, chosen = { 0 };
    size_t first;
    char *excerpt;

    strlist_split(&lines, output, "\n");
    FOR_EACH (line, &lines)
        for (size_t i = 0; i < ARRAY_LENGTH(signs); i++)
            if (strstr(*line, signs[i]))
                strlist_add_once(&chosen, *line);
    if (chosen.count) {
        strlist_free(&lines);
        lines = chosen;
    }
    first = lines.count > EXCERPT_LINES ? lines.count - EXCERPT_LINES : 0;
    excerpt =
        lines.count
            ? strlist_join(&(struct strlist){ lines.items + first, lines.count - first }, " / ")
            : xstrdup("it printed nothing");
    strlist_free(&lines);
    return excerpt;
}

static int get_ready(struct pkg_session *session, struct error *err)
{
    if (session->ready)
        return 0;
    strlist_free(&session->options);
    if (file_make_dir(MANAGER_DIR, 0755, err) < 0 || session->manager->add_repos(session, err) < 0)
        return -1;
    session->ready = true;
    return 0;
}

/* Returns true if the output says that one of the image's servers is unreachable. The managers are
 * told to skip a directory that is not a repository, but they then also skip a server that is
 * down. */
static bool reports_unreachable_server(const struct pkg_session *session, const char *output)
{
    static const char *const signs[] = { "Could not connect", "Unable to connect",
                                         "Connection failed", "failure resolving",
                                         "Could not resolve", "Curl error",
                                         "(curl) error" };
    struct strlist lines = { 0 };
    bool found = false;

    strlist_split(&lines, output, "\n");
    FOR_EACH (line, &lines)
        for (size_t i = 0; i < ARRAY_LENGTH(signs); i++)
            FOR_EACH (server, &session->servers)
                found = found || (strstr(*line, signs[i]) && strstr(*line, *server));
    strlist_free(&lines);
    return found;
}

int pkg_session_run(struct pkg_session *session, const struct strlist *words, struct buffer *output,
                    struct error *err)
{
    struct strlist command = { 0 };
    int status;

    strlist_add(&command, session->manager->program);
    FOR_EACH (option, &session->options)
        strlist_add(&command, *option);
    FOR_EACH (word, words)
        strlist_add(&command, *word);
    status = process_run_script(&command, &session->variables, session->ctx->deadline, output, err);
    session->lacks_server |= reports_unreachable_server(session, buffer_text(output));
    strlist_free(&command);
    return status;
}

static int run_transaction(struct pkg_session *session, const struct pkg_transaction *transaction,
                           const struct pairs *environment, struct buffer *output,
                           struct error *err)
{
    struct strlist words = { 0 };
    int status;

    pairs_free(&session->variables);
    pairs_set(&session->variables, "DEBIAN_FRONTEND", "noninteractive");
    /* needrestart would otherwise restart unrelated daemons. */
    pairs_set(&session->variables, "NEEDRESTART_SUSPEND", "1");
    pairs_set(&session->variables, "ZYPP_LOCK_TIMEOUT", "120");
    FOR_EACH (variable, environment)
        pairs_set(&session->variables, variable->name, variable->value);
    if (!transaction->removes && get_ready(session, err) < 0)
        return -1;
    session->manager->add_words(transaction, &words);
    status = pkg_session_run(session, &words, output, err);
    strlist_free(&words);
    return status;
}

int pkg_session_transact(struct pkg_session *session, const struct pkg_transaction *transaction,
                         const struct pairs *environment, struct pkg_diff *diff, struct error *err)
{
    const struct package_manager *manager = session->manager;
    struct buffer output = { 0 };
    int status = run_transaction(session, transaction, environment, &output, err);

    if (status >= 0 && !manager->succeeded(transaction, status, buffer_text(&output))) {
        char *excerpt = error_excerpt(buffer_text(&output));
        bool complains = session->error_text && !transaction->removes;

        status = error_set(err, ERR_SYSTEM, "%s exited with status %d: %.500s%s%s",
                           manager->program, status, excerpt, complains ? "; before that: " : "",
                           complains ? session->error_text : "");
        if (session->lacks_server && !transaction->removes)
            error_format_prefix(err, LACKS_SERVER);
        free(excerpt);
    }
    if (status >= 0 && transaction->simulate)
        manager->read_simulation(buffer_text(&output), diff);
    /* An installed package may have added a repository, so read them again next time. */
    if (!transaction->simulate)
        session->ready = false;
    buffer_free(&output);
    return status < 0 ? -1 : 0;
}

void pkg_session_free(struct pkg_session *session)
{
    strlist_free(&session->options);
    strlist_free(&session->servers);
    pairs_free(&session->variables);
    free(session->error_text);
}

void pkg_diff_free(struct pkg_diff *diff)
{
    strlist_free(&diff->added);
    strlist_free(&diff->upgraded);
    strlist_free(&diff->removed);
}
