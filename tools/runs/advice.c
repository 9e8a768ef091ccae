#include "tools/runs/advice.h"

#include <inttypes.h>
#include <string.h>

#include "common/address.h"
#include "common/buffer.h"
#include "common/text.h"

#define WORD_CHARACTERS TEXT_LETTERS TEXT_DIGITS "_-.:"

#define GENERAL_ADVICE                                                                             \
    "see the output with 'railyard runs {run} {range}', fix the cause, then {again}"

/* The words in braces stand for the members of struct advice_context. */
static const char *const advice[FAIL_COUNT] = {
    [FAIL_NONE] = GENERAL_ADVICE,
    [FAIL_OTHER] = GENERAL_ADVICE,
    [FAIL_NOT_STARTED] = "nothing was run on these nodes; to continue, {again}",
    [FAIL_NOT_IDLE] =
        "nothing was run on these nodes; see their jobs with 'squeue -w {range}', then {again}",
    [FAIL_DRAIN] = "see their state with 'sinfo -R' and 'scontrol show node {range}', then {again}",
    [FAIL_GATE] = "to repeat only the gate and go on, {again}; if the change was wrong, correct it "
                  "and give the command again without --retry, or see 'railyard rollback'",
    [FAIL_INTERRUPTED] = "the script that was running may have finished; to continue, {again}",
    [FAIL_RUN_DIED] = "the run died before it recorded how these nodes ended; to continue, {again}",
    [FAIL_BAD_DEFINITION] = "correct what 'railyard check {range}' reports, then {again}",
    [FAIL_DUPLICATE_ADDRESS] =
        "two nodes are defined with the same address; 'railyard check {range}' names both",
    [FAIL_NAME_LOOKUP] =
        "add the name to DNS or the hosts file, or set the ip attribute of {range} with chdef",
    [FAIL_CONNECTION_REFUSED] =
        "the node is up, but sshd is not listening; start it from the console, then {again}",
    [FAIL_NO_ROUTE] = "check the power and the management cable until 'nodestat {range}' shows "
                      "sshd, then {again}",
    [FAIL_CONNECT_TIMEOUT] = "check the power, the management cable and firewalls until 'nodestat "
                             "{range}' shows sshd, then {again}",
    [FAIL_SERVICE_NODE] = "fix the service node, not these nodes, then {again}",
    [FAIL_BEHIND_SERVICE_NODE] = "from the service node, check the node's power, cable and sshd",
    [FAIL_SSH_PENALTY] =
        "stop whatever fails to log in from this host, wait up to ten minutes, then {again}; "
        "PerSourcePenaltyExemptList in the node's sshd_config prevents it",
    [FAIL_HANDSHAKE_TIMEOUT] = "sshd accepts connections but does not answer; look for high load "
                               "or a hung disk at the console, then {again}",
    [FAIL_NO_COMMON_ALGORITHM] = "install or upgrade OpenSSH's ssh on this host, or let the node's "
                                 "sshd allow more algorithms, then {again}",
    [FAIL_HOST_KEY_CHANGED] =
        "if the node was reinstalled, run 'makeknownhosts -r {range}', delete any line that it "
        "reports in another known_hosts file, then {again}; otherwise check the node's ip",
    [FAIL_HOST_KEY_UNTRUSTED] = "compare the key with the one that the node shows at its console",
    [FAIL_IMAGE_KEY] =
        "boot the node from its disk, or define it as diskless with 'nodeset {range} "
        "osimage=NAME' and run 'railyard approve {range}'",
    [FAIL_BOOT_UNHEARD] = "if the node has rebooted, check that railyard serve is running and that "
                          "the node can call it; otherwise check the ip of {range}",
    [FAIL_UNPROVEN] = "if you know that the hosts are these nodes, run 'railyard approve {range}'",
    [FAIL_WRONG_TPM] =
        "after a new board or a cleared TPM, run 'railyard approve --replace {range}'; "
        "otherwise check the TPM in the firmware's settings, and which host has the "
        "node's address",
    [FAIL_IMAGE_KEY_CHANGED] = "if the image has a new host key, run 'railyard prepare-image' on "
                               "it; otherwise check the ip of {range}",
    [FAIL_LOGIN_REFUSED] = "add root's public key to authorized_keys on the node or, if it is "
                           "there, see sshd's log for the reason; then {again}",
    [FAIL_LOGIN_KEY_TYPE] = "make a key with 'ssh-keygen -t ecdsa', add it to authorized_keys on "
                            "the node, then {again}",
    [FAIL_LOGIN_TIMEOUT] =
        "the login hangs; check the name services and home directories on the node",
    [FAIL_CONNECTION_LOST] = "the node or its link went down during the run; check it with "
                             "'nodestat {range}', then {again}",
    [FAIL_NOISY_SHELL] = "make root's shell start-up files print nothing when there is no terminal",
    [FAIL_NODE_PROGRAM] =
        "the node program could not run to its end; fix what the cause names, then {again}",
    [FAIL_NOEXEC] = "make a directory that the cause names writable and not noexec, then {again}",
    [FAIL_FAPOLICYD] = "add the rules that the cause names, as with 'xdsh {range}', then {again}",
    [FAIL_PROTOCOL] = "something other than the node program wrote to the connection; check root's "
                      "shell start-up files, then {again}",
    [FAIL_BUSY] = "wait for the other run, which 'railyard runs --node {node}' shows, then {again}",
    [FAIL_TIME_LIMIT] =
        "see where it hung with 'railyard runs {run} {range}', or allow more time with -t",
    [FAIL_KILLED] = "look for the OOM killer or a crash with 'xdsh {range} dmesg'",
    [FAIL_DISK_FULL] =
        "find the full file system with 'xdsh {range} df -h', free some space, then {again}",
    [FAIL_EXIT_STATUS] = GENERAL_ADVICE,
    [FAIL_REBOOTING] = "wait for the node to boot; 'railyard status {range}' then shows how the "
                       "remaining scripts ended",
    [FAIL_DRIFT] = "run the same command without --check to fix it",
    [FAIL_CHANGED_SINCE] =
        "roll back the later runs that 'railyard runs --node {node}' lists, then "
        "{again}; after an edit on the node, correct the source and sync it",
    [FAIL_NO_COPY] = "put the old version into the source, and sync {range} again",
    [FAIL_ROLLED_BACK] = "the definition would cut the node off; check it with 'lsdef {range}'",
    [FAIL_UNCONFIRMED] = "the node undoes the change by itself; when 'nodestat {range}' shows sshd "
                         "again, check the definition with 'lsdef {range}'",
    [FAIL_NIC_DEFINITION] = "correct the NIC or route definitions that the cause names ('railyard "
                            "check {range}' may say more), then {again}",
    [FAIL_NIC_MISSING] =
        "check the adapter, its driver and the NIC's name in 'lsdef {range}', then {again}",
    [FAIL_ADDRESS_IN_USE] =
        "find the other host that has this address, or give the node another one, then {again}",
    [FAIL_NO_CABLE] = "check the cable and the switch port until 'railyard status --live {range}' "
                      "shows the rail up, then {again}",
    [FAIL_PORT_DISABLED] = "enable the port with ibportstate, then {again}",
    [FAIL_NO_SUBNET_MANAGER] =
        "start a subnet manager, such as opensm, on that fabric, then {again}",
    [FAIL_PARTITION_NOT_GRANTED] = "grant it in the subnet manager, or correct the NIC's name in "
                                   "'lsdef {range}', then {again}",
    [FAIL_NO_BROADCAST_GROUP] =
        "check the partition's IPoIB group in the subnet manager, then {again}",
    [FAIL_NO_LINK] = "check the cable and the switch port, then {again}",
    [FAIL_WRONG_FABRIC] = "move the cables as the cause says, then {again}; if they are where they "
                          "should be, run 'updatenode {range} \"configib --accept-cabling\"'",
    [FAIL_NO_REPLY] = "look at the rails with 'railyard status --live {range}', then {again}",
    [FAIL_UNMANAGED] = "change the network manager's setting that the cause names, or pass "
                       "--no-persist, then {again}",
    [FAIL_BMC_DEFINITION] = "set what the cause names with 'chdef {range}', then {again}",
    [FAIL_BMC_SHARED] = "two nodes are defined with one BMC; compare 'lsdef {range} -i bmc' with "
                        "the other node's, then {again}",
    [FAIL_MANAGEMENT_NODE] = "leave {range} out of the noderange; switch it at its own BMC",
    [FAIL_BMC_NO_ANSWER] = "check the BMC's address, cable and standby power until 'rpower {range} "
                           "stat' answers, then {again}",
    [FAIL_BMC_LOGIN] = "correct bmcusername and bmcpassword, or the passwd table, before you try "
                       "again, because repeated failures lock the account; then {again}",
    [FAIL_BMC_KEY_CHANGED] = "if the BMC was replaced or has a new certificate, run 'rpower "
                             "{range} forget', then {again}; otherwise check the bmc attribute",
    [FAIL_BMC_BUSY] = "wait a minute, or close the BMC's other sessions, then {again}",
    [FAIL_BMC_REFUSED] =
        "check the privileges of the BMC's user and the BMC's event log, then {again}",
    [FAIL_BMC_UNSUPPORTED] =
        "enable the feature in the BMC, or set mgt to its other protocol, then {again}",
    [FAIL_BMC_PROTOCOL] = "check that the bmc attribute names a BMC, and restart the BMC if it "
                          "does; for IPMI, see power.ipmi_workarounds in railyard.conf(5)",
    [FAIL_BMC_NO_EFFECT] = "the BMC took the command, but the node did not follow; look at 'rcons "
                           "{node}' and the BMC's event log",
    [FAIL_POWER_UNCONFIRMED] = "the change may have been made; look at 'rpower {range} stat' and "
                               "'rcons {node}' before you repeat it",
    [FAIL_BOOT_TIMEOUT] = "look at 'rcons {node}', and test the boot services with 'railyard check "
                          "--services'; then {again}",
    [FAIL_BOOT_FAILED] = "find the node's boot with 'railyard runs --node {node}', and give its "
                         "number to 'railyard diagnose'",
};

/* Double quotes keep a shell from expanding brackets, and read well inside single quotes. */
char *advice_quote_range(const char *range)
{
    return xasprintf(strchr(range, '[') ? "\"%s\"" : "%s", range);
}

char *advice_for(enum failure failure, const struct advice_context *context)
{
    char *run = xasprintf("%" PRId64, context->run);
    char *range = advice_quote_range(context->range);
    const char *const words[][2] = {
        { "{range}", range },
        { "{node}", context->node },
        { "{run}", run },
        { "{again}", context->again },
    };
    struct buffer text = { 0 };

    for (const char *rest = advice[failure]; *rest;) {
        size_t i = 0;

        while (i < ARRAY_LENGTH(words) && !text_starts_with(rest, words[i][0]))
            i++;
        if (i == ARRAY_LENGTH(words)) {
            buffer_add_char(&text, *rest++);
        } else {
            buffer_add_text(&text, words[i][1]);
            rest += strlen(words[i][0]);
        }
    }
    free(range);
    free(run);
    return buffer_take(&text);
}

/* Returns the length of the word at the start of the text, without any trailing '.' or ':'. */
static size_t word_length(const char *text)
{
    size_t length = strspn(text, WORD_CHARACTERS);

    while (length && strchr(".:", text[length - 1]))
        length--;
    return length;
}

static const char *general_word(const char *word, const char *node)
{
    struct address address;
    struct error another_word;

    if (text_equal(word, node))
        return "NODE";
    if (text_starts_with(word, "known_hosts:"))
        return "known_hosts";
    return address_parse(word, &address, &another_word) == 0 ? "ADDRESS" : word;
}

char *advice_generalize(const char *cause, const char *node)
{
    struct buffer general = { 0 };

    for (size_t length; *cause; cause += length) {
        bool is_fingerprint = text_starts_with(cause, "SHA256:");
        char *word;

        length =
            is_fingerprint ? strspn(cause, TEXT_LETTERS TEXT_DIGITS ":+/") : word_length(cause);
        length += !length;
        word = xstrndup(cause, length);
        buffer_add_text(&general, is_fingerprint ? "a key" : general_word(word, node));
        free(word);
    }
    return buffer_take(&general);
}
