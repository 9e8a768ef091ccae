#!/bin/bash
# OpenSSH 10's PerSourcePenalties: what Railyard earns, and how it waits a penalty out.
# shellcheck disable=SC2154  # the variables of tests/cluster/lib.sh
# shellcheck source=../cluster/sshd_lib.sh
. "$(dirname "$0")/../cluster/sshd_lib.sh"
[[ ${MINICLUSTER_OPENSSH:-} ]] || from_conda MINICLUSTER_OPENSSH openssh=10
enter_cluster 2

before_each() {
    define_nodes
    configure_sshd n2
    count_penalties
}

# count_penalties [LINE]...: n1 logs each penalty, and enforces none.
count_penalties() { configure_sshd n1 'LogLevel DEBUG' 'PerSourcePenalties min:590' "$@"; }

is_idle() { is_gone n1 '^sshd-(session|auth)|/sshd-session'; }

# earns COUNT COMMAND...: that many of the command's connections to n1 earn a penalty. sshd notes one
# before it takes the next connection, so the last login here is a barrier.
earns() {
    forget_log n1
    run "${@:2}"
    soon is_idle
    ssh -F /dev/null -i /run/ssh-as-found/id_ed25519 -o UserKnownHostsFile=/run/ssh-as-found/known_hosts n1 true
    equal "$(log_of n1 | grep -c 'preauth child .* exited')" "$1"
}

wrong_login_keys() {
    local type
    rm /root/.ssh/id_*
    for type in ed25519 ecdsa; do ssh-keygen -q -t $type -N '' -f /root/.ssh/id_$type; done
}

twenty_probes() { for _ in {1..20}; do nodestat n1; done; }

test_nodestat_earns_nothing() {
    earns 1 bash -c 'exec 3<>/dev/tcp/n1/22; read -r <&3' # as a plain port scan does
    earns 0 twenty_probes
    equal "$(sort -u <<<"$out")" 'n1: sshd'
    chdef n1 servicenode=n2
    sed -i '/^n1,/d' $known
    earns 0 nodestat n1
    equal "$out" 'n1: sshd'
    [[ ! -e state/known_hosts ]] || fail 'nodestat has learned a key'
    echo "n1 $(key_of n2)" >>$known
    earns 1 nodestat n1
    equal "$out" 'n1: sshd'
}

test_a_run_earns_one_penalty_at_most() {
    ssh-keygen -q -t ecdsa -N '' -f /root/.ssh/id_ecdsa
    mv /root/.ssh/id_{ed25519,rsa}
    earns 0 updatenode n1 confignics # with the second key
    equal "$status" 0
    wrong_login_keys
    earns 1 xdsh n1 true
    mkdef 'behind[1-20]' groups=behind servicenode=n1
    earns 1 xdsh behind -f 2 true
    equal "$(failure)" service-node
}

test_the_way_through_ssh_earns_one_penalty_ever() {
    count_penalties 'KexAlgorithms mlkem768x25519-sha256,sntrup761x25519-sha512@openssh.com'
    earns 1 xdsh n1 true
    equal "$status" 0
    earns 0 updatenode n1 confignics
    equal "$status" 0
    wrong_login_keys
    earns 1 xdsh n1 true
    equal "$(failure)" login-refused
}

is_turned_away() { [[ $(head -c 11 </dev/tcp/n1/22) == 'Not allowed' ]]; }

# penalise SECONDS [LINE]...: n1 turns this host away for that long.
penalise() {
    configure_sshd n1 "PerSourcePenalties noauth:$1 max:$1 min:1" "${@:2}"
    soon is_turned_away
}

test_a_penalty_is_waited_out() {
    penalise 6
    succeeds nodestat n1
    equal "$out" 'n1: sshd'
    reached n1
    contains "$err" 'waited for sshd on n1'
    echo n1 >state/openssh-hints
    penalise 6 "$beyond_libssh2"
    reached n1 ssh
    contains "$err" 'waited for sshd on n1'
}

# That is longer than a node waits for its service node otherwise.
test_a_service_nodes_penalty_is_waited_out() {
    settings 'connect_timeout = 2;'
    chdef n2 servicenode=n1
    penalise 8
    reached n2
    contains "$err" 'waited for sshd on n1'
}

test_a_long_penalty_has_its_own_failure() {
    settings 'connect_timeout = 1;'
    penalise 300
    refused n1 ssh-penalty 'Not allowed at this time'
    contains "$(railyard diagnose)" PerSourcePenaltyExemptList
}

run_tests
