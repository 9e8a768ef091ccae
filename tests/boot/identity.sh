#!/bin/bash
# Who a diskless node is: approvals, TPMs, host keys and root's password.
# shellcheck source=identity_lib.sh
. "$(dirname "$0")/identity_lib.sh"
needs sqlite3 openssl
enter_diskless_cluster 2

eval "usual_$(declare -f before_each)"
before_each() {
    usual_before_each
    define_diskless
    start_server
}

test_one_nodeset_enrols_the_tpm_and_later_boots_need_nothing() {
    local key hash
    fit_tpm n1 a
    nodeset n1,n2 osimage=compute
    contains "$(railyard approve --list)" 'n[1-2]: approved until'
    boots_proven n1 approval
    boots_proven n2 approval
    key=$(key_of n1) hash=$(hash_on n1)
    [[ $key != "$(key_of n2)" && $(key_of n1 ecdsa) != @("$(key_of n2 ecdsa)"|"$(image_key ecdsa)") ]] || fail 'a key is shared'
    equal "$(on n1 hostname) $(<"$(root_of n1)/etc/hostname")" 'n1 n1'
    equal "$(openssl passwd -6 -salt "$(cut -d$ -f3 <<<"$hash")" 'correct horse')" "$hash"
    stop_all
    start_server
    fit_tpm n1 a
    boots_proven n1 tpm
    equal "$(key_of n1)" "$key"
    equal "$(record_of n1 | jq -r .proof) $(railyard status n1 --json | jq -r .proof)" 'tpm tpm'
    lacks "$(record_of n1; cat server.log)" "$hash"
    succeeds railyard status
    contains "$out" 'proven by its TPM: n1'
    contains "$out" 'proven by an approval: n2'
    contains "$(railyard diagnose)" 'proven by its TPM'
    succeeds railyard approve --list
    equal "$out" $'n1: enrolled with a TPM (ecc-p256)\nn2: needs an approval for its next boot; no TPM was enrolled, since the host has no TPM'
    echo changed >munge.key
    succeeds updatenode n1,n2 -F --json
    equal "$(jq -r .proof <<<"$out" | xargs) $(<"$(root_of n2)/srv/t/munge.key")" 'host-key host-key changed'
    [[ ! -s state/known_hosts ]] || fail "a key was learned: $(<state/known_hosts)"
}

test_a_waiting_node_gets_its_secrets_when_it_is_approved() {
    boot_script early
    boot_script munge 'test -s /srv/t/munge.key'
    chdef n1 postscripts=early,confignetwork,syncfiles,munge
    boots_unproven n1 unproven 'the boot was not approved; if it is the node, run: railyard approve n1'
    contains "$(ip -n n1 -br address show eth1)" 10.50.0.1/16
    equal "$(on n1 hostname)" n1
    contains "$(railyard status)" 'railyard approve n1'
    contains "$(railyard diagnose)" "run 'railyard approve n1'"
    contains "$(railyard approve --list)" 'n1: waiting, since no TPM is enrolled'
    succeeds railyard approve n1 --dry-run
    has_no_secrets n1
    succeeds railyard approve n1,n2
    equal "$out" $'n2: approved for one boot within an hour; no boot of it is on record, so reboot it if it is running\nn1: booted, proven by an approval: no TPM was enrolled, since the host has no TPM'
    has_secrets n1 approval
    equal "$(ran n1) $(mark n1 configured)" 'early munge munge yes'
}

test_an_approval_is_for_one_boot_and_one_hour() {
    nodeset n1 osimage=compute
    age_approvals 3601
    boots_unproven n1 unproven 'the approval has expired'
    nodeset n1 osimage=compute
    equal "$(boot_status n1)" failed
    age_approvals 3500
    stop_all
    start_server
    dumpxCATdb -p dump
    boots_proven n1 approval
    stop_all
    restorexCATdb -p dump
    start_server
    boots_unproven n1 unproven 'another boot has used the approval'
}

# The second host even calls with the first one's boot id, which crosses the network in the clear.
test_only_the_host_that_used_the_approval_may_go_on_with_it() {
    local id
    boot_script slow 'test -e /go || sleep 600'
    chdef n1 postscripts=slow,syncfiles
    nodeset n1 osimage=compute
    in_background boot n1
    soon has_run n1 slow
    id=$(<"$(root_of n1)/run/boot_id")
    kill -KILL "$server"
    cp -p "$(root_of n1)/run/railyard-node/token" .
    reset n1
    touch "$(root_of n1)/go"
    echo "$id" >"$(root_of n1)/run/boot_id"
    cp -a state state.killed
    start_server
    fails boot n1
    has_no_secrets n1
    stop_all
    rm -r state && mv state.killed state
    reset n1
    echo "$id" >"$(root_of n1)/run/boot_id"
    install -D -m 600 token "$(root_of n1)/run/railyard-node/token"
    start_server
    succeeds boot n1
    has_secrets n1 approval
}

test_an_approval_waits_for_the_server() {
    boots_unproven n1 unproven 'not approved'
    stop_all
    fails railyard approve n1
    contains "$out" 'railyard serve is not running'
    start_server
    soon has_status n1 booted
    has_secrets n1 approval
}

test_only_the_enrolled_tpm_proves_the_node_until_it_is_replaced() {
    local key
    fit_tpm n1 a replay
    nodeset n1 osimage=compute
    boots_proven n1 approval
    key=$(key_of n1)
    cp -p "$(root_of n1)/etc/ssh/ssh_host_ed25519_key" old_key
    nodeset n1 osimage=compute
    boots_unproven n1 wrong-tpm "the host's answer to the credential is wrong"
    remove_tpm n1
    boots_unproven n1 wrong-tpm 'a TPM is enrolled, but the host has no TPM'
    fit_tpm n1 b
    boots_unproven n1 wrong-tpm 'it has another TPM than the enrolled one'
    contains "$(railyard diagnose)" 'railyard approve --replace n1'
    fails railyard approve n1
    contains "$out" 'an approval does not override that'
    has_no_secrets n1
    succeeds railyard approve n1 --replace
    has_secrets n1 approval
    contains "$(railyard history)" 'approve n1 --replace'
    contains "$(railyard history "$(railyard history --json | jq -s 'map(.id) | max')")" 'n1: forget the enrolled TPM'
    fails railyard undo
    contains "$err" 'n1 has been proven at a boot since'
    [[ $(key_of n1) != "$key" ]] || fail 'the key is the same'
    boots_proven n1 tpm
    # The old host still has the old key, and root's ssh has learned it.
    reset n1
    cp -p old_key "$(root_of n1)/etc/ssh/ssh_host_ed25519_key"
    reload_sshd n1
    echo "n1 $key" >/root/.ssh/known_hosts
    fails updatenode n1 -F
    [[ ! -e $(root_of n1)/srv/t/munge.key ]] || fail 'a secret was sent'
}

# sync_is_refused: whatever the reason.
sync_is_refused() {
    rm -f "$(root_of n1)/srv/t/munge.key"
    fails updatenode n1 -F
    [[ ! -e $(root_of n1)/srv/t/munge.key ]] || fail 'a secret was sent'
}

test_a_revoked_host_stays_so_until_it_is_approved_again() {
    local key
    fit_tpm n1 a
    nodeset n1 osimage=compute
    boots_proven n1 approval
    key=$(key_of n1)
    cp -p "$(root_of n1)/etc/ssh/ssh_host_ed25519_key" old_key
    dumpxCATdb -p dump
    contains "$(railyard approve --replace n1 --dry-run)" 'would forget its TPM and host keys'
    railyard approve --replace n1
    railyard undo
    succeeds updatenode n1 -F
    equal "$(railyard approve --list n1 --json | jq -c '[.proof, .waiting, .approved_by]')" '["approval",false,null]'
    railyard approve --replace n1
    railyard approve --replace n1
    restorexCATdb -p dump
    equal "$(railyard approve --list n1 --json | jq -c '[.enrolled, .waiting, .host_keys]')" '[null,false,[]]'
    contains "$(railyard status)" 'revoked: n1;'
    sync_is_refused
    succeeds railyard approve n1
    [[ $(key_of n1) != "$key" ]] || fail 'the node has kept the revoked key'
    succeeds updatenode n1 -F
    # The old key proves nothing for a node with a disk either, whether ssh knows it or not.
    cp -p old_key "$(root_of n1)/etc/ssh/ssh_host_ed25519_key"
    reload_sshd n1
    nodeset n1 boot
    sync_is_refused
    echo "n1 $key" >/root/.ssh/known_hosts
    sync_is_refused
}

test_an_enrolled_node_gets_its_secrets_while_the_database_is_held() {
    fit_tpm n1 a
    nodeset n1 osimage=compute
    boots_proven n1 approval
    reset n1
    exec 9> >(sqlite3 state/railyard.db >held)
    echo "BEGIN IMMEDIATE; SELECT 'it is held';" >&9
    soon grep -q held held
    succeeds boot n1
    equal "$(<"$(root_of n1)/srv/t/munge.key")" 'the munge key'
    exec 9>&-
}

# The node program asks from a child process.
asks_its_tpm() { (($(on n1 pgrep -fc -- '--job$') == 2)); }

test_replacing_while_the_tpm_is_asked_sends_nothing() {
    fit_tpm n1 a
    nodeset n1 osimage=compute
    boots_proven n1 approval
    reset n1
    on n1 pkill -STOP -x swtpm
    in_background boot n1
    soon asks_its_tpm
    succeeds railyard approve --replace n1
    on n1 pkill -CONT -x swtpm
    soon has_status n1 failed
    has_no_secrets n1
    equal "$(railyard approve --list n1 --json | jq .enrolled)" null
}

test_a_boot_that_is_not_expected_any_more_has_no_approval() {
    approver() { railyard approve --list n1 --json | jq -r .approved_by; }
    nodeset n1 osimage=compute
    equal "$(approver)" nodeset
    railyard undo
    equal "$(approver)" null
    nodeset n1 osimage=compute
    nodeset n1 offline
    railyard undo
    equal "$(approver)" null
    fails railyard approve ''
}

test_a_proof_and_its_token_belong_to_one_boot() {
    nodeset n1 osimage=compute
    boots_proven n1 approval
    cp -p "$(root_of n1)/run/railyard-node/token" .
    reset n1
    ssh-keygen -q -t ed25519 -N '' -f "$(root_of n1)/etc/ssh/ssh_host_ed25519_key" <<<y
    reload_sshd n1
    in_background boot n1
    soon has_status n1 failed
    equal "$(railyard status n1 --json | jq .proof)" null
    reset n1
    install -D -m 600 token "$(root_of n1)/run/railyard-node/token"
    fails boot n1
    has_no_secrets n1
}

test_a_shared_key_that_an_image_holds_is_not_installed() {
    install -D /run/image_ed25519 hostkeys/ssh_host_ed25519_key
    nodeset n1 osimage=compute
    fails railyard check
    contains "$out$err" 'is also the host key of an image'
    reset n1
    fails boot n1
    contains "$(record_of n1 | jq -r .cause)" 'is also the host key of an image'
    succeeds updatenode n1 -F
}

# shellcheck disable=SC2016  # hashes
test_a_lock_or_a_hash_never_becomes_the_password() {
    local text
    for text in '!' '$2y$05$salt$hash' '!$6$salt$hash' '$6$salt$hash '; do
        sqlite3 state/railyard.db "UPDATE passwd SET password = '$text'"
        railyard approve n1
        reset n1
        run boot n1
        equal "$(hash_on n1)" "$([[ $text == *' ' ]] && echo '*' || echo "$text")"
    done
    contains "$(record_of n1 | jq -r .cause)" 'looks like a hash'
}

# unusable_tpm WORDS: the node counts as one without, and the record says why.
unusable_tpm() {
    railyard approve n1
    boots_proven n1 approval
    contains "$(record_of n1 | jq -r '.scripts[0].output')" "no TPM was enrolled, since $1"
    equal "$(railyard approve --list n1 --json | jq .enrolled)" null
}

test_a_tpm_that_cannot_be_used_counts_as_none() {
    fit_tpm n1 a locked
    unusable_tpm 'the TPM is locked'
    fit_tpm n1 a 1.2
    unusable_tpm 'the TPM is of version 1.2'
    remove_tpm n1
    touch "$(root_of n1)/dev/tpm0"
    unusable_tpm 'the TPM is of version 1.2'
    fit_tpm n1 a rubbish
    unusable_tpm "the TPM's answer to CreatePrimary is malformed"
    fit_tpm n1 a
    tpm2 changeauth -c endorsement sesame
    unusable_tpm 'the TPM has an endorsement password'
}

test_a_tpm_that_never_answers_counts_as_none() {
    fit_tpm n1 a silent
    unusable_tpm 'the TPM did not answer in 90 s'
}

tpm2() { on n1 env -C /tmp TPM2TOOLS_TCTI=device:/dev/tpmrm0 tpm2 "$@"; }

test_an_rsa_tpm_proves_the_node_even_in_lockout() {
    fit_tpm n1 a rsa-only
    nodeset n1 osimage=compute
    boots_proven n1 approval
    contains "$(railyard approve --list n1)" 'enrolled with a TPM (rsa-2048)'
    tpm2 dictionarylockout --setup-parameters --max-tries=1 --recovery-time=1000 --lockout-recovery-time=1000
    tpm2 nvdefine 1 -s 64 -a 'authread|authwrite' -p right
    fails tpm2 nvwrite 1 -P wrong -i /etc/hostname
    contains "$(tpm2 getcap properties-variable | xargs)" 'inLockout: 1'
    boots_proven n1 tpm
}

test_credentials_agree_with_tpm2_tools() {
    local type key tmp
    tmp=$(root_of n1)/tmp
    head -c 32 /dev/urandom >"$tmp/secret"
    for type in ecc rsa; do
        fit_tpm n1 a "$([[ $type == ecc ]] || echo rsa-only)"
        key=$(on n1 credential key)
        tpm2 createek -G $type -c ek.ctx -u ek.pub
        tpm2 flushcontext -t
        tpm2 makecredential -T none -u ek.pub -s secret -n "$(on n1 credential name | od -An -vtx1 | tr -d ' \n')" -o theirs
        tail -c +9 "$tmp/theirs" | on n1 credential open "$key" | cmp - "$tmp/secret"
        tpm2 createprimary -C n -G hmac -a 'fixedtpm|fixedparent|sensitivedataorigin|userwithauth|sign' -c object.ctx
        tpm2 readpublic -c 0x80000000 -n name
        { head -c 8 "$tmp/theirs" && on n1 credential make "$key" /tmp/name <"$tmp/secret"; } >"$tmp/ours"
        tpm2 startauthsession --policy-session -S session.ctx
        tpm2 policysecret -S session.ctx -c e
        tpm2 activatecredential -c 0x80000000 -C ek.ctx -i ours -o opened -P session:session.ctx
        cmp "$tmp/opened" "$tmp/secret"
    done
}

test_no_command_sends_a_secret_to_an_images_key() {
    local learned
    mkdir hostkeys
    ssh-keygen -q -t ed25519 -N '' -f hostkeys/ssh_host_ed25519_key
    for learned in no yes; do
        [[ $learned == no ]] || echo "n1 $(image_key)" | tee state/known_hosts >/root/.ssh/known_hosts
        succeeds xdsh n1 true
        [[ $learned == yes || ! -s state/known_hosts ]] || fail 'the key was learned'
        fails updatenode n1 -F --json
        equal "$(jq -r '.failure + " " + .proof' <<<"$out")" 'unproven none'
        fails updatenode n1 -F --dry-run
        fails updatenode n1 -k
        fails updatenode n1
        fails xdcp n1 munge.key /srv/munge.key
        contains "$out$err" 'railyard approve'
        succeeds updatenode n1 confignetwork
        has_no_secrets n1
        lacks "$(cat state/known_hosts 2>/dev/null)" "$(cut -d' ' -f2 hostkeys/*.pub)"
    done
    chdef n1 currstate=boot postscripts=syncfiles
    fails updatenode n1 -F --json
    equal "$(jq -r .failure <<<"$out")" image-key
    fails boot n1
    has_no_secrets n1
}

test_makeknownhosts_gives_ssh_a_nodes_own_keys_and_never_an_images() {
    local known=/root/.ssh/known_hosts
    : >$known
    succeeds makeknownhosts n1
    contains "$err" "no key of the node's own"
    equal "$(cat $known state/known_hosts 2>/dev/null)" ''
    echo "n1 $(image_key)" >$known
    nodeset n1 osimage=compute
    boots_proven n1 approval
    succeeds makeknownhosts n1
    contains "$(<$known)" "$(key_of n1)"
    mkdir hostkeys
    image_key >hostkeys/ssh_host_ed25519_key.pub
    fails makeknownhosts n1
    contains "$err" 'also in an image'
    lacks "$(cat $known state/known_hosts 2>/dev/null)" "$(image_key)"
}

test_a_proven_node_is_not_mistaken_for_a_host_with_its_image() {
    nodeset n1 osimage=compute
    boots_proven n1 approval
    reset n1
    fails updatenode n1 confignetwork --json
    equal "$(jq -r .failure <<<"$out")" boot-unheard
}

test_trust_image_key_sends_everything_to_the_address() {
    fit_tpm n1 a
    nodeset n1 osimage=compute
    boots_proven n1 approval
    stop_all
    remove_tpm n1
    echo 'boot = { trust_image_key = true; };' >"$RAILYARD_CONFIG"
    start_server
    boots_proven n1 address
    [[ ! -e $(root_of n1)/var/lib/railyard-node/boot/job ]]
    reset n1
    succeeds updatenode n1,n2 -F
    equal "$(cat "$(root_of n1)/srv/t/munge.key" "$(root_of n2)/srv/t/munge.key" | uniq)" 'the munge key'
}

test_the_clusters_host_keys_and_a_hashed_password_are_used_as_they_are() {
    mkdir hostkeys
    ssh-keygen -q -t ed25519 -N '' -f hostkeys/ssh_host_ed25519_key
    # shellcheck disable=SC2016  # a hash
    chtab key=system,username=root passwd.password='$5$salt$hash'
    nodeset n1 osimage=compute
    boots_proven n1 approval
    equal "$(key_of n1) $(hash_on n1)" "$(cut -d' ' -f1,2 hostkeys/*.pub) \$5\$salt\$hash"
    [[ $(key_of n1 ecdsa) != "$(image_key ecdsa)" ]] || fail "the image's other key is left"
    succeeds updatenode n1 --json
    equal "$(results)" 'n1 unchanged'
    chtab key=system,username=root passwd.password=plain passwd.cryptmethod=rot13
    railyard approve n1
    reset n1
    fails boot n1
    contains "$(record_of n1 | jq -r .cause)" "passwd.cryptmethod is 'rot13'"
}

test_the_identity_follows_rename_removal_dump_and_restore() {
    local before
    fit_tpm n1 a
    chdef n1 ip=10.99.1.2 mac=02:00:00:00:00:01 nicips.eth1=10.50.0.1
    nodeset n1 osimage=compute
    boots_proven n1 approval
    identity() { railyard approve --list "$1" --json | jq -c '[.endorsement_key, .host_keys]'; }
    before=$(identity n1)
    chdef -t node -o n1 -n m1
    equal "$(identity m1)" "$before"
    succeeds updatenode m1 -F
    chdef -t node -o m1 -n n1
    dumpxCATdb -p dump
    nodeset n1 offline
    rmdef n1
    equal "$(sqlite3 state/railyard.db 'SELECT count(*) FROM railyard_tpms UNION SELECT count(*) FROM railyard_host_keys')" 0
    lacks "$(railyard history --json)" 'PRIVATE KEY'
    railyard undo
    equal "$(identity n1)" "$before"
    rmdef n1
    sqlite3 state/railyard.db 'UPDATE history SET time = time - 40 * 86400'
    stop_all
    lsdef
    ! grep -q 'PRIVATE KEY' state/railyard.db* || fail "a removed node's key outlasts the secrets of history"
    rm -r state
    restorexCATdb -p dump
    start_server
    boots_proven n1 tpm
    equal "$(identity n1)" "$before"
}

# The watchdog's second connection finds the node's own key.
test_a_network_change_after_the_proof_keeps_the_node() {
    echo "$PWD/munge.key -> /etc/ssh/sshd_config.extra" >>synclist
    chdef n1 'postscripts=confignetwork -s,syncfiles' installnic=eth0
    chdef -t network boot mtu=1400
    nodeset n1 osimage=compute
    boots_proven n1 approval
    ip -n n1 link set eth0 mtu 1500
    contains "$(record_of n1)" 'set MTU: 1500 -> 1400 (under the watchdog)'
}

test_the_program_comes_from_the_image_or_compressed() {
    local before size
    size=$(stat -c %s "image/rootimg$node_program")
    nodeset n1,n2 osimage=compute
    before=$(bytes_sent_to n1)
    boots_proven n1 approval
    (($(bytes_sent_to n1) - before < 100000)) || fail 'the program was sent'
    printf x | dd of="$(root_of n2)$node_program" bs=1 seek=$((size - 1)) conv=notrunc
    before=$(bytes_sent_to n2)
    boots_proven n2 approval
    before=$(($(bytes_sent_to n2) - before))
    ((before > 100000 && before < size * 6 / 10)) || fail "$before bytes were sent for $size"
}

test_approve_needs_a_range_of_diskless_nodes() {
    fails railyard approve
    chdef n2 currstate=boot
    fails railyard approve all
    contains "$err" 'n2: not defined to boot a diskless image'
    equal "$(railyard approve --list)" 'n1: needs an approval for its next boot'
}

full_only test_a_tpm_that_never_answers_counts_as_none test_a_lock_or_a_hash_never_becomes_the_password \
    test_a_shared_key_that_an_image_holds_is_not_installed test_a_proof_and_its_token_belong_to_one_boot \
    test_an_approval_waits_for_the_server test_a_network_change_after_the_proof_keeps_the_node
run_tests
