/* The targets for what passes between Railyard, ssh and a node's sshd. */
#include <string.h>

#include "engine/ssh/encoding/cleartext.h"
#include "engine/ssh/encoding/shown_key.h"
#include "engine/ssh/openssh/config.h"
#include "engine/ssh/openssh/mux.h"
#include "tests/fuzz/management.h"

static bool has_usable_key(const struct buffer *bytes)
{
    struct shown_key key;
    bool is_valid = shown_key_read(ssh_buf_of(bytes), &key);

    if (is_valid) {
        REQUIRE(key.authority.length || key.plain.length <= bytes->length);
        REQUIRE(!strchr(kept(ssh_buf_key_text(ssh_buf_of(&key.plain))), '\n'));
        (void)shown_key_names(&key, "n1");
    }
    buffer_free(&key.plain);
    return is_valid;
}

/* What sshd sends first. Taken means that it shows a host key to a client with the same offer. It
 * reads the same whole and byte by byte. */
bool fuzz_ssh_cleartext(const struct buffer *input)
{
    struct cleartext whole = { 0 }, pieces = { 0 };
    const struct buffer *key, *same;
    bool shows_key;

    cleartext_add(&whole, buffer_text(input), input->length);
    cleartext_parse(&whole);
    for (size_t i = 0; i < input->length; i++) {
        cleartext_add(&pieces, input->data + i, 1);
        cleartext_parse(&pieces);
    }
    key = cleartext_host_key(&whole, &whole);
    same = cleartext_host_key(&pieces, &pieces);
    REQUIRE(whole.is_broken == pieces.is_broken && whole.is_over == pieces.is_over &&
            whole.is_turned_away == pieces.is_turned_away);
    REQUIRE(key ? same && buffer_equal(key, same) : !same);
    shows_key = key && !whole.is_broken && has_usable_key(key) &&
                algorithms_mismatch(&whole.offer, &whole.offer) == ALGORITHM_KINDS;
    cleartext_free(&whole);
    cleartext_free(&pieces);
    return shows_key;
}

/* Returns a summary of how the channel has ended, or NULL if the input breaks the protocol. */
static const char *follow_channel(const struct buffer *input, size_t piece)
{
    struct mux mux;
    struct mux_channel *channel;
    size_t read[2] = { 0 };
    char bytes[100] = "";
    bool is_valid = true;
    const char *summary;

    mux_init(&mux);
    channel = mux_open(&mux, NULL, 0);
    for (size_t at = 0; is_valid && at < input->length; at += piece) {
        is_valid = mux_receive(&mux, input->data + at, piece);
        if (channel->opened != MUX_GRANTED)
            continue;
        mux_exec(&mux, channel, "true");
        REQUIRE(mux_write(&mux, channel, bytes, sizeof(bytes)) <= sizeof(bytes));
        buffer_truncate(&mux.out, 0);
        for (size_t stream = 0, got; stream < ARRAY_LENGTH(read); stream++)
            while ((got = mux_read(&mux, channel, stream, bytes, sizeof(bytes))))
                read[stream] += got;
    }
    summary = kept(xasprintf("%d %zu %zu %d %d %s", channel->opened, read[0], read[1],
                             mux_is_at_end(channel), channel->status,
                             channel->signal ? channel->signal : ""));
    mux_free(&mux);
    return is_valid ? summary : NULL;
}

/* What comes on ssh's control socket for one command. */
bool fuzz_ssh_mux(const struct buffer *input)
{
    const char *whole = follow_channel(input, input->length), *pieces = follow_channel(input, 1);

    REQUIRE(text_equal(whole, pieces) || (!whole && !pieces));
    return whole;
}

/* The output of "ssh -G". A host name with a shell's syntax never reaches a proxy's command. */
bool fuzz_ssh_config(const struct buffer *input)
{
    struct ssh_config config = { 0 };
    bool is_valid = taken(ssh_config_parse(&config, buffer_text(input), &why) == 0);

    if (is_valid && (config.proxy_command || config.proxy_jump)) {
        char *command = ssh_config_proxy(&config, "ssh", "n1", "`host`", "root", &why);

        REQUIRE(!command || !strstr(command, "`host`") || strchr(buffer_text(input), '`'));
        free(command);
        command = ssh_config_proxy(&config, "ssh", "n1", config.host_name, "root", &why);
        is_valid = taken(command);
        free(command);
    }
    ssh_config_free(&config);
    return is_valid;
}
