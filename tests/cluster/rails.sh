#!/bin/bash
# ppping on Ethernet links, and what the store keeps of the rails.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_cluster 4

before_each() { define_nodes; }

test_ppping_blames_the_node_at_fault() {
    succeeds updatenode all confignetwork
    succeeds ppping all -i eth1
    equal "$out" 'n[1-4]: eth1: ping on data at MTU 1500'
    ip link set n2-eth1 mtu 1400
    ip -n n4 address add 10.50.0.3/32 dev eth1
    run ppping all -i eth1 --all
    ip link set n2-eth1 mtu 1500
    equal "$status $(wc -l <<<"$out")" '1 3'
    contains "$out" 'n[1,4]: eth1: ping on data'
    contains "$out" 'n2: eth1: noping: small packets get through, but not those of its MTU, 1500'
    contains "$out" "n3: eth1: noping: duplicate address: $(ip -n n4 -j link show eth1 | jq -r '.[0].address') also has 10.50.0.3"
}

test_ppping_says_what_it_could_not_test() {
    fails ppping all
    contains "$err" 'name the NICs to test with -i'
    mkdef -t network six net=fd00:50:: mask=/64
    chdef n1 nicips.eth1=fd00:50::1 && chdef n2 nicips.eth1=fd00:50::2
    succeeds updatenode n1-n3 confignetwork
    fails ppping all -i eth1 --json
    equal "$(results)" 'n1 ok,n2 ok,n3 failed,n4 failed'
    contains "$(cause_of n3)" 'not tested: the noderange has no other working node'
    equal "$(cause_of n4)" 'it is down'
    fails ppping n1 -i eth7
    equal "$out" 'n1: eth7: it has no address in nicips'
}

# store_rails NODE FABRIC FABRIC: as if the node had reported its two rails on these fabrics.
store_rails() {
    local rail='{"nic":"ib%d","network":"rail%d","group":"%d","state":"up","adapter":"mlx5_0","port":%d,"guid":"0x%016x","subnet_prefix":"0xfe80000000000000","sm_guid":"0x%016x","read_at_ms":5}'
    # shellcheck disable=SC2059  # the format is above
    sqlite3 "$RAILYARD_STATE/railyard.db" "CREATE TABLE IF NOT EXISTS railyard_rails (_order INTEGER PRIMARY KEY, name TEXT, value TEXT);
        INSERT INTO railyard_rails (name, value) VALUES ('$1', '$(printf "[$rail,$rail]" 0 0 0 1 "${1#n}0" "$2" 1 1 1 2 "${1#n}1" "$3")')"
}

test_the_rails_follow_their_node() {
    needs sqlite3
    store_rails n1 1 2 && store_rails n2 1 2 && store_rails n3 2 1
    chdef -t node -o n3 -n n9
    mkdir dump && dumpxCATdb -p dump
    rmdef n2
    contains "$(railyard status)" 'n9: rail0 is split evenly between fabrics'
    rm -r "$RAILYARD_STATE"
    restorexCATdb -p dump
    succeeds railyard status
    contains "$out" 'n9: wrong fabric: ib0 and ib1 are swapped'
    equal "$(railyard status --json | jq -r 'select(.health == "degraded").node')" n9
}

full_only test_ppping_says_what_it_could_not_test test_the_rails_follow_their_node
run_tests
