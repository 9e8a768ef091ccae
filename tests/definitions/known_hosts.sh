#!/bin/bash
# makeknownhosts and the user's known_hosts, which OpenSSH's ssh-keygen hashes and searches. No node
# is contacted.
# shellcheck disable=SC2016  # Railyard's expression, not the shell's
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
needs ssh-keygen flock

known=home/.ssh/known_hosts

make_key() { ssh-keygen -q -t "${2:-ed25519}" -N '' -f "$1" && cut -d' ' -f1,2 "$1.pub"; }

before_each() {
    export HOME=$WORK/home XCATROOT=$WORK/xcat
    mkdir -p home/.ssh hostkeys
    shared=$(make_key hostkeys/ssh_host_ed25519_key) old=$(make_key old)
    chdef -t site "xcatconfdir=$WORK" domain=hpc.test
    mkdef n1-n3 groups=all 'ip=|10.0.0.($1)|'
}

keys_of() { ssh-keygen -F "$1" -f $known | grep -v '^#' | cut -d' ' -f2,3; }

test_the_shared_keys_replace_a_nodes_lines() {
    local second inode
    second=$(make_key hostkeys/ssh_host_ecdsa_key ecdsa)
    printf '%s\n%s' "n1 $old" "n10 $old" >$known
    cp $known before
    succeeds makeknownhosts n1,n2
    equal "$(<$known)" "n10 $old
n1,n1.hpc.test,10.0.0.1 $second
n1,n1.hpc.test,10.0.0.1 $shared
n2,n2.hpc.test,10.0.0.2 $second
n2,n2.hpc.test,10.0.0.2 $shared"
    cmp before $known.backup
    inode=$(stat -c %i $known)
    succeeds makeknownhosts n1
    equal "$(stat -c %i $known)" "$inode"
    cmp before $known.backup
}

test_removal_takes_every_name_of_the_node_and_nothing_else() {
    chdef n1 hostnames=first
    mkdef -t network lan net=10.0.0.0 mask=255.255.255.0 domain=lan.test
    printf "%s $old\n" n1 n1.hpc.test n1.lan.test 10.0.0.1 first n2 >$known
    ssh-keygen -q -H -f $known
    grep -F "$(ssh-keygen -F n2 -f $known | tail -n 1)" $known >kept
    printf '%s\n' '# n1 is old' '' "@revoked n1 $shared" "@cert-authority n1,n2 $shared" "n10,10.0.0.10 $old" \
        "[n1]:2222 $old" '|1|damaged' "x*,!n1 $old"$'\r' | tee -a kept >>$known
    printf '%s\n' " n2,N1,other"$'\t'"$old a remark" "n1,10.0.0.1 $old"$'\r' 'n1 damaged' >>$known
    echo " n2,other"$'\t'"$old a remark" >>kept
    succeeds makeknownhosts -r n1
    cmp kept $known
}

test_another_port_has_its_own_names() {
    echo 'ssh = { port = 2222; };' >"$RAILYARD_CONFIG"
    printf "%s $old\n" n1 '[n1]:2222' '[n1]:2200' >$known
    succeeds makeknownhosts n1
    equal "$(keys_of '[10.0.0.1]:2222') $(keys_of '[n1]:2222') $(keys_of '[n1]:2200')" "$shared $shared $old"
    succeeds makeknownhosts -d n1
    equal "$(<$known)" "[n1]:2200 $old"
}

test_links_and_modes_stay_and_a_missing_file_is_made() {
    rm -r home/.ssh
    succeeds makeknownhosts -r n1
    [[ ! -e home/.ssh ]]
    succeeds makeknownhosts n1
    equal "$(stat -c %a home/.ssh $known | xargs)" '700 600'
    ln -sf ../../elsewhere $known
    succeeds makeknownhosts n1
    chmod 640 elsewhere
    succeeds makeknownhosts n2
    equal "$(readlink $known) $(stat -c %a elsewhere) $(wc -l <elsewhere)" '../../elsewhere 640 2'
    ln -sf /dev/null $known
    succeeds makeknownhosts n3
    contains "$err" 'not a regular file'
    equal "$(readlink $known)" /dev/null
}

test_a_failure_leaves_the_file_whole() {
    printf 'n1 %s\n\0\n' "$old" | tee before >$known
    fails makeknownhosts -r n1
    contains "$err" 'NUL bytes'
    cmp before $known
    echo "n1 $old" | tee before >$known
    mkdir $known.backup
    fails makeknownhosts -r n1
    cmp before $known
    equal "$(ls -A home/.ssh)" $'known_hosts\nknown_hosts.backup'
}

test_a_key_that_cannot_be_removed_is_a_failure() {
    echo "n* $old" >$known
    fails makeknownhosts -r n1
    contains "$err" "n1 is still known at $WORK/$known:1"
    echo "n1 $old" | tee named >$known
    echo "ssh = { known_hosts = \"$WORK/named\"; };" >"$RAILYARD_CONFIG"
    fails makeknownhosts -r n1
    equal "$(<named)|$(<$known)" "n1 $old|"
}

test_the_file_of_a_live_xcat_is_left_alone() {
    install -D /dev/null xcat/sbin/xcatd
    succeeds makeknownhosts n1
    contains "$err" take_over
    [[ ! -e $known ]]
}

test_railyard_keeps_only_the_keys_that_the_users_file_loses() {
    printf '%s\n' "n1 $old" "n2 $shared" >$known
    succeeds makeknownhosts n1,n2
    equal "$(<state/known_hosts)" "n1 $old"$'\n'"n1 $shared"
}

test_a_revoked_key_is_not_written() {
    echo "@revoked * $shared" >$known
    fails makeknownhosts n1
    contains "$err" 'because it is revoked'
    equal "$(<$known)" "@revoked * $shared"
}

# Each command waits for the lock with the file already read. Meanwhile ssh, which takes no lock,
# appends a line and then replaces the file.
test_other_writers_lose_nothing() {
    local node holder job jobs=()
    echo "n1 $old" >$known
    # In a container, /proc/locks shows only the locks of processes that are alive.
    flock --no-fork $known sleep 600 &
    holder=$!
    soon eval "! flock -n $known true"
    for node in n1 n2 n3; do
        makeknownhosts $node &
        jobs+=($!)
    done
    soon are_waiting 3
    echo "appended $old" >>$known
    ssh-keygen -q -H -f $known
    kill $holder
    for job in "${jobs[@]}"; do wait "$job"; done
    equal "$(for node in appended n1 n2 n3; do keys_of $node; done | xargs)" "$old $shared $shared $shared"
}

are_waiting() { (($(grep -c -- "-> FLOCK .*:$(stat -c %i $known) " /proc/locks) == $1)); }

run_tests
