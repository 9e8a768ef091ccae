#!/bin/bash
# Host keys and login keys, against real sshd.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_cluster 3

known=/root/.ssh/known_hosts

before_each() { define_nodes; }
after_each() { [[ ! ${SSH_AGENT_PID:-} ]] || kill -KILL "$SSH_AGENT_PID"; }

key_of() { cut -d' ' -f1,2 "$(root_of "$1")/etc/ssh/ssh_host_${2:-ed25519}_key.pub"; }

# refused NODE WORDS [FAILURE]: the run fails for that reason, and sends nothing.
refused() {
    fails updatenode "$1" confignics
    contains "$err" "$1: unreachable: "
    contains "$err" "$2"
    [[ ! ${3:-} ]] || equal "$(railyard diagnose --json | jq -r '.causes[].failure')" "$3"
    untouched "$1"
}

# only_key FILE SSH-KEYGEN-OPTION...: root's one key, which n1 accepts.
only_key() {
    rm -f /root/.ssh/id_*
    ssh-keygen -q -f "/root/.ssh/$1" "${@:2}"
    cat "/root/.ssh/$1.pub" >>"$(root_of n1)/root/.ssh/authorized_keys"
}

test_a_changed_key_is_refused_however_it_is_listed() {
    local names
    chdef -t site domain=hpc.test
    for names in n1 N1 n1.hpc.test 10.99.1.2 'n?' '*.hpc.test,!n2.*'; do
        printf 'a line that means nothing\n%s %s\n' "$names" "$(key_of n2)" >$known
        refused n1 "the host key has changed" host-key-changed
        contains "$err" "$known:2"
    done
    echo "n1 $(key_of n2)" >$known
    ssh-keygen -q -H -f $known
    refused n1 "$(ssh-keygen -l -f "$(root_of n1)/etc/ssh/ssh_host_ed25519_key.pub" | cut -d' ' -f2)"
    mv $known /etc/ssh/ssh_known_hosts
    run updatenode n1 confignics
    rm /etc/ssh/ssh_known_hosts
    contains "$err" 'not the key at /etc/ssh/ssh_known_hosts:1'
    [[ ! -e $RAILYARD_STATE/known_hosts ]]
}

test_what_is_kept_about_hashed_lines_hides_no_key() {
    local name hints=$RAILYARD_STATE/known_hosts.user-hints
    settings 'host_keys = "strict";'
    for name in n1 n3 gone; do echo "$name $(key_of n1)"; done >$known
    ssh-keygen -q -H -f $known
    succeeds xdsh n1 true
    equal "$(sed 's/^|[^ ]*/line/' "$hints" | sort | paste -sd,)" '? n1,line ?,line ?,line n1'
    refused n3 'the host key has changed'
    refused n2 'is not known'
    refused n3 'the host key has changed'
    echo "n2 $(key_of n2)" >>$known
    ssh-keygen -q -H -f $known
    succeeds xdsh n1 true
    succeeds xdsh n2 true
    succeeds xdsh n1,n2 true
}

test_an_address_of_another_node_is_noticed() {
    rmdef n2
    chdef n1 ip=10.99.1.3
    refused n1 'the host key has changed'
    untouched n2
}

test_a_revoked_or_damaged_key_is_refused() {
    echo "@revoked * $(key_of n1)" >>$known
    refused n1 'revoked' host-key-untrusted
    echo 'n1 ssh-ed25519 cut-sh' >$known
    refused n1 'cannot be checked'
}

test_a_new_key_is_remembered_unless_strict() {
    : >$known
    settings 'host_keys = "strict";'
    refused n1 'is not known'
    settings ''
    succeeds updatenode n1 confignics
    equal "$(<"$RAILYARD_STATE/known_hosts")|$(<$known)" "n1 $(key_of n1)|"
    rmdef n2
    chdef n1 ip=10.99.1.3
    fails updatenode n1 confignics
    contains "$err" "$RAILYARD_STATE/known_hosts:1"
}

test_the_known_type_of_several_is_chosen_and_one_port_can_differ() {
    on n3 ssh-keygen -q -t ecdsa -N '' -f /etc/ssh/ssh_host_ecdsa_key
    on n3 /usr/sbin/sshd -p 2222 -o PidFile=none -h /etc/ssh/ssh_host_ecdsa_key -o MaxStartups=1
    settings 'port = 2222; host_keys = "strict";'
    for type in ecdsa ed25519; do
        printf '[n3]:2222 %s\r\n' "$(key_of n3 $type)" >$known
        soon updatenode n3 confignics
    done
    # Beyond MaxStartups sshd drops connections, which are then tried again.
    for twin in 1 2 3; do
        ip -n n3 address add 10.99.3.$twin/16 dev eth0
        mkdef twin$twin groups=twins ip=10.99.3.$twin
    done
    settings 'port = 2222;'
    succeeds updatenode twins configib
}

test_no_common_cipher_is_explained() {
    on n2 /usr/sbin/sshd -p 2223 -o PidFile=none -o Ciphers=3des-cbc -o MACs=umac-128-etm@openssh.com
    soon bash -c 'exec 3<>/dev/tcp/n2/2223'
    settings 'port = 2223;'
    refused n2 'share no cipher; sshd offers 3des-cbc' no-common-algorithm
}

test_every_kind_of_login_key_works() {
    local kind
    for kind in 'rsa -b 2048' 'rsa -b 2048 -m PEM' ecdsa 'ecdsa -b 521' 'ecdsa -b 384 -m PEM'; do
        # shellcheck disable=SC2086  # a list of words
        only_key "id_${kind%% *}" -N '' -t $kind
        succeeds updatenode n1 confignics
    done
    refused n2 'accepts none of the keys for root (tried /root/.ssh/id_ecdsa)' login-refused
}

test_a_later_key_is_tried_and_a_named_one_alone() {
    only_key id_rsa -N '' -t rsa -b 2048
    cp /run/ssh-as-found/id_ed25519 /root/.ssh/other
    ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519
    succeeds updatenode n1 confignics
    settings 'identity = "/root/.ssh/other";'
    succeeds updatenode n2 confignics
    settings 'identity = "/root/.ssh/id_ed25519.pub";'
    fails updatenode n1 confignics
    contains "$err" 'is not a private'
}

# setsid takes away the terminal, on which the passphrase would be asked for.
test_a_key_with_a_passphrase_works_through_the_agent() {
    only_key id_rsa -N '' -t rsa -b 2048
    cp /root/.ssh/id_rsa bare
    ssh-keygen -q -p -N 'a secret' -f /root/.ssh/id_rsa
    fails setsid -w updatenode n1 confignics
    contains "$err" 'has a passphrase; load it with ssh-add'
    eval "$(ssh-agent -s -a "$WORK/agent")"
    ssh-add bare
    succeeds updatenode n1 confignics
    kill -STOP "$SSH_AGENT_PID"
    settings 'connect_timeout = 1;'
    fails setsid -w updatenode n1 confignics
    contains "$err" 'ssh-agent does not answer'
}

# asks_with PASSPHRASE: a program that stands for the user, and counts the questions.
asks_with() {
    printf '#!/bin/sh\necho asked >>%s/questions; echo "%s"\n' "$WORK" "$1" >askpass
    chmod +x askpass
    export SSH_ASKPASS=$WORK/askpass SSH_ASKPASS_REQUIRE=force
}

test_a_passphrase_is_asked_for_once_and_only_if_needed() {
    ssh-keygen -q -p -N 'a secret' -f /root/.ssh/id_ed25519
    cp /root/.ssh/id_ed25519 before
    asks_with wrong
    fails xdsh all true
    contains "$err" 'the passphrase for /root/.ssh/id_ed25519 was wrong'
    asks_with 'a secret'
    succeeds xdsh all true
    equal "$(wc -l <questions)" 2
    cmp before /root/.ssh/id_ed25519
    # Beside a key without one, only a node that refuses that raises the question.
    ssh-keygen -q -t ecdsa -N '' -f /root/.ssh/id_ecdsa
    cat /root/.ssh/id_ecdsa.pub >>"$(root_of n1)/root/.ssh/authorized_keys"
    succeeds xdsh n1 true
    equal "$(wc -l <questions)" 2
    succeeds xdsh all true
    equal "$(wc -l <questions)" 3
}

test_a_passphrase_can_be_typed() {
    only_key id_rsa -N 'a secret' -t rsa -b 2048 -m PEM
    mkfifo typed
    script -qefc 'xdsh n1 echo logged in </dev/null' screen <typed &
    exec 7>typed
    soon grep -q passphrase screen
    echo 'a secret' >&7
    wait $!
    contains "$(<screen)" 'n1: logged in'
}

test_makeknownhosts_asks_the_nodes_or_takes_the_clusters_keys() {
    : >$known
    chdef -t site "xcatconfdir=$PWD"
    settings 'host_keys = "strict";'
    succeeds makeknownhosts n1,n2
    equal "$(sort "$RAILYARD_STATE/known_hosts")" "n1 $(key_of n1)"$'\n'"n2 $(key_of n2)"
    succeeds xdsh n1,n2 true
    succeeds ssh -F /dev/null -o StrictHostKeyChecking=yes -o BatchMode=yes 10.99.1.3 true
    # n3 takes the place of n1.
    rmdef n3 && chdef n1 ip=10.99.1.4
    fails makeknownhosts n1
    contains "$err" 'the host key has changed'
    succeeds makeknownhosts -r n1
    equal "$(<"$RAILYARD_STATE/known_hosts")$err" "n2 $(key_of n2)"
    mkdir hostkeys
    key_of n3 >hostkeys/ssh_host_ed25519_key.pub
    succeeds makeknownhosts all
    succeeds makeknownhosts all
    equal "$(wc -l <"$RAILYARD_STATE/known_hosts")" 3
    succeeds xdsh all true
    echo "n2 $(key_of n2)" >$known
    : >"$RAILYARD_STATE/known_hosts"
    succeeds makeknownhosts n2
    lacks "$(<$known)" "$(key_of n2)"
    succeeds xdsh n2 true
}

test_a_replaced_node_is_reached_after_makeknownhosts() {
    chdef -t site "xcatconfdir=$PWD"
    printf '%s\n' "n1,10.99.1.2 $(key_of n2)" "n2 $(key_of n2)" >$known
    ssh-keygen -q -H -f $known
    refused n1 'the host key has changed'
    contains "$(railyard diagnose)" 'makeknownhosts -r n1'
    fails makeknownhosts n1,n2
    ssh-keygen -F n1 -f $known
    succeeds makeknownhosts -r n1
    succeeds makeknownhosts n1,n2
    equal "$(cut -d' ' -f2- $known | sort)" "$({ key_of n1 && key_of n2; } | sort)"
    succeeds ssh -F /dev/null -o StrictHostKeyChecking=yes -o BatchMode=yes 10.99.1.2 true
    succeeds xdsh n1,n2 true
}

# With many hashed lines, a node's key is looked for only among the lines that have it.
test_many_hashed_lines_accept_and_refuse_as_a_few_do() {
    local hints=$RAILYARD_STATE/known_hosts.user-hints
    settings 'host_keys = "strict";'
    { seq -f "other%g $(key_of n1)" 400 && echo "n1 $(key_of n1)" && echo "n3 $(key_of n1)"; } >$known
    ssh-keygen -q -t ecdsa -N '' -f ecdsa
    cp ecdsa "$(root_of n2)/run/ecdsa"
    on n2 /usr/sbin/sshd -p 2222 -h /run/ecdsa -h /etc/ssh/ssh_host_ed25519_key -o PidFile=/run/second.pid
    echo "[n2]:2222 $(<ecdsa.pub)" >>$known
    ssh-keygen -q -H -f $known
    succeeds xdsh n1 true
    [[ ! -e $hints ]] || fail 'every line was tried'
    refused n3 'the host key has changed'
    ssh-keygen -R n1 -f $known
    refused n1 'is not known'
    rm "$hints"
    settings 'host_keys = "strict"; port = 2222;'
    run xdsh n2 true # it is known by a type of key that few lines have
    on n2 pkill -F /run/second.pid
    equal "$status" 0
}

run_tests
