#include "tools/remote/copy_options.h"

#include <string.h>

#include "common/strlist.h"
#include "common/text.h"

/* Each of rsync's long options is given with a letter that does the same here. */
static const struct {
    const char *name;
    char letter;
} long_options[] = {
    { "archive", 'a' },        { "checksum", 'c' }, { "compress", 'z' }, { "copy-links", 'L' },
    { "dry-run", 'n' },        { "group", 'g' },    { "owner", 'o' },    { "partial", 'P' },
    { "perms", 'p' },          { "progress", 'P' }, { "quiet", 'q' },    { "recursive", 'r' },
    { "stats", 'v' },          { "times", 't' },    { "verbose", 'v' },  { "whole-file", 'W' },
    { "human-readable", 'h' },
};

static bool take_letter(struct copy_options *options, char letter, bool for_scp)
{
    if (!strchr(for_scp ? "BCpqrv" : "LPWacghinopqrtvz", letter))
        return false;
    options->recursive |= letter == 'a' || letter == 'r';
    options->keeps_mode |= letter == 'a' || letter == 'p';
    options->keeps_time |= letter == 'a' || letter == (for_scp ? 'p' : 't');
    options->keeps_owner |= letter == 'a' || letter == 'o';
    options->keeps_group |= letter == 'a' || letter == 'g';
    options->follows_links |= letter == 'L';
    options->is_dry_run |= letter == 'n';
    return true;
}

static bool take_word(struct copy_options *options, const char *word, bool for_scp)
{
    if (text_starts_with(word, "--")) {
        for (size_t i = 0; !for_scp && i < ARRAY_LENGTH(long_options); i++)
            if (text_equal(word + 2, long_options[i].name))
                return take_letter(options, long_options[i].letter, false);
        return false;
    }
    for (word += *word == '-'; *word; word++)
        if (!take_letter(options, *word, for_scp))
            return false;
    return true;
}

int copy_options_read(struct copy_options *options, const char *text, bool for_scp,
                      struct error *err)
{
    struct strlist words = { 0 };
    int result = 0;

    strlist_split(&words, text, TEXT_BLANKS);
    FOR_EACH (word, &words)
        if (result == 0 &&
            ((word != words.items && **word != '-') || !take_word(options, *word, for_scp)))
            result = error_set(err, ERR_REFUSED,
                               "'%.100s' is not supported: %s is not run, and Railyard's own copy "
                               "has no such option",
                               *word, for_scp ? "scp" : "rsync");
    strlist_free(&words);
    return result;
}
