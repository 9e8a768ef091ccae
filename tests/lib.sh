# shellcheck shell=bash
# Helpers for test scripts. A script defines functions named test_*, then calls run_tests.
# Each runs in a subshell under "set -e", in an empty folder, on an empty database.
# TEST_ONLY=REGEX picks some of them.

set -u
export LC_ALL=C
umask 022
unset NO_COLOR SSH_ASKPASS XCAT_SKIPTABLES XCAT_NODE_PREFIX XCAT_NODE_SUFFIX
TESTS_DIR=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
export TESTS_DIR

# skip REASON: ends the whole script. CI must run everything, so there it fails.
skip() {
    echo "skipped: $*"
    [[ ${CI:-} ]] && exit 1
    exit 77
}

# needs PROGRAM...: skips the script where one is missing.
needs() {
    local program
    for program; do
        command -v "$program" >/dev/null || skip "$program is missing; ./dev test installs it on Debian"
    done
}

# lend_libraries ROOT [PROGRAM]: a sanitized node program is dynamic, and would be refused for a root
# that lacks them.
lend_libraries() {
    local library
    for library in $(ldd "${2:-$(command -v railyard-node)}" 2>/dev/null | grep -o '/[^ ]*' || true); do
        [[ -e $1$library || -L $1$library ]] || install -D "$library" "$1$library"
    done
}

# from_conda VARIABLE PACKAGE=VERSION...: exports the prefix of those builds of conda-forge, or
# skips the script where micromamba is missing. Call it before entering a rig, which has no network.
from_conda() {
    local prefix
    prefix=$("$TESTS_DIR/rigs/conda" "${@:2}") || {
        (($? == 77)) && skip "${*:2} comes from conda-forge, which needs micromamba"
        exit 1
    }
    export "$1=$prefix"
}

# os_release KEY: the host's, such as VERSION_ID. The rigs make their roots of the same release.
os_release() { sed -n "s/^$1=//p" /etc/os-release | tr -d '"'; }

# dnf_has_groups COMMAND...: false for Debian 13's dnf, which crashes on any group.
dnf_has_groups() { [[ $("$@" --version) != 4.23.0* ]]; }

fail() {
    echo "failed at ${BASH_SOURCE[-3]##*/}, called from lines ${BASH_LINENO[*]}: $*"
    exit 1
} >&2

# run COMMAND...: keeps its output in $out and $err and its exit status in $status.
run() {
    echo "\$ $*"
    status=0
    "$@" >"$WORK/.out" 2>"$WORK/.err" || status=$?
    out=$(<"$WORK/.out") err=$(<"$WORK/.err")
    printf '%s\n' "${out:0:9000}" "${err:0:9000}"
    [[ $err != *Sanitizer* && $err != *'runtime error:'* ]] || fail 'a sanitizer found a fault'
}

succeeds() {
    run "$@"
    ((status == 0)) || fail "exit status $status"
}

# fails COMMAND...: it must exit by itself, not by a signal or because it is missing.
fails() {
    run "$@"
    ((status > 0 && status < 124)) || fail "exit status $status"
}

equal() { [[ $1 == "$2" ]] || fail "got '$1', expected '$2'"; }
contains() { [[ $1 == *"$2"* ]] || fail "'$2' is not in: $1"; }
lacks() { [[ $1 != *"$2"* ]] || fail "'$2' is in: $1"; }

# soon COMMAND...: waits until it succeeds.
soon() {
    local deadline=$((SECONDS + 60))
    until "$@" &>/dev/null; do
        ((SECONDS < deadline)) || fail "never came true: $*"
        sleep 0.1
    done
}

# full_only CASE...: ./dev test leaves these out, as slow or as like another case.
full_only() { [[ ${TEST_FULL:-} ]] || unset -f "$@"; }

# Runs the functions before_each and after_each too, where the script has them.
run_one() {
    set -eE
    trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2' ERR
    cd "$WORK"
    export RAILYARD_STATE=$WORK/state RAILYARD_CONFIG=$WORK/railyard.conf
    echo "hosts_file = \"$WORK/hosts\";" >"$RAILYARD_CONFIG"
    [[ $(type -t after_each) != function ]] || trap after_each EXIT
    [[ $(type -t before_each) != function ]] || before_each
    "$1"
}

run_tests() {
    local name log started count=0 failures=0
    log=$(mktemp)
    for name in $(compgen -A function test_); do
        [[ $name =~ ${TEST_ONLY:-.} ]] || continue
        WORK=$(mktemp -d) started=$SECONDS
        # Not the condition of an "if", which would switch "set -e" off inside.
        (run_one "$name") >"$log" 2>&1 </dev/null
        # shellcheck disable=SC2181
        if (($? == 0)); then
            echo "ok $((++count)) - $name ($((SECONDS - started)) s)"
        else
            echo "not ok $((++count)) - $name"
            sed 's/^/# /' "$log"
            failures=$((failures + 1))
        fi
        rm -rf "$WORK"
    done
    rm -f "$log"
    echo "1..$count"
    ((count > 0 && failures == 0))
}
