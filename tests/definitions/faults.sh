#!/bin/bash
# Bad data is refused or found, and faults that administrators met in xCAT stay mended.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
needs jq

fabric() {
    mkdef -t network fabric net=10.60.0.0 mask=255.255.0.0
}

kinds() {
    { railyard check --json "$@" || true; } | jq -r .kind | sort -u | paste -sd ' '
}

test_malformed_values_are_refused_whole() {
    mkdef n1 groups=all
    for value in nicips.ib0=10.60.0.07 ip=10.1 mac=02:00:00 nictypes.ib0=myrinet \
        nicextraparams.ib0=MTU=big 'ip=|n(\d+|1|' 'rack=|(system("id"))|' 'nicips.ib0=::1,ib1!::2' \
        $'room=\xe9' $'room=\e[2J' 'groups=a b'; do
        fails chdef n1 os=changed "$value"
        contains "$err" "n1: ${value%%=*}"
    done
    fails chtab node=n1 hosts.ip=1.2.3.256
    contains "$err" "n1: hosts.ip: '1.2.3.256' is not an IP address"
    fails mkdef -t network bad net=10.0.0.0 mask=255.0.255.0
    contains "$err" "bad: mask: '255.0.255.0' is not a "
    fails mkdef 'n 2' groups=all
    contains "$err" "'n 2' is not a host name"
    equal "$(nodels) $(tabdump networks | wc -l)" 'n1 1'
    equal "$(lsdef n1)" $'Object name: n1\n    groups=all'
}

test_unusual_values_are_legal() {
    succeeds mkdef n1 groups=all 'mac=ab:cd:ef:12:34:56!n1-a|02:00:00:00:00:02!*NOIP*' \
        nictypes.ib0=OmniPath nictypes.bmc=bmc nictypes.eth9=unused 'tftpserver=<xcatmaster>'
    succeeds mkdef -t route out net=default gateway=10.0.0.1
    succeeds chdef -t network -o ib0 mask=255.255.0.0 net=10.60.1.1
    contains "$err" 'is used as 10.60.0.0'
    equal "$(gettab netname=ib0 networks.net)" 10.60.1.1
    succeeds chdef n1 tftpdir=/srv/boot/
    contains "$err" 'read as an expression'
}

test_a_rule_that_collides_with_a_fixed_address() {
    mkdef 'n[08-09]' groups=compute
    mkdef login1 groups=login ip=10.50.0.9
    # shellcheck disable=SC2016
    succeeds chdef -t group compute 'ip=|10.50.0.($1)|'
    contains "$err" 'n09: ip: 10.50.0.9 is also ip of login1'
    succeeds chdef n08 hostnames=alias
    equal "$err" '' # only what a write brings is warned of
    fails makehosts
    equal "$(<hosts)" '10.50.0.8 n08 alias'
}

test_strict_refuses_what_it_would_warn_of() {
    fabric
    echo 'strict = true;' >>"$RAILYARD_CONFIG"
    fails mkdef n1 groups=all nicips.ib0=10.61.0.1 nicnetworks.ib0=fabric
    contains "$err" 'outside network fabric'
    equal "$(nodels)" ''
    succeeds mkdef n1 groups=all nicips.ib0=10.60.0.1 nicnetworks.ib0=fabric
    fails rmdef -t network fabric
}

test_joining_a_group_is_checked() {
    mkdef n1,n2 groups=all
    chdef -t group fixed ip=10.0.0.1
    succeeds chdef all -p groups=fixed
    contains "$err" 'is also ip of n2'
}

# shellcheck disable=SC2016
test_a_change_is_judged_for_each_node_that_it_reaches() {
    fabric
    mkdef -t network low net=10.60.0.0 mask=255.255.255.252
    mkdef n1,n2,n5 groups=all
    chdef -t group all 'nicips.ib0=|10.60.0.($1)|' nictypes.ib0=infiniband
    succeeds chdef -t group all nicnetworks.ib0=low
    contains "$err" 'n5: ib0: 10.60.0.5 is outside'
    succeeds chdef all nictypes.br0=bridge nicdevices.br0=ib0
    contains "$err" 'n[1-2,5]: br0: IPoIB'
}

test_check_finds_each_kind() {
    fabric
    mkdef clean groups=all ip=10.60.9.1 nicips.ib0=10.60.9.1 nictypes.ib0=infiniband nictypes.ib1=infiniband
    succeeds railyard check
    equal "$out" ''
    local count=0 kind words
    while read -r kind words; do
        read -ra words <<<"$words"
        mkdef "n$((++count))" groups=all "${words[@]}"
        equal "$(kinds "n$count")" "$kind"
    done <<'END'
duplicate-address nicips.ib0=10.60.9.1
outside-network nicips.ib0=10.61.0.1 nicnetworks.ib0=fabric
reserved-address nicips.ib0=10.60.255.255
reserved-address ip=10.60.0.0
no-network ip=10.99.0.1
unknown-network nicips.ib0=10.60.0.2 nicnetworks.ib0=fabrik
nic-typo nicips.eth0=10.60.0.3 nictypes.etn0=ethernet
nic-typo nicips.eno2=10.60.0.4 nichostnamesuffixes.eno2:=-x
impossible-stack nictypes.ib0=infiniband nictypes.br0=bridge nicdevices.br0=ib0
impossible-stack nictypes.a=bond nictypes.b=bond nicdevices.a=b nicdevices.b=a
expression-mismatch rack=|cn(\d+)|r($1)|
bad-expression rack=|($1/0)|
bad-value ip=|10.60.0.($1+300)|
missing-script postscripts=absent
unknown-route routenames=absent
unknown-image provmethod=absent
END
    mkdef m1,m2 groups=all mac=02:00:00:00:00:0a
    chdef m2 mac=02-00-00-00-00-0A
    fails railyard check m2
    contains "$out" 'm2: mac: 02-00-00-00-00-0A is also the MAC of m1'
    mkdef -t network inner net=10.60.9.0 mask=255.255.255.0
    mkdef -t route maskless net=10.9.0.0 gateway=10.60.0.9
    equal "$(kinds n3)" 'incomplete overlapping-networks reserved-address'
}

test_check_lists_what_will_not_carry_over() {
    mkdir postscripts
    echo 'true' >postscripts/configib
    echo '/xcatpost/getcredentials.awk ssh_root_key' >postscripts/report
    chdef -t site "installdir=$PWD"
    chtab priority=1 policy.rule=allow
    mkdef n1 groups=all 'postscripts=configib,report now'
    succeeds railyard check
    equal "$(kinds)" 'calls-xcatd not-enforced shadowed-script'
    printf 'true\r\n' >postscripts/configib
    chdef n1 postscripts=./configib provmethod=image
    mkdef -t osimage image "synclists=$PWD/list"
    echo '/etc/motd /etc/motd' >list
    fails railyard check
    contains "$out" 'postscripts/configib was saved with CRLF'
    contains "$out" "n1: $PWD/list:1: expected"
    equal "$(kinds)" 'bad-script bad-synclist no-syncfiles not-enforced'
}

test_check_reports_the_bad_arguments_of_a_builtin() {
    # shellcheck disable=SC2016  # only a run knows the variable
    mkdef n1 groups=all 'postscripts=configib --wait 5 ib0,gpustubs $ROOT,ospkgs keeprepo'
    succeeds railyard check
    mkdef n2 groups=all 'postscripts=configib --bogus' 'postbootscripts=builtin:gpustubs'
    fails railyard check
    contains "$out" "n2: configib: unknown argument '--bogus'; see configib(8)"
    contains "$out" 'n2: gpustubs: give the shared root as a full path'
    lacks "$out" n1
}

test_feeding_a_script_list_back_replaces_it() {
    chdef xcatdefaults postscripts=syslog,remoteshell
    mkdef n1 groups=all 'postscripts=confignics -s'
    succeeds chdef n1 "$(lsdef n1 -i postscripts -c | sed 's/^n1: //; s/-s/-r/')"
    equal "$(lsdef n1 -i postscripts -c)" 'n1: postscripts=syslog,remoteshell,confignics -r'
}

# shellcheck disable=SC2016
test_commas_and_bars_in_expressions() {
    local cell='|n(\d+)|ib0!(ipadd(10,60,0,1,$1,0,0))|'
    mkdef n7 groups=g
    chtab node=g "nics.nicips=$cell"
    equal "$(lsdef n7 -i nicips -c)" 'n7: nicips.ib0=10.60.0.8'
    equal "$(lsdef -t group g -i nicips -c)" "g: nicips=$cell"
    lsdef -t group g -z >stanza
    mkdef -f -z <stanza
    tabdump nics >nics.csv
    tabrestore nics.csv
    equal "$(gettab node=g nics.nicips)" "$cell"
    chdef -t group g nicips= 'nicips.ib0=|n(\d+)|(ipadd(10,60,0,1,$1,0,0))|10.61.0.($1)|' nicips.ib1=::1
    equal "$(lsdef n7 -i nicips -c)" $'n7: nicips.ib0=10.60.0.8|10.61.0.7\nn7: nicips.ib1=::1'
}

test_groups_from_members_and_stale_attributes() {
    printf '%s\n' 'n01:' ' objtype=node' ' os=old' ' room=attic' 'fab:' ' objtype=group' \
        ' members=n[01-03]' >stanzas
    mkdef -z <stanzas
    equal "$(nodels fab | xargs)" 'n01 n02 n03'
    chdef n01 status=booted
    sed -i '/room/d' stanzas
    succeeds mkdef -f -z --dry-run <stanzas
    equal "$out" 'n01: nodepos.room: attic -> (unset)'
    mkdef -f -z <stanzas
    equal "$(lsdef n01 | xargs)" 'Object name: n01 groups=fab os=old status=booted'
}

# shellcheck disable=SC2016
test_origin_names_the_group_and_the_expression() {
    mkdef n1 groups=gpu,rack2 os=own
    chdef -t site hierarchicalattrs=postscripts
    chdef -t group gpu postscripts=cuda 'nicips.ib0=|10.60.0.($1)|'
    chdef -t group rack2 postscripts=leds
    succeeds lsdef n1 --origin
    contains "$out" 'os=own  # from node n1'
    contains "$out" 'nicips.ib0=10.60.0.1  # from group gpu by |10.60.0.($1)|'
    contains "$out" 'postscripts=cuda,leds  # cuda from group gpu; leds from group rack2'
    equal "$(lsdef n1 --origin --json | jq -r '.origins.postscripts[1].name')" rack2
}

test_a_dynamic_group_that_cannot_be_used() {
    succeeds chtab groupname=odd nodegroup.grouptype=dynamic nodegroup.wherevals=colour==red
    contains "$err" 'group odd: wherevals'
    equal "$(kinds)" bad-value
}

test_a_node_on_two_switches() {
    mkdef n1 groups=all
    chtab node=n1,switch=a,port=1 switch.vlan=10
    chtab node=n1,switch=b,port=2 switch.vlan=20
    equal "$(nodels n1 switch.vlan)" $'n1: 10\nn1: 20'
}

test_did_you_mean() {
    mkdef crest4 groups=compute
    for case in 'railyard lsdfe:lsdef' 'chdef crest4 nicip.ib0=::1:nicips' 'tabdump netwroks:networks' \
        'nodels crets4:crest4' 'lsdef compte:compute' 'chdef crets4 os=x:crest4' 'nodels crest4 os:nodetype.os'; do
        read -ra words <<<"${case%:*}"
        fails "${words[@]}"
        contains "$err" "did you mean ${case##*:}?"
    done
}

test_a_mistyped_exclusion_changes_nothing() {
    mkdef n1,login groups=all
    fails rmdef all,-logni
    fails chdef all,-logni os=x
    equal "$(railyard history -s | wc -l)" 1
}

test_a_checked_value_may_go_on_in_the_next_group() {
    mkdef n1 groups=a,b
    chtab node=a nics.nicips='ib0!10.1.0.1,+=NEXTRECORD'
    chtab node=b nics.nicips='eth0!10.2.0.1'
    equal "$(lsdef n1 -c -i nicips | xargs)" 'n1: nicips.ib0=10.1.0.1 n1: nicips.eth0=10.2.0.1'
    fails chtab node=a nics.nicips='ib0!10.1.0,+=NEXTRECORD'
}

test_flags_out_of_scope() {
    mkdef n1 groups=all
    for command in 'mkdef -u img' 'lsdef --template' 'dumpxCATdb -b -p x'; do
        read -ra words <<<"$command"
        fails "${words[@]}"
        contains "$err" 'not supported'
    done
}

test_a_mistyped_member_is_pointed_out() {
    mkdef login1 groups=all
    succeeds chdef -t group front members=login1,logni2
    contains "$err" 'warning: logni2: no such node was defined'
    equal "$(nodels front | xargs)" 'login1 logni2'
}

test_the_hint_names_a_command_that_exists() {
    fails railyard undo x
    contains "$err" "Try 'railyard undo --help'"
    fails lsdef -c
    contains "$err" "Try 'lsdef --help'"
}

run_tests
