# shellcheck shell=bash
# Helpers for a platform that runs scripts of the other directories. "./dev test-platforms" counts
# the lines "ok" and "not ok" that they print.
# shellcheck source=../lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# The scripts whose results depend on a node's sshd, shell, tools and daemons.
# shellcheck disable=SC2034  # for the platforms
node_scripts=(tests/cluster/{runs,shell,scripts,files}.sh tests/builtins/{daemons,apt,dnf}.sh
    tests/managers/{networkmanager,ifupdown}.sh)

# run_scripts SCRIPT...: each is named as tests/cluster/files.sh is. The variable SCRIPTS replaces the list.
run_scripts() {
    local script scripts failed=0
    read -ra scripts <<<"${SCRIPTS:-$*}"
    for script in "${scripts[@]}"; do
        echo "== $script"
        bash "$TESTS_DIR/../$script" && continue
        echo "== $script failed with status $?"
        failed=1
    done
    return $failed
}

# on_debian13 COMMAND...: in a copy of the source tree, on a Debian 13 host.
on_debian13() { "$TESTS_DIR/rigs/releasehost" trixie "$@"; }
