#!/bin/bash
# railyard check reports what a run, makehosts, makedhcp or nodeset would refuse.
# shellcheck disable=SC2016  # Railyard's expressions
# shellcheck source=../boot/lib.sh
. "$(dirname "$0")/../boot/lib.sh"
needs jq

before_each() {
    chdef -t site master=10.1.0.250 "installdir=$PWD" "tftpdir=$PWD/tftp" "xcatconfdir=$PWD"
    mkdef -t network lan net=10.1.0.0 mask=/16
    mkdef n1-n3 groups=all 'ip=|10.1.0.($1)|'
    mkdir postscripts
    succeeds railyard check
}

found() { { railyard check --json || true; } | jq -r "select(.severity == \"${1:-fault}\") | .kind + \" \" + (.objects | join(\",\"))" | sort -u | paste -sd';'; }

# finds 'KIND OBJECTS' COMMAND...: that change brings just that fault. It is undone.
finds() {
    "${@:2}"
    fails railyard check
    equal "$(found)" "$1"
    railyard undo
}

test_a_service_node_that_does_not_exist() {
    finds 'unknown-servicenode n1,n2' chdef n1,n2 servicenode=n3,sn9.invalid
}

test_the_management_nodes_address() {
    echo '10.1.0.250 head' >hosts
    finds 'duplicate-address n1' chdef n1 ip=10.1.0.250
    chdef n1 ip=10.1.0.250
    fails makehosts
    equal "$(head -n 1 hosts)" '10.1.0.250 head'
    chdef -t site master=head
    fails makehosts
    equal "$(head -n 1 hosts) $(found)" '10.1.0.250 head duplicate-address n1'
    chdef n1 -p groups=__mgmtnode
    succeeds railyard check
}

test_one_name_for_two_addresses() {
    finds 'duplicate-name n1' chdef n1 hostnames=n2
    finds 'duplicate-name n1;duplicate-name n2' chdef n1,n2 hostnames=login
    finds 'duplicate-name n1' chdef n1 otherinterfaces=n3:10.1.9.9
    finds 'duplicate-name n1' chdef n1 nicips.eth1=10.1.1.1 nicips.eth2=10.1.2.1 nichostnamesuffixes.eth1=-x nichostnamesuffixes.eth2=-x
    finds 'duplicate-name N2;duplicate-name n2' mkdef N2 groups=all ip=10.1.0.22
    chdef n1 hostnames=n2,fine 'nicips.eth1=10.1.1.1|10.1.1.2'
    fails makehosts n1 # the other node need not be in the range
    equal "$(xargs <hosts)" '10.1.0.1 n1 fine 10.1.1.1 n1-eth1 10.1.1.2 n1-eth1'
}

test_an_images_lists() {
    mkdef -t osimage disk imagetype=linux provmethod=install
    chdef n1,n2 provmethod=disk
    finds 'bad-pkglist n1,n2' chdef -t osimage disk "pkglist=$PWD/absent"
    echo "$PWD/motd -> (n2) /etc/motd" >list
    chdef -t osimage disk "synclists=$PWD/list"
    equal "$(found)" 'bad-synclist n2;no-syncfiles n1,n2'
    touch motd
    chdef -t group all postscripts=syncfiles
    succeeds railyard check
    finds 'unknown-image n3' chdef n3 provmethod=gone
    finds 'bad-synclist n1' rmdef n2
}

test_a_source_that_is_missing_is_missing_for_every_node() {
    echo "$PWD/absent -> /etc/motd" >list
    mkdef -t osimage disk imagetype=linux provmethod=install "synclists=$PWD/list"
    finds 'bad-synclist n1,n2,n3' chdef all provmethod=disk postscripts=syncfiles
}

test_variables_with_which_no_script_can_start() {
    printf 'clustersite:\n objtype=site\n banner=%0200000d\n' 0 | chdef -z
    equal "$(found)" 'large-environment n1,n2,n3'
    railyard undo
    { echo netname,net,mask && seq 0 9999 | awk '{ printf "net%d,10.%d.%d.0,/24\n", $1, 100 + $1 / 256, $1 % 256 }'; } >networks.csv
    finds 'large-environment n1,n2,n3' tabrestore -a networks.csv
}

test_what_makedhcp_and_nodeset_refuse() {
    make_image compute "$PWD/image"
    chdef all 'mac=|02:00:00:00:00:0($1)|' netboot=xnba provmethod=compute
    succeeds railyard check
    finds 'cannot-boot n1' chdef n1 netboot=yaboot
    finds 'cannot-boot n2' chdef n2 serialport=0
    finds 'cannot-boot n3' chdef n3 mac=
    finds 'bad-dhcp makedhcp' chdef -t network lan dynamicrange=10.2.0.1-10.2.0.9
    finds 'bad-dhcp n1' chdef n1 'mac=02:00:00:00:00:01|02:00:00:00:01:01!nowhere.invalid'
    finds 'missing-script nodeset' chdef n1 prescripts-begin=absent
    rm image/kernel
    equal "$(found)" 'cannot-boot n1,n2,n3'
    [[ ! -e tftp ]]
}

test_one_cause_gives_one_finding() {
    mkdef -t network rail net=10.2.0.0 mask=/16
    mkdef 'c[001-600]' groups=compute
    succeeds chdef -t group compute 'nicips.ib0=|10.3.($1/250).($1%250+1)|' nicnetworks.ib0=rail nictypes.ib0=infiniband
    equal "$(wc -l <<<"$err")" 1
    fails railyard check
    equal "$(wc -l <<<"$out")" 1
    contains "$out" 'fault: c[001-600]: ib0: '
    contains "$out" '(shown for c001; the others have the same problem)'
    chdef -t group compute 'nicips.ib0=|10.2.($1%300/250).($1%300%250+1)|'
    equal "$(railyard check | grep -c .)" 1
}

test_a_hosts_file_that_is_out_of_date() {
    echo '10.1.0.1 n1 kept-by-hand' >hosts
    equal "$(found note)" ''
    makehosts -l
    equal "$(found note)" ''
    chdef n1 ip=10.1.0.11
    mkdef n4 groups=all ip=10.1.0.4
    equal "$(found note)" 'out-of-date n1,n4'
    makehosts
    rmdef n2
    equal "$(found note)" 'out-of-date n2'
    makehosts -n
    equal "$(found note)" ''
}

test_the_name_localhost() { finds 'duplicate-name n1' chdef n1 hostnames=LocalHost; }


test_one_fault_does_not_hide_another() {
    mkdef -t network other net=10.250.0.0 mask=255.255.0.0
    mkdef lost groups=all ip=10.251.0.5 'postscripts=syslog "a, b"'
    fails railyard check lost
    contains "$out" 'is outside every network'
    contains "$out" 'is not closed'
}

run_tests
