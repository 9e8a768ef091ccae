#!/bin/bash
# -V shows how each connection is made, and never a secret.
# shellcheck disable=SC2016  # the nodes' variables
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_cluster 2

before_each() {
    define_nodes
    make_site
}
after_each() { kill -CONT "${sshd_of[n2]}"; }

fingerprint() { ssh-keygen -l -f "$1" | cut -d' ' -f2; }

test_the_log_shows_states_keys_algorithms_and_frames() {
    local state
    postscript job <<<'echo hello'
    chdef n1 ip=
    succeeds updatenode n1 job -V --json
    equal "$(results)" 'n1 changed'
    grep -qE '^debug [0-9:]{8}\.[0-9]{3} n1: connecting to 10.99.1.2 port 22$' <<<"$err"
    contains "$err" 'n1: the name resolves to 10.99.1.2'
    for state in resolve connect handshake login open exec run; do
        contains "$err" "n1: SSH state $state: "
    done
    [[ $err == *'n1: key exchange '@(ecdh-sha2-nistp256|curve25519-sha256)'; cipher '* ]]
    contains "$err" "n1: host key ssh-ed25519 $(fingerprint "$(root_of n1)/etc/ssh/ssh_host_ed25519_key.pub")"
    contains "$err" 'n1: the host key is known at /root/.ssh/known_hosts:'
    contains "$err" "accepted with the key ssh-ed25519 $(fingerprint /root/.ssh/id_ed25519) from /root/.ssh/id_ed25519"
    contains "$err" 'n1: sending the node program for '
    contains "$err" ' bytes: job'
    contains "$err" ' bytes: content'
    contains "$err" 'n1: received frame O, 6 bytes: output'
    contains "$err" 'n1: ended as changed'
    succeeds updatenode n1 job --json
    lacks "$err" debug
}

test_the_log_holds_no_secret() {
    chtab key=system passwd.username=root passwd.password=SECRET-passwd
    chdef -t site dbpassword=SECRET-site
    echo SECRET-content >file
    echo "$PWD/file -> /srv/t/file" >list
    mkdef -t osimage compute imagetype=linux "synclists=$PWD/list"
    chdef n1 provmethod=compute
    postscript job <<<'echo "$1 $DBPASSWORD $(</srv/t/file)"; exit 1'
    fails updatenode n1 -V --json -F -P 'job SECRET-argument'
    contains "$out" 'SECRET-argument SECRET-site SECRET-content'
    contains "$err" 'n1: ended as failed, failure exit-status'
    lacks "$err" SECRET
    fails xdsh n1 -V --json 'SECRET-command SECRET-argument'
    contains "$err" 'n1: ended as failed'
    lacks "$err" SECRET
    succeeds xdcp n1 -V -P /srv/t/file .
    contains "$err" 'n1: received frame D, 15 bytes: data'
    lacks "$err" SECRET
}

test_a_hanging_connection_shows_its_state_while_it_hangs() {
    local pid
    settings 'connect_timeout = 600;'
    kill -STOP "${sshd_of[n2]}"
    psh -V n2 true 2>log &
    pid=$!
    soon grep -q 'n2: SSH state handshake: exchanging SSH keys, for up to 600 s' log
    kill -TERM $pid
    fails wait $pid
    contains "$(<log)" 'n2: SSH session ended in state handshake'
    lacks "$(<log)" 'state login'
}

test_the_log_shows_service_nodes_and_retries() {
    mkdef gone groups=service ip=10.99.1.99
    chdef n2 servicenode=n1
    succeeds psh -V n2 true
    contains "$err" 'n2: connecting to 10.99.1.3 through the service node n1'
    contains "$err" 'n1: SSH state forward'
    chdef n2 servicenode=gone,n1
    succeeds psh -V n2 true
    contains "$err" 'n2: trying again, after: the service node gone cannot be used'
}

test_every_command_that_reaches_nodes_has_the_log() {
    local command
    for command in 'nodestat n1' 'makeknownhosts n1' 'status --live n1' 'resources n1' \
        'fit n1 --max-age 0' 'release n1 --dry-run'; do
        # shellcheck disable=SC2086  # a command and its arguments
        succeeds railyard $command -V
        contains "$err" 'n1: ended as '
    done
}

test_xdsh_still_prints_the_release() {
    succeeds xdsh n1 --version false
    equal "$out" "$(lsdef -v)"
    succeeds xdsh n1 -V echo hello
    equal "$out" "$(lsdef -v)"$'\nn1: hello'
}

run_tests
