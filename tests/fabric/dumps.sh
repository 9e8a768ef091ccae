#!/bin/bash
# railyard fabric on saved dumps: the forms that real fabrics give them, and what it remembers.
# shellcheck disable=SC2016  # awk's fields and xCAT's expressions
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

before_each() { build_cluster 1 3 4 2; }

cable() { printf '%s\t%s\t%s\t%s\t%s\n' "${@:2}" >>"cables$1"; }
swap() {
    edit 0 "\$3 ~ /^($1) / { sub(/_0/, \"_1\", \$3) }"
    edit 1 "\$3 ~ /^($1) / { sub(/_1/, \"_0\", \$3) }"
}
health() { railyard status --json "$1" | jq -r .health; }
port_guid() { sed -n "/^Ca.*\"$2\"/{n;s/^\[1\](\([0-9a-f]*\)).*/0x\1/p}" "dump$1"; }

test_healthy_nodes_are_counted_and_not_listed() {
    judge
    equal "$status $out" "0 rail0: 12 of 12 nodes healthy, 5 switches, from dump0
rail1: 12 of 12 nodes healthy, 5 switches, from dump1"
    swap n8
    judge
    equal "$status $out" "1 fault: n8 ib0: it is cabled to r1leaf1 port 4, which is on the fabric of rail1 and not of rail0; ib0 and ib1 are swapped
fault: n8 ib1: it is cabled to r0leaf1 port 4, which is on the fabric of rail0 and not of rail1; ib0 and ib1 are swapped
rail0: 11 of 12 nodes healthy, 5 switches, from dump0
rail1: 11 of 12 nodes healthy, 5 switches, from dump1"
}

test_one_fabric_alone_shows_a_swap_and_says_what_was_not_swept() {
    swap n8
    write_dumps
    run railyard fabric --json --topology dump0
    faults_are 'wrong-fabric n8 ib1 r0leaf1 4' 'missing n8 ib0 - -'
    contains "$out" 'the fabric of rail1 was not swept'
}

test_when_half_the_nodes_are_swapped_the_last_sweep_decides() {
    finds
    swap 'n[1-6]'
    judge --json
    equal "$(listed fault | cut -d' ' -f1,2 | uniq | xargs)" "$(echo wrong-fabric\ n{1..6})"
}

test_both_rails_on_one_fabric_or_in_one_network() {
    chdef -t group ib 'nicips.ib1=|n(\d+)|10.20.9.($1)|'
    finds
    swap n2
    finds 'wrong-fabric n2 ib0 r1leaf0 2' 'wrong-fabric n2 ib1 r0leaf0 2'
    rm -r state
    build_cluster 1 3 4 2
    edit 1 '$3 !~ / / { next } { $1 = "r0" substr($1, 3); $2 += 6 }'
    cat cables0 cables1 | fattree dump >both
    succeeds railyard fabric --topology both
    equal "$out" 'rail0+rail1: 12 of 12 nodes healthy, 5 switches, from both'
}

test_rails_under_a_bond_or_a_partition_are_expected_too() {
    mkdef n13 groups=all nictypes.ib{0,1}=infiniband nictypes.bond0=bond 'nicdevices.bond0=ib0|ib1' nicips.bond0=10.20.8.1
    mkdef n14 groups=all nictypes.ib{0,1,1.8001}=infiniband nicips.ib1.8001=10.21.8.1
    cable 0 r0leaf0 7 'n13 mlx5_0' 1 4xHDR
    cable 0 r0leaf1 7 'n13 mlx5_1' 1 4xHDR
    finds 'missing n14 ib1 - -'
}

test_adapters_have_many_names() {
    edit 0 '{ sub(/^n1 mlx5_0/, "N1.hpc.example HCA-1", $3); sub(/^n2 mlx5_0/, "n2 mlx5_2", $3); sub(/^n3 .*/, "n3 ibp9s0", $3) }'
    edit 1 '{ sub(/^n1 mlx5_1/, "N1.hpc.example HCA-2", $3); sub(/^n2 mlx5_1/, "n2 mlx5_10", $3); sub(/^n3 .*/, "n3 ibp59s0", $3) }'
    edit 0 '$3 ~ /^n4 / { $3 = "n4 mlx4_0" }'
    edit 1 '$3 ~ /^n4 / { $3 = "n4 mlx4_0"; $4 = 2 }'
    finds
    equal "$(listed note)" ''
    chdef n2 nicextraparams.ib0=HCA=mlx5_10 nicextraparams.ib1=HCA=mlx5_2
    finds 'wrong-fabric n2 ib0 r1leaf0 2' 'wrong-fabric n2 ib1 r0leaf0 2'
}

test_an_adapter_that_names_no_host_is_known_by_its_guid() {
    edit 0 '{ sub(/^n5 .*/, "MT4123 ConnectX6 Mellanox Technologies", $3); sub(/^n6 .*/, "localhost HCA-1", $3) }'
    finds
    contains "$(listed note)" 'unidentified n5 ib0'
    contains "$out" '"healthy":10'
    chdef n5 "nicextraparams.ib0=GUID=$(port_guid 0 'MT4123.*')"
    edit 0 '$3 ~ /^n7 / { next } $3 ~ /^MT/ { $5 = "4xFDR" }'
    finds 'slow-link n5 ib0 r0leaf1 1' 'missing n6 ib0 - -' 'missing n7 ib0 r0leaf1 3'
}

test_what_the_nodes_have_reported_names_their_ports_and_odd_firmware() {
    local n
    edit 0 '$3 ~ /^n5 / { $3 = "localhost HCA-1"; $5 = "1xHDR" }'
    write_dumps
    dumpxCATdb -p saved
    for n in 1 2 3 5; do
        jq -n --arg node n$n --arg guid "$(port_guid 0 "$([[ $n == 5 ]] && echo localhost || echo n$n) .*")" \
            --arg firmware "20.$((n == 2 ? 9 : 43)).1014" \
            '["railyard_rails", $node, [{nic: "ib0", adapter: "mlx5_0", port: 1, guid: $guid, firmware: $firmware}]]'
    done | jq -s '{version: 1, state: ., host_keys: []}' >saved/x_teal-railyard.json
    restorexCATdb -p saved
    finds 'slow-link n5 ib0 r0leaf1 1'
    equal "$(listed note)" 'firmware n2 ib0 r0leaf0 2'
    contains "$out" 'it has the firmware 20.9.1014, and similar adapters have 20.43.1014'
}

test_split_ports_and_the_parts_of_a_switch_raise_no_alarm() {
    edit 0 '$1 == "r0leaf0" && $2 <= 3 { $2 += 10; $5 = "2xHDR" }'
    cable 0 r0leaf0 81 'Mellanox Technologies Aggregation Node' 1 4xSDR
    cable 0 r0spine0 9 'ufm1 mlx5_0' 1 4xHDR
    edit 1 '{ $5 = $3 ~ / / ? "4xNDR" : "4xXDR" }'
    finds
    equal "$(listed note)" 'undefined-host - - r0spine0 9'
    edit 0 '$3 ~ /^n2 / { $5 = "1xHDR" }'
    edit 1 '$1 == "r1leaf2" && $2 == 5 { $5 = "4xNDR" }'
    finds 'slow-link n2 ib0 r0leaf0 12' 'slow-link - - r1leaf2 5'
    contains "$out" 'runs at 4xNDR, but similar links run at 4xXDR'
}

test_a_chassis_and_a_router() {
    run railyard fabric --json --topology "$TESTS_DIR/fuzz/management/ibnetdiscover/chassis" n1-n3
    faults_are 'slow-link n3 ib0 Director L01 3'
    contains "$out" 'Director L01 port 3 (external port 12) runs at 4xFDR10, but similar links run at 4xFDR'
}

test_a_fabric_without_lids_has_no_subnet_manager() {
    write_dumps
    sed -i 's/lid [0-9]*/lid 0/g' dump0
    sed -i '/^Ca.*"n2 /{n;s/# lid [0-9]*/# lid 65535/}' dump1
    run railyard fabric --json --topology dump0 --topology dump1
    faults_are 'no-subnet-manager - - r0leaf0 -' 'no-lid n2 ib1 r1leaf0 2'
}

test_switches_of_one_name_are_told_apart_and_a_new_one_is_no_fault() {
    edit 0 '{ sub(/^r0leaf/, "Quantum~", $1) }'
    finds
    edit 0 '$1 == "Quantum~1" { $1 = "Quantum~new" }'
    finds
    [[ $(listed note) == 'switch-replaced - - Quantum 0x02'*' -' ]]
    finds
    equal "$(listed note)" ''
}

test_a_spine_that_is_gone_is_a_fault_until_that_is_accepted() {
    finds
    edit 0 '$3 == "r0spine1" { next }'
    finds 'switch-gone - - r0spine1 -'
    judge --accept --dry-run
    finds 'switch-gone - - r0spine1 -'
    judge --accept
    equal "$status" 0
    contains "$out" 'note: the switch r0spine1 is gone; it was cabled to r0leaf0 port 6 (accepted)'
    finds
}

test_an_accepted_oddity_is_a_fault_again_when_it_gets_worse() {
    rm -r state
    build_cluster 1 3 4 3
    edit 0 '$3 ~ /^n1 / { $5 = "4xEDR" } $1 == "r0leaf2" && $2 == 7 { next } $3 ~ /^n2 / { next }'
    judge --json --accept
    faults_are 'missing n2 ib0 - -'
    rmdef n2
    finds
    edit 0 '$3 ~ /^n1 / { $5 = "4xFDR" } $1 == "r0leaf2" && $2 == 6 { next }'
    finds 'slow-link n1 ib0 r0leaf0 1' 'few-uplinks - - r0leaf2 '{6,7}
}

test_links_that_all_became_slower_are_found() {
    finds
    edit 0 '$3 == "r0spine0" || $3 == "r0spine1" { $5 = "4xEDR" }'
    finds 'slow-link - - r0leaf'{0,1,2}' '{5,6}
}

test_a_cable_between_the_rails_joins_them() {
    finds
    { cat cables0 cables1 && printf 'r0spine0\t7\tr1spine0\t7\t4xHDR\n'; } | fattree dump >joined
    for _ in 1 2; do
        run railyard fabric --json --topology joined
        [[ $(listed fault) == 'joined-fabrics - - r'?'spine0 7' ]]
    done
    finds
}

test_a_noderange_hides_nothing_from_the_next_sweep() {
    finds
    edit 0 '$3 ~ /^n2 / { $2 = 7 } $3 ~ /^n3 / { next }'
    judge --json n1,n3
    faults_are 'missing n3 ib0 r0leaf0 3'
    chdef -t site excludenodes=n3
    finds 'moved n2 ib0 r0leaf0 7'
}

test_status_shows_the_faults_until_a_sweep_finds_them_mended() {
    edit 0 '$3 ~ /^n2 / { $5 = "1xHDR" } $3 ~ /^n[34] / { next } $1 == "r0leaf1" && $2 == 5 { next }'
    judge
    succeeds railyard status
    contains "$out" 'n2 ib0: the link at r0leaf0 port 2 runs at 1xHDR'
    contains "$out" 'n[3-4] ib0: it is missing'
    contains "$out" 'r0leaf1 has 1 uplink, and similar leaves have 2'
    equal "$(health n1) $(health n2) $(health n3)" 'unknown degraded degraded'
    succeeds railyard fabric --topology dump1
    chdef n3 status=booted "statustime=$(date -d '1 hour' '+%m-%d-%Y %T')"
    equal "$(health n2) $(health n3)" 'degraded good'
    dumpxCATdb -p saved
    RAILYARD_STATE=$WORK/other restorexCATdb -p saved
    equal "$(RAILYARD_STATE=$WORK/other health n2)" degraded
    fattree cables 0 1 3 4 2 >cables0
    finds
    equal "$(health n2)" unknown
    succeeds railyard status
    lacks "$out" leaf
}

test_a_node_that_was_powered_off_is_a_note() {
    chdef n3 status=powering-off
    edit 0 '$3 ~ /^n3 / { next }'
    finds
    equal "$(listed note)" 'missing n3 ib0 - -'
}

test_an_old_dump_is_judged_but_not_stored() {
    finds
    edit 0 '$3 ~ /^n2 / { $2 = 7; $5 = "1xHDR" }'
    fattree dump <cables0 | sed 's/generated on .*/generated on Tue May  8 17:32:08 2007/' >old
    run railyard fabric --json --topology old
    faults_are 'slow-link n2 ib0 r0leaf0 7'
    contains "$err" 'a later sweep is on record'
    equal "$(health n2)" unknown
}

test_a_dump_may_be_saved_in_any_way() {
    local clean
    swap n8
    judge --json --dry-run
    clean=$(listed fault)
    { echo '[root@n1 ~]# ibnetdiscover' && expand dump0 dump1 | sed 's/^/  /; s/$/ \r/'; } | iconv -t UTF-16 >pasted
    run railyard fabric --json --topology - <pasted
    equal "$(listed fault)" "$clean"
}

test_a_bad_dump_is_refused_and_stores_nothing() {
    refused() {
        fails railyard fabric --topology dump1 --topology "$1"
        contains "$err" "$2"
        equal "$out" ''
    }
    edit 1 '$3 ~ /^n2 / { next }'
    write_dumps
    head -n -1 dump0 >short
    refused short 'is cut short'
    head -c -20 dump0 >short
    refused short "short:$(wc -l <dump0): this is not how ibnetdiscover lists a cable"
    refused dump1 'give each fabric once'
    echo "CA 4 1 0x0002c9030004e5b1 4x HDR - SW 2 1 0x0002c9020042ea60 ( 'n1' - 'leaf' )" >ports
    refused ports 'without -p'
    refused absent 'No such file'
    fails railyard fabric --topology dump1 --html no/such/page
    equal "$(health n2)" unknown
}

test_descriptions_stay_text() {
    cable 0 r0leaf0 7 $'</script>"# \e[2J\xff\xe2\x80\xae x' 1 4xHDR
    judge --html page
    contains "$out" '"</script>"# ?[2J?\xe2\x80\xae x" at r0leaf0 port 7 names no host'
    equal "$(grep -o '</script>' page | wc -l)" 2
    finds
}

run_tests
