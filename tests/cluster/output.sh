#!/bin/bash
# --quiet, --fold with the nodes' own words, and who ran what on a node.
# shellcheck disable=SC2016  # the nodes' variables
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_cluster 3

before_each() {
    define_nodes
    make_site
}

# The output of --fold on one line, without its rules.
folded() { grep -v -e '^====' -e '^$' <<<"$out" | paste -sd'|'; }

test_quiet_prints_changes_warnings_and_failures() {
    chdef all postscripts=confignetwork
    succeeds updatenode all
    succeeds updatenode all --quiet
    equal "$out" ''
    contains "$err" '3 unchanged: n[1-3]'
    contains "$(railyard runs last n1)" 'eth1: unchanged'

    ip -n n2 address flush dev eth1
    chdef n3 nicextraparams.eth1=NONSENSE=1
    succeeds updatenode all --quiet
    lacks "$out" n1:
    contains "$out" 'n2: eth1: add address 10.50.0.2/16'
    lacks "$out" ': unchanged: '
    equal "$(grep -c ^n3: <<<"$out")" 1
    contains "$out" 'n3: eth1: warning: '
    succeeds updatenode all --quiet --json
    equal "$(results)" 'n3 unchanged'

    postscript broken <<<'printf "no luck"; exit 3'
    fails updatenode n1 broken,confignetwork --quiet
    equal "$out" $'n1: no luck\nn1: postscript end....: broken exited with code 3'
    contains "$err" 'n1: failed: broken: exit code 3'

    postscript careless <<<$'# railyard: check\necho reading; echo "sensors: Error: no answer" >&2'
    succeeds updatenode n1 careless --quiet
    equal "$out" 'n1: sensors: Error: no answer'
    succeeds updatenode all -F --quiet
    contains "$out" 'There were no syncfiles'
}

test_quiet_commands_and_copies() {
    fails xdsh all --quiet 'echo out; [ $NODE != n1 ] || echo note >&2; [ $NODE != n2 ]'
    equal "$out" 'n2: out'
    contains "$err" 'n1: note'
    contains "$err" '1 failed: n2'
    fails psh --quiet -t 1 n1 'echo stuck; sleep 60'
    equal "$out" 'n1: stuck'
    echo text >file
    on n1 mkdir -p /srv/t
    succeeds pscp --quiet file n1:/srv/t/file
    equal "$out" 'n1: done'
    succeeds pscp --quiet file n1:/srv/t/file
    equal "$out" ''
}

test_fold_joins_nodes_that_differ_in_their_own_words() {
    chdef n1,n2 'nicips.eth2=|fd00::($1)|'
    succeeds xdsh n1,n2 --fold 'i=${NODE#n}; echo $NODE.example.com $NODE-ib0 10.99.1.$((i + 1)):22 10.50.0.$i/16 fd00::$i n10 10.50.0.10'
    equal "$(folded)" 'n[1-2] (2)|(each with its own <node>, <ip>, <nicips.eth1>, <nicips.eth2>)|<node>.example.com <node>-ib0 <ip>:22 <nicips.eth1>/16 <nicips.eth2> n10 10.50.0.10'
    chdef n1,n2 nicips.eth2=
    succeeds updatenode all confignetwork --fold
    equal "$(grep -A1 -e ^= <<<"$out" | grep '^n[[0-9]')" 'n[1-3] (3)'
    chdef n1,n2 'ip=|127.1.0.($1)|'
    fails xdsh n1,n2 --fold true
    contains "$err" 'n[1-2]: unreachable'
}

test_fold_keeps_different_output_apart() {
    succeeds xdsh n1,n2 --fold 'echo ${NODE}0 $NODE'
    equal "$(folded)" 'n1|n10 n1|n2|n20 n2'
    succeeds xdsh n1,n2 --fold 'echo 10.50.0.${NODE#n}0'
    equal "$(folded)" 'n1|10.50.0.10|n2|10.50.0.20'
    succeeds xdsh all --fold 'echo n1'
    equal "$(folded)" 'n[1-3] (3)|n1'
    succeeds xdsh all --fold 'case $NODE in n1) echo 10.99.1.2 ;; n2) echo 10.50.0.2 ;; n3) echo n3 ;; esac'
    equal "$(folded)" 'n1|10.99.1.2|n2|10.50.0.2|n3|n3'
    succeeds xdsh n1,n2 --fold '[ $NODE = n1 ] && echo "n1 <node>" || echo "<node> n2"'
    equal "$(folded)" 'n1|n1 <node>|n2|<node> n2'
}

test_who_ran_what_on_a_node() {
    SUDO_USER=first fails xdsh all --gate 'true gate-secret' 'test $NODE = n1 # secret'
    SUDO_USER=second succeeds xdsh n2 echo other-secret
    succeeds railyard runs --node n2
    equal "$(cut -d' ' -f6- <<<"$out")" 'first  xdsh all --gate ... test ...  (failed: test: exit code 1)
second  xdsh n2 echo ...  (succeeded)'
    equal "$(railyard runs --node n1 --json | jq -c '[.result, .counts.failed]')" '["changed",2]'
    lacks "$(railyard runs 1; railyard runs --json; railyard diagnose 1; railyard runs --owed)" secret
    SUDO_USER=first succeeds railyard runs --node n2 --full
    contains "$out" "xdsh all --gate 'true gate-secret' 'test \$NODE = n1 # secret'"
    lacks "$out" other-secret
    contains "$err" 'other users'
    SUDO_USER=second succeeds railyard runs 1 --full --json
    lacks "$out" secret
    SUDO_USER='' succeeds railyard runs 2 --full
    contains "$out" 'run 2: xdsh n2 echo other-secret'
    equal "$(railyard runs --user second --since 1h --json | jq .run)" 2
    equal "$(railyard runs --since 2999-01-01)" ''
    succeeds railyard runs --node n3 --user second
    fails railyard runs --node all
    contains "$err" "no node is named 'all'"
}

run_tests
