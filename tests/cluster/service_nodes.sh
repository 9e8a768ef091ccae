#!/bin/bash
# Nodes that are reached through a service node's sshd.
# shellcheck disable=SC2016  # much here is for a node's shell
# shellcheck source=racks.sh
. "$(dirname "$0")/racks.sh"
enter_cluster 8

before_each() { make_racks; }
after_each() { reconnect n1; }

have_begun() { for node in n{3..8}; do on "$node" test -e /xcatpost/begun || return; done; }

test_the_results_are_those_of_a_direct_run_over_few_connections() {
    local logins through
    head -c 3M /dev/urandom >postscripts/large
    postscript a <<<'sha256sum <large; [[ $NODE != n4 ]]'
    comparable() { jq -cS 'del(.scripts[].seconds)' <<<"$out" | sort; }
    logins=$(logins_on n1)
    run updatenode inner confignics,a --json
    through=$(comparable)
    equal "$status $(results)" '1 n3 changed,n4 failed,n5 changed,n6 changed,n7 changed,n8 changed'
    (($(logins_on n1) - logins < 3))
    untouched n1
    [[ ! -e $(root_of n1)/root/.ssh/id_ed25519 ]]
    mkdir got
    succeeds xdcp inner -P /xcatpost/large got
    for node in n{3..8}; do cmp postscripts/large "got/large._$node"; done
    chdef inner servicenode=
    fails xdsh inner true
    equal "$status" 6
    for node in n{3..8}; do
        ip -n "$node" address flush dev eth2 && ip -n "$node" link set eth2 down
        rm -r "$(root_of "$node")/var/lib/railyard-node"
    done
    chdef inner 'ip=|10.99.1.($1+1)|' servicenode=mgmt
    run updatenode inner confignics,a --json
    equal "$(comparable)" "$through"
}

test_every_host_key_is_checked() {
    rmdef n5
    chdef n3 ip=10.60.0.5
    fails updatenode n3 confignics
    contains "$err" 'n3: unreachable: the host key has changed'
    untouched n5
    sed -i "/^n2,/s/ .*/ $(cut -d' ' -f1,2 /root/.ssh/id_ed25519.pub | sed 's|/|\\/|g')/" /root/.ssh/known_hosts
    fails xdsh n4 true
    contains "$err" 'n4: unreachable: the service node n2 cannot be used: the host key has changed'
    fails updatenode n4 confignics
    run railyard diagnose
    contains "$out" 'fix the service node, not these nodes'
    lacks "$out" makeknownhosts
    chdef n4 servicenode=n2,nowhere
    fails xdsh n4 true
    contains "$err" 'nowhere cannot be used'
    contains "$err" 'at the first attempt, the service node n2 cannot be used: the host key has changed'
}

test_dead_nodes_hold_up_no_other_and_names_are_the_service_nodes_to_look_up() {
    local i
    for i in {1..20}; do ip -n n1 neighbour replace "10.60.7.$i" lladdr 02:00:00:00:07:07 dev eth1; done
    mkdef 'dead[1-20]' groups=dead 'ip=|10.60.7.($1)|' servicenode=n1
    mkdef closed groups=dead servicenode=n1
    echo '10.60.0.7 far' >>"$(root_of n1)/etc/hosts"
    mkdef far groups=inner servicenode=n1
    run xdsh dead,inner --json true
    equal "$status" 21
    equal "$(jq -r 'select(.node != "closed").result' <<<"$out" | uniq -c | xargs)" '7 changed 20 unreachable'
    contains "$(cause_of dead7)" 'no answer on port 22 in 10 s through n1'
    contains "$(cause_of closed)" 'the service node n1 could not connect to closed port 22'
    succeeds nodestat dead1,n3
    equal "$(xargs <<<"$out")" 'dead1: noping n3: sshd'
}

# Each login takes a second, so the queue lasts longer than any one node may wait.
test_a_node_behind_many_dead_ones_gets_its_turn() {
    printf '#!/bin/sh\nsleep 0.5; exec cat /root/.ssh/authorized_keys\n' >"$(root_of n1)/usr/local/bin/keys"
    on n1 chmod go-w,u+x /usr/local{,/bin,/bin/keys}
    on n1 /usr/sbin/sshd -p 2206 -o PidFile=none -o AuthorizedKeysFile=none \
        -o AuthorizedKeysCommand=/usr/local/bin/keys -o AuthorizedKeysCommandUser=root
    on n3 /usr/sbin/sshd -p 2206 -o PidFile=none
    soon bash -c 'exec 3<>/dev/tcp/n1/2206'
    settings 'port = 2206;'
    seq -f 'neighbour replace 10.60.8.%g lladdr 02:00:00:00:07:07 dev eth1' 40 | ip -n n1 -batch -
    mkdef 'dead[1-40]' groups=dead 'ip=|10.60.8.($1)|' servicenode=n1
    succeeds nodestat dead,n3
    equal "$(cut -d' ' -f2 <<<"$out" | uniq -c | xargs)" '40 noping 1 sshd'
}

test_a_service_node_that_freezes_is_named_for_each_of_its_nodes() {
    local running frozen node
    settings 'connect_timeout = 3;'
    xdsh inner --json 'mkdir -p /xcatpost; cd /xcatpost; touch begun; until [ -e go ]; do sleep 0.1; done' >json &
    running=$!
    soon have_begun
    mapfile -t frozen < <(connections_on n1)
    kill -STOP "${frozen[@]}"
    for node in n{3..8}; do on "$node" touch /xcatpost/go; done
    run wait $running
    kill -KILL "${frozen[@]}"
    out=$(<json)
    equal "$status $(results)" '3 n3 failed,n4 changed,n5 failed,n6 changed,n7 failed,n8 changed'
    for node in n3 n5 n7; do contains "$(cause_of $node)" 'the service node n1'; done
}

test_a_service_node_that_dies_fails_exactly_its_nodes() {
    local running node
    postscript waits <<<'touch begun; until [[ -e go ]]; do sleep 0.1; done'
    updatenode inner waits --json >json &
    running=$!
    soon have_begun
    soon is_running 'n[3-8]' waits
    # shellcheck disable=SC2046  # a list of words
    kill -KILL $(connections_on n1)
    soon eval '(($(wc -l <json) == 3))'
    for node in n{3..8}; do on "$node" touch /xcatpost/go; done
    fails wait $running
    out=$(<json)
    equal "$status $(results)" '3 n3 failed,n4 changed,n5 failed,n6 changed,n7 failed,n8 changed'
    contains "$(cause_of n3)" 'while running waits, as the service node n1 was lost'
    succeeds updatenode --retry
}

test_the_next_service_node_takes_over() {
    settings 'connect_timeout = 5;'
    ip link set n1-eth0 down
    fails xdsh n3,n4 --json true
    equal "$(results)" 'n3 unreachable,n4 changed'
    contains "$(cause_of n3)" 'the service node n1 cannot be used'
    fails nodestat n3
    chdef inner servicenode=n1,n2
    succeeds xdsh inner --batch 2 'echo ${SSH_CLIENT%% *}'
    equal "$(cut -d' ' -f2 <<<"$out" | uniq -c | xargs)" '6 10.60.0.2'
    equal "$(wc -l <<<"$err")" 1
    contains "$err" 'xdsh: skipped the service node n1 for n[3-8]: the service node n1 cannot be used'
    contains "$(railyard diagnose)" 'skipped the service node n1 for n[3-8]'
    nodestat n3 &>told1 &
    railyard status --live n3 &>told2 &
    railyard resources n3 &>told3
    wait
    equal "$(cat told[123] | grep -c 'warning: skipped the service node n1 for n3: the service node n1')" 3
    chdef inner servicenode=n2,n1
    succeeds xdsh inner true
    equal "$err" ''
}

test_a_node_that_one_service_node_cannot_reach_is_named() {
    settings 'connect_timeout = 5;'
    chdef inner servicenode=n1,n2
    ip -n n1 route add unreachable 10.60.0.4
    run xdsh inner 'echo ${SSH_CLIENT%% *}'
    ip -n n1 route delete unreachable 10.60.0.4
    equal "$status $(grep 10.60.0.2 <<<"$out")" '0 n4: 10.60.0.2'
    contains "$err" 'skipped the service node n1 for n4: '
    chdef n3 servicenode=no-such.invalid
    fails xdsh n3 true
    contains "$err" 'correct servicenode'
}

test_a_service_node_that_forwards_nothing_is_explained() {
    on n1 /usr/sbin/sshd -p 2205 -o PidFile=none -o AllowTcpForwarding=no
    soon bash -c 'exec 3<>/dev/tcp/n1/2205'
    settings 'port = 2205;'
    fails xdsh n3 true
    contains "$err" 'set AllowTcpForwarding'
}

test_the_watchdog_confirms_through_the_service_node() {
    mkdef -t network rack net=10.60.0.0 mask=255.255.0.0 mtu=1400
    chdef n3 nicips.eth1=10.60.0.3 nictypes.eth1=ethernet nicips.eth2= nictypes.eth2=
    succeeds updatenode n3 'confignetwork -s --no-persist'
    contains "$out" 'under the watchdog'
    ip -n n3 link set eth1 mtu 1500
}

run_tests
