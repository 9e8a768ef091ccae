/* The targets among railyard-node's parsers. */
#include <string.h>

#include "common/agent_install/units.h"
#include "common/content/lines.h"
#include "common/packages/pkg_requests.h"
#include "common/shebang.h"
#include "common/wire/job.h"
#include "postscripts/boot/settings.h"
#include "postscripts/builtins/authorized_keys.h"
#include "postscripts/builtins/rsyslog_rules.h"
#include "postscripts/builtins/scheduler/slurm_conf.h"
#include "postscripts/network/context/ledger.h"
#include "postscripts/network/persist/interfaces_file.h"
#include "tests/fuzz/node.h"

static bool fuzz_job(const struct buffer *input)
{
    struct buffer once = { 0 }, twice = { 0 };
    struct frame frame = { FRAME_CONTROL, buffer_text(input), input->length };
    struct job job, again = { 0 };
    bool valid = taken(job_decode(&frame, &job, &why) == 0);

    if (valid) {
        job_encode(&job, &once);
        REQUIRE(frame_next(&once, &(size_t){ 0 }, SIZE_MAX, &frame, &why) == 1);
        REQUIRE(job_decode(&frame, &again, &why) == 0);
        job_encode(&again, &twice);
        REQUIRE(buffer_equal(&once, &twice));
    }
    buffer_free(&once);
    buffer_free(&twice);
    job_free(&job);
    job_free(&again);
    return valid;
}

static bool fuzz_ledger(const struct buffer *input)
{
    struct ledger ledger = { .boot = xstrdup("this") }, again = { .boot = xstrdup("this") };
    bool valid = taken(ledger_parse(&ledger, buffer_text(input), &why) == 0);
    struct profiles profiles = { 0 };

    if (valid) {
        const char *text = kept(ledger_format(&ledger));

        REQUIRE(ledger_parse(&again, text, &why) == 0);
        REQUIRE_SAME(text, kept(ledger_format(&again)));
        profiles_build(&profiles, &ledger.config, &(struct net_state){ 0 }, &(struct address){ 0 });
    }
    profiles_free(&profiles);
    ledger_free(&ledger);
    ledger_free(&again);
    return valid;
}

/* Taken means that it had something of eth1. Nothing of it may be left. */
static bool fuzz_interfaces(const struct buffer *input)
{
    struct profile own[] = { { .link.name = { "eth1" } },
                             { .link.name = { "eth0" }, .foreign = true } };
    const struct profiles profiles = { own, ARRAY_LENGTH(own) };
    struct strlist sources = { 0 };
    bool concerned = false;
    const char *once =
        kept(interfaces_release_text(buffer_text(input), &profiles, &sources, &concerned));

    REQUIRE_SAME(once, kept(interfaces_release_text(once, &profiles, &sources, &concerned)));
    strlist_free(&sources);
    return !text_equal(once, buffer_text(input));
}

/* The file, and "more", which it may include. */
static bool fuzz_slurm_conf(const struct buffer *input)
{
    struct slurm_conf conf = { 0 };
    size_t count;
    bool valid;

    put_text_file("slurm.conf", part_of(input, 0));
    put_text_file("more", part_of(input, 1));
    valid = taken(slurm_conf_read(&conf, "slurm.conf", &why) == 0);
    count = conf.settings.count + !slurm_conf_find(&conf, "ConstrainCores");
    if (valid) {
        renew_reads();
        REQUIRE(slurm_conf_set("slurm.conf", "ConstrainCores", "yes", &why) == 0);
        renew_reads();
        REQUIRE(slurm_conf_read(&conf, "slurm.conf", &why) == 0);
        REQUIRE(slurm_conf_is_yes(&conf, "ConstrainCores") && conf.settings.count == count);
    }
    slurm_conf_free(&conf);
    return valid;
}

/* Taken means that it forwards to somebody. */
static bool fuzz_rsyslog(const struct buffer *input)
{
    struct strlist statements = { 0 };
    bool forwards = false;

    rsyslog_statements(buffer_text(input), &statements);
    FOR_EACH (statement, &statements)
        forwards = kept(rsyslog_receiver(*statement)) || forwards;
    strlist_free(&statements);
    return forwards;
}

/* What is there, and what is wanted. */
static bool fuzz_authorized_keys(const struct buffer *input)
{
    size_t count;
    const char *once =
        kept(authorized_keys_merge(part_of(input, 0), part_of(input, 1), &count, &why));

    if (!taken(once))
        return false;
    REQUIRE(text_starts_with(once, part_of(input, 0)));
    REQUIRE_SAME(once, kept(authorized_keys_merge(once, part_of(input, 1), &count, &why)));
    return true;
}

/* The entries, the folders and the environment. No entry may pass for an option. */
static bool fuzz_packages(const struct buffer *input)
{
    static const char *const names[] = { "OSPKGS",     "OSPKGDIR",    "ENVLIST",
                                         "OTHERPKGS1", "OTHERPKGDIR", "ENVLIST1" };
    struct job job = { .time_limit = 1 };
    struct pkg_requests requests = { 0 };
    bool valid;

    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        pairs_set(&job.variables, names[i], part_of(input, i % 3));
    pairs_set(&job.variables, "OTHERPKGS_INDEX", "1");
    valid = taken(pkg_requests_read_os(&job.variables, &requests, &why) == 0);
    valid = taken(pkg_requests_read_other(&job.variables, &requests, &why) == 0) || valid;
    FOR_EACH (request, &requests)
        FOR_EACH (entry, &request->entries)
            REQUIRE(**entry && **entry != '-' && !strchr(*entry, '\n'));
    pkg_requests_free(&requests);
    job_free(&job);
    return valid;
}

static struct buffer as_lines(const char *text)
{
    struct buffer lines = { 0 }, block = { (char *)text, strlen(text) };

    lines_append(&lines, &block);
    return lines;
}

/* A synclist's APPEND and MERGE: the file, the lines of the last run, and the new ones. */
static bool fuzz_append_merge(const struct buffer *input)
{
    struct buffer file = as_lines(part_of(input, 0)), old = as_lines(part_of(input, 1)),
                  new = as_lines(part_of(input, 2));
    size_t length = file.length;
    bool found = lines_replace(&file, &old, &new);
    const char *once;

    REQUIRE(file.length == (found ? length - old.length + new.length : length));
    REQUIRE(!found || !new.length || buffer_equal(&old, &new) || lines_find(&file, &new));
    lines_merge(&file, &new);
    once = kept(xstrdup(buffer_text(&file)));
    lines_merge(&file, &new);
    REQUIRE_SAME(once, buffer_text(&file));
    buffer_free(&file);
    buffer_free(&old);
    buffer_free(&new);
    return found;
}

/* node.conf, and the kernel's command line. Taken means that they name a server. */
static bool fuzz_node_settings(const struct buffer *input)
{
    const char *divider = memmem(buffer_text(input), input->length, DIVIDER, strlen(DIVIDER));
    struct node_settings settings;
    bool valid;

    if (includes_a_file(input))
        return false;
    put_file(NODE_SETTINGS, buffer_text(input),
             divider ? (size_t)(divider - input->data) : input->length);
    put_text_file("/proc/cmdline", part_of(input, 1));
    valid = taken(node_settings_read(&settings, &why) == 0);
    REQUIRE(!settings.diskless || strstr(part_of(input, 1), "imgurl="));
    REQUIRE(!settings.server.address.version ||
            (valid && settings.server.port >= 1 && settings.server.port <= 65535));
    return settings.server.address.version;
}

/* Taken means that it names an interpreter. The line that its words make must give them again. */
static bool fuzz_shebang(const struct buffer *input)
{
    struct strlist words = { 0 }, again = { 0 };
    bool is_script = shebang_parse(buffer_text(input), input->length, &words);
    bool has_interpreter = words.count;

    REQUIRE(words.count <= 2 && (is_script || !has_interpreter));
    if (has_interpreter) {
        const char *line = kept(xasprintf("#!%s", kept(strlist_join(&words, " "))));

        REQUIRE(*words.items[0] && !strpbrk(words.items[0], " \t"));
        REQUIRE(strlen(line) < SHEBANG_LIMIT && !strchr(line, '\n'));
        REQUIRE(shebang_parse(line, strlen(line), &again));
        REQUIRE_SAME(kept(strlist_join(&words, "\n")), kept(strlist_join(&again, "\n")));
    }
    strlist_free(&words);
    strlist_free(&again);
    return has_interpreter;
}

const char fuzz_side[] = "node";

const struct fuzz_target fuzz_targets[] = {
    { "append_merge", fuzz_append_merge },
    { "authorized_keys", fuzz_authorized_keys },
    { "interfaces", fuzz_interfaces },
    { "job", fuzz_job, true },
    { "journal", fuzz_journal, true },
    { "ledger", fuzz_ledger, true },
    { "manifest", fuzz_manifest, true },
    { "netplan", fuzz_netplan },
    { "nm_config", fuzz_nm_config },
    { "nmcli", fuzz_nmcli },
    { "node_settings", fuzz_node_settings },
    { "packages", fuzz_packages },
    { "rollback_log", fuzz_rollback_log },
    { "rsyslog", fuzz_rsyslog },
    { "shebang", fuzz_shebang },
    { "slurm_conf", fuzz_slurm_conf },
    { "tpm", fuzz_tpm },
    { NULL },
};
