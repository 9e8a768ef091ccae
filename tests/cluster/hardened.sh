#!/bin/bash
# Nodes that only OpenSSH's ssh can reach: hardened sshd, RSA in known_hosts, and certificates.
# shellcheck disable=SC2016  # much here is for a node's shell
# shellcheck source=sshd_lib.sh
. "$(dirname "$0")/sshd_lib.sh"
enter_cluster 3

before_each() {
    local node
    define_nodes
    for node in n1 n2; do configure_sshd $node "$beyond_libssh2"; done
    configure_sshd n3
}

after_each() {
    [[ ! ${SSH_AGENT_PID:-} ]] || kill -KILL "$SSH_AGENT_PID"
    kill -CONT "${sshd_of[n1]}"
}

test_each_hardened_setting_is_reached() {
    local setting
    host_key n3 rsa
    echo "n3 $(key_of n3 rsa)" >>$known
    for setting in 'MACs hmac-sha2-512-etm@openssh.com,hmac-sha2-256-etm@openssh.com' \
        'Ciphers aes256-gcm@openssh.com,aes128-gcm@openssh.com' 'Ciphers chacha20-poly1305@openssh.com' \
        $'Ciphers aes256-gcm@openssh.com\nMACs hmac-sha2-512-etm@openssh.com' \
        $'HostKey /etc/ssh/ssh_host_rsa_key\nHostKeyAlgorithms rsa-sha2-256,rsa-sha2-512' \
        "$beyond_libssh2"$'\nKexAlgorithms diffie-hellman-group-exchange-sha256' \
        'KexAlgorithms sntrup761x25519-sha512@openssh.com'; do
        # OpenSSH's ssh offers this exchange from 8.9 on.
        [[ $setting != *sntrup* || $(ssh -F /dev/null -G n3) == *sntrup* ]] || continue
        configure_sshd n3 "$setting"
        rm -f state/openssh-hints
        reached n3
        head -c 1M /dev/urandom >file
        succeeds xdcp n3 file /tmp/file
        cmp file "$(root_of n3)/tmp/file"
    done
    contains "$err" 'used the slower ssh'
}

test_a_mixed_run_says_so_once_and_the_way_is_remembered() {
    succeeds updatenode all confignics
    equal "$(grep -c 'slower ssh' <<<"$err")" 1
    contains "$err" 'used the slower ssh for n[1-2],'
    contains "$(ip -n n1 -br address show eth1)" 10.50.0.1/16
    succeeds xdsh n1 -V true
    equal "$(grep -c 'n1: connecting to' <<<"$err")" 1
    # A hint that has become wrong still reaches the node, and is corrected.
    configure_sshd n1 'KexAlgorithms curve25519-sha256'
    reached n1 ssh
    reached n1 libssh2
    equal "$(<state/openssh-hints)" 'n2 p256'
    printf 'n3\n\377 x\0y' >state/openssh-hints
    succeeds without_ssh xdsh n3 true
    fails without_ssh xdsh n2 true
    contains "$err" 'shares no MAC with sshd, and ssh is not on PATH; install openssh-client'
    equal "$(failure)" no-common-algorithm
}

test_output_status_and_files_arrive_whole() {
    configure_sshd n2 "$beyond_libssh2" 'RekeyLimit 256K' 'ClientAliveInterval 1' 'ClientAliveCountMax 10'
    fails xdsh n1 -z 'echo out; echo bad >&2; exit 255'
    equal "$out" $'n1: out\nn1: Remote_command_rc = 255'
    contains "$err" 'n1: bad'
    fails xdsh n1 'kill -KILL $$'
    contains "$err" 'was killed by signal KILL'
    head -c 6M /dev/urandom >file
    mkdir got
    succeeds xdcp n1,n2 file /tmp/file
    succeeds xdcp n1,n2 -P /tmp/file got
    cmp file got/file._n1
    cmp file got/file._n2
}

test_the_host_key_rules_are_the_same() {
    echo "n1 $(key_of n2)" >$known
    refused n1 host-key-changed "not the key at $known:1"
    ssh-keygen -q -H -f $known
    refused n1 host-key-changed 'the host key has changed'
    printf 'n1 %s\n@revoked * %s\n' "$(key_of n1)" "$(key_of n1)" >$known
    refused n1 host-key-untrusted "revoked at $known:2"
    : >$known
    settings 'host_keys = "strict";'
    refused n1 host-key-untrusted 'is not known'
    succeeds makeknownhosts n1
    reached n1 ssh
    settings ''
    reached n2 ssh
    equal "$(<state/known_hosts)" "n1 $(key_of n1)"$'\n'"n2 $(key_of n2)"
}

test_a_refusal_is_not_tried_the_other_way() {
    local key
    host_key n3 rsa
    configure_sshd n3 'HostKey /etc/ssh/ssh_host_rsa_key'
    for key in "n3 $(key_of n1)" "@revoked * $(key_of n3)"$'\n'"@revoked * $(key_of n3 rsa)"; do
        printf '%s\nn3 %s\n' "$key" "$(key_of n3 rsa)" >$known
        fails xdsh n3 -V true
        lacks "$err" railyard-ssh
    done
    : >$known
    rm /root/.ssh/id_*
    ssh-keygen -q -t ecdsa -N '' -f /root/.ssh/id_ecdsa
    fails xdsh n3 -V true
    lacks "$err" railyard-ssh
    refused n1 login-refused 'accepts none of the keys for root (tried /root/.ssh/id_ecdsa'
    [[ ! -e state/known_hosts ]] || fail 'a key was learned without a login'
}

test_max_auth_tries_is_a_refused_login() {
    local type
    rm /root/.ssh/id_*
    for type in ed25519 ecdsa; do ssh-keygen -q -t $type -N '' -f /root/.ssh/id_$type; done
    configure_sshd n1 "$beyond_libssh2" 'MaxAuthTries 1'
    configure_sshd n3 'MaxAuthTries 1'
    refused n1 login-refused 'accepts none'
    refused n3 login-refused 'accepts none'
}

# That is all that xCAT's makeknownhosts writes.
test_a_node_that_is_known_by_rsa_is_checked_by_it() {
    host_key n3 rsa
    host_key n2 rsa
    configure_sshd n3 'HostKey /etc/ssh/ssh_host_rsa_key'
    echo "n3,n3.hpc.test,10.99.1.4 $(key_of n3 rsa)" >$known
    reached n3
    [[ ! -e state/known_hosts ]] || fail 'another key was learned'
    echo "n3 $(key_of n2 rsa)" >$known
    refused n3 host-key-changed 'the host key has changed'
    configure_sshd n3
    refused n3 host-key-untrusted 'cannot be checked'
}

test_an_authority_vouches_for_a_node() {
    settings 'host_keys = "strict";'
    certify n3 authority -n n3
    echo "@cert-authority n*,*.hpc.test $(<authority.pub)" >$known
    reached n3 ssh
    chdef -t site domain=hpc.test
    certify n3 authority -n n3.hpc.test
    reached n3 ssh
    [[ ! -e state/known_hosts ]] || fail 'a key was learned'
    certify n3 stranger -n n3
    refused n3 host-key-untrusted 'is not known'
    settings ''
    certify n3 authority -n n2
    refused n3 host-key-untrusted "does not accept the host's certificate"
    certify n3 authority -n n3 -V -2d:-1d
    refused n3 host-key-untrusted expired
    certify n3 authority -n n3
    cp $known with-authority
    for key in "$(<authority.pub)" "$(key_of n3)"; do
        echo "@revoked * $key" | cat with-authority - >$known
        refused n3 host-key-untrusted revoked
    done
    [[ ! -e state/known_hosts ]] || fail 'a key was learned'
    echo "n3 $(key_of n1)" | cat with-authority - >$known
    refused n3 host-key-changed 'the host key has changed'
    echo "n3 $(key_of n3)" | cat with-authority - >$known
    reached n3
    reached n3 libssh2
}

test_a_host_without_a_certificate_cannot_replace_a_certified_node() {
    certify n3 authority -n n3
    echo "@cert-authority n* $(<authority.pub)" >$known
    reached n3 ssh
    equal "$(<state/known_hosts)" "n3 $(key_of n3)"
    rmdef n2
    chdef n3 ip=10.99.1.3
    fails xdsh n3 true
    equal "$(failure)" host-key-changed
}

test_an_agent_with_many_keys_does_not_hide_a_key_file() {
    local i
    configure_sshd n1 "$beyond_libssh2" 'MaxAuthTries 3'
    eval "$(ssh-agent -s -a "$WORK/agent")"
    for i in 1 2 3; do ssh-keygen -q -t ed25519 -N '' -f other$i; done
    ssh-add other{1,2,3}
    reached n1 ssh
    kill -STOP "$SSH_AGENT_PID"
    settings 'connect_timeout = 6;'
    reached n1 ssh
    kill -CONT "$SSH_AGENT_PID"
    settings ''
    # Now only the agent has the right key.
    ssh-add /root/.ssh/id_ed25519
    rm /root/.ssh/id_*
    cp other1 /root/.ssh/id_ed25519
    reached n2 ssh
    refused n1 login-refused 'accepts none'
}

test_fips_settings_name_the_type_of_the_login_key() {
    host_key n3 ecdsa
    host_key n1 ecdsa
    configure_sshd n3 "$fips_settings"
    configure_sshd n1 "$beyond_libssh2" "$fips_settings"
    : >$known
    for node in n1 n3; do
        refused $node login-key-type 'even if it is in authorized_keys; use an ECDSA or RSA key'
        lacks "$err" 'add one to'
    done
    contains "$(railyard diagnose)" 'ssh-keygen -t ecdsa'
    only_login_key rsa -b 2048
    succeeds xdsh n1,n3 true
    only_login_key ecdsa
    succeeds xdsh n1,n3 true
}

test_an_agent_or_a_passphrase_works() {
    mkdir 'odd %d ${x} "dir'
    cp /root/.ssh/id_ed25519 'odd %d ${x} "dir/key'
    settings 'identity = "odd %d ${x} \"dir/key";'
    reached n1 ssh
    settings ''
    ssh-keygen -q -p -N 'a secret' -f /root/.ssh/id_ed25519
    ssh-keygen -q -t ecdsa -N '' -f /root/.ssh/id_ecdsa
    printf '#!/bin/sh\necho asked >>%s/questions; echo "a secret"\n' "$WORK" >askpass
    chmod +x askpass
    export SSH_ASKPASS=$WORK/askpass SSH_ASKPASS_REQUIRE=force
    succeeds xdsh n1,n2 true
    eval "$(ssh-agent -s -a "$WORK/agent")"
    ssh-add odd*/key
    succeeds xdsh n1,n2 true
    equal "$(wc -l <questions)" 1
}

test_service_nodes_may_need_ssh_too() {
    head -c 3M /dev/urandom >file
    mkdef dead groups=all ip=10.99.0.1 servicenode=n1
    chdef n2,n3 servicenode=n1
    forget_log n1
    succeeds xdcp n2,n3 file /tmp/file
    contains "$err" 'used the slower ssh for n[1-2],'
    cmp file "$(root_of n2)/tmp/file"
    cmp file "$(root_of n3)/tmp/file"
    equal "$(logins_on n1)" 1
    succeeds nodestat n2,dead
    equal "$(xargs <<<"$out")" 'dead: noping n2: sshd'
    configure_sshd n1 "$beyond_libssh2" 'AllowTcpForwarding no'
    refused n2 service-node 'forwards no connections'
}

test_an_interrupt_stops_the_command_and_a_kill_leaves_no_ssh() {
    set -m
    env --default-signal=INT xdsh n1 'touch /tmp/begun; sleep 601' &
    soon test -e "$(root_of n1)/tmp/begun"
    kill -INT -- -$! # as Ctrl-C does
    fails wait $!
    soon is_gone n1 'sleep 601'
    no_ssh_is_left
    xdsh n2 'touch /tmp/begun; sleep 5' &
    soon test -e "$(root_of n2)/tmp/begun"
    pgrep -x ssh | xargs kill -STOP # so that it cannot end by itself
    kill -KILL $!
    soon no_ssh_is_left
}

test_the_deadlines_and_a_lost_connection_are_the_same() {
    reached n1 ssh
    settings 'connect_timeout = 2;'
    succeeds xdsh n1 sleep 7
    kill -STOP "${sshd_of[n1]}"
    refused n1 handshake-timeout 'timed out after 2 s while exchanging SSH keys'
    kill -CONT "${sshd_of[n1]}"
    configure_sshd n1 "$beyond_libssh2" 'AuthorizedKeysFile none' 'AuthorizedKeysCommand /usr/bin/tail -f /dev/null' \
        'AuthorizedKeysCommandUser root'
    refused n1 login-timeout 'timed out after 2 s while logging in'
    fails xdsh n2 'echo last words; sleep 1; kill -KILL $PPID; sleep 5'
    equal "$out $(failure)" 'n2: last words connection-lost'
    fails xdsh n2 'kill -STOP $PPID'
    contains "$err" 'the node was silent for 6 s'
    no_ssh_is_left
}

test_many_nodes_fit_in_few_descriptors() {
    local i
    for i in {1..40}; do echo "address add 10.99.3.$i/16 dev eth0"; done | ip -n n1 -batch -
    mkdef 'twin[1-40]' groups=twins 'ip=|10.99.3.($1)|'
    succeeds prlimit --nofile=200:200 xdsh twins echo here
    equal "$(grep -c here <<<"$out")" 40
    no_ssh_is_left
}

test_the_setting_openssh_follows_ssh_config() {
    settings 'transport = "openssh"; host_keys = "strict";'
    mv /root/.ssh/id_ed25519 /root/.ssh/site-key
    on n3 /usr/sbin/sshd -p 2230 -o PidFile=none
    soon bash -c 'exec 3<>/dev/tcp/n3/2230'
    mkdef alias,hop,piped groups=configured
    echo "[n3]:2230 $(key_of n3)" >>$known
    cat >/root/.ssh/config <<'END'
Host alias
    HostName n3
    Port 2230
Host hop
    HostName n2
    ProxyJump n3,root@n1:22
Host piped
    HostName n1
    ProxyCommand busybox nc %h %p
Host *
    IdentityFile ~/.ssh/site-key
    StrictHostKeyChecking no
    ControlMaster auto
    ControlPersist yes
    RequestTTY force
END
    succeeds xdsh configured,n1 'set -- $SSH_CONNECTION; echo $1 $(hostname) $4'
    equal "$(sort <<<"$out" | paste -sd,)|$err" 'alias: 10.99.0.1 n3 2230,hop: 10.99.1.2 n2 22,n1: 10.99.0.1 n1 22,piped: 10.99.0.1 n1 22|'
    soon no_ssh_is_left
    echo "n1 $(key_of n2)" >$known
    refused n1 host-key-changed 'the host key has changed'
    printf 'ProxyCommand sh -c "echo no way >&2"\n' >/root/.ssh/config
    refused n1 connection-lost 'no way'
    echo 'Nonsense yes' >/root/.ssh/config
    refused n1 other 'ssh cannot read its configuration'
    settings 'transport = "telnet";'
    fails xdsh n1 true
    contains "$err" 'ssh.transport takes "auto" or "openssh"'
}

test_makeknownhosts_follows_ssh_config() {
    local node
    settings 'transport = "openssh";'
    chdef -t site "xcatconfdir=$WORK"
    on n3 /usr/sbin/sshd -p 2231 -o PidFile=none
    soon bash -c 'exec 3<>/dev/tcp/n3/2231'
    mkdef moved,renamed groups=configured
    printf '%s\n' 'Host renamed' 'HostKeyAlias box' 'Host moved renamed' 'HostName n3' 'Port 2231' >/root/.ssh/config
    printf '%s\n' "[n3]:2231 $(key_of n1)" "box $(key_of n1)" "n2 $(key_of n2)" >$known
    ssh-keygen -q -H -f $known
    fails xdsh configured true
    equal "$(grep -c 'unreachable: the host key has changed' <<<"$err")" 2
    succeeds makeknownhosts -r configured
    succeeds makeknownhosts configured
    equal "$err|$(grep -v '^|' $known | cut -d' ' -f1 | xargs) $(grep -c '^|' $known)" '|[moved]:2231,[n3]:2231 [renamed]:2231,box 1'
    for node in moved renamed; do succeeds ssh -o StrictHostKeyChecking=yes $node true; done
    echo "[n?]:2231 $(key_of n1)" >>$known
    fails makeknownhosts -r moved
    contains "$err" 'moved is still known at'
}

test_a_user_is_never_read_as_an_option() {
    local transport
    echo 'ProxyCommand busybox nc %h %p %r' >/root/.ssh/config
    for transport in auto openssh; do
        settings "transport = \"$transport\"; user = \"-oProxyCommand=touch $WORK/ran\";"
        fails xdsh n1 true
        settings "transport = \"$transport\"; user = \"x;touch $WORK/ran\";"
        fails xdsh n1 true
    done
    [[ ! -e ran ]] || fail 'the name was run'
}

test_a_network_change_is_confirmed_through_ssh() {
    mkdef -t network mgmt net=10.99.0.0 mask=255.255.0.0
    chdef n1 nicips.eth0=10.99.1.2 nictypes.eth0=ethernet nicextraparams.eth0=MTU=1400
    run updatenode n1 'confignetwork -s'
    ip -n n1 link set eth0 mtu 1500
    equal "$status" 0
    contains "$out" '(under the watchdog)'
}

full_only test_the_deadlines_and_a_lost_connection_are_the_same test_many_nodes_fit_in_few_descriptors \
    test_an_agent_or_a_passphrase_works test_max_auth_tries_is_a_refused_login \
    test_a_user_is_never_read_as_an_option test_a_network_change_is_confirmed_through_ssh \
    test_a_refusal_is_not_tried_the_other_way test_an_agent_with_many_keys_does_not_hide_a_key_file \
    test_each_hardened_setting_is_reached test_an_authority_vouches_for_a_node \
    test_fips_settings_name_the_type_of_the_login_key test_service_nodes_may_need_ssh_too \
    test_the_setting_openssh_follows_ssh_config test_an_interrupt_stops_the_command_and_a_kill_leaves_no_ssh \
    test_makeknownhosts_follows_ssh_config
run_tests
