/* The fuzz targets for the options of ssh, rsync and scp that -o gives. */
#include <string.h>

#include "tests/fuzz/management.h"
#include "tools/remote/copy_options.h"
#include "tools/remote/ssh_options.h"

/* Each word that goes to ssh must be one option, which runs no program and leaves the check of the
 * host key alone. */
static void check_passed_on(const char *word)
{
    static const char *const barred[] = { "command", "hostkey", "knownhosts", "include" };
    const char *keyword;

    REQUIRE(text_starts_with(word, "-o") && !strpbrk(word, TEXT_BLANKS));
    keyword = kept(xstrndup(word + 2, strspn(word + 2, TEXT_LETTERS)));
    REQUIRE(*keyword && word[2 + strlen(keyword)] == '=');
    for (size_t i = 0; i < ARRAY_LENGTH(barred); i++)
        REQUIRE(!strcasestr(keyword, barred[i]));
}

bool fuzz_ssh_options(const struct buffer *input)
{
    struct ssh_settings settings = { .port = 22, .connect_timeout = 10 };
    struct strlist notes = { 0 };
    struct ssh_options options = { .notes = &notes };
    bool is_taken;

    strlist_split(&options.words, buffer_text(input), TEXT_BLANKS);
    is_taken = taken(ssh_options_apply(&settings, &options, &why) == 0);
    REQUIRE(settings.port > 0 && settings.port < 65536 && settings.connect_timeout > 0);
    REQUIRE(!settings.known_hosts || text_equal(settings.host_keys, "strict"));
    REQUIRE(!options.passed_on.count || text_equal(settings.transport, "openssh"));
    FOR_EACH (word, &options.passed_on)
        check_passed_on(*word);
    ssh_options_free(&options);
    strlist_free(&notes);
    return is_taken;
}

/* The input is read for both programs, and the result is that for rsync. */
bool fuzz_copy_options(const struct buffer *input)
{
    struct copy_options of_scp = { 0 }, of_rsync = { 0 };
    bool is_taken;

    (void)taken(copy_options_read(&of_scp, buffer_text(input), true, &why) == 0);
    REQUIRE(!of_scp.keeps_owner && !of_scp.keeps_group && !of_scp.is_dry_run);
    REQUIRE(of_scp.keeps_mode == of_scp.keeps_time);
    is_taken = taken(copy_options_read(&of_rsync, buffer_text(input), false, &why) == 0);
    REQUIRE(!is_taken || !strstr(buffer_text(input), "--del"));
    return is_taken;
}
