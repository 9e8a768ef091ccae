#!/bin/bash
# The deadlines that tests/cluster does not reach. The cases only wait, so they run side by side,
# each on a node of its own. None may end early, and none has a time by which it must end.
# shellcheck disable=SC2016  # the nodes' variables
# shellcheck source=../cluster/lib.sh
. "$(dirname "$0")/../cluster/lib.sh"
# shellcheck source=../boot/lib.sh
. "$TESTS_DIR/boot/lib.sh"
# shellcheck source=lib.sh
. "$TESTS_DIR/limits/lib.sh"
enter_cluster 10
needs sqlite3 strace tc

after_each() { stop_all; }

use_node() {
    node=n$1 address=10.99.1.$(($1 + 1))
    mkdef "$node" groups=all "ip=$address"
    mkdir postscripts
    chdef -t site "installdir=$PWD"
}

# refuses_after SECONDS TEXT COMMAND...
refuses_after() {
    local began=$SECONDS
    refuses "${@:2}"
    ((SECONDS - began >= $1)) || fail "it gave up after $((SECONDS - began)) s"
}

# second_sshd OPTION...: on another port, and under the command in $tracer.
second_sshd() {
    on "$node" setsid -f "${tracer[@]}" /usr/sbin/sshd -D -E /var/log/second.log -p 2222 -o PidFile=none "$@"
    soon on "$node" grep -q 'listening on 0.0.0.0' /var/log/second.log
    settings 'port = 2222; connect_timeout = 8;'
}
tracer=()

test_a_login_that_hangs() {
    use_node 1
    second_sshd -o AuthorizedKeysFile=none -o 'AuthorizedKeysCommand=/usr/bin/sleep 600' \
        -o AuthorizedKeysCommandUser=root
    refuses_after 8 'unreachable: timed out after 8 s while logging in' xdsh "$node" true
}

test_a_channel_that_never_opens() {
    use_node 2
    printf '%s\n' {auth,account}' required pam_permit.so' 'session required pam_exec.so /usr/bin/sleep 600' \
        >"$(root_of "$node")/etc/pam.d/sshd"
    second_sshd -o UsePAM=yes
    refuses_after 8 'unreachable: timed out after 8 s while opening a channel' xdsh "$node" true
}

# The second pipe of a connection's sshd is the first of the command's.
test_a_command_that_is_never_taken() {
    use_node 3
    tracer=(strace -f -qq -o /dev/null -e trace=pipe2 -e inject=pipe2:signal=STOP:when=2)
    second_sshd
    refuses_after 8 'unreachable: timed out after 8 s while asking for the command' xdsh "$node" true
}

test_a_login_shell_that_hangs() {
    use_node 4
    echo 'sleep 600' >"$(root_of "$node")/root/.bashrc"
    settings 'connect_timeout = 5;'
    refuses_after 15 'failed: timed out after 15 s while starting the command' updatenode "$node" confignics
    untouched "$node"
}

test_a_dropped_connection_is_tried_six_times() {
    use_node 5
    second_sshd -o MaxStartups=1 -o LoginGraceTime=0 -o LogLevel=VERBOSE
    exec 8<>"/dev/tcp/$address/2222"
    read -r <&8
    # From 9.8 on, sshd gives a reason, and is then waited for.
    if on "$node" /usr/sbin/sshd -T | grep -qi '^persourcepenalties '; then
        refuses 'unreachable: sshd has turned this host away' xdsh "$node" true
        return
    fi
    refuses 'unreachable: the connection was lost while exchanging SSH keys' xdsh "$node" true
    equal "$(on "$node" grep -c 'drop connection' /var/log/second.log)" 6
}

test_postscripts_that_arrive_too_slowly() {
    use_node 6
    postscript mark <<<'touch /ran'
    succeeds updatenode "$node" confignics
    head -c 30M /dev/zero >postscripts/large
    tc qdisc add dev "$node-eth0" root tbf rate 4mbit burst 64k latency 1s
    refuses_after 3 'the transfer did not end within the time limit of 3 s' updatenode "$node" mark -t 3
    [[ ! -e $(root_of "$node")/ran ]]
}

# A NIC's own script is a child of the built-in.
test_a_built_in_that_is_stuck() {
    use_node 7
    postscript freeze <<<'[ -e /go ] || kill -STOP $PPID'
    mkdef -t network data net=10.50.0.0 mask=/16
    chdef "$node" nicips.eth1=10.50.0.7 nictypes.eth1=ethernet niccustomscripts.eth1=freeze
    on "$node" touch /go
    succeeds updatenode "$node" confignics
    on "$node" rm /go
    refuses_after 15 'confignics: it was killed at its time limit of 5 s' updatenode "$node" confignics -t 5
    on "$node" touch /go
    succeeds updatenode "$node" confignics
}

test_a_writer_waits_two_minutes() {
    mkdef n1 groups=all
    coproc sqlite3 state/railyard.db
    echo 'BEGIN IMMEDIATE; SELECT 1;' >&"${COPROC[1]}"
    read -r <&"${COPROC[0]}"
    takes nodels n1
    refuses_after 120 'another command has kept it locked for 120 s' chdef n1 room=r1
}

# Neither run has a word to say meanwhile, for ten times the limit on silence.
test_a_run_waits_five_minutes_for_another() {
    local first
    use_node 8
    postscript hold <<<'touch /held; until [ -e /go ]; do sleep 1; done'
    postscript mark <<<'touch /ran'
    updatenode "$node" hold &
    first=$!
    soon on "$node" test -e /held
    refuses_after 300 'busy: another run still holds the node after 300 s' updatenode "$node" mark
    on "$node" touch /go
    wait $first
    [[ ! -e $(root_of "$node")/ran ]]
}

test_the_node_program_has_ten_minutes() {
    use_node 9
    settings 'connect_timeout = 3600;' # the socket's buffer hides the trickle for minutes
    tc qdisc add dev "$node-eth0" root tbf rate 8kbit burst 32k latency 10s
    refuses_after 600 'failed: timed out after 600 s while sending the node program' updatenode "$node" confignics
    equal "$(on "$node" find /var/lib/railyard-node/cache -type f ! -name 'part.*')" ''
}

test_a_new_boot_a_minute() {
    local boot began=$SECONDS
    use_node 10
    chdef -t site master=10.99.0.1
    start_server
    for boot in {1..10}; do equal "$(call "$boot")" taken; done
    sleep 50
    [[ $(call 11) == later ]] || ((SECONDS - began >= 60))
    sleep 10
    equal "$(call 11)" taken
    [[ $(call 12) == later ]] || ((SECONDS - began >= 120))
}

# hanging NAME: a program on PATH that closes its output, starts a child and never ends.
hanging() {
    mkdir -p bin
    printf '#!/bin/sh\nexec >&- 2>&-\nsleep 900 &\necho $! >%s/child\nwait\n' "$PWD" >"bin/$1"
    chmod +x "bin/$1"
    PATH=$PWD/bin:$PATH
}

has_ended() { [[ ! -e /proc/$1 || $(cut -d' ' -f3 "/proc/$1/stat") == Z ]]; }

serve_dhcp() {
    mkdef -t network lan net=10.99.0.0 mask=/16
    mkdef c1 groups=all ip=10.99.7.1 mac=02:00:00:00:00:01
    echo "dhcp = { file = \"$PWD/dhcp.conf\"; service = \"dhcp\"; };" >"$RAILYARD_CONFIG"
}

test_the_dhcp_servers_test_has_half_a_minute() {
    serve_dhcp
    hanging dnsmasq
    refuses_after 30 'dnsmasq did not end within 30 s' makedhcp -a
    soon has_ended "$(<child)"
    [[ ! -e dhcp.conf ]]
}

test_a_restart_has_a_hundred_seconds() {
    serve_dhcp
    hanging systemctl
    ln -s /bin/true bin/dnsmasq
    refuses_after 100 'systemctl did not end within 100 s' makedhcp -a
}

test_a_scheduler_has_two_minutes() {
    mkdef c1 groups=all
    hanging scontrol
    hanging kubectl
    refuses_after 120 'scontrol did not answer within 120 s' railyard resources --cached --scheduler slurm
    refuses_after 120 'kubectl did not answer within 120 s' railyard resources --cached --scheduler kubernetes
    soon has_ended "$(<child)"
}

full_only test_a_restart_has_a_hundred_seconds test_a_scheduler_has_two_minutes
full_only test_a_writer_waits_two_minutes test_a_run_waits_five_minutes_for_another \
    test_the_node_program_has_ten_minutes test_a_new_boot_a_minute
run_side_by_side
