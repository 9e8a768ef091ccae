# shellcheck shell=bash
# Helpers for the tests of power control. Node nI has a simulated BMC at 127.0.1.I, and the machine
# behind it is the folder nI (tests/rigs/bmc).
# shellcheck source=../boot/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../boot/lib.sh"

# shellcheck disable=SC2034  # for the scripts
power_packages='freeipmi-tools ipmitool openipmi socat'

bmc_listens() { [[ $(ss -Hlntu "src $1") ]]; }

# start_bmcs PROTOCOL NODE...
start_bmcs() {
    local node
    for node in "${@:2}"; do in_background "$TESTS_DIR/rigs/bmc" "$1" "127.0.1.${node#n}" "$WORK/$node"; done
    for node in "${@:2}"; do soon bmc_listens "127.0.1.${node#n}"; done
}

# define_bmcs PROTOCOL NODERANGE
define_bmcs() {
    # shellcheck disable=SC2016  # Railyard's expression
    chdef "$2" groups=all "mgt=$1" 'bmc=|127.0.1.($1+0)|'
    chtab "key=$1" passwd.username=admin passwd.password=testonly
}

# changes NODE: what its machine has been asked to do since the last call.
changes() {
    paste -sd, "$WORK/$1/log"
    : >"$WORK/$1/log"
}

# says EXPECTED COMMAND...: it succeeds, and those are the lines of its output, in any order.
says() {
    succeeds "${@:2}"
    equal "$(sort <<<"$out" | paste -sd,)" "$1"
}

# failures: "NODE FAILURE" for each line of --json in $out, on one line.
failures() { jq -r '.node + " " + (.failure // "-")' <<<"$out" | sort -V | paste -sd,; }

answer_within() { echo "power = { timeout = $1; };" >>"$RAILYARD_CONFIG"; }

# approved: "NODE COMMAND" for each stored approval.
approved() { sqlite3 state/railyard.db "SELECT name || ' ' || json_extract(value, '$.by') FROM railyard_approvals ORDER BY name" | paste -sd,; }
