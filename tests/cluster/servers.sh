#!/bin/bash
# Other SSH servers and settings, name look-ups, and nodestat.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_cluster 3 dropbear-bin

before_each() { define_nodes; }

# listening NODE PORT: later runs use that port.
listening() {
    soon bash -c "exec 3<>/dev/tcp/$1/$2"
    settings "port = $2;"
}

# other_sshd NODE PORT OPTION...
other_sshd() {
    on "$1" /usr/sbin/sshd -p "$2" -o PidFile=none "${@:3}"
    listening "$1" "$2"
}

test_dropbear_takes_an_rsa_key_files_and_commands() {
    rm /root/.ssh/*
    ssh-keygen -q -t rsa -b 2048 -N '' -f /root/.ssh/id_rsa
    cat /root/.ssh/id_rsa.pub >>"$(root_of n1)/root/.ssh/authorized_keys"
    on n1 sh -c 'dropbearkey -t ed25519 -f /tmp/key && dropbear -r /tmp/key -p 2201 -P /tmp/pid'
    listening n1 2201
    head -c 3M /dev/urandom >file
    succeeds xdcp n1 file /tmp/file
    cmp file "$(root_of n1)/tmp/file"
    fails xdsh n1 -z 'echo hi; exit 4'
    equal "$out" $'n1: hi\nn1: Remote_command_rc = 4'
}

test_transfers_survive_new_keys_and_signs_of_life() {
    # At each new exchange libssh2 1.10 loses its copy of the host key.
    echo leak:libssh2.so >leaks
    export LSAN_OPTIONS=suppressions=$PWD/leaks:print_suppressions=0
    other_sshd n2 2202 -o RekeyLimit=256K -o ClientAliveInterval=1 -o ClientAliveCountMax=10
    head -c 8M /dev/urandom >file
    mkdir got
    succeeds xdcp n2 file /tmp/file
    succeeds xdcp n2 -P /tmp/file got
    cmp file got/file._n2
    succeeds xdsh n2 sleep 2
}

test_a_silent_name_server_delays_no_other_node() {
    ip neighbour replace 10.99.7.8 lladdr 02:00:00:00:07:08 dev br0
    echo 'nameserver 10.99.7.8' >/etc/resolv.conf
    settings 'connect_timeout = 5;'
    mkdef a-nameless groups=all
    run xdsh all --json true
    : >/etc/resolv.conf
    equal "$(results) $(tail -1 <<<"$out" | jq -r .node)" 'a-nameless unreachable,n1 changed,n2 changed,n3 changed a-nameless'
    contains "$(cause_of a-nameless)" 'timed out after 5 s while looking up the name'
}

# The answer that n1 waits for cannot come, so n2 and n3 finish only if they do not wait too.
test_updatenode_holds_back_only_the_node_that_needs_an_unanswered_name() {
    local pid
    make_site
    # shellcheck disable=SC2016  # for the node's shell
    postscript show <<<'echo "$IPADDR|$MASTER_IP|"'
    ip neighbour replace 10.99.7.8 lladdr 02:00:00:00:07:08 dev br0
    printf '%s\n' 'nameserver 10.99.7.8' 'options timeout:30 attempts:5' >/etc/resolv.conf
    settings 'connect_timeout = 600;'
    chdef n1 xcatmaster=head.cluster
    chdef n2 ip=
    updatenode all show --json >first &
    pid=$!
    soon grep -q '"n2"' first
    soon grep -q '"n3"' first
    kill $pid
    fails wait $pid
    out=$(<first)
    equal "$(results)" 'n1 skipped,n2 changed,n3 changed'
    contains "$out" '10.99.1.3|10.99.0.1|'
    untouched n1
    settings 'connect_timeout = 5;'
    mkdef a-nameless groups=all
    run updatenode a-nameless,n1 show --json
    : >/etc/resolv.conf
    equal "$(results)" 'a-nameless unreachable,n1 changed'
    contains "$out" '10.99.1.2||'
    contains "$(cause_of a-nameless)" 'cannot look up the name (no answer in 5 s)'
    contains "$err" 'the name service did not answer for a-nameless,head.cluster'
}

# With an action after "files", Railyard leaves even /etc/hosts to the C library.
test_updatenode_looks_a_node_up_once() {
    make_site
    # shellcheck disable=SC2016  # for the node's shell
    postscript show <<<'echo "at $IPADDR"'
    cp /etc/nsswitch.conf .
    echo 'hosts: files [NOTFOUND=return]' >/etc/nsswitch.conf
    chdef n1 ip=
    run updatenode n1 show -V
    cp nsswitch.conf /etc
    contains "$out" 'n1: at 10.99.1.2'
    contains "$err" 'n1: asking the name service'
    equal "$(grep -c 'n1: the name resolves to 10.99.1.2' <<<"$err")" 1
}

# The C library would read the whole file for each name.
test_a_name_in_capitals_is_found_in_the_one_reading_of_hosts() {
    cp /etc/hosts hosts
    seq -f '127.0.0.9 Host%g' 20000 >>/etc/hosts
    mkdef 'Host[19951-20000]' groups=capitals
    run sh -c 'nodestat capitals | grep -c ": ping"; grep rchar /proc/$$/io'
    cat hosts >/etc/hosts
    equal "${out%%$'\n'*}" 50
    ((${out##* } < 5000000))
}

test_nodestat_tells_services_a_bare_host_and_silence() {
    on n1 /usr/sbin/sshd -p 15002 -o PidFile=none
    soon bash -c 'exec 3<>/dev/tcp/n1/15002'
    ip neighbour replace 10.99.7.9 lladdr 02:00:00:00:07:09 dev br0
    mkdef bare groups=all ip=127.0.0.9
    mkdef dead groups=all ip=10.99.7.9
    chdef n2 ip=
    chdef n1 status=booted
    # n3 drops all TCP, as behind a firewall.
    ip -n n3 rule add ipproto tcp blackhole
    run nodestat all -u
    ip -n n3 rule delete ipproto tcp blackhole
    equal "$status $(xargs <<<"$out")" '0 bare: ping dead: noping n1: pbs,sshd n2: sshd n3: ping'
    equal "$(lsdef dead,n1,n2 -c -i status | xargs)" 'dead: status=unreachable n1: status=booted n2: status=alive'
    equal "$(lsdef n2 -c -i appstatus)" 'n2: appstatus=pbs=down,sshd=up,xend=down'
    mkdef nameless groups=all
    fails nodestat nameless,n2 --json
    equal "$(jq -c '[.node, .answers, .services]' <<<"$out" | paste -sd' ')" '["n2",true,["sshd"]] ["nameless",false,[]]'
    untouched n1
}

full_only test_updatenode_holds_back_only_the_node_that_needs_an_unanswered_name
run_tests
