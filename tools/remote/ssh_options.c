#include "tools/remote/ssh_options.h"

#include <stdio.h>
#include <string.h>

#include "common/debug.h"
#include "common/text.h"

#define LETTERS_WITH_VALUE "Jcilmop"

enum { HIGHEST_PORT = 65535, LONGEST_TIMEOUT = 3600 };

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

static int set_host_keys(struct ssh_settings *settings, const char *value, struct strlist *notes,
                         struct error *err)
{
    static char strict[] = "strict", accept_new[] = "accept-new";
    bool is_off = text_equal_nocase(value, "no") || text_equal_nocase(value, "off");
    bool is_strict = text_equal_nocase(value, "yes") || text_equal_nocase(value, "ask");

    if (!is_off && !is_strict && !text_equal_nocase(value, accept_new))
        return error_set(err, ERR_INPUT, "StrictHostKeyChecking has no value '%.100s'", value);
    if (is_off)
        strlist_add(
            notes,
            "warning: StrictHostKeyChecking=no accepts a new host key, but not a changed one");
    settings->host_keys = is_strict ? strict : accept_new;
    return 0;
}

static int set_keyword(struct ssh_settings *settings, const char *keyword, char *value,
                       struct ssh_options *options, struct error *err)
{
    if (!text_is_set(value))
        return error_set(err, ERR_INPUT, "%.100s needs a value, as in -o KEYWORD=VALUE", keyword);
    if (text_equal_nocase(keyword, "Port"))
        return set_number(&settings->port, keyword, value, HIGHEST_PORT, err);
    if (text_equal_nocase(keyword, "ConnectTimeout"))
        return set_number(&settings->connect_timeout, keyword, value, LONGEST_TIMEOUT, err);
    if (text_equal_nocase(keyword, "StrictHostKeyChecking"))
        return set_host_keys(settings, value, options->notes, err);
    if (text_equal_nocase(keyword, "User"))
        settings->user = value;
    else if (text_equal_nocase(keyword, "IdentityFile"))
        settings->identity = value;
    else if (text_equal_nocase(keyword, "UserKnownHostsFile"))
        settings->known_hosts = value;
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
        if (memchr(word, 'v', (size_t)(letter - word)))
            debug_enable(stderr);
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
}
