#include "common/nic/params.h"

#include <string.h>

#include "common/buffer.h"
#include "common/nic/network.h"
#include "common/text.h"

typedef int setter_f(struct nic_params *params, const char *value, struct error *err);

static int apply_words(struct nic_params *params, const char *text, const char *separators,
                       struct error *err);

const char *ipoib_mode_name(enum ipoib_mode mode)
{
    return mode == IPOIB_CONNECTED ? "connected" : mode == IPOIB_DATAGRAM ? "datagram" : "unset";
}

static int parse_flag(const char *value, bool *flag, struct error *err)
{
    if (!text_to_flag(value, flag))
        return error_set(err, ERR_INPUT, "'%.100s' is neither yes nor no", value);
    return 0;
}

static int set_mtu(struct nic_params *params, const char *value, struct error *err)
{
    unsigned mtu;

    if (text_equal_nocase(value, "auto") || text_equal(value, "0")) /* nmcli's words for "unset" */
        return 0;
    if (mtu_parse(value, &mtu, err) < 0)
        return -1;
    if (params->mtu && params->mtu != mtu)
        return error_set(err, ERR_INPUT, "both %u and %u are given", params->mtu, mtu);
    params->mtu = mtu;
    return 0;
}

static int choose_mode(struct nic_params *params, bool connected, struct error *err)
{
    enum ipoib_mode mode = connected ? IPOIB_CONNECTED : IPOIB_DATAGRAM;

    if (params->mode != IPOIB_UNSET && params->mode != mode)
        return error_set(err, ERR_INPUT, "both connected and datagram mode are given");
    params->mode = mode;
    return 0;
}

static int set_connected(struct nic_params *params, const char *value, struct error *err)
{
    bool connected = false;

    if (text_equal_nocase(value, "auto")) /* the vendor's word for the driver's default */
        return 0;
    return parse_flag(value, &connected, err) < 0 ? -1 : choose_mode(params, connected, err);
}

static int set_transport(struct nic_params *params, const char *value, struct error *err)
{
    if (!text_equal_nocase(value, "connected") && !text_equal_nocase(value, "datagram"))
        return error_set(err, ERR_INPUT, "'%.100s' is neither connected nor datagram", value);
    return choose_mode(params, text_equal_nocase(value, "connected"), err);
}

static int set_hca(struct nic_params *params, const char *value, struct error *err)
{
    size_t length = strspn(value, TEXT_LETTERS TEXT_DIGITS "_-");
    unsigned long port = 1;

    if (!length || (value[length] &&
                    (value[length] != ':' || !text_to_number(value + length + 1, 1, 254, &port))))
        return error_set(err, ERR_INPUT, "'%.100s' is not an adapter and port such as mlx5_0:1",
                         value);
    free(params->hca);
    params->hca = xstrndup(value, length);
    params->hca_port = (unsigned)port;
    return 0;
}

/* A GUID is 16 hexadecimal digits. It may be written as ibstat prints it (0x...), as sysfs does
 * (groups of 4) or as ip does (groups of 2). */
static int set_guid(struct nic_params *params, const char *value, struct error *err)
{
    struct buffer digits = { 0 };
    bool valid;

    for (const char *c = value + (text_starts_with(value, "0x") ? 2 : 0); *c; c++)
        if (*c != ':')
            buffer_add_char(&digits, *c);
    valid = digits.length == 16 && strspn(digits.data, TEXT_HEX_DIGITS) == 16;
    params->guid = valid ? strtoull(digits.data, NULL, 16) : 0;
    buffer_free(&digits);
    if (!params->guid)
        return error_set(err, ERR_INPUT, "'%.100s' is not a port GUID of 16 hexadecimal digits",
                         value);
    return 0;
}

static int set_optional(struct nic_params *params, const char *value, struct error *err)
{
    return parse_flag(value, &params->optional, err);
}

static int parse_choice(const char *value, bool inverted, enum choice *choice, struct error *err)
{
    bool flag = false;

    if (parse_flag(value, &flag, err) < 0)
        return -1;
    *choice = flag != inverted ? CHOICE_YES : CHOICE_NO;
    return 0;
}

static int set_default_route(struct nic_params *params, const char *value, struct error *err)
{
    return parse_choice(value, false, &params->default_route, err);
}

static int set_never_default(struct nic_params *params, const char *value, struct error *err)
{
    return parse_choice(value, true, &params->default_route, err);
}

static int set_gateway(struct nic_params *params, const char *value, struct error *err)
{
    return address_parse(value, &params->gateway, err);
}

static int set_at_boot(struct nic_params *params, const char *value, struct error *err)
{
    return parse_choice(value, false, &params->at_boot, err);
}

static int set_start_mode(struct nic_params *params, const char *value, struct error *err)
{
    bool by_hand = text_equal_nocase(value, "manual") || text_equal_nocase(value, "off");

    return set_at_boot(params, by_hand ? "no" : "yes", err);
}

static int set_bond_options(struct nic_params *params, const char *value, struct error *err)
{
    if (strcasestr(value, "_OPTS=") || strcasestr(value, "options="))
        return error_set(err, ERR_INPUT,
                         "a list of bonding options cannot contain another such list");
    return apply_words(params, value, ";," TEXT_BLANKS, err);
}

static const struct {
    const char *key; /* in any letter case */
    setter_f *set;
} keys[] = {
    { "MTU", set_mtu },
    { "infiniband.mtu", set_mtu },
    { "ethernet.mtu", set_mtu },
    { "802-3-ethernet.mtu", set_mtu },
    { "CONNECTED_MODE", set_connected },
    { "IPOIB_MODE", set_transport },
    { "transport-mode", set_transport },
    { "infiniband.transport-mode", set_transport },
    { "HCA", set_hca },
    { "GUID", set_guid },
    { "OPTIONAL", set_optional },
    { "BONDING_OPTS", set_bond_options },
    { "BONDING_MODULE_OPTS", set_bond_options },
    { "bond.options", set_bond_options },
    { "DEFROUTE", set_default_route },
    { "ipv4.never-default", set_never_default },
    { "GATEWAY", set_gateway },
    { "ipv4.gateway", set_gateway },
    { "ONBOOT", set_at_boot },
    { "autoconnect", set_at_boot },
    { "connection.autoconnect", set_at_boot },
    { "STARTMODE", set_start_mode },
};

/* Returns 1 if the key is known, 0 if it is not, and -1 if its value is not valid. */
static int apply_key(struct nic_params *params, const char *key, const char *value,
                     struct error *err)
{
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
        if (text_equal_nocase(key, keys[i].key))
            return keys[i].set(params, value, err) < 0 ? error_prefix(err, "%s", keys[i].key) : 1;
    return bond_options_set(&params->bond, key, value, err);
}

static bool takes_list(const char *key)
{
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
        if (text_equal_nocase(key, keys[i].key))
            return keys[i].set == set_bond_options;
    return false;
}

/* Returns true for settings that are joined by ";" or ",", as in "mode=1;miimon=100". In a word
 * such as "ipv4.dns=A,B" the separator belongs to the value. */
static bool joins_settings(const char *key, const char *word)
{
    struct strlist parts = { 0 };
    bool joins = strpbrk(word, ";,") && !takes_list(key);

    strlist_split(&parts, joins ? word : NULL, ";,");
    FOR_EACH (part, &parts)
        joins = joins && strchr(*part, '=');
    strlist_free(&parts);
    return joins;
}

static int apply_joined(struct nic_params *params, const char *word, struct error *err);

static int apply_word(struct nic_params *params, const char *word, struct error *err)
{
    size_t length = strcspn(word, "=");
    char *key = xstrndup(word, length);
    int known = 0;

    if (joins_settings(key, word))
        known = apply_joined(params, word, err) < 0 ? -1 : 1;
    else if (word[length] && word[length + 1])
        known = apply_key(params, key, word + length + 1, err);
    if (known == 0)
        strlist_add(&params->unknown, word);
    free(key);
    return known < 0 ? -1 : 0;
}

static int apply_joined(struct nic_params *params, const char *word, struct error *err)
{
    struct strlist parts = { 0 };
    int result = 0;

    strlist_split(&parts, word, ";,");
    for (size_t i = 0; result == 0 && i < parts.count; i++)
        result = apply_word(params, parts.items[i], err);
    strlist_free(&parts);
    return result;
}

/* Applies each KEY=VALUE word. As in an ifcfg file, quotes keep separators inside a word, and are
 * removed. */
static int apply_words(struct nic_params *params, const char *text, const char *separators,
                       struct error *err)
{
    struct buffer word = { 0 };
    char quote = '\0';
    int result = 0;

    for (const char *c = text; result == 0; c++) {
        if (!*c || (!quote && strchr(separators, *c))) {
            if (quote)
                result = error_set(err, ERR_INPUT, "the closing %c is missing", quote);
            else if (word.length)
                result = apply_word(params, word.data, err);
            buffer_truncate(&word, 0);
            if (!*c)
                break;
        } else if (*c == quote) {
            quote = '\0';
        } else if (!quote && (*c == '"' || *c == '\'')) {
            quote = *c;
        } else {
            buffer_add_char(&word, *c);
        }
    }
    buffer_free(&word);
    return result;
}

int nic_params_parse(const char *text, struct nic_params *params, struct error *err)
{
    *params = (struct nic_params){ 0 };
    /* In xCAT, "|" separates the settings of one address from those of the next. Every key that we
     * know applies to the whole device, so "|" is treated like whitespace. */
    return text ? apply_words(params, text, "|" TEXT_BLANKS, err) : 0;
}

void nic_params_free(struct nic_params *params)
{
    free(params->hca);
    strlist_free(&params->unknown);
    *params = (struct nic_params){ 0 };
}
