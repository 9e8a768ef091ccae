#include "engine/run/bootstrap.h"

#include <string.h>

#include "common/agent_install/units.h"
#include "common/text.h"
#include "common/wire/frame.h"

/* The script is one line with no single quote and no "!", so that csh and fish pass it to sh
 * unchanged. */
static const char check_dir[] =
    "export SSH_CONNECTION=\"$1\"; set -f; umask 022; PATH=/usr/sbin:/usr/bin:/sbin:/bin:$PATH; "
    "d=" WIRE_NODE_DIR "; "
    "stop() { echo \"" WIRE_MARK " stop $*\"; exit 1; }; "
    "[ -d $d ] || mkdir -p -m 700 $d || stop folder; "
    "set -- $(ls -dnL $d); case $1:$3 in d????[-]??[-]*:0) ;; *) stop unsafe;; esac; ";

/* A program is renamed into the cache only after its hash has been verified. */
static const char prepare_cache[] =
    "umask 077; mkdir -p $d/cache || stop folder; t=$d/cache/part.$$; "
    "trap \"rm -f $t\" EXIT; trap \"exit 1\" HUP PIPE TERM; "
    "start() { set -- $(sha256sum <$t); [ \"$1\" = $h ] || return; "
    "chmod 700 $t && mv -f $t $d/cache/$h || stop write; exec $d/cache/$h --job; }; ";

static const char take_installed[] =
    "[ -f " NODE_PROGRAM " ] && head -c $n " NODE_PROGRAM " >$t && start; ";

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
        buffer_add_text(&command, "[ -x $d/cache/$h ] && exec $d/cache/$h --job; ");
    buffer_printf(&command, "%s%s%s%s'", prepare_cache,
                  flags & BOOTSTRAP_ANEW ? "" : take_installed,
                  flags & BOOTSTRAP_GZIP ? receive_compressed : "", receive_plain);
    /* The node program needs SSH_CONNECTION to know which route it must not break. The value is
     * passed as an argument because sudo would drop the variable. */
    buffer_add_text(&command, " sh \"$SSH_CONNECTION\"");
    return buffer_take(&command);
}

char *bootstrap_explain(const struct agent_binaries *binaries, const char *reason)
{
    static const struct {
        const char *reason, *text;
    } texts[] = {
        { "folder", "cannot make " WIRE_NODE_DIR },
        { "unsafe", WIRE_NODE_DIR " is not owned by root, or others can write to it, so nothing in "
                                  "it can be trusted; remove it" },
        { "machine", "uname -m printed nothing, so no node program can be chosen" },
        { "write", "cannot store the node program in " WIRE_NODE_DIR },
        { "hash", "the node program arrived damaged, or the node has no sha256sum" },
    };

    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
        if (text_equal(reason, texts[i].reason))
            return xstrdup(texts[i].text);
    if (text_starts_with(reason, "machine "))
        return xasprintf("there is no node program for this machine (%.40s); install its "
                         "railyard-node package, or a build with configure --enable-node-only as "
                         "%s/%.40s/railyard-node",
                         reason + strlen("machine "), binaries->dir, reason + strlen("machine "));
    return xasprintf("the node's shell could not start the node program: %.100s", reason);
}

/* The shell does not say why a write failed, but a full disk is the usual reason. */
enum failure bootstrap_failure(const char *reason)
{
    return text_equal(reason, "write") ? FAIL_DISK_FULL : FAIL_NODE_PROGRAM;
}
