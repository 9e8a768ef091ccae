#!/bin/bash
# An exclusion spares its nodes, or the command stops before it touches anything.
# shellcheck disable=SC2016  # Railyard's expressions
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

before_each() { mkdef n1-n5 groups=all; }

chosen() { nodels "$1" | xargs; }

# stops TEXT RANGE: no command that takes that range gets anywhere.
stops() {
    local command before
    before=$(railyard history -s)
    for command in 'nodels @' 'lsdef @' 'chdef @ room=x' 'mkdef -f @ groups=x' 'nodeadd @ groups=x' \
        'nodech @ nodepos.room=x' 'rmdef @' 'noderm @' 'chdef -t group g members=@' 'makehosts -d @' 'makedhcp -d @' \
        'nodeset @ offline' 'updatenode @' 'xdsh @ true' 'psh @ true' 'xdcp @ /etc/passwd /x' 'nodestat @'; do
        read -ra command <<<"$command"
        fails "${command[@]/@/$2}"
        contains "$err" "$1"
    done
    equal "$(railyard history -s)$(railyard runs)" "$before"
}

test_a_file_that_is_missing() {
    stops 'cannot read kep' 'all,-^kep'
    stops 'cannot read kep' 'all,^kep' # its lines may be exclusions
    stops 'cannot read kep' 'all,-(n1,^kep)'
    fails rmdef ^kep
    succeeds nodels ^kep # as in xCAT
    equal "$out" ''
    echo ^inner >outer
    stops 'outer:1: a ^file cannot refer to another ^file' 'all,-^outer'
}

test_a_name_that_is_mistyped() {
    stops "no node or group 'n11'" all,-n11
    stops 'counts backwards' 'all,-n[4-2]'
    succeeds mkdef 'x[1-3],-x2' groups=new
    equal "$(chosen new)" 'x1 x3'
}

test_a_value_that_cannot_be_evaluated() {
    chdef n2 'rack=|(1/($1-2))|'
    mkdef -t group -d racked -w rack==1
    fails chdef all,-racked room=x
    contains "$err" 'rack of n2: cannot evaluate'
    fails nodels all,-nodepos.rack==1
    succeeds nodels racked
}

test_the_sites_exclusion_is_read_or_stops_every_range() {
    local value
    for value in 'n1 n2' 'n1, n2' $' n1\tn2 ' 'n[0-2]' 'n1 all @ n2'; do
        chdef -t site "excludenodes=$value"
        equal "$(chosen all)" 'n3 n4 n5'
    done
    succeeds chdef -t site excludenodes=^/missing
    contains "$err" 'every noderange fails until this is corrected'
    fails xdsh all true
    contains "$err" 'site.excludenodes: cannot read /missing'
    fails railyard check
    contains "$out" 'fault: site excludenodes'
    chdef -t site excludenodes=n1,n22
    fails chdef all room=x
    contains "$err" "site.excludenodes: there is no node or group 'n22'"
}

test_the_sites_exclusion_holds_without_a_range() {
    chdef -t site excludenodes=n2-n5
    succeeds chdef -w groups==all room=x
    equal "$(tabdump nodepos | cut -d, -f1 | xargs)" '#node n1'
    fails chdef -t node -o n2 -n m2
    contains "$err" 'would not exclude m2'
    run railyard resources --cached
    lacks "$out" n2
}

test_blanks_separate_the_names_of_a_line() {
    printf '%s\n' 'n1 n2  # two' $'n3,\tn4' >list
    equal "$(chosen ^list)" 'n1 n2 n3 n4'
    equal "$(chosen all,-^list)" n5
    printf '%s\n' n1:n3 'n5: n4 says all is well' >list
    equal "$(chosen all,-^list)" n4
    printf '%s\n' all '-n1 -n2' >list
    equal "$(chosen ^list)" 'n3 n4 n5'
}

test_a_line_that_could_mean_two_things_is_refused() {
    echo 'n1 new disk' >list
    succeeds nodels ^list
    equal "$out" n1
    contains "$err" 'list:1: the words after n1 name no node'
    fails nodels all,-^list # "new" may be a mistyped name
    echo 'n1 fails all tests' >list
    fails nodels ^list
    printf '%s\n' all '-n1 n2' >list
    fails nodels ^list
    contains "$err" "list:2: it is unclear whether 'n2' is excluded"
}

test_a_synclists_exclusion() {
    echo "$PWD/list -> (all,-n11) /srv/secret" >list
    fails xdcp all -F list
    contains "$err" "list:1: there is no node or group 'n11'"
    equal "$(railyard runs)" ''
}

test_a_condition_does_not_swallow_the_next_name() {
    chdef n1 arch=ppc64 'room=hall 1'
    echo 'nodetype.arch==ppc64 n2' >keep
    stops 'it is unclear where the condition' 'all,-^keep'
    printf '%s\n' 'nodetype.arch == ppc64, n2' '(nodepos.room==hall 1) n3' >keep
    equal "$(chosen 'all,-^keep') $(chosen 'all,-nodepos.room==hall 1')" 'n4 n5 n2 n3 n4 n5'
    chdef -t site 'excludenodes=nodetype.arch==ppc64 n2'
    fails xdsh all true
    contains "$err" 'it is unclear where the condition'
}

test_a_colon_cuts_off_no_exclusion() {
    echo n1,n2:n4 >keep
    equal "$(chosen 'all,-^keep') $(chosen ^keep)" 'n5 n1 n2 n3 n4'
    echo all,-n1,-n2:n4 >list
    equal "$(chosen ^list)" n5
    echo n2:4 >keep
    stops "no node or group 'n2:4'" 'all,-^keep'
}

test_an_exclusion_of_exclusions_alone() {
    echo -n1 >keep
    stops 'would exclude no node' 'all,-^keep'
    equal "$(chosen 'all,^keep')" 'n2 n3 n4 n5'
    chdef -t site excludenodes=-n2
    fails xdsh all true
    contains "$err" 'would exclude no node'
}


run_tests
