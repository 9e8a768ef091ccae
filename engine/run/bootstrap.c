#include "engine/run/bootstrap.h"

#include <string.h>

#include "common/agent_install/units.h"
#include "common/exec_policy.h"
#include "common/text.h"
#include "common/wire/frame.h"
#include "engine/run/noexec_test.h"

/* The script is one line with no single quote and no "!", so that csh and fish pass it to sh
 * unchanged. */
static const char check_dir[] =
    "export SSH_CONNECTION=\"$1\"; set -f; umask 022; PATH=/usr/sbin:/usr/bin:/sbin:/bin:$PATH; "
    "d=" WIRE_NODE_DIR "; "
    "stop() { echo \"" WIRE_MARK " stop $*\"; exit 1; }; "
    "safe() { set -- $1 $(ls -dnL $1); case $2:$4 in d????[-]??[-]*:0) ;; *) stop unsafe $1;; "
    "esac; }; "
    "[ -d $d ] || mkdir -p -m 700 $d || stop folder; safe $d; ";

#define FOR_EXEC_DIRS "for x in " EXEC_DIR_USUAL " " EXEC_DIR_SPARE "; do "

/* The copies come first, because busybox takes a file on a noexec mount for executable. A stored
 * job needs the program in the cache too. */
static const char start_cached[] = FOR_EXEC_DIRS
    "[ -x $x/cache/$h ] && [ -s $d/cache/$h ] && safe $x && exec $x/cache/$h --job; done; "
    "[ -x $d/cache/$h ] && exec $d/cache/$h --job; ";

static const char copy_to_exec_dir[] = NOEXEC_FUNCTION
    "copy() { " FOR_EXEC_DIRS "(umask 022; mkdir -p $x) 2>/dev/null && [ -w $x ] || continue; "
    "if railyard_noexec $x; then rmdir $x 2>/dev/null; continue; fi; "
    "safe $x; mkdir -p $x/cache 2>/dev/null && t=$x/cache/part.$$ && true 2>/dev/null >$t || "
    "continue; "
    "cat $p >$t && chmod 700 $t && mv -f $t $x/cache/$h || stop write $x; "
    "p=$x/cache/$h; return; done; stop noexec; }; ";

/* A new program is tried first, since nothing is left to name the cause once "exec" has failed. */
static const char try_and_start[] =
    "launch() { $p --version </dev/null >/dev/null && exec $p --job; s=$?; "
    "[ $s = 126 ] && [ -x $p ] && [ -e " FAPOLICYD_PID_FILE " ] && stop fapolicyd; "
    "stop start $s; }; ";

/* A program is renamed into the cache only after its hash has been verified. */
static const char prepare_cache[] =
    "umask 077; mkdir -p $d/cache || stop folder; t=$d/cache/part.$$; "
    "tidy() { rm -f $t; }; trap tidy EXIT; trap \"exit 1\" HUP PIPE TERM; "
    "start() { set -- $(sha256sum <$t); [ \"$1\" = $h ] || return; p=$d/cache/$h; "
    "chmod 700 $t && mv -f $t $p || stop write; railyard_noexec $p && copy; launch; }; ";

/* The cache has the program here only if it has been mounted noexec since the last run. */
static const char take_installed[] =
    "for i in $d/cache/$h " NODE_PROGRAM "; do [ -f $i ] && head -c $n $i >$t && start; done; ";

static const char receive_compressed[] =
    "if command -v gzip >/dev/null; then echo \"" WIRE_MARK " need-gzip $m\"; read -r z; "
    "head -c \"$z\" | gzip -dc >$t || stop write; start; stop hash; fi; ";

static const char receive_plain[] =
    "echo \"" WIRE_MARK " need $m\"; head -c $n >$t || stop write; start; stop hash";

char *bootstrap_command(const struct agent_binaries *binaries, unsigned flags)
{
    struct buffer command = { 0 };

    buffer_printf(&command, "exec %s/bin/sh -c '%s", flags & BOOTSTRAP_SUDO ? "sudo -n " : "",
                  check_dir);
    /* The architecture is checked first, because a cache copied from another node may hold any
     * program. */
    buffer_add_text(&command, "m=$(uname -m); case $m in ");
    FOR_EACH (binary, binaries)
        buffer_printf(&command, "%s) h=%s n=%zu;; ", binary->machine, binary->hash, binary->size);
    buffer_add_text(&command, "*) stop machine $m;; esac; ");
    if (!(flags & BOOTSTRAP_ANEW))
        buffer_add_text(&command, start_cached);
    buffer_printf(&command, "%s%s%s%s%s%s'", copy_to_exec_dir, try_and_start, prepare_cache,
                  flags & BOOTSTRAP_ANEW ? "" : take_installed,
                  flags & BOOTSTRAP_GZIP ? receive_compressed : "", receive_plain);
    /* The node program needs SSH_CONNECTION to know which route it must not break. The value is
     * passed as an argument because sudo would drop the variable. */
    buffer_add_text(&command, " sh \"$SSH_CONNECTION\"");
    return buffer_take(&command);
}

/* Returns the rest of the reason if it begins with this word, or NULL. */
static const char *after(const char *reason, const char *word)
{
    return text_starts_with(reason, word) && reason[strlen(word)] == ' ' ? reason + strlen(word) + 1
                                                                         : NULL;
}

static char *explain_fapolicyd(void)
{
    char *remedy = fapolicyd_remedy(NODE_PROGRAM);
    char *text = xasprintf("fapolicyd forbids the node program; %s", remedy);

    free(remedy);
    return text;
}

/* The status is the shell's: 132 stands for SIGILL, and 127 for a file that is missing. */
static char *explain_start(const char *status)
{
    if (text_equal(status, "132"))
        return xstrdup("the node program was built for a newer processor than the node has; build "
                       "it on the oldest release that your nodes run");
    if (text_equal(status, "127") || text_equal(status, "1"))
        return xstrdup("the node program did not start; if it was built with "
                       "--disable-static-node, the node lacks its libraries");
    return xasprintf("the node program did not start: it exited with status %.10s", status);
}

char *bootstrap_explain(const struct agent_binaries *binaries, const char *reason)
{
    static const struct {
        const char *reason, *text;
    } texts[] = {
        { "folder", "cannot make " WIRE_NODE_DIR },
        { "noexec", WIRE_NODE_DIR " is mounted noexec, and " NO_EXEC_DIR_CAUSE },
        { "machine", "uname -m printed nothing, so no node program can be chosen" },
        { "write", "cannot store the node program in " WIRE_NODE_DIR },
        { "hash", "the node program arrived damaged, or the node has no sha256sum" },
    };

    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
        if (text_equal(reason, texts[i].reason))
            return xstrdup(texts[i].text);
    if (text_equal(reason, "fapolicyd"))
        return explain_fapolicyd();
    if (after(reason, "start"))
        return explain_start(after(reason, "start"));
    if (after(reason, "unsafe"))
        return xasprintf("%.40s is not owned by root, or others can write to it, so nothing in it "
                         "can be trusted; remove it",
                         after(reason, "unsafe"));
    if (after(reason, "write"))
        return xasprintf("cannot store the node program in %.40s", after(reason, "write"));
    if (after(reason, "machine"))
        return xasprintf("there is no node program for this machine (%.40s); install its "
                         "railyard-node package, or a build with configure --enable-node-only as "
                         "%s/%.40s/railyard-node",
                         after(reason, "machine"), binaries->dir, after(reason, "machine"));
    return xasprintf("the node's shell could not start the node program: %.100s", reason);
}

/* The shell does not say why a write failed, but a full disk is the usual reason. */
enum failure bootstrap_failure(const char *reason)
{
    if (text_starts_with(reason, "write"))
        return FAIL_DISK_FULL;
    if (text_equal(reason, "noexec"))
        return FAIL_NOEXEC;
    return text_equal(reason, "fapolicyd") ? FAIL_FAPOLICYD : FAIL_NODE_PROGRAM;
}
