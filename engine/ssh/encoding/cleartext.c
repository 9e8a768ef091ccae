#include "engine/ssh/encoding/cleartext.h"

#include <string.h>

#include "common/text.h"

enum { MSG_KEXINIT = 20, MSG_NEWKEYS, MSG_KEX_REPLY = 31, MSG_GEX_REPLY = 33 };
enum { TOTAL_LIMIT = 256 << 10, COOKIE_BYTES = 16, UNUSED_LISTS = 4, MOST_NAMES = 256 };

/* sshd sends this in place of its version. It is all that a client is told of a penalty. */
#define TURNED_AWAY "Not allowed at this time"

void cleartext_add(struct cleartext *text, const void *bytes, size_t length)
{
    size_t room = TOTAL_LIMIT - text->total;

    if (text->is_over || text->is_broken)
        return;
    buffer_add(&text->unread, bytes, length < room ? length : room);
    text->total += length < room ? length : room;
}

static char *printable(struct ssh_buf bytes)
{
    char *text = xstrndup((const char *)bytes.bytes, bytes.length);

    for (char *c = text; *c; c++)
        if ((unsigned char)*c < ' ' || (unsigned char)*c > '~')
            *c = '?';
    return text;
}

/* This and take_packet() return false, and take nothing, if more bytes are needed. */
static bool take_line(struct cleartext *text, struct ssh_buf *rest)
{
    const unsigned char *end = memchr(rest->bytes, '\n', rest->length);
    struct ssh_buf line;

    if (!end)
        return false;
    line = ssh_buf_take(rest, (size_t)(end + 1 - rest->bytes));
    line.length -= line.length > 1 && end[-1] == '\r' ? 2 : 1;
    if (line.length >= strlen("SSH-") && memcmp(line.bytes, "SSH-", strlen("SSH-")) == 0)
        text->version = printable(line);
    else if (ssh_buf_is(line, TURNED_AWAY))
        text->is_turned_away = true;
    return true;
}

static bool read_offer(struct cleartext *text, struct ssh_buf message)
{
    struct ssh_buf guesses;
    bool is_modest = true;

    ssh_buf_take(&message, COOKIE_BYTES);
    for (int kind = 0; kind < ALGORITHM_KINDS; kind++) {
        char *names = printable(ssh_buf_take_string(&message));

        strlist_split(&text->offer.of[kind], names, ",");
        is_modest = is_modest && text->offer.of[kind].count <= MOST_NAMES;
        free(names);
    }
    for (int i = 0; i < UNUSED_LISTS; i++)
        ssh_buf_take_string(&message);
    /* After a guess the peer may skip a packet, and would then see another host key than we do. No
     * server guesses, and neither does ssh. */
    guesses = ssh_buf_take(&message, 1);
    text->has_offer = is_modest && !message.broken && !*guesses.bytes;
    return text->has_offer;
}

/* Returns false if the message is malformed or out of order. */
static bool read_message(struct cleartext *text, struct ssh_buf message)
{
    struct ssh_buf type = ssh_buf_take(&message, 1), first;

    if (type.broken)
        return false;
    if (*type.bytes == MSG_KEXINIT)
        return !text->has_offer && read_offer(text, message);
    text->is_over = *type.bytes == MSG_NEWKEYS;
    if (*type.bytes != MSG_KEX_REPLY && *type.bytes != MSG_GEX_REPLY)
        return true;
    first = ssh_buf_take_string(&message);
    if (!text->has_offer || first.broken || text->replies != (*type.bytes == MSG_GEX_REPLY))
        return false;
    buffer_add(&text->reply[text->replies++], first.bytes, first.length);
    return true;
}

static bool take_packet(struct cleartext *text, struct ssh_buf *rest)
{
    struct ssh_buf after = *rest, packet = ssh_buf_take_string(&after), padding;

    if (packet.broken)
        return false;
    *rest = after;
    padding = ssh_buf_take(&packet, 1);
    text->is_broken = padding.broken || *padding.bytes > packet.length ||
                      !read_message(text, ssh_buf_take(&packet, packet.length - *padding.bytes));
    return true;
}

void cleartext_parse(struct cleartext *text)
{
    struct ssh_buf rest = ssh_buf_of(&text->unread);

    while (!text->is_over && !text->is_broken &&
           (text->version ? take_packet : take_line)(text, &rest))
        continue;
    buffer_drop_front(&text->unread, text->unread.length - rest.length);
    if (!text->is_over && text->total == TOTAL_LIMIT)
        text->is_broken = true;
}

const struct buffer *cleartext_host_key(const struct cleartext *server,
                                        const struct cleartext *client)
{
    const char *exchange =
        algorithms_choose(&client->offer.of[ALGORITHM_KEX], &server->offer.of[ALGORITHM_KEX]);
    /* In a group exchange, the first reply has the group and the second has the key. */
    unsigned nth = exchange && text_starts_with(exchange, "diffie-hellman-group-exchange-");

    return exchange && server->replies > nth ? &server->reply[nth] : NULL;
}

void cleartext_free(struct cleartext *text)
{
    buffer_free(&text->unread);
    free(text->version);
    algorithms_free(&text->offer);
    for (size_t i = 0; i < ARRAY_LENGTH(text->reply); i++)
        buffer_free(&text->reply[i]);
    *text = (struct cleartext){ 0 };
}

const char *algorithms_choose(const struct strlist *client, const struct strlist *server)
{
    FOR_EACH (name, client)
        if (strlist_has(server, *name))
            return *name;
    return NULL;
}

static bool needs_no_mac(const char *cipher)
{
    return strstr(cipher, "-gcm@") || text_starts_with(cipher, "chacha20-poly1305");
}

enum algorithm_kind algorithms_mismatch(const struct algorithms *client,
                                        const struct algorithms *server)
{
    const char *chosen[ALGORITHM_KINDS];

    for (enum algorithm_kind kind = 0; kind < ALGORITHM_KINDS; kind++) {
        chosen[kind] = algorithms_choose(&client->of[kind], &server->of[kind]);
        if (!chosen[kind] && (kind < ALGORITHM_MAC_UP ||
                              !needs_no_mac(chosen[kind - ALGORITHM_MAC_UP + ALGORITHM_CIPHER_UP])))
            return kind;
    }
    return ALGORITHM_KINDS;
}

const char *algorithm_kind_name(enum algorithm_kind kind)
{
    static const char *const names[ALGORITHM_KINDS] = {
        [ALGORITHM_KEX] = "key exchange", [ALGORITHM_HOST_KEY] = "type of host key",
        [ALGORITHM_CIPHER_UP] = "cipher", [ALGORITHM_CIPHER_DOWN] = "cipher",
        [ALGORITHM_MAC_UP] = "MAC",       [ALGORITHM_MAC_DOWN] = "MAC",
    };

    return names[kind];
}

void algorithms_free(struct algorithms *algorithms)
{
    for (int kind = 0; kind < ALGORITHM_KINDS; kind++)
        strlist_free(&algorithms->of[kind]);
}
