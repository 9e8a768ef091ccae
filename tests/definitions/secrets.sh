#!/bin/bash
# Secrets are masked in history, and do not stay in it.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
needs jq sqlite3 strace

before_each() { mkdef n1 groups=all mgt=ipmi; }

# age DAYS: every change so far is that much older.
age() { sqlite3 state/railyard.db "UPDATE history SET time = time - $1 * 86400"; }
is_stored() { grep -rqaF "$1" state; }
erased() { ! is_stored "$1" || fail "$1 is still stored"; }

test_keys_are_masked_and_partition_keys_are_not() {
    chdef -t site munge_key=hush1 SSHKEY=hush2
    chtab key=slurm.key site.value=hush3
    chdef n1 'addkcmdline=luks_key=hush4 pkey=0x8001'
    succeeds railyard history
    lacks "$out$(railyard history --json)" hush
    contains "$out" 'key=slurm.key'
    contains "$out" 'pkey=0x8001'
}

test_a_command_that_an_earlier_release_recorded_is_masked_too() {
    sqlite3 state/railyard.db "UPDATE history SET command = 'chdef -t site ''munge_key=hush one'' a=b'"
    equal "$(railyard history --json | jq -r .command)" "chdef -t site 'munge_key=***' a=b"
    age 31
    nodels
    erased hush
}

test_old_secrets_are_erased_from_every_page() {
    chdef n1 bmcpassword=first-hush "postscripts=join $(printf '%09000d' 0)long-hush"
    chdef n1 bmcpassword=second-hush postscripts=other room=r1
    age 29
    nodels
    is_stored first-hush
    age 2
    chdef n1 bmcpassword=third-hush
    erased first-hush
    erased long-hush
    contains "$(railyard history 3)" 'ipmi.password: *** -> ***'
    succeeds railyard undo # its secrets are young
    equal "$(lsdef n1 -c -i bmcpassword)" 'n1: bmcpassword=second-hush'
    fails railyard undo 3
    contains "$err" 'cannot restore ipmi.password of n1'
    contains "$err" 'the rest of change 3 was undone'
    equal "$(lsdef n1 -c -i bmcpassword,room | xargs)" 'n1: bmcpassword=second-hush n1: room='
}

test_undo_never_stores_the_mask() {
    chtab key=system,username=root passwd.password=old-hush
    chtab key=system,username=root passwd.password=new-hush
    chdef n1 bmcpassword=gone-hush bmc=10.0.0.9
    rmdef n1
    echo 'runs = { keep_days = 2; };' >"$RAILYARD_CONFIG"
    age 3
    fails railyard undo
    equal "$(lsdef n1 -c -i bmc,bmcpassword | xargs)" 'n1: bmc=10.0.0.9 n1: bmcpassword='
    fails railyard undo 3
    contains "$err" 'nothing was changed'
    equal "$(gettab key=system passwd.password)" new-hush
    erased old-hush
    erased gone-hush
}

test_history_is_pruned_and_its_numbers_go_on() {
    chdef n1 bmcpassword=old-hush
    age 10
    chdef n1 bmcpassword=new-hush
    equal "$(railyard history --prune 5 --dry-run)" '2 changes would be removed from history.'
    equal "$(railyard history --prune 5)" '2 changes were removed from history.'
    equal "$(railyard history --json | jq .id)" 3
    succeeds railyard history --prune 0
    equal "$(railyard history)" ''
    erased old-hush
    fails railyard undo
    mkdef n2 groups=all
    equal "$(nodels | xargs) $(railyard history --json | jq .id)" 'n1 n2 4'
    fails railyard history --prune soon
}

test_a_reader_in_the_way_costs_one_rewrite() {
    local size
    chdef n1 bmcpassword=first-hush
    chdef n1 bmcpassword=other
    age 31
    coproc sqlite3 state/railyard.db
    echo 'BEGIN; SELECT count(*) FROM history;' >&"${COPROC[1]}"
    read -r <&"${COPROC[0]}"
    nodels
    size=$(stat -c %s state/railyard.db-wal)
    nodels && nodels
    equal "$(stat -c %s state/railyard.db-wal)" "$size"
    echo .quit >&"${COPROC[1]}"
    wait
    nodels
    erased first-hush
}

test_undo_shows_what_is_left_of_an_erased_list() {
    chdef n1 'postscripts=setupntp,join -m hush'
    rmdef n1
    age 31
    fails railyard undo
    contains "$err" 'postscripts.postscripts of n1 (setupntp,join -m ***)'
}


test_looking_for_old_secrets_opens_the_database_no_second_time() {
    local command
    for command in 'lsdef n1' 'chdef n1 room=attic'; do
        # shellcheck disable=SC2086  # several words
        ASAN_OPTIONS=detect_leaks=0 strace -o calls -e trace=open,openat $command
        equal "$command: $(grep -c '/railyard.db"' calls)" "$command: 1"
    done
}

run_tests
