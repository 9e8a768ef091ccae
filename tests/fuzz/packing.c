/* Targets: what packimage and nodeset read of an image. */
#include <string.h>

#include "engine/image/pack/exlist.h"
#include "engine/image/pack/secrets.h"
#include "engine/image/versions.h"
#include "tests/fuzz/management.h"

/* A list, and one that it may include. Whatever they say, no file stays without its directory. */
bool fuzz_exlist(const struct buffer *input)
{
    struct root_file files[] = { { "" }, { "/usr" }, { "/usr/doc", 1 }, { "/usr/doc/a", 2 } };
    struct root_scan scan = { files, ARRAY_LENGTH(files) };
    struct strlist warnings = { 0 };
    struct exlist exlist;
    bool valid;

    put_text_file("/list", part_of(input, 0));
    put_text_file("/more", part_of(input, 1));
    valid = taken(exlist_read("/list", &exlist, &why) == 0);
    exlist_apply(&exlist, &scan, &warnings);
    FOR_EACH (file, &scan)
        REQUIRE(file->is_left_out || !files[file->parent].is_left_out);
    REQUIRE(!files->is_left_out);
    strlist_free(&warnings);
    exlist_free(&exlist);
    return valid;
}

/* A second pass must find no hash. The input counts as refused if it holds another secret. */
bool fuzz_secrets(const struct buffer *input)
{
    struct buffer once = { 0 }, twice = { 0 };
    struct strlist names = { 0 };

    accounts_strip(buffer_text(input), true, &once, &names);
    strlist_free(&names);
    accounts_strip(buffer_text(&once), true, &twice, &names);
    REQUIRE(!names.count);
    REQUIRE_SAME(buffer_text(&once), buffer_text(&twice));
    buffer_free(&once);
    buffer_free(&twice);
    return !text_holds_private_key(buffer_text(input)) &&
           !text_holds_password_hash(buffer_text(input)) && !text_holds_login(buffer_text(input));
}

bool fuzz_versions(const struct buffer *input)
{
    struct image_versions versions, again;
    bool valid;

    put_file("/image/versions/index.json", buffer_text(input), input->length);
    valid = taken(image_versions_load("/image", &versions, &why) == 0);
    if (versions.count) {
        const char *id = kept(xstrdup(versions.items[versions.count - 1].id));

        image_versions_promote(&versions, &versions.items[versions.count - 1]);
        REQUIRE(image_versions_save("/image", &versions, &why) == 0);
        REQUIRE(image_versions_load("/image", &again, &why) == 0);
        REQUIRE(again.count == versions.count && version_id_is_valid(id));
        REQUIRE_SAME(again.items->id, id);
        image_versions_free(&again);
    }
    (void)version_named_by(buffer_text(input), &versions.pool);
    image_versions_free(&versions);
    return valid;
}
