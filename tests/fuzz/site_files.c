/* Targets: the files that a site keeps on its management node. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base64.h"
#include "engine/filesync/elf_note.h"
#include "engine/filesync/synclist.h"
#include "engine/hosts/hostsfile.h"
#include "engine/hosts/user_known_hosts.h"
#include "engine/job/mypostscript.h"
#include "engine/job/package_lists.h"
#include "engine/job/script_list.h"
#include "engine/ssh/auth/private_key.h"
#include "engine/ssh/hostkeys/known_hosts.h"
#include "tests/fuzz/management.h"

/* A list, and one that it may include. */
static void put_lists(const struct buffer *input)
{
    if (*part_of(input, 1))
        put_text_file("/list", part_of(input, 0));
    else
        put_file("/list", buffer_text(input), input->length);
    put_text_file("/more", part_of(input, 1));
}

bool fuzz_synclist(const struct buffer *input)
{
    struct sync_rules rules = { 0 };
    bool valid;

    put_lists(input);
    valid = taken(synclist_read("/list", "A=/a b,B=-> $A", &rules, &why) == 0);
    for (size_t i = 0; valid && i < rules.count; i++) {
        const struct sync_rule *rule = &rules.items[i];

        REQUIRE(rule->sources.count && *rule->sources.items[0] == '/');
        REQUIRE(rule->kind >= ENTRY_RUN_CHANGED ? !rule->target : *rule->target == '/');
    }
    sync_rules_free(&rules);
    return valid;
}

bool fuzz_package_lists(const struct buffer *input)
{
    struct pairs settings = { 0 }, variables = { 0 };
    bool valid;

    put_lists(input);
    pairs_set(&settings, "NAME", "more");
    valid = taken(package_lists_read_os("/list", &settings, &variables, &why) == 0);
    REQUIRE(valid || !variables.count);
    valid =
        taken(package_lists_read_other("/list,/more", &settings, &variables, &why) == 0) && valid;
    pairs_free(&settings);
    pairs_free(&variables);
    return valid;
}

/* The template, and a file that it may include. Taken means that every line is honoured. */
bool fuzz_mypostscript(const struct buffer *input)
{
    struct pairs variables = { 0 };
    struct mypostscript template;
    struct strlist cells = { 0 };
    bool valid;

    put_text_file("/postscripts/mypostscript.tmpl", part_of(input, 0));
    put_text_file("/more", part_of(input, 1));
    valid = taken(mypostscript_read(&template, "", &why) == 0);
    for (size_t i = 0; i < template.cells.count; i++)
        strlist_add(&cells, "$NODE");
    pairs_set(&variables, "NODE", "n1");
    valid = valid && taken(mypostscript_apply(&template, &cells, &variables, &why) == 0) &&
            !template.unhonoured.count;
    FOR_EACH (variable, &variables)
        REQUIRE(*variable->name && !variable->name[text_name_length(variable->name)]);
    mypostscript_free(&template);
    strlist_free(&cells);
    pairs_free(&variables);
    return valid;
}

/* The list, and the value of $A, which must never add a word or a script. */
bool fuzz_script_list(const struct buffer *input)
{
    struct job job = { 0 }, plain = { 0 };
    bool valid;

    pairs_set(&job.variables, "A", kept(xasprintf("x%s", part_of(input, 1))));
    pairs_set(&plain.variables, "A", "x");
    valid = taken(script_list_add(&job, part_of(input, 0), &why) == 0);
    REQUIRE(valid == taken(script_list_add(&plain, part_of(input, 0), &why) == 0));
    REQUIRE(job.scripts.count == plain.scripts.count);
    for (size_t i = 0; i < job.scripts.count; i++)
        REQUIRE(job.scripts.items[i].words.count == plain.scripts.items[i].words.count);
    job_free(&job);
    job_free(&plain);
    return valid;
}

bool fuzz_hosts_file(const struct buffer *input)
{
    struct host_entry lines[] = {
        { { 4, { 10, 0, 0, 1 } }, "n1", "n1.site", "10.0.0.1 n1 n1.site", "n1" },
        { { 6, { 0xfd, [15] = 1 } }, "n1", "n1.site", "fd00::1 n1 n1.site", "n1" },
    };
    const struct host_entries entries = { lines, ARRAY_LENGTH(lines) };
    const char *once;

    put_file("/hosts", buffer_text(input), input->length);
    if (!taken(hosts_file_apply("/hosts", &entries, HOSTS_UPDATE, NULL, &why) == 0))
        return false;
    once = file_text("/hosts");
    REQUIRE(strstr(once, "10.0.0.1 n1 n1.site\n") && strstr(once, "fd00::1 n1 n1.site\n"));
    REQUIRE(hosts_file_apply("/hosts", &entries, HOSTS_UPDATE, NULL, &why) == 0);
    REQUIRE_SAME(once, file_text("/hosts"));
    REQUIRE(hosts_file_apply("/hosts", &entries, HOSTS_REMOVE, NULL, &why) == 0);
    REQUIRE(!text_starts_with(file_text("/hosts"), "10.0.0.1 n1 "));
    return true;
}

bool fuzz_elf_note(const struct buffer *input)
{
    int fd = memfd_create("program", MFD_CLOEXEC);
    uint32_t version;

    REQUIRE(fd >= 0 && file_write_all(fd, buffer_text(input), input->length) == 0);
    version = elf_note_kit_version(fd);
    close(fd);
    return version;
}

static bool lists_key(const struct known_hosts *hosts, const char *host, struct ssh_buf key)
{
    struct known_host_keys keys = { 0 };
    bool found = false;

    known_hosts_find(hosts, host, &keys);
    FOR_EACH (known, &keys)
        found = found || known_host_key_is(*known, key);
    free(keys.items);
    return found;
}

/* An edit gives n1 its new key and leaves n2 and the revocations alone. A second changes nothing.
 */
static void edit_known_hosts(const struct known_hosts *before, const char *text, struct ssh_buf key)
{
    char name[] = "n1", wanted[] = "n1 type bmV3", *host = name, *line = wanted;
    const struct known_hosts_change change = { { &host, 1 }, { &line, 1 } };
    struct buffer once = { 0 }, twice = { 0 };
    struct known_hosts *after;

    known_hosts_change_apply(&change, text, &once);
    known_hosts_change_apply(&change, buffer_text(&once), &twice);
    REQUIRE(buffer_equal(&once, &twice));
    put_text_file("/edited", buffer_text(&once));
    after = known_hosts_load("/edited", &why);
    REQUIRE(after && lists_key(after, "n1", (struct ssh_buf){ (const unsigned char *)"new", 3 }));
    REQUIRE(lists_key(after, "n2", key) == lists_key(before, "n2", key));
    REQUIRE(!known_hosts_revocation(after, key) == !known_hosts_revocation(before, key));
    known_hosts_free(after);
    buffer_free(&once);
    buffer_free(&twice);
}

/* The file, and its hints. Taken means that it vouches for n1's key. */
bool fuzz_known_hosts(const struct buffer *input)
{
    const struct ssh_buf key = { (const unsigned char *)"key", 3 };
    struct known_hosts *hosts, *unhinted;
    bool vouches;

    put_lists(input);
    hosts = known_hosts_load("/list", &why);
    if (!taken(hosts))
        return false;
    unhinted = known_hosts_load("/list", &why);
    known_hosts_use_hints(hosts, "/more");
    vouches = lists_key(hosts, "N1", key);
    REQUIRE(vouches == lists_key(unhinted, "n1", key));
    vouches = vouches && !known_hosts_revocation(hosts, key);

    edit_known_hosts(unhinted, *part_of(input, 1) ? part_of(input, 0) : buffer_text(input), key);

    /* Nothing that stands before them may hide these lines. */
    known_hosts_add(hosts, "[n2]:2222 type a2V5");
    known_hosts_add(hosts, "@revoked * type a2V5");
    REQUIRE(lists_key(hosts, "[n2]:2222", key) && known_hosts_revocation(hosts, key));
    known_hosts_free(hosts);
    known_hosts_free(unhinted);
    return vouches;
}

/* What lies inside the armour of OpenSSH's format. The others are OpenSSL's to parse. */
bool fuzz_private_key(const struct buffer *input)
{
    const char *encoded = kept(base64_encode(buffer_text(input), input->length));
    struct buffer text = { 0 }, signature = { 0 };
    struct private_key *key;
    struct ssh_buf public;
    bool signs;

    buffer_add_text(&text, "-----BEGIN OPENSSH PRIVATE KEY-----\n");
    for (size_t at = 0; at < strlen(encoded); at += 70)
        buffer_printf(&text, "%.70s\n", encoded + at);
    buffer_add_text(&text, "-----END OPENSSH PRIVATE KEY-----\n");
    put_text_file("key", kept(buffer_take(&text)));
    key = private_key_load("key", &why);
    if (!taken(key))
        return false;
    public = ssh_buf_of(private_key_public(key));
    signs = private_key_sign(key, ssh_buf_take_string(&public), ssh_buf_of(input), &signature);
    buffer_free(&signature);
    private_key_free(key);
    return signs;
}
