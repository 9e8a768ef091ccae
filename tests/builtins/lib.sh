# shellcheck shell=bash
# Helpers for the stock built-ins on a cluster of namespaces. Node n1 is the one at work.
# shellcheck source=../cluster/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../cluster/lib.sh"

# shellcheck disable=SC2034  # $n1, its root folder, is for the scripts
define_site() {
    define_nodes
    mkdir -p install/postscripts
    chdef -t site master=10.99.0.1 "installdir=$WORK/install" "xcatconfdir=$WORK/xcat"
    n1=$(root_of n1)
}

# yields RESULT SCRIPTS [OPTION]...: n1 ends with that result. What it printed is left in $said.
yields() {
    run updatenode n1 -P "$2" --json "${@:3}"
    said=$(jq -r '.cause // empty, .scripts[].output // empty' <<<"$out")
    equal "$(results)" "n1 $1"
}

# converges SCRIPTS: the first run changes the node, and the next one has nothing to do.
converges() {
    local first
    yields changed "$1"
    first=$said
    yields unchanged "$1" --check
    said=$first
}
