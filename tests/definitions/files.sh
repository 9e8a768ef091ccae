#!/bin/bash
# Files as people save them, and the files that Railyard writes.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
needs jq

# Each is a filter from a clean file to the same file, saved another way.
as_crlf() { sed 's/$/\r/'; }
as_marked() { printf '\xef\xbb\xbf' && cat; }
as_utf16() { as_crlf | iconv -t UTF-16; }
as_unfinished() { head -c -1; }
as_padded() { sed 's/$/ \t/; s/^/\t  /'; }
as_commented() { sed 'i# a remark\n'; }
as_titled() { printf 'Our cluster, as of May\n\n' && cat; }
ways=(as_crlf as_marked as_utf16 as_unfinished as_padded as_commented as_titled)

test_csv_in_every_shape() {
    local clean=$'#node,ip,hostnames,otherinterfaces,comments,disable\n"n1","10.0.0.1","a,b",,,\n"n2","10.0.0.2",,,,'
    for way in "${ways[@]}"; do
        $way <<<"$clean" >hosts.csv
        succeeds tabrestore hosts.csv
        equal "$(tabdump hosts)" "$clean"
    done
    for text in $'```csv\n'"$clean"$'\n```' $'IP;Node;HOSTNAMES\n10.0.0.1;n1;a,b\n;;\n10.0.0.2;n2' \
        $'"#node"\tip\thostnames\tgone\nn1\t10.0.0.1\ta,b\nn2\t10.0.0.2' \
        $'#node,ip,hostnames\nn1,10.0.0.1,"a,b",,\n#ip,node\n10.0.0.2,n2'; do
        echo "$text" >hosts.csv
        succeeds tabrestore hosts.csv
        equal "$(tabdump hosts)" "$clean"
    done
    equal "$(railyard history -s | wc -l)" 1
}

test_stanzas_and_node_files_in_every_shape() {
    local clean=$'n1:\n    objtype=node\n    groups=all\n    usercomment=X="a b" fd00::'
    for way in "${ways[@]}"; do
        rm -rf state
        $way <<<"$clean" | mkdef -f -z
        equal "$(lsdef n1 -z | tail -n +3)" "$clean"
        [[ $way != as_titled ]] || continue
        $way <<<n1 >list
        equal "$(nodels ^list)" n1
    done
    printf 'all\n-n1\n' >list
    equal "$(nodels ^list)" ''
    printf 'n1\nn9\n' >list
    fails nodels ^list
    contains "$err" 'list:2: '
}

test_all_faults_of_an_import_come_at_once() {
    mkdir dump
    printf '%s\n' '#node,groups' n1,all 'n2,all,surplus' 'n3,"open' n4,all n4,other >dump/nodelist.csv
    printf '%s\n' '#node,nicips' 'n1,"ib0!10.0.0.07,ib1!10.1.0.1"' >dump/nics.csv
    fails restorexCATdb -p dump
    for place in 'nics.csv:2: n1: nicips.ib0' nodelist.csv:{3,4,6}: '4 errors'; do
        contains "$err" "$place"
    done
    equal "$(nodels)" ''
    succeeds restorexCATdb -p dump --skip-invalid
    contains "$err" 'skipped: dump/nodelist.csv:4'
    equal "$(nodels '/.*' nics.nicips | xargs)" 'n1: ib1!10.1.0.1 n4:'
}

test_a_table_without_a_header_is_never_emptied() {
    chtab node=n1 hosts.ip=10.0.0.1
    for text in '' "$(tabdump hosts | sort)" 'n2,10.0.0.2'; do
        echo "$text" >hosts.csv
        fails tabrestore hosts.csv
        contains "$err" 'expected a header'
        succeeds tabrestore --skip-invalid hosts.csv
        equal "$(gettab node=n1 hosts.ip)" 10.0.0.1
    done
}

test_bad_stanza_lines_are_named() {
    printf '%s\n' 4.2: objtype=polcy n1: objtype=node groups=all 'no equals' ip=x os=a os=b room=r >in
    fails mkdef -z <in
    for place in ':1: 4.2: objtype' :6: ':7: n1: ip' ':9: n1: os'; do
        contains "$err" "$place"
    done
    succeeds mkdef -z --skip-invalid <in
    equal "$(lsdef n1 | xargs)" 'Object name: n1 groups=all os=a room=r'
}

test_importing_again_keeps_run_status() {
    mkdef n1 groups=all updatestatus=failed
    dumpxCATdb -p dump
    chdef n1 updatestatus=synced
    succeeds restorexCATdb -p dump --dry-run
    equal "$out" ''
    restorexCATdb -p dump
    equal "$(nodels n1 nodelist.updatestatus)" 'n1: synced'
    equal "$(stat -c %a dump/passwd.csv state/railyard.db | xargs)" '600 600'
}

test_tabedit() {
    export TMPDIR=$PWD
    chtab node=n1 hosts.ip=10.0.0.1
    TABEDITOR='sed -i s/0.1/0.2/' succeeds tabedit hosts
    TABEDITOR='sed -i s/0.2/0.999/' fails tabedit hosts
    contains "$(cat hosts.*.csv)" 10.0.0.999
    TABEDITOR='chtab node=n2 hosts.ip=10.0.0.3; sed -i s/0.2/0.4/' fails tabedit hosts
    contains "$err" 'changed while'
    equal "$(tabdump hosts --json | jq -r .ip | xargs)" '10.0.0.2 10.0.0.3'
}

test_queries_answer_in_json() {
    mkdef n1 groups=g 'usercomment=a "b"'
    chdef -t group g os=alma9
    equal "$(lsdef n1 --json | jq -r .attributes.usercomment)" 'a "b"'
    equal "$(nodels n1 nodetype.os --json)" '{"node":"n1","values":{"nodetype.os":"alma9"}}'
    equal "$(gettab node=g nodetype.os --json)" '{"nodetype.os":"alma9"}'
    equal "$(tabgrep n1 --json | jq -r .table | xargs)" 'nodelist nodetype'
    equal "$(tabdump -w 'os=~AL%' -w 'node<h' nodetype --json | jq -r .node)" g
    equal "$(lsdef -t route --json)" ''
}

test_makehosts_keeps_what_is_not_its_own() {
    printf '127.0.0.1 localhost\r\n# \xe9\n10.0.0.9\tn1 # old\n10.7.7.7  printer' >real
    chmod 640 real
    ln -s real hosts
    mkdef n1 groups=all ip=10.0.0.1 nicips.eno1=10.0.0.1 mac=02:00:00:00:00:01
    succeeds makehosts --dry-run
    equal "$out" $'-10.0.0.9\tn1 # old\n+10.0.0.1 n1 n1-eno1 '
    makehosts
    cmp real <(printf '127.0.0.1 localhost\r\n# \xe9\n10.0.0.1 n1 n1-eno1 \n10.7.7.7  printer\n')
    equal "$(stat -c %a real)" 640
    makehosts -m
    contains "$(<hosts)" 'fe80::ff:fe00:1 n1'
    chdef n1 $'hostnames=x\n#y'
    fails makehosts
    lacks "$(<hosts)" '#y'
}

# shellcheck disable=SC2016
test_a_qualified_alias_is_the_long_name() {
    chdef -t site domain=hpc.test
    mkdef n1,n2,n3 groups=all 'ip=|10.0.0.($1)|' 'hostnames=|(.*)|($1).lab.test|'
    chdef n2 hostnames=front,n2.lab.test,n2.other.test
    chdef n3 hostnames=n3,n3.hpc.test
    printf '%s\n' '10.7.0.1 n1.old.test n1' '10.7.0.2 n2.elsewhere.test' >hosts
    makehosts
    diff hosts <(printf '%s\n' '10.0.0.1 n1 n1.lab.test ' '10.7.0.2 n2.elsewhere.test' \
        '10.0.0.2 n2 n2.lab.test front  n2.other.test' '10.0.0.3 n3 n3.hpc.test  ')
    makehosts -d all
    equal "$(<hosts)" '10.7.0.2 n2.elsewhere.test'
}

test_what_a_spreadsheet_adds_is_not_taken_for_data() {
    printf '%s\n' netname,net,mask,mtu lan,10.0.0.0,/8,9000 '"Total",,,9000' ,,, >networks.csv
    printf '%s\n' 'node;groups' 'n1;all' 'Total;1' >nodelist.csv
    for table in networks nodelist; do
        fails tabrestore $table.csv
        contains "$err" "$table.csv:3: 'Total' looks like"
        succeeds tabrestore --skip-invalid $table.csv
    done
    equal "$(lsdef -t node,network | xargs)" 'n1 (node) lan (network)'
    printf '%s\n' node,rack,comments,disable n1,2,,TRUE Total,1,real >nodepos.csv
    succeeds tabrestore nodepos.csv
    contains "$err" "nodepos.disable: 'TRUE' does not disable the row"
    equal "$(gettab node=Total nodepos.rack)" 1
}

test_tabdump_takes_the_last_of_the_matching_rows() {
    nodeadd 'n[1-3]' groups=a
    nodeadd 'n[4-6]' groups=b
    equal "$(tabdump -n 2 nodelist --json | jq -r .node | xargs)" 'n5 n6'
    equal "$(tabdump -n 2 -w groups==a nodelist --json | jq -r .node | xargs)" 'n2 n3'
    equal "$(tabdump -n 99 nodelist)" "$(tabdump nodelist)"
    fails tabdump -n 0 nodelist
}

test_tabdump_to_a_file_that_is_open_already() {
    local header='#key,value,comments,disable'
    { echo before && tabdump -f /dev/stdout site && echo after; } >log
    equal "$(<log)" $'before\n'"$header"$'\nafter'
    equal "$(tabdump -f /dev/stdout site)" "$header"
    succeeds tabdump -f site.csv --dry-run site
    equal "$out" 'site.csv: 0 rows'
    [[ ! -e site.csv ]]
}

run_tests
