# shellcheck shell=bash
# Helpers for the tests of railyard fabric. A rail's cables are in the file cablesRAIL, in the form
# that the rig fattree describes.
# shellcheck source=../lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
needs jq

fattree() { "$TESTS_DIR/rigs/fattree" "$@"; }

# build_cluster PODS LEAVES HOSTS SPINES [LINKS]: two rails, and their nodes' definitions.
build_cluster() {
    fattree cables 0 "$@" >cables0
    fattree cables 1 "$@" >cables1
    mkdef -t network rail0 net=10.20.0.0 mask=255.255.0.0
    mkdef -t network rail1 net=10.21.0.0 mask=255.255.0.0
    # shellcheck disable=SC2016  # xCAT's expressions
    mkdef -t group ib nictypes.ib{0,1}=infiniband 'nicips.ib0=|n(\d+)|10.20.($1/250).($1%250+1)|' \
        'nicips.ib1=|n(\d+)|10.21.($1/250).($1%250+1)|'
    mkdef "n1-n$(($1 * $2 * $3))" groups=ib
} >/dev/null

# edit RAIL AWK-PROGRAM: changes the cables. A line that the program skips with "next" is removed.
edit() {
    awk -F '\t' -v OFS='\t' "$2"$'\n1' "cables$1" >edited
    mv edited "cables$1"
}

write_dumps() {
    fattree dump <cables0 >dump0
    fattree dump <cables1 >dump1
}

judge() {
    write_dumps
    run railyard fabric --topology dump0 --topology dump1 "$@"
}

# listed TYPE: from the JSON in $out, "KIND NODE NIC SWITCH PORT" for each fault or note, sorted.
listed() {
    jq -r --arg type "$1" 'select(.type == $type) | [.kind, .node, .nic, .switch.name, .switch.port] |
        map(. // "-") | join(" ")' <<<"$out" | sort
}

# faults_are FAULT...: these are all the faults in $out, and the exit status agrees.
faults_are() {
    equal "$(listed fault)" "$(printf '%s\n' "$@" | sort)"
    equal "$status" $(($# > 0))
}

finds() {
    judge --json
    faults_are "$@"
}
