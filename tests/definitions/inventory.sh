#!/bin/bash
# railyard inventory, by itself and under the real Ansible and ClusterShell.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
needs apt-get jq python3

before_each() {
    mkdef 'n[1-4]' groups=all,compute mgt=ipmi bmcpassword=hunter2
    # shellcheck disable=SC2016  # Railyard's expressions
    chdef -t group compute 'ip=|10.0.0.($1)|' 'nicips.ib0=|10.1.0.($1)|'
    chdef n1 -p groups=rack-1,2u 'usercomment={{ 6 * 7 }}' 'postscripts=unlock hunter2'
    chdef n2 room=a
    mkdef switch1 groups=switches
    mkdef -t group roomed -d -w room==a
    chdef -t site excludenodes=n4
}

# from_debian PACKAGE PROGRAM [ARGUMENT]...: runs a Python program of that package.
from_debian() {
    local layer
    layer=$("$TESTS_DIR/rigs/unpack" "$1")
    HOME=$WORK XDG_CONFIG_HOME=$WORK/config LC_ALL=C.UTF-8 PYTHONPATH=$layer/usr/lib/python3/dist-packages \
        /usr/bin/python3 "$layer/usr/bin/$2" "${@:3}"
}

test_the_inventory_has_groups_and_variables_but_no_secret() {
    succeeds railyard inventory --list
    lacks "$out" hunter2
    equal "$(jq -c 'del(._meta) | map_values(.hosts | join(" "))' <<<"$out")" \
        '{"all":"n1 n2 n3 switch1","railyard_2u":"n1","railyard_all":"n1 n2 n3","compute":"n1 n2 n3","rack_1":"n1","roomed":"n2","switches":"switch1"}'
    equal "$(jq -c ._meta.hostvars.n1 <<<"$out")" "$(railyard inventory --host n1)"
    equal "$(jq -c '._meta.hostvars.n1 | [.ansible_host, .railyard_nicips.ib0, .railyard_usercomment]' <<<"$out")" \
        '["10.0.0.1","10.1.0.1",{"__ansible_unsafe":"{{ 6 * 7 }}"}]'
    fails railyard inventory --host nowhere
    fails railyard inventory --list --groups
    chdef n2 -p groups=rack_1
    fails railyard inventory
    contains "$out$err" 'the groups rack-1 and rack_1 would both be rack_1'
    RAILYARD_STATE=$WORK/nowhere fails railyard inventory
}

test_ansible_reads_it_and_evaluates_nothing() {
    local script
    script=$(find "$STAGE" -name ansible-inventory)
    succeeds from_debian ansible-core ansible-inventory -i "$script" --list
    lacks "$err" WARNING
    equal "$(jq -c '[.rack_1.hosts, .roomed.hosts, ._meta.hostvars.n3.ansible_host]' <<<"$out")" '[["n1"],["n2"],"10.0.0.3"]'
    succeeds from_debian ansible-core ansible -i "$script" rack_1 -c local -m debug -a 'msg="<{{ railyard_usercomment }}>"'
    contains "$out" '<{{ 6 * 7 }}>'
}

test_clustershell_knows_the_groups() {
    mkdir -p config/clustershell/groups.conf.d
    ln -s "$(find "$STAGE" -name clustershell.conf)" config/clustershell/groups.conf.d/railyard.conf
    printf '[Main]\ndefault: railyard\nconfdir: %s\n' "$PWD/config/clustershell/groups.conf.d" >config/clustershell/groups.conf
    succeeds from_debian clustershell clush -R exec -g compute echo on %h
    equal "$(sort <<<"$out" | xargs)" 'n1: on n1 n2: on n2 n3: on n3'
    equal "$(from_debian clustershell nodeset -f -a -x @rack-1 -x @railyard:roomed)" 'n3,switch1'
    equal "$(from_debian clustershell cluset -l | xargs)" '@2u @all @compute @rack-1 @roomed @switches'
    equal "$(from_debian clustershell cluset -r switch1,other)" '@switches,other'
    fails from_debian clustershell cluset -f @nowhere
    chdef n1 -p "groups=a'>ran'"
    succeeds from_debian clustershell cluset -ll
    contains "$out" '@compute n[1-3]'
    contains "$err" "the group a'>ran' is left out"
    [[ ! -e ran ]] || fail "a group's name was taken for shell syntax"
}

full_only test_ansible_reads_it_and_evaluates_nothing
run_tests
