#!/bin/bash
# --via clustershell, with the real ClusterShell on the management node and the service nodes.
# shellcheck disable=SC2016  # some of it is for a node's shell
# shellcheck source=racks.sh
. "$(dirname "$0")/racks.sh"
enter_cluster 8 clustershell
use_packages_here

size=12000000

# ClusterShell's gateways log in by themselves, so they need a key and the nodes' names.
before_each() {
    local node
    make_racks
    echo 'KexAlgorithms curve25519-sha256' >/root/.ssh/config
    for node in n1 n2; do
        cp /root/.ssh/{id_ed25519,known_hosts,config} "$(root_of $node)/root/.ssh"
        seq 3 8 | sed 's/.*/10.60.0.& n&/' >"$(root_of $node)/etc/hosts"
    done
    head -c $size /dev/urandom >large
}

bytes_sent() { echo "$(</sys/class/net/br0/statistics/tx_bytes)"; }
all_have_it() { for node in n{3..8}; do cmp large "$(root_of "$node")/srv/t/large" || return; done; }

# ClusterShell sends base64, so a copy takes four thirds of its size.
test_shared_content_crosses_to_each_gateway_once() {
    local bytes program
    program=$(stat -c %s "$(command -v railyard-node)")
    echo own >own
    printf '%s\n' "$PWD/large -> /srv/t/" "$PWD/own -> (n3) /srv/t/" >list
    mkdef -t osimage compute imagetype=linux "synclists=$PWD/list"
    chdef inner provmethod=compute
    postscript a <<<'ls /srv/t | xargs'
    bytes=$(bytes_sent)
    succeeds updatenode inner -F -P a --via clustershell
    contains "$err" '6 of 6 nodes behind service nodes have the shared content'
    contains "$out" 'n3: large own'
    contains "$out" 'n4: large'$'\n'
    all_have_it
    echo "sent $(($(bytes_sent) - bytes)) for $size and $program"
    (($(bytes_sent) - bytes < 3 * (size + program)))
    bytes=$(bytes_sent)
    succeeds updatenode inner -F --via clustershell
    contains "$err" '6 unchanged'
    (($(bytes_sent) - bytes < 300000))
}

# n1 is reached directly and has other files, and n2 is named by its address.
test_only_nodes_that_get_the_content_decide_what_is_shared() {
    local image
    echo "$PWD/large -> /srv/t/" >compute
    echo '/etc/hostname -> /srv/t/' >service
    for image in compute service; do
        mkdef -t osimage $image imagetype=linux "synclists=$PWD/$image"
    done
    chdef inner provmethod=compute
    chdef n1 provmethod=service
    chdef n4 servicenode=10.99.1.3
    succeeds updatenode n1,n3,n4 -F --via clustershell
    contains "$err" "2 of 2 nodes behind service nodes have the shared content ($size bytes)"
}

# with_a_gateway_that_gets SIGNAL
with_a_gateway_that_gets() {
    local running
    succeeds xdcp inner /etc/hostname /srv/t/
    settings 'connect_timeout = 3;'
    tc qdisc add dev n1-eth0 root tbf rate 8mbit burst 64k latency 1s
    xdcp inner --via clustershell --json large /srv/t/ >json 2>log &
    running=$!
    soon on n3 find /var/lib/railyard-node/cache/incoming
    on n1 pkill "-$1" -f ClusterShell.Gateway
    tc qdisc delete dev n1-eth0 root
    soon all_have_it
    wait $running
    cat log
    contains "$(<log)" 'will be sent over SSH as usual to n[3'
}

after_each() { on n1 pkill -KILL -f ClusterShell.Gateway || true; }

test_what_a_killed_gateway_did_not_bring_goes_the_ordinary_way() { with_a_gateway_that_gets KILL; }

if [[ ${TEST_FULL:-} ]]; then
    test_a_frozen_gateway_does_not_keep_its_nodes_from_their_jobs() { with_a_gateway_that_gets STOP; }
fi

test_it_is_refused_without_clustershell_and_idle_without_service_nodes() {
    fails env PATH="$(dirname "$(command -v xdcp)")" xdcp n3 --via clustershell large /srv/t/
    contains "$err" '--via needs ClusterShell'
    fails xdcp n3 --via pdsh large /srv/t/
    untouched n3
    succeeds xdcp n1 --via clustershell /etc/hostname /srv/t/
    contains "$err" '--via has no effect'
}

# The stand-in also shows that a run's children do not inherit its deafness to SIGPIPE.
test_a_clush_that_breaks_is_quoted() {
    mkdir bin
    printf '%s\n' '#!/bin/sh' 'echo no such module >&2; kill -PIPE $$; echo deaf' >bin/clush
    chmod +x bin/clush
    succeeds env PATH="$PWD/bin:$PATH" xdcp n3 --via clustershell /etc/hostname /srv/t/
    contains "$err" 'will be sent over SSH as usual to n3 (no such module)'
}

run_tests
