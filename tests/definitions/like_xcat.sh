#!/bin/bash
# What xCAT 2.19 answered to the same commands, and a cluster as it exported it.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
needs jq
here=$TESTS_DIR/definitions

test_transcripts() {
    # A sanitizer's finding must not pass for the failure that a transcript expects.
    export ASAN_OPTIONS=${ASAN_OPTIONS:-}:exitcode=125 UBSAN_OPTIONS=${UBSAN_OPTIONS:-}:exitcode=125
    bash "$here/run-transcripts" "$here"/transcripts/*.t
}

test_export_gives_the_same_nodes_hosts_and_dump() {
    succeeds restorexCATdb -p "$here/export/dumpxCATdb"
    equal "$err" ''
    lsdef -l | diff - "$here/export/lsdef-l.txt"
    makehosts -n
    diff <(sort hosts) <(sort "$here/export/hosts.txt")
    dumpxCATdb -p again
    diff -r again "$here/export/dumpxCATdb"
    for type in node site osimage network route; do
        lsdef -t $type -z | diff - "$here/export/$type.stanza"
    done
}

test_exported_stanzas_give_the_same_nodes() {
    cat "$here"/export/*.stanza | mkdef -z
    lsdef -t node -z | diff - "$here/export/node.stanza"
    equal "$(nodels rack1 | wc -l)" 16
}

test_every_table_and_attribute_of_xcat_is_known() {
    mkdef n1 groups=all && rmdef n1
    dumpxCATdb -a -p all
    diff <(cat all/*.csv) <(awk -F '\t' 'NR > 1 { print "#" $3 }' "$here/tables.tsv")
    for type in node group network route osimage; do
        diff <(lsdef -h -t $type | sed '1,/^Attributes/d; s/[,;].*//' | awk '{ print $1, $2 }' | sort -u) \
            <(awk -F '\t' -v type=$type '$1 == type && $5 !~ "^" $3 "=attr:" { print $2, $3 }' \
                "$here/schema.tsv" | sort -u)
    done
}

test_lsdef_osimage_adds_all_that_the_image_has() {
    mkdef -t osimage image imagetype=linux provmethod=netboot pkglist=/list postscripts=prepare
    mkdef n1 groups=all provmethod=image postscripts=own
    equal "$(lsdef n1 --osimage | xargs)" \
        'Object name: n1 groups=all postscripts=own provmethod=image imagetype=linux pkglist=/list postscripts=prepare provmethod=netboot'
    equal "$(lsdef n1 --osimage --json | jq -r '.attributes.postscripts, .osimage.postscripts' | xargs)" 'own prepare'
    fails lsdef n1 --osimage -z
    fails lsdef n1 --osimage -i os
    chdef n1 provmethod=absent
    succeeds lsdef n1 --osimage
    contains "$err" 'n1: its provmethod is not the name of an osimage'
}

test_rarer_flags_of_lsdef() {
    mkdef n1 groups=all nicips.ib0=10.0.0.1 --nocache
    equal "$(lsdef n1 --nics -c --nocache)" 'n1: nicips.ib0=10.0.0.1'
    equal "$(lsdef -t node,group -l | grep Object)" $'Object name: n1  (node)\nObject name: all  (group)'
    equal "$(lsdef -h -t node -i os,nicips.ib0 | sed '1,/^Attributes/d' | awk '{ print $1 }' | xargs)" 'nicips os'
    succeeds lsdef -a -l -z
    contains "$err" 'use dumpxCATdb for a complete backup'
}

test_removing_everything_and_taking_it_back() {
    restorexCATdb -p "$here/export/dumpxCATdb"
    fails rmdef -a
    succeeds rmdef -a -f -t route
    equal "$(tabdump routes --json)$(nodels | wc -l)" 64
    succeeds rmdef -a -f
    equal "$(lsdef -a)$(tabdump site --json)$(tabdump nics --json)" 'clustersite  (site)'
    railyard undo
    railyard undo
    dumpxCATdb -p again
    diff -r again "$here/export/dumpxCATdb"
}

test_a_renamed_group_keeps_its_members_values_and_rank() {
    mkdef n1 groups=old,all
    chdef -t group all os=second
    chdef -t group old os=first
    chdef -t site excludenodes=old
    fails chdef old -n new
    contains "$err" 'old is a group; add -t group'
    fails chdef -t group old -n all
    fails chdef -t group old -n new
    contains "$err" 'site.excludenodes excludes old, but would not exclude new'
    chdef -t site excludenodes=
    succeeds chdef -t group old -n new
    equal "$(lsdef n1 | xargs)" 'Object name: n1 groups=new,all os=first'
    fails lsdef -t group old
}

test_the_operator_for_a_value_that_looks_like_one() {
    nodeadd n1 groups=g nodepos.rack=@=a
    nodech n1 nodepos.room=@~b nodepos.u=@@c
    nodegrpch g nodepos.slot=@=d
    equal "$(lsdef n1 -i rack,room,slot,unit -c | xargs)" 'n1: rack==a n1: room=~b n1: slot==d n1: unit=@c'
}

test_appending_to_a_cell_twice_adds_once() {
    tabch node=n1 postscripts.postscripts=one,two
    tabch node=n1 postscripts.postscripts+=two,three,on
    chtab node=n1 postscripts.postscripts+=three
    equal "$(gettab node=n1 postscripts.postscripts)" one,two,three,on
}

test_a_default_that_is_switched_off_unsets_nothing() {
    mkdef n1,n2 groups=all os=own
    printf '%s\n' default-node: os=common n1: objtype=node default-node: 'os= ' n2: objtype=node room=b |
        chdef -z
    equal "$(nodels all nodetype.os | xargs)" 'n1: common n2: own'
}

test_a_dump_skips_the_tables_that_the_environment_names() {
    mkdef n1 groups=all
    XCAT_SKIPTABLES=hosts,passwd dumpxCATdb -p dump
    [[ -e dump/site.csv && ! -e dump/passwd.csv && ! -e dump/hosts.csv ]]
}

test_the_domain_falls_back_to_the_named_network() {
    chdef -t site domain=site.test
    mkdef -t network bare net=10.1.0.0 mask=/16
    mkdef -t network named net=10.2.0.0 mask=/16 domain=named.test
    mkdef n1 groups=all nicips.ib0=10.1.0.1 nicnetworks.ib0=named
    makehosts
    equal "$(<hosts)" '10.1.0.1 n1-ib0 n1-ib0.named.test '
}

test_nodels_labels_a_column_as_it_was_typed() {
    nodeadd n1 groups=all mgt=ipmi
    equal "$(nodels n1 groups -H)" 'n1: groups: all'
    equal "$(nodels n1 mgt nodelist.groups)" $'n1: mgt: ipmi\nn1: nodelist.groups: all'
}

test_an_empty_value_on_a_group_hides_later_groups() {
    nodeadd n1 groups=near,far
    nodegrpch far nodetype.os=alma9
    nodegrpch near nodetype.os=
    equal "$(nodels n1 nodetype.os)" 'n1: '
}

test_the_types_that_are_rows_go_through_stanzas_dumps_and_undo() {
    local type
    mkdef n1,p1 groups=all
    chdef -t group all grouptype=static
    mkdef -t policy 4.5 name=operator commands=rpower rule=allow usercomment=night
    mkdef -t rack r1,r2 height=42 room=hall
    mkdef -t pdu p1 outlet=12 community=hidden
    for type in boottarget firmware kit kitcomponent kitrepo monitoring notification osdistro \
        osdistroupdate taskstate zone zvmivp auditlog eventlog; do
        mkdef -t $type 7 "$(lsdef -h -t $type | awk '/^Attributes/ { getline; print $1 }')=0"
        equal "$(lsdef -t $type)" "7  ($type)"
    done
    equal "$(tabdump policy | tail -n 1)" '"4.5","operator",,"rpower",,,,"allow","night",'
    chdef -t rack -w room==hall height=48
    chdef -t rack r2 -n r3
    equal "$(lsdef -t rack -i height -c | xargs)" 'r1: height=48 r3: height=48'
    contains "$(railyard check)" 'restrict access with sudo'
    lacks "$(railyard history)" hidden

    lsdef -a -l -z >all.stanza
    lacks "$(<all.stanza)" auditlog
    dumpxCATdb -a -p dump
    mkdef -f -z <all.stanza
    lsdef -a -l -z | diff - all.stanza
    rmdef -a -f
    equal "$(lsdef -a) $(lsdef -t eventlog)" 'clustersite  (site) 7  (eventlog)'
    railyard undo
    lsdef -a -l -z | diff - all.stanza
    RAILYARD_STATE=$PWD/restored restorexCATdb -a -p dump
    RAILYARD_STATE=$PWD/restored lsdef -a -l -z | diff - all.stanza
    fails lsdef -t gadget
    contains "$err" "'gadget' is not a valid xCAT object type"
}

test_only_a_stanza_replaces_the_whole_site() {
    chdef -t site master=10.0.0.1 domain=old timezone=UTC
    succeeds mkdef -f -t site domain=new
    equal "$(lsdef -t site -l | xargs)" 'Object name: clustersite domain=new master=10.0.0.1 timezone=UTC'
    succeeds mkdef -f -z <<<$'clustersite:\n objtype=site\n master=10.0.0.1'
    contains "$err" 'these keys are removed: domain, timezone'
    equal "$(lsdef -t site -l | xargs)" 'Object name: clustersite master=10.0.0.1'
}

test_nodeadd_replaces_no_value_of_an_older_node() {
    nodeadd n1 groups=login 'hosts.ip=|10.0.0.(1+1)|'
    fails nodeadd n1-n3 groups=compute
    contains "$err" 'n1 exists and has another value in nodelist.groups'
    nodeadd n1,n2 groups=login 'hosts.ip=|10.0.0.(1+1)|' nodepos.rack=r1
    equal "$(nodels login nodepos.rack | xargs) $(nodels | xargs)" 'n1: r1 n2: r1 n1 n2'
}

test_the_environment_spells_out_typed_numbers_only() {
    mkdef node2,c1x,c2x,c3x groups=all
    chdef -t site excludenodes=2
    export XCAT_NODE_PREFIX=c XCAT_NODE_SUFFIX=x
    equal "$(nodels 1-3,-3 | xargs), $(nodels all | xargs)" 'c1x c2x, c1x c2x c3x'
    XCAT_NODE_PREFIX=0 XCAT_NODE_SUFFIX='' fails nodels 1-2
    contains "$err" 'noderange: 01,02'
}

test_forms_that_scripts_for_xcat_use() {
    mkdef n1 groups=all
    mkdef -t group idle -d -w os==none
    fails lsdef -s idle
    contains "$err" 'has no members'
    succeeds lsdef -t group idle
    succeeds tabdump -f file -d site
    contains "$out" 'site attribute'
    contains "$err" 'file is not written'
    equal "$(chtab -version; nodels -help)" "$(chtab -v; nodels -h)"
    succeeds dumpxCATdb -p dump -V
    contains "$out" 'Skipping auditlog'
    contains "$out" 'Dumping site'
    contains "$(restorexCATdb -p dump -V)" 'Restoring site.csv'
}

run_tests
