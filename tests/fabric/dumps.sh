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

# store_reports: reads [NODE, [RAIL...]] for each node, as if the nodes had reported those rails.
store_reports() {
    dumpxCATdb -p saved </dev/null
    jq -s '{version: 1, state: map(["railyard_rails"] + .), host_keys: []}' >saved/x_teal-railyard.json
    restorexCATdb -p saved
}

# report_port NODE NIC RAIL ADAPTER [MORE]: prints a report of one rail, for store_reports.
report_port() {
    local leaf
    leaf=$(sed -n "/^Ca.*\"$1 $4\"/{n;s/.*\"S-\([0-9a-f]*\)\".*/0x\1/p}" "dump$3")
    jq -n --arg node "$1" --arg nic "$2" --arg adapter "$4" --arg leaf "$leaf" --arg guid "$(port_guid "$3" "$1 $4")" \
        "[\$node, [{nic: \$nic, adapter: \$adapter, port: 1, guid: \$guid, good_switch_guid: \$leaf, ${5:-}}]]"
}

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
    for n in 1 2 3 5; do
        jq -n --arg node n$n --arg guid "$(port_guid 0 "$([[ $n == 5 ]] && echo localhost || echo n$n) .*")" \
            --arg firmware "20.$((n == 2 ? 9 : 43)).1014" \
            '[$node, [{nic: "ib0", adapter: "mlx5_0", port: 1, guid: $guid, firmware: $firmware}]]'
    done | store_reports
    finds 'slow-link n5 ib0 r0leaf1 1'
    equal "$(listed note)" 'firmware n2 ib0 r0leaf0 2'
    contains "$out" 'it has firmware 20.9.1014, but similar adapters have 20.43.1014'
}

add_gpu_node() {
    local i
    mkdef gpu1 groups=all nictypes.ib0=infiniband nicips.ib0=10.20.8.1
    for i in {0..7}; do cable 0 r0leaf$((i % 3)) $((7 + i / 3)) "gpu1 mlx5_$i" 1 4xHDR; done
}

test_a_node_with_eight_ports_and_one_address() {
    add_gpu_node
    finds
    edit 0 '$3 ~ /^gpu1 mlx5_[04]/ { next }'
    for _ in 1 2; do finds 'missing gpu1 ib0 r0leaf0 7' 'lost-link gpu1 - r0leaf1 8'; done
    contains "$out" 'the link from r0leaf1 port 8 to gpu1 mlx5_4 port 1 is down'
    cable 0 r0leaf0 7 'gpu1 mlx5_0' 1 4xHDR
    judge --accept
    finds
    edit 0 '$3 ~ /^gpu1 / { next }'
    finds 'missing gpu1 ib0 r0leaf0 7'
}

test_a_reported_rail_is_not_taken_for_another_port() {
    add_gpu_node
    write_dumps
    report_port gpu1 ib0 0 mlx5_0 | store_reports
    edit 0 '$3 ~ /^gpu1 mlx5_[02-7]/ { next }'
    finds 'missing gpu1 ib0 - -'
}

test_nodes_without_addresses_and_other_hosts_are_missed_too() {
    chdef -t group ib nicips.ib{0,1}=
    cable 0 r0leaf0 7 'oss1 mlx5_0' 1 4xHDR
    judge
    contains "$out" 'dump0: 12 of 12 nodes healthy'
    edit 0 '$3 ~ /^(n2|oss1) / { next }'
    finds 'lost-link n2 - r0leaf0 2'
    equal "$(listed note)" 'lost-link - - r0leaf0 7'
    contains "$out" '"nodes":12,"healthy":11'
}

test_a_rail_that_has_lost_all_its_nodes_is_a_fault() {
    finds
    edit 1 '$3 ~ / / { next }'
    judge --json
    equal "$status $(listed fault | grep -c '^missing n[0-9]* ib1 r1leaf')" '1 12'
}

test_an_adapter_keeps_its_node_while_it_names_no_host() {
    finds
    sed -i 's/"n5 mlx5_0"/"MT4123 ConnectX6 Mellanox Technologies"/' dump0
    for _ in 1 2; do
        succeeds railyard fabric --topology dump0 --topology dump1
        lacks "$out" note
    done
}

test_one_dump_alone_keeps_the_nics_of_the_last_sweep() {
    edit 0 '{ sub(/mlx5_0/, "mlx5_1", $3) }'
    edit 1 '{ sub(/mlx5_1/, "mlx5_2", $3) }'
    finds
    succeeds railyard fabric --topology dump0
    contains "$out" 'rail0: 12 of 12'
}

test_cabling_that_configib_has_accepted_is_right() {
    edit 0 '$3 ~ /^n[12] / { next }'
    printf 'island\t%s\t%s\t1\t4xHDR\n' 1 'n1 mlx5_0' 2 'n2 mlx5_0' | fattree dump >dump2
    for n in n1 n2; do report_port $n ib0 2 mlx5_0 'accepted: true'; done | store_reports
    finds
    contains "$out" 'the fabric of rail0 at n1 was not swept'
    judge --json --topology dump2
    faults_are
    printf 'island\t1\tn1 mlx5_0\t1\t4xHDR\n' | fattree dump >dump2
    judge --json --topology dump2
    faults_are 'missing n2 ib0 island 2'
}

test_two_nodes_back_to_back() {
    rmdef n3-n12
    for rail in 0 1; do printf 'n1 mlx4_0\t%s\tn2 mlx4_0\t%s\t4xFDR\n' $((rail + 1)){,} >cables$rail; done
    finds
    edit 1 '{ $5 = "1xFDR" }'
    judge --json
    [[ $(listed fault) == 'slow-link n'[12]' ib1 n'[12]' mlx4_0 2' ]]
    judge --json --topology dump1
    contains "$err" 'both show the GUID'
}

test_leaves_for_storage_and_for_slower_adapters_are_notes() {
    rm -r state
    build_cluster 1 3 4 4
    edit 0 '$1 == "r0leaf2" && $3 ~ / / { $5 = "2xHDR" }'
    cable 0 store 1 'oss1 mlx5_0' 1 4xHDR
    cable 0 store 5 r0spine0 4 4xHDR
    cable 0 store 6 r0spine1 4 4xHDR
    finds
    equal "$(listed note | xargs)" 'few-uplinks - - store - slow-link - - r0leaf2 - undefined-host - - store 1'
    edit 0 '$3 ~ /^n9 / { $5 = "2xEDR" } $1 == "store" && $2 == 6 { next }'
    finds 'slow-link n9 ib0 r0leaf2 1' 'lost-link - - store 6'
}

test_the_leaves_of_a_director_are_not_like_other_leaves() {
    edit 0 '$1 == "r0leaf2" && $2 == 6 { next } $1 == "r0leaf2" && $2 == 5 { $5 = "4xEDR" }'
    fattree dump <cables0 | awk -v RS= -v ORS='\n\n' \
        '/\nSwitch[^\n]*"r0(spine|leaf[01])/ { sub(/sysimgguid=0x[0-9a-f]*/, "sysimgguid=0x1") } 1' >director
    run railyard fabric --json --topology director
    faults_are
}

test_complaints_may_be_saved_after_the_dump() {
    write_dumps
    echo 'query_smp.c:197; umad (DR path slid 0; dlid 0; 0,1,7 Attr 0x11:0) bad status 110; Connection timed out' >>dump0
    run railyard fabric --json --topology dump0
    faults_are 'no-answer - - r0leaf0 7'
}

test_accepting_forgets_a_fabric_that_is_gone() {
    printf 'old\t1\toss1 mlx5_0\t1\t1xSDR\n' | fattree dump | sed 's/lid [0-9]*/lid 0/g' >$'old\xff'
    fails railyard fabric --topology $'old\xff'
    finds
    succeeds railyard status
    contains "$out" 'no subnet manager runs on the fabric of old?'
    judge --accept
    succeeds railyard status
    lacks "$out" old
}

test_split_ports_and_the_parts_of_a_switch_raise_no_alarm() {
    edit 0 '$1 == "r0leaf0" && $2 <= 3 { $2 += 10; $5 = "2xHDR" }'
    cable 0 r0leaf0 81 'Mellanox Technologies Aggregation Node' 1 4xSDR
    cable 0 r0leaf1 81 'Mellanox Technologies Aggregation Node~2' 1 4xHDR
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

test_a_node_that_is_off_or_an_optional_rail_is_a_note() {
    chdef n3,n4 status=powering-off
    chdef n5 nicextraparams.ib0=OPTIONAL=yes
    edit 0 '$3 ~ /^n[345] / { next }'
    edit 1 '$3 ~ /^n3 / { next }'
    finds 'missing n4 ib0 - -'
    equal "$(listed note | xargs)" 'missing n3 ib0 - - missing n3 ib1 - - missing n5 ib0 - -'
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
    fails railyard fabric --from n1,-n1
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

full_only test_one_fabric_alone_shows_a_swap_and_says_what_was_not_swept \
    test_when_half_the_nodes_are_swapped_the_last_sweep_decides \
    test_both_rails_on_one_fabric_or_in_one_network \
    test_rails_under_a_bond_or_a_partition_are_expected_too \
    test_an_adapter_that_names_no_host_is_known_by_its_guid \
    test_a_reported_rail_is_not_taken_for_another_port \
    test_nodes_without_addresses_and_other_hosts_are_missed_too \
    test_a_rail_that_has_lost_all_its_nodes_is_a_fault \
    test_an_adapter_keeps_its_node_while_it_names_no_host \
    test_one_dump_alone_keeps_the_nics_of_the_last_sweep \
    test_two_nodes_back_to_back \
    test_the_leaves_of_a_director_are_not_like_other_leaves \
    test_complaints_may_be_saved_after_the_dump \
    test_accepting_forgets_a_fabric_that_is_gone \
    test_split_ports_and_the_parts_of_a_switch_raise_no_alarm \
    test_a_fabric_without_lids_has_no_subnet_manager \
    test_switches_of_one_name_are_told_apart_and_a_new_one_is_no_fault \
    test_an_accepted_oddity_is_a_fault_again_when_it_gets_worse \
    test_links_that_all_became_slower_are_found \
    test_a_noderange_hides_nothing_from_the_next_sweep \
    test_a_node_that_is_off_or_an_optional_rail_is_a_note \
    test_an_old_dump_is_judged_but_not_stored

run_tests
