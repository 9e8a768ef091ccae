#include "engine/image/contain.h"

#include <unistd.h>

#include "engine/installed.h"

/* This is a call of the helper that runs the caller's program. */
struct helper_call {
    struct subprocess_options options;
    struct strlist words;
    const char **argv;
    struct pairs variables;
};

static void add_flags(struct strlist *words, const struct containment *where)
{
    strlist_addf(words, "--parent=%d", (int)getpid());
    if (where->root)
        strlist_addf(words, "--root=%s", where->root);
    if (where->on_host)
        strlist_add(words, "--on-host");
    if (where->shown_at)
        strlist_addf(words, "--shown-at=%s", where->shown_at);
    if (where->discard_writes)
        strlist_add(words, "--discard-writes");
    if (where->name_lookup)
        strlist_add(words, "--name-lookup");
    if (where->owns_terminal)
        strlist_add(words, "--terminal");
    for (const struct contain_bind *bind = where->binds; bind && bind->source; bind++) {
        strlist_addf(words, "--source=%s", bind->source);
        strlist_addf(words, "--%s=%s", bind->writable ? "bind" : "bind-read-only", bind->target);
    }
    strlist_add(words, "--");
}

/* The caller's PATH, locale and TMPDIR describe this host, and would mislead a program in a root.
 */
static void set_root_variables(struct pairs *variables)
{
    static const char *const kept[] = { "TERM",     "http_proxy", "https_proxy", "ftp_proxy",
                                        "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY" };

    pairs_set(variables, "PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
    pairs_set(variables, "HOME", "/root");
    pairs_set(variables, "USER", "root");
    pairs_set(variables, "LOGNAME", "root");
    /* This makes systemctl change the root's files, and not look for a running systemd. */
    pairs_set(variables, "SYSTEMD_OFFLINE", "1");
    for (size_t i = 0; i < ARRAY_LENGTH(kept); i++) {
        const char *value = getenv(kept[i]);

        if (value)
            pairs_set(variables, kept[i], value);
    }
}

static void call_init(struct helper_call *call, const struct containment *where,
                      const struct subprocess_options *options)
{
    *call = (struct helper_call){ .options = *options };
    strlist_add_owned(&call->words, installed_path("railyard-contain"));
    add_flags(&call->words, where);
    if (options->logged_arguments)
        call->options.logged_arguments += call->words.count;
    for (const char *const *word = options->argv; *word; word++)
        strlist_add(&call->words, *word);
    call->options.argv = call->argv = subprocess_argv(&call->words);
    call->options.path = NULL;
    call->options.name = options->name ? options->name : options->argv[0];
    if (!where->root || where->on_host)
        return;
    set_root_variables(&call->variables);
    for (size_t i = 0; options->variables && i < options->variables->count; i++)
        pairs_set(&call->variables, options->variables->items[i].name,
                  options->variables->items[i].value);
    call->options.variables = &call->variables;
    call->options.empty_environment = true;
}

static void call_free(struct helper_call *call)
{
    free(call->argv);
    strlist_free(&call->words);
    pairs_free(&call->variables);
}

int contain_start(struct subprocess *child, const struct containment *where,
                  const struct subprocess_options *options, struct error *err)
{
    struct helper_call call;
    int result;

    call_init(&call, where, options);
    result = subprocess_start(child, &call.options, err);
    call_free(&call);
    return result;
}

int contain_run(const struct containment *where, const struct subprocess_options *options,
                struct buffer *output, struct error *err)
{
    struct subprocess child;

    if (contain_start(&child, where, options, err) < 0)
        return -1;
    return subprocess_wait(&child, output, NULL, err);
}

int contain_check(const struct containment *where, const struct subprocess_options *options,
                  struct buffer *output, struct error *err)
{
    struct helper_call call;
    int result;

    call_init(&call, where, options);
    result = subprocess_check(&call.options, output, err);
    call_free(&call);
    return result;
}
