/* The approve command, which vouches for the next boot of diskless nodes, and has the boot server
 * push again to those that are waiting. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/pairs.h"
#include "common/text.h"
#include "db/noderange/noderange.h"
#include "engine/bootserver/boot_record.h"
#include "engine/bootserver/wake_fifo.h"
#include "engine/identity/approval.h"
#include "engine/identity/boot_proof.h"
#include "engine/identity/enrolment.h"
#include "engine/identity/host_keys.h"
#include "engine/image/keys.h"
#include "engine/node_buckets.h"
#include "tools/boot/approve_list.h"
#include "tools/cli/change.h"
#include "tools/output/json.h"
#include "tools/output/terminal.h"

enum { FLAG_REPLACE = FLAG_OWN, FLAG_LIST, FLAG_NO_WAIT };
enum { LOOK_MILLISECONDS = 200, WAIT_SECONDS = APPROVAL_SECONDS };

/* Nodes with the same message share a line. With --json, each has an object of its own. */
struct approve_output {
    const struct command *command;
    struct node_bucket *lines;
};

static void tell(struct approve_output *output, const char *node, const char *result,
                 enum proof proof, const char *text)
{
    json_t *object;

    if (!output->command->json) {
        node_buckets_add(&output->lines, text, node);
        return;
    }
    object = json_must(json_object());
    json_put_text(object, "node", node);
    json_put_text(object, "result", result);
    json_put_text(object, "proof", proof_name(proof));
    json_put_text(object, "message", text);
    json_put(object, "dry_run", json_boolean(output->command->dry_run));
    json_print_line(object);
}

static void print_lines(struct approve_output *output)
{
    for (const struct node_bucket *line = output->lines; line; line = line->hh.next) {
        char *range = noderange_fold(&line->nodes);

        terminal_say(stdout, "%s: %s", range, line->key);
        free(range);
    }
    node_buckets_free(&output->lines);
    (void)fflush(stdout); /* main() checks for write errors. */
}

static const char *status_of(struct db *db, const char *node)
{
    const struct row *row = db_row(db, table_named("nodelist"), node);

    return row ? row_cell(row, "status") : NULL;
}

static int check_diskless(struct db *db, const struct strlist *nodes, struct error *err)
{
    struct strlist others = { 0 };
    char *range;
    int result = 0;

    FOR_EACH (node, nodes)
        if (!node_is_diskless(db, *node) && !enrolment_load(db, *node).exists)
            strlist_add(&others, *node);
    range = noderange_fold(&others);
    if (others.count)
        result = error_set(err, ERR_INPUT,
                           "%.300s: not defined to boot a diskless image, so there is nothing to "
                           "approve; nothing was changed. Run nodeset with osimage=NAME, or leave "
                           "them out",
                           range);
    strlist_free(&others);
    free(range);
    return result;
}

/* Returns true if the host that has booted is to get the approval at once. */
static bool is_due_a_push(struct db *db, const char *node, bool replaces)
{
    struct boot_proof proof;
    bool is_due;

    boot_record_load_proof(db, node, &proof);
    /* With --replace that is only a host which has been refused, since any other may have the old
     * board. Without it, a push that is under way may still end without proof. */
    is_due = replaces ? proof.proof == PROOF_NONE && !proof.is_revoked
                      : boot_record_is_waiting(db, node) ||
                            text_equal(status_of(db, node), "postbooting");
    boot_proof_free(&proof);
    return is_due;
}

/* Says what approving the node does, before it is done. The caller frees the text. */
static char *describe(const struct command *command, const char *node, bool replaces, bool pushes)
{
    struct db *db = command->db;
    bool is_enrolled = enrolment_load(db, node).exists;
    struct buffer text = { 0 };

    if (is_enrolled && !replaces && !pushes)
        return xstrdup("only its enrolled TPM proves it; after a new board, use --replace");
    if (replaces && (is_enrolled || host_keys_exist(db, node)))
        buffer_printf(&text, "%s its %shost keys; ", command->dry_run ? "would forget" : "forgot",
                      is_enrolled ? "TPM and " : "");
    buffer_printf(&text, "%sapproved for one boot within an hour",
                  command->dry_run ? "would be " : "");
    if (pushes && command->dry_run)
        buffer_add_text(&text, ", and pushed to at once");
    else if (!*boot_record_latest(db, node).text)
        buffer_add_text(&text, "; no boot of it is on record, so reboot it if it is running");
    return buffer_take(&text);
}

/* Approves one node. Appends it to *pushed if the server is to push to it, and sets its message in
 * *messages unless the result of that push says enough. */
static void approve_node(const struct command *command, const char *node, struct strlist *pushed,
                         struct pairs *messages)
{
    bool replaces = flag_given(&command->arguments, FLAG_REPLACE);
    struct approval approval = { time(NULL), "approve",
                                 is_due_a_push(command->db, node, replaces) };

    if (!approval.pushes_again || replaces || command->dry_run)
        *APPEND(messages) = (struct pair){ xstrdup(node), describe(command, node, replaces,
                                                                   approval.pushes_again) };
    if (replaces)
        boot_proof_revoke(command->db, node);
    approval_store(command->db, node, &approval);
    if (approval.pushes_again)
        strlist_add(pushed, node);
}

/* Returns 1 if the node's push has failed, 0 if it has succeeded, and -1 if it has not ended. */
static int report_push(struct approve_output *output, struct db *db, const char *node)
{
    const char *status = status_of(db, node);
    struct boot_proof proof;
    bool is_proven, is_good;
    char *text;

    if (approval_load(db, node).pushes_again || text_equal(status, "postbooting"))
        return -1;
    boot_record_load_proof(db, node, &proof);
    is_proven = proof_holds(proof.proof);
    is_good = is_proven && text_equal(status, "booted");
    if (is_good)
        text = xasprintf("booted, %s%s%s", boot_proof_words(proof.proof), proof.note ? ": " : "",
                         proof.note ? proof.note : "");
    else if (proof.failure == FAIL_WRONG_TPM)
        text = xasprintf("not proven: %s; an approval does not override that, but --replace does",
                         proof.note ? proof.note : "it has no enrolled TPM");
    else
        text = xasprintf("%s; its status is %s, and railyard status names the run",
                         is_proven ? boot_proof_words(proof.proof)
                                   : "approved for one boot within an hour, but the push did not "
                                     "prove it",
                         status ? status : "not set");
    tell(output, node, is_good ? "booted" : "failed", proof.proof, text);
    boot_proof_free(&proof);
    free(text);
    return !is_good;
}

/* Reports the pushes that have ended, and takes them off the list. Returns how many have failed. */
static int report_pushes(struct approve_output *output, struct strlist *nodes, struct error *err)
{
    struct db *db = db_open(output->command->settings->state_dir, DB_READ, err);
    size_t kept = 0;
    int failed = 0;

    if (!db)
        return -1;
    FOR_EACH (node, nodes) {
        int result = report_push(output, db, *node);

        if (result < 0)
            nodes->items[kept++] = *node;
        else
            free(*node);
        failed += result > 0;
    }
    nodes->count = kept;
    if (db_status(db, err) < 0)
        failed = -1;
    db_close(db);
    return failed;
}

/* Waits until the server has pushed to the nodes, and returns the exit status. */
static int await_pushes(struct approve_output *output, struct strlist *nodes, int server,
                        struct error *err)
{
    double deadline = clock_now() + WAIT_SECONDS;
    bool has_failures = false, server_has_ended = false;

    while (nodes->count && !server_has_ended && clock_now() < deadline) {
        int failed;

        server_has_ended = poll(&(struct pollfd){ server, 0 }, 1, LOOK_MILLISECONDS) > 0;
        failed = report_pushes(output, nodes, err);
        if (failed < 0)
            return -1;
        has_failures = has_failures || failed;
    }
    FOR_EACH (node, nodes)
        tell(output, *node, "failed", PROOF_UNKNOWN,
             server_has_ended
                 ? "railyard serve has stopped; it finishes the push when it starts again"
                 : "the push has not ended in an hour; see railyard status");
    return has_failures || nodes->count;
}

static int push(struct approve_output *output, struct strlist *nodes, struct error *err)
{
    const struct command *command = output->command;
    int server, status = 0;

    if (signal(SIGPIPE, SIG_IGN) == SIG_ERR)
        return error_errno(err, "cannot ignore SIGPIPE");
    server = wake_fifo_call(command->settings->state_dir, err);
    if (server < 0 && err->kind != ERR_NOT_FOUND)
        return error_prefix(err, "the nodes are approved, but nothing was pushed");
    if (server < 0 || flag_given(&command->arguments, FLAG_NO_WAIT)) {
        FOR_EACH (node, nodes)
            tell(output, *node, "approved", PROOF_UNKNOWN,
                 server < 0 ? "approved, but railyard serve is not running; it pushes if it is "
                              "started within an hour"
                            : "approved; railyard serve is pushing");
        status = server < 0;
    } else {
        status = await_pushes(output, nodes, server, err);
    }
    file_close(&server);
    return status;
}

static int approve_nodes(struct command *command, const struct strlist *nodes, struct error *err)
{
    struct approve_output output = { command };
    struct strlist pushed = { 0 };
    struct pairs others = { 0 };
    int status = 0;

    FOR_EACH (node, nodes)
        approve_node(command, *node, &pushed, &others);
    if (command->dry_run) {
        FOR_EACH (other, &others)
            tell(&output, other->name, "approved", PROOF_UNKNOWN, other->value);
    } else if ((status = change_finish(command, err)) == 0) {
        command_close(command);
        FOR_EACH (other, &others)
            if (!command->json || !strlist_sorted_has(&pushed, other->name))
                tell(&output, other->name, "approved", PROOF_UNKNOWN, other->value);
        print_lines(&output);
        status = pushed.count ? push(&output, &pushed, err) : 0;
    }
    print_lines(&output);
    strlist_free(&pushed);
    pairs_free(&others);
    return status;
}

static int approve(struct command *command, struct error *err)
{
    const struct arguments *arguments = &command->arguments;
    bool lists = flag_given(arguments, FLAG_LIST);
    struct strlist nodes = { 0 };
    int status;

    if (words_expect(arguments, !lists, 1, "a noderange", err) < 0)
        return -1;
    if (lists && (flag_given(arguments, FLAG_REPLACE) || flag_given(arguments, FLAG_NO_WAIT)))
        return error_set(err, ERR_USAGE, "--list cannot be combined with --replace or --no-wait");
    command->db =
        db_open(command->settings->state_dir, lists || command->dry_run ? DB_READ : DB_UPDATE, err);
    status = command->db ? command_nodes(command, &nodes, err) : -1;
    if (status == 0 && lists)
        status = approve_list(command, &nodes, err);
    else if (status == 0 && !nodes.count)
        status = error_set(err, ERR_INPUT, "the noderange names no node");
    else if (status == 0 && (status = check_diskless(command->db, &nodes, err)) == 0)
        status = approve_nodes(command, &nodes, err);
    strlist_free(&nodes);
    return status;
}

static const struct flag flags[] = {
    { FLAG_REPLACE, "replace", NULL,
      "forget the enrolled TPM and the host keys, as for a new board" },
    { FLAG_NO_WAIT, "no-wait", NULL, "do not wait until the pushes have ended" },
    { FLAG_LIST, "list", NULL, "show which nodes are waiting, approved or enrolled" },
    { 0 },
};

const struct subcommand cmd_approve = {
    .name = "approve",
    .summary = "let diskless nodes have their secrets for one boot",
    .usage = "Usage: railyard approve [--replace] [OPTION]... NODERANGE\n"
             "       railyard approve --list [NODERANGE]\n"
             "Approves one boot of each node within an hour. A node that has booted without proof\n"
             "gets its files and keys at once. If it has a TPM, no later boot needs an approval.\n",
    .operands = "NODERANGE",
    .execute = approve,
    .flags = flags,
    .traits = CMD_JSON | CMD_DRY_RUN | CMD_OWN_DB,
};
