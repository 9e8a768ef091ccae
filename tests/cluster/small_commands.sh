#!/bin/bash
# pping, pscp, prsync, sinv, makeroutes and nodepurge, and the rarer flags of xdsh, psh and xdcp.
# shellcheck disable=SC2016  # much here is for a node's shell
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_cluster 3

before_each() {
    define_nodes
    make_site
    ip address flush dev br1
    rm -rf /var/lib/railyard-node
}

# raise_eth1 NODE: gives it the address of its definition, on a network that this host is on too.
raise_eth1() {
    ip address replace 10.50.255.1/16 dev br1
    ip -n "$1" -batch - <<<"address add 10.50.0.${1#n}/16 dev eth1"$'\nlink set eth1 up'
    soon ping -c1 -W1 "10.50.0.${1#n}"
}

routes_to() { ip "${@:2}" route show "$1" | cut -d' ' -f1-3; }

test_an_interface_is_reached_by_its_name() {
    raise_eth1 n1
    chdef n2 nicips=eth2!10.51.0.2
    succeeds pping n1,n2
    equal "$out$err" $'n1: ping\nn2: ping'
    fails pping -i eth1 n1,n2
    equal "$out" $'n1-eth1: ping\nn2-eth1: noping'
    contains "$err" 'Error: n2: n2-eth1 has no address'
    XCATPSHFANOUT=1 succeeds psh -i eth1 --loginname root n1 'echo $NODE $SSH_CONNECTION | cut -d" " -f1,4'
    equal "$out" 'n1-eth1: n1 10.50.0.1'
    echo text >file
    succeeds pscp -i eth1 file n1:/srv/t/
    equal "$out" 'n1-eth1: done'

    # Another host at that address does not pass for the node.
    xdsh n3 true
    chdef n1 nicips=eth1!10.50.0.9
    chdef n3 nicips=eth1!10.50.0.1
    fails psh -i eth1 n3 true
    contains "$err" 'host key'
}

test_a_silent_node_is_an_answer_of_pping() {
    mkdef gone groups=all ip=10.99.9.9
    succeeds pping gone --json
    equal "$out" '{"node":"gone","answers":false}'
}

test_pscp_and_prsync_say_done_only_where_it_is() {
    mkdir -p tree/sub
    echo text >tree/sub/file
    ln -s file tree/sub/link
    chown 1234 tree/sub/file
    chmod 4664 tree/sub/file
    fails pscp tree n1:/srv/t
    contains "$err" 'add -r'
    fails pscp -r tree n1:srv
    succeeds pscp -rp tree n1:n2:/srv/t
    equal "$(sort <<<"$out" | xargs)" 'n1: done n2: done'
    equal "$(on n2 stat -c '%u %a' /srv/t/tree/sub/file)" '0 664'

    succeeds prsync -o n tree/ n3:/srv/t
    lacks "$out" 'done'
    [[ ! -e $(root_of n3)/srv/t ]]
    fails prsync -o 'c --delete' tree/ n3:/srv/t
    contains "$err" "'--delete' is not supported"
    fails prsync -o --delete -o v tree/ n3:/srv/t
    on n1 touch /srv/t/blocked
    run prsync -o crz tree/ n1,n3:/srv/t/blocked
    equal "$status $out" '1 n3: done'
    contains "$err" 'symbolic links, such as tree/sub/link'
    equal "$(on n3 stat -c '%u %a' /srv/t/blocked/sub/file)" '1234 4664'
    on n1 rm /srv/t/blocked
    succeeds prsync --retry -o crz tree/ n1,n3:/srv/t/blocked
    equal "$out" 'n1: done'
}

test_the_rarer_flags_and_variables() {
    echo 'export FROM=file' >environment
    DSH_ENVIRONMENT=environment DSH_PATH='/a b:/usr/bin' succeeds xdsh n1 -r /usr/bin/ssh 'echo $FROM $PATH'
    equal "$out" 'n1: file /a b:/usr/bin'
    DSH_ENVIRONMENT=absent succeeds xdsh n1 -X -T true
    contains "$err" 'n1: connecting'
    mv /root/.ssh/id_ed25519 /root/.ssh/other
    succeeds xdsh n1 -o '-qx -i ~/.ssh/other -oStrictHostKeyChecking=no -o BatchMode=yes -p22 -p23' true
    contains "$err" 'does not accept a changed host key'
    mv /root/.ssh/other /root/.ssh/id_ed25519
    fails xdsh n1 -o '-p 23' -o -x true
    DSH_NODE_OPTS='-p 23' fails xdsh n1 true
    contains "$err" 'refused'
    succeeds xdsh n1 -o '-c aes128-ctr -J n2' 'echo ${SSH_CLIENT%% *}'
    equal "$out" 'n1: 10.99.1.3'
    fails xdsh n1 -o '-o MACs=none-such' true
    fails xdsh n1 -o '-o HostKeyAlias=n2' true
    contains "$err" 'HostKeyAlias is not supported'
    fails xdsh n1 -o '-L 1:a:1' true
    contains "$err" '-L is not supported'
    DSH_NODE_RSH=/bin/rsh fails xdsh n1 true
    contains "$(DSH_FANOUT=7 xdsh n1 -q)" DSH:DSH_FANOUT=7
    succeeds xdsh n1 -c
    contains "$err" 'nothing was removed'
    touch -d 2001-01-01 file
    chown 1234:4321 file
    chmod 666 file
    succeeds xdcp n1 -r /usr/bin/rsync -o -t -o -g file /srv/t/
    equal "$(on n1 date -r /srv/t/file +%Y) $(on n1 stat -c '%u %g %a' /srv/t/file)" '2001 0 4321 644'
    fails xdcp n1 -r /usr/bin/scp -o -t file /srv/t/
    succeeds updatenode n1 -F -r /usr/bin/scp
}

test_no_option_for_ssh_lets_a_changed_host_key_in() {
    local file
    ssh-keygen -q -t ed25519 -N '' -f former
    echo "n1 $(<former.pub)" >/root/.ssh/known_hosts
    touch empty
    for file in /dev/null empty; do
        fails xdsh n1 -o "-o UserKnownHostsFile=$file -o StrictHostKeyChecking=no" true
        contains "$err" 'host key'
    done
    [[ ! -s state/known_hosts ]]
    succeeds xdsh n2 -o '-o UserKnownHostsFile=/dev/null -o StrictHostKeyChecking=no' true
}

test_sinv_groups_the_nodes_by_template() {
    local command='xdsh all cat /tmp/list'
    printf 'a\nb\n' >"$(root_of n1)/tmp/list"
    printf 'b\nmore\na\n' >"$(root_of n2)/tmp/list"
    printf 'c\n' >"$(root_of n3)/tmp/list"
    succeeds sinv -c "$command" -p first
    equal "$out" $'The following nodes match first:\nn1,n2\nThe following nodes match no template:\nn3'
    xdsh n1 cat /tmp/list | xdshcoll | diff - first

    printf '%s\r\n' '# the list' "$command" >command.txt
    xdsh n1 cat /tmp/list | xdshbak | sed 's/$/ \r/' >first
    succeeds sinv -f command.txt -p first -e -i -t 1 -o report
    equal "$out$(xargs <report)" 'Not reporting matches on first template. The following nodes match first_1: n2 The following nodes match no template: n3'
    grep -qx more first_1
    xdsh n1,n3 cat /tmp/list | xdshcoll >first
    fails sinv -c "$command" -p first
    contains "$err" 'several outputs'

    mkdef gone groups=all ip=192.0.2.1
    : >"$(root_of n2)/tmp/list"
    run sinv -c "$command" -p seeded -s n3 -t 5 -r
    equal "$status $(xargs <<<"$out")" '1 The following nodes match seeded: n3 The following nodes match seeded_1: n1 The following nodes had no output: n2 The following nodes could not be checked: gone'
    [[ ! -e seeded && ! -e seeded_1 ]]
    fails sinv -c "$command" -p seeded -s n2
    succeeds sinv -c 'xdsh n1 "echo a; echo b"' -p seeded
    fails sinv -c 'xdsh n3 echo a; test $NODE != n1' -p seeded -s n1
    grep -qx b seeded
    fails sinv -c 'rinv all serial' -p seeded
}

test_makeroutes_changes_only_the_named_routes_of_a_node() {
    mkdef -t route one net=10.61.0.0 mask=255.255.0.0 gateway=10.99.0.1
    mkdef -t route two net=10.62.0.0 mask=255.255.0.0 gateway=10.99.0.1
    chdef n1 routenames=one
    succeeds makeroutes n1 --dry-run
    equal "$(routes_to 10.61.0.0/16 -n n1)" ''
    run makeroutes n1,n2
    equal "$status $(routes_to 10.61.0.0/16 -n n1)" '1 10.61.0.0/16 via 10.99.0.1'
    contains "$err" 'n2: failed: it has no routenames'
    fails makeroutes n1 -r two,absent
    ip -n n2 route add 10.62.0.0/16 via 10.99.0.1
    succeeds makeroutes n1 --routenames two
    succeeds makeroutes n1,n2 -d -r two
    equal "$(routes_to 10.62.0.0/16 -n n1)$(routes_to 10.62.0.0/16 -n n2)" ''
    equal "$(routes_to 10.61.0.0/16 -n n1)" '10.61.0.0/16 via 10.99.0.1'
    succeeds makeroutes n1 -d
    ip -n n1 route add 10.61.0.0/16 via 10.99.0.9
    fails makeroutes n1
    succeeds makeroutes n1 -d
    contains "$out" 'is another one, and stays'
    ip -n n1 route delete 10.61.0.0/16 via 10.99.0.9
}

test_makeroutes_cuts_no_node_off() {
    mkdef -t route astray net=10.99.0.1 mask=255.255.255.255 gateway=10.99.9.9
    fails makeroutes n1 -r astray
    soon xdsh n1 true
    equal "$(routes_to 10.99.0.1/32 -n n1)" ''
}

test_makeroutes_cuts_this_host_off_from_nobody() {
    ip -n n3 address add 10.70.0.3/32 dev eth0
    chdef n3 ip=10.70.0.3
    mkdef -t route far net=10.70.0.0 mask=255.255.0.0 gateway=10.99.1.4
    mkdef -t route astray net=10.70.0.0 mask=255.255.255.0 gateway=10.99.1.2
    mkdef -t route near net=10.99.1.0 mask=255.255.255.0 gateway=10.99.1.2
    mkdef -t route out net=default gateway=10.99.1.2
    fails makeroutes
    chdef -t site mnroutenames=far
    SSH_CONNECTION='10.70.9.9 1 10.99.0.1 22' fails makeroutes
    contains "$err" 'could cut off the login from 10.70.9.9'
    makeroutes --dry-run
    equal "$(routes_to 10.70.0.0/16)" ''
    succeeds makeroutes
    fails makeroutes -d
    contains "$err" 'the change was taken back: n3 answered before'
    fails makeroutes -r near
    contains "$err" divert
    chdef -t route far net=10.71.0.0
    fails makeroutes -d
    contains "$out$err" 'it was set for 10.70.0.0/16'
    chdef -t route far net=10.70.0.0
    if [[ ${TEST_FULL:-} ]]; then
        fails makeroutes -r astray
        contains "$err" 'the change was taken back'
        makeroutes -r astray &>log &
        soon grep 10.70.0.0/24 log
        kill $! || true
        wait $! || true
        equal "$(routes_to 10.70.0.0/24)" ''
    fi
    equal "$(pping n3) $(routes_to 10.70.0.0/16)" 'n3: ping 10.70.0.0/16 via 10.99.1.4'
    ip route add default via 10.99.1.2
    fails makeroutes -d -r out
    ip route delete default
    rmdef n3
    succeeds makeroutes -d
    equal "$(routes_to 10.70.0.0/16)" ''
}

test_nodepurge_leaves_no_trace_and_nothing_half_done() {
    rm -f /root/.ssh/known_hosts
    makehosts
    xdsh all true
    chdef n3 servicenode=n2
    fails nodepurge n1,n2
    succeeds nodepurge n1 --dry-run
    grep -qw n1 hosts
    grep -qw n1 state/known_hosts
    succeeds nodepurge n1
    lacks "$(cat hosts state/known_hosts; nodels)" n1
    grep -qw n2 hosts
    railyard undo
    equal "$(nodels | xargs)" 'n1 n2 n3'
}

test_nodepurge_spares_the_node_that_has_taken_over_an_address() {
    makehosts
    xdsh n1,n2 true
    echo "n* $(cut -d' ' -f2- state/known_hosts | head -1)" >/root/.ssh/known_hosts
    chdef n2 ip=10.99.1.2
    succeeds nodepurge n2
    contains "$err" 'n2 is still known at'
    lacks "$(cat hosts state/known_hosts; nodels)" n2
    grep -q '^10.99.1.2 n1\b' hosts
}

full_only test_makeroutes_cuts_no_node_off test_a_silent_node_is_an_answer_of_pping
run_tests
