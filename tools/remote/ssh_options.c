#include "tools/remote/ssh_options.h"

#include <string.h>

#include "common/text.h"

#define LETTERS_WITH_VALUE "Jcilmop"

enum { HIGHEST_PORT = 65535, LONGEST_TIMEOUT = 3600 };

static char strict[] = "strict", accept_new[] = "accept-new";

/* These ask for what Railyard does anyway, or do not change a command's result. */
static bool is_harmless(const char *keyword, const char *value)
{
    static const char *const always[] = {
        "BatchMode", "Compression",         "ConnectionAttempts",
        "LogLevel",  "ServerAliveCountMax", "ServerAliveInterval"
    };
    static const char *const if_off[] = {
        "CheckHostIP",          "ForwardAgent",           "ForwardX11",
        "GSSAPIAuthentication", "PasswordAuthentication", "RequestTTY"
    };

    for (size_t i = 0; i < ARRAY_LENGTH(always); i++)
        if (text_equal_nocase(keyword, always[i]))
            return true;
    for (size_t i = 0; i < ARRAY_LENGTH(if_off); i++)
        if (text_equal_nocase(keyword, if_off[i]))
            return text_equal_nocase(value, "no");
    return false;
}

static bool needs_openssh(const char *keyword)
{
    static const char *const keywords[] = {
        "CertificateFile",
        "Ciphers",
        "GSSAPIAuthentication",
        "GSSAPIDelegateCredentials",
        "IdentitiesOnly",
        "IdentityAgent",
        "KexAlgorithms",
        "MACs",
        "PreferredAuthentications",
        "ProxyJump",
        "PubkeyAcceptedAlgorithms",
        "PubkeyAcceptedKeyTypes",
    };

    for (size_t i = 0; i < ARRAY_LENGTH(keywords); i++)
        if (text_equal_nocase(keyword, keywords[i]))
            return true;
    return false;
}

static int pass_on(struct ssh_settings *settings, const char *keyword, const char *value,
                   struct ssh_options *options, struct error *err)
{
    static char openssh[] = "openssh";

    if (!needs_openssh(keyword))
        return error_set(err, ERR_REFUSED,
                         "%.100s is not supported; see the ssh settings in railyard.conf(5)",
                         keyword);
    strlist_addf(&options->passed_on, "-o%s=%s", keyword, value);
    settings->options = &options->passed_on;
    settings->transport = openssh;
    return 0;
}

static int set_number(int *setting, const char *keyword, const char *value, unsigned long highest,
                      struct error *err)
{
    unsigned long number;

    if (!text_to_number(value, 1, highest, &number))
        return error_set(err, ERR_INPUT, "%s must be a number from 1 to %lu, not '%.100s'", keyword,
                         highest, value);
    *setting = (int)number;
    return 0;
}

static int set_host_keys(struct ssh_settings *settings, const char *value,
                         struct ssh_options *options, struct error *err)
{
    bool is_off = text_equal_nocase(value, "no") || text_equal_nocase(value, "off");
    bool is_strict = text_equal_nocase(value, "yes") || text_equal_nocase(value, "ask");

    if (!is_off && !is_strict && !text_equal_nocase(value, accept_new))
        return error_set(err, ERR_INPUT, "StrictHostKeyChecking has no value '%.100s'", value);
    if (is_off)
        strlist_add(options->notes,
                    "warning: StrictHostKeyChecking=no does not accept a changed host key");
    settings->host_keys = is_strict || options->hides_known_hosts ? strict : accept_new;
    return 0;
}

/* ssh expands ~ itself, so a script may rely on that inside quotes. *options owns the result. */
static char *path_of(const char *value, struct ssh_options *options)
{
    bool is_at_home = text_starts_with(value, "~/");

    strlist_addf(&options->paths, "%s%s", is_at_home ? settings_home_dir() : "",
                 value + is_at_home);
    return options->paths.items[options->paths.count - 1];
}

/* Another file hides the keys in the user's. A changed key would then pass for a new one and be
 * recorded for all later commands, so no new key is accepted with such a file. */
static void set_known_hosts(struct ssh_settings *settings, const char *value,
                            struct ssh_options *options)
{
    if (text_equal(value, "/dev/null") || text_equal_nocase(value, "none")) {
        strlist_addf(
            options->notes,
            "warning: UserKnownHostsFile=%s has no effect; the known host keys are still checked",
            value);
        return;
    }
    settings->known_hosts = path_of(value, options);
    settings->host_keys = strict;
    options->hides_known_hosts = true;
}

/* Returns true the first time that it is given a keyword. */
static bool is_new(const char *keyword, struct ssh_options *options)
{
    size_t count = options->given.count;
    char *lower = text_lower(xstrdup(keyword));

    strlist_add_once(&options->given, lower);
    free(lower);
    return options->given.count > count;
}

static int set_keyword(struct ssh_settings *settings, const char *keyword, char *value,
                       struct ssh_options *options, struct error *err)
{
    if (!text_is_set(value))
        return error_set(err, ERR_INPUT, "%.100s needs a value, as in -o KEYWORD=VALUE", keyword);
    /* ssh tries every key and certificate that it is given. */
    if (!is_new(keyword, options) && !text_equal_nocase(keyword, "CertificateFile"))
        return text_equal_nocase(keyword, "IdentityFile")
                   ? error_set(err, ERR_REFUSED, "only one key can be given")
                   : 0;
    if (text_equal_nocase(keyword, "Port"))
        return set_number(&settings->port, keyword, value, HIGHEST_PORT, err);
    if (text_equal_nocase(keyword, "ConnectTimeout"))
        return set_number(&settings->connect_timeout, keyword, value, LONGEST_TIMEOUT, err);
    if (text_equal_nocase(keyword, "StrictHostKeyChecking"))
        return set_host_keys(settings, value, options, err);
    if (text_equal_nocase(keyword, "User"))
        settings->user = value;
    else if (text_equal_nocase(keyword, "IdentityFile"))
        settings->identity = path_of(value, options);
    else if (text_equal_nocase(keyword, "UserKnownHostsFile"))
        set_known_hosts(settings, value, options);
    else if (text_equal_nocase(keyword, "ConnectionAttempts") && !text_equal(value, "1"))
        strlist_add(options->notes,
                    "warning: ConnectionAttempts has no effect; repeat the command with --retry");
    else if (!is_harmless(keyword, value))
        return pass_on(settings, keyword, value, options, err);
    return 0;
}

/* Applies one of the options in LETTERS_WITH_VALUE. */
static int set_letter(struct ssh_settings *settings, char letter, char *value,
                      struct ssh_options *options, struct error *err)
{
    static const char *const keywords[] = { "ProxyJump", "Ciphers", "IdentityFile", "User",
                                            "MACs",      "",        "Port" };
    static const char letters[] = LETTERS_WITH_VALUE;
    const char *keyword = keywords[strchr(letters, letter) - letters];

    if (!value)
        return error_set(err, ERR_INPUT, "-%c needs a value", letter);
    if (letter == 'o')
        keyword = strsep(&value, "=");
    return set_keyword(settings, keyword, value, options, err);
}

int ssh_options_apply(struct ssh_settings *settings, struct ssh_options *options, struct error *err)
{
    const struct strlist *words = &options->words;

    for (size_t i = 0; i < words->count; i++) {
        char *word = words->items[i], *letter, *value;

        if (*word != '-' || !word[1])
            return error_set(err, ERR_INPUT, "'%.100s' is not an option of ssh", word);
        letter = word + 1 + strspn(word + 1, "CTanqvx");
        options->is_verbose |= memchr(word, 'v', (size_t)(letter - word)) != NULL;
        if (!*letter)
            continue;
        if (!strchr(LETTERS_WITH_VALUE, *letter))
            return error_set(err, ERR_REFUSED,
                             "-%c is not supported; see the ssh settings in railyard.conf(5)",
                             *letter);
        value = letter[1] ? letter + 1 : ++i < words->count ? words->items[i] : NULL;
        if (set_letter(settings, *letter, value, options, err) < 0)
            return -1;
    }
    return 0;
}

void ssh_options_free(struct ssh_options *options)
{
    strlist_free(&options->words);
    strlist_free(&options->passed_on);
    strlist_free(&options->given);
    strlist_free(&options->paths);
}
