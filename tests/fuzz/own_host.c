/* Targets: the management node's settings, and its names. */
#include <arpa/inet.h>
#include <netdb.h>
#include <string.h>

#include "engine/daemons/dnsmasq_config.h"
#include "engine/daemons/requests.h"
#include "engine/resolve/hosts_index.h"
#include "engine/settings.h"
#include "tests/fuzz/management.h"

#define SETTINGS_FILE "railyard.conf"

static const char *or_none(const char *text)
{
    REQUIRE(!text || *text);
    return text ? text : "";
}

/* All of them in words, or NULL if they are refused. */
static const char *settings_in(const char *bytes, size_t length)
{
    struct settings all;
    const char *words = NULL;

    put_file(SETTINGS_FILE, bytes, length);
    if (taken(settings_load(&all, &why) == 0)) {
        REQUIRE(all.keep_days > 0 && all.ssh.connect_timeout > 0);
        REQUIRE(all.ssh.fanout > 0 && all.ssh.fanout <= SETTINGS_WIDEST_FANOUT);
        REQUIRE(all.ssh.port > 0 && all.ssh.port < 65536);
        REQUIRE(all.boot.port > 0 && all.boot.port < 65536);
        REQUIRE(text_equal(all.ssh.host_keys, "strict") ||
                text_equal(all.ssh.host_keys, "accept-new"));
        words = kept(xasprintf("%d %d %d %d %d %d %d %d %d|%s|%s|%s|%s|%s|%s|%s|%s", all.strict,
                               all.take_over, all.keep_days, all.ssh.port, all.ssh.fanout,
                               all.ssh.connect_timeout, all.boot.port, all.boot.trust_image_key,
                               all.dhcp.keep_dns, or_none(all.hosts_file), or_none(all.ssh.user),
                               or_none(all.ssh.identity), or_none(all.ssh.known_hosts),
                               all.ssh.host_keys, or_none(all.boot.listen), or_none(all.dhcp.file),
                               or_none(all.dhcp.service)));
    } else {
        REQUIRE(text_starts_with(why.text, SETTINGS_FILE));
    }
    settings_free(&all);
    return words;
}

/* It means the same with an old Mac's line ends. */
bool fuzz_settings(const struct buffer *input)
{
    char *other = memcpy(xmalloc(input->length + 1), buffer_text(input), input->length + 1);
    const char *words;

    kept(other);
    if (includes_a_file(input))
        return false;
    REQUIRE(setenv("RAILYARD_CONFIG", SETTINGS_FILE, 1) == 0);
    words = settings_in(other, input->length);
    if (words && !strchr(other, '\r')) {
        for (char *end = other; (end = strchr(end, '\n'));)
            *end = '\r';
        REQUIRE_SAME(words, settings_in(other, input->length));
    }
    return words;
}

/* As the C library does it: through the whole file, for one name. */
static void search_hosts(const char *hosts, const char *name, struct lookup_result *found)
{
    char *copy = xstrdup(hosts), *lines = copy;

    for (char *line; (line = strsep(&lines, "\n"));) {
        char *rest, *word = strtok_r(strsep(&line, "#"), " \t\r", &rest);
        struct address address = { word && strchr(word, ':') ? 6 : 4 };

        if (!word || inet_pton(address.version == 6 ? AF_INET6 : AF_INET, word, address.bytes) != 1)
            continue;
        while ((word = strtok_r(NULL, " \t\r", &rest)))
            if (strcasecmp(word, name) == 0 && found->count < ARRAY_LENGTH(found->addresses))
                found->addresses[found->count++] = address;
    }
    free(copy);
}

/* The hosts file, and nsswitch.conf. Taken means that some word of it is found as a name. */
bool fuzz_hosts_index(const struct buffer *input)
{
    static const char path[] = "."; /* it must exist on the disk too */
    struct hosts_index *index = hosts_index_create(path);
    const char *hosts = part_of(input, 0);
    struct strlist words = { 0 };
    size_t found = 0, missed = 0;

    put_text_file(path, hosts);
    put_text_file(_PATH_NSSWITCH_CONF, part_of(input, 1));
    strlist_split(&words, hosts, TEXT_BLANKS "#");
    for (size_t i = 0; i < words.count && i < 100; i++) {
        struct lookup_result expected = { 0 }, result;

        search_hosts(hosts, words.items[i], &expected);
        if (!hosts_index_find(index, words.items[i], &result)) {
            missed += expected.count > 0;
            continue;
        }
        found++;
        REQUIRE(result.count && result.count == expected.count);
        REQUIRE(memcmp(result.addresses, expected.addresses, sizeof(result.addresses)) == 0);
    }
    REQUIRE(!found || (!missed && strcasestr(part_of(input, 1), "files")));
    strlist_free(&words);
    hosts_index_free(index);
    return found;
}

/* An answer of a TFTP, HTTP or DNS server. */
bool fuzz_daemon_answers(const struct buffer *input)
{
    struct strlist answers = { 0 };
    struct buffer content = { 0 };
    int tftp = tftp_block_parse(input, 1, &content, &why),
        http = http_answer_parse(input, &content, &why),
        addresses = dns_answer_parse(input, DNS_A, &answers, &why),
        names = dns_answer_parse(input, DNS_PTR, &answers, &why);

    REQUIRE(tftp <= 1 && http <= 999 && content.length <= input->length);
    strlist_free(&answers);
    buffer_free(&content);
    return tftp >= 0 || http >= 0 || (addresses == 0 && names == 0);
}

bool fuzz_dnsmasq_line(const struct buffer *input)
{
    struct pair option;

    if (!dnsmasq_line_parse(buffer_text(input), &option))
        return false;
    REQUIRE(strstr(buffer_text(input), kept(option.name)) && !strchr(option.name, '='));
    REQUIRE(strstr(buffer_text(input), kept(option.value)));
    return true;
}
