#!/bin/bash
# History, undo, previews, and writers that meet or die.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
needs jq sqlite3

test_history_says_who_and_what_but_no_secret() {
    SUDO_USER=operator mkdef 'n[1-3]' groups=all mgt=ipmi bmcpassword=hunter2
    chtab key=snmpc site.value=hunter2
    chtab key=system,username=root passwd.password=hunter2
    chdef n1 'postscripts=unlock --passphrase hunter2,next'
    chdef n1 status=booted
    succeeds railyard history
    contains "$out" "operator  mkdef 'n[1-3]'"
    contains "$out" 'n[1-3]: nodehm.mgt: (unset) -> ipmi'
    lacks "$out$(railyard history --json)" hunter2
    lacks "$out" booted
    equal "$(railyard history --json | jq .id | xargs)" '1 2 3 4'
}

test_undo_walks_back_and_refuses_what_was_touched_since() {
    mkdef n1 groups=all
    chdef n1 os=a
    chdef n1 arch=x
    chdef n1 os=b
    chdef n1 os=a status=booted
    for id in 1 2 4 99; do
        fails railyard undo $id
    done
    succeeds railyard undo 3
    fails railyard undo 3
    railyard undo
    equal "$(lsdef n1 | xargs)" 'Object name: n1 groups=all os=b status=booted'
    railyard undo 6 # an undo of an undo
    equal "$(nodels n1 nodetype.arch)" 'n1: x'
    for _ in 1 2 3 4; do
        succeeds railyard undo
    done
    equal "$(nodels)$(tabdump nodetype --json)" ''
    fails railyard undo
}

test_dry_run_writes_nothing() {
    succeeds mkdef 'n[1-3]' groups=all --dry-run
    equal "$out" $'n[1-3]: add row in nodelist\nn[1-3]: nodelist.groups: (unset) -> all'
    [[ ! -e state ]]
    mkdef 'n[1-3]' groups=all os=a
    dumpxCATdb -p before
    echo '#node' >nodetype.csv
    for command in 'chdef all os=b' 'rmdef all' 'nodech all nodetype.os=b' 'nodeadd n[1-3] groups,=b' \
        'noderm all' 'nodegrpch all nodetype.os=b' 'chtab os=a nodetype.os=b' 'tabch -d os=a nodetype' \
        'tabrestore nodetype.csv' 'railyard undo'; do
        read -ra words <<<"$command"
        succeeds "${words[@]}" --dry-run
        contains "$out" 'n[1-3]: '
    done
    dumpxCATdb -p after
    diff -r before after
}

test_twenty_writers_lose_nothing() {
    local writers=() writer
    for i in {1..20}; do
        { chdef -t site -p "list=a$i" && chdef -t site -p "list=b$i"; } &
        writers+=($!)
    done
    for writer in "${writers[@]}"; do
        wait "$writer"
    done
    equal "$(gettab key=list site.value | tr , '\n' | sort -u | wc -l)" 40
    equal "$(railyard history -s | wc -l)" 40
}

# The kill comes once the log holds a part of the change, or a little later each round.
test_a_killed_writer_leaves_one_whole_state() {
    local writer
    mkdef 'n[1-5000]' groups=all os=0 room=0
    for round in 1 2 3 4 5 6; do
        chdef all os=$round room=$round &
        writer=$!
        while [[ ! -s state/railyard.db-wal ]] && kill -0 $writer 2>/dev/null; do :; done
        sleep 0.00$((round - 1))
        kill -9 $writer 2>/dev/null || true
        wait $writer || true
        equal "$(lsdef all -i os,room -c | cut -d= -f2 | sort -u | wc -l)" 1
        equal "$(gettab node=n1 nodetype.os)" "$(railyard history -s -n 1 | sed 's/.*room=//')"
    done
    equal "$(sqlite3 state/railyard.db 'PRAGMA integrity_check')" ok
}

test_a_newer_or_broken_database_is_no_empty_cluster() {
    mkdef n1 groups=all
    sqlite3 state/railyard.db 'PRAGMA user_version = 99'
    fails nodels
    contains "$err" 'format 99'
    echo 'not a database' >state/railyard.db
    fails lsdef
    RAILYARD_STATE=$RAILYARD_CONFIG fails lsdef
    equal "$out" ''
}

test_secrets_without_a_telling_name_are_masked_too() {
    mkdef n1 groups=all mgt=ipmi
    chdef n1 'postscripts=unlock -p hunter2 --slot=hunter2, luks "a hunter2" --now,configib -r x'
    nodech n1 'postscripts.postbootscripts,=join -phunter2'
    chdef n1 'addkcmdline=quiet rootpw=hunter2 ro'
    chdef -t site dbpass=hunter2 'proxy=http://me:a=hunter2@gate:3128/' mirror=http://depot:80/a
    chtab 'key=x,password=a hunter2,hunter2,username=me' passwd.comments=kept
    succeeds railyard history
    lacks "$out$(railyard history --json)" hunter2
    contains "$out" '-> unlock -p *** ***, luks *** *** --now,configib -r x'
    contains "$out" '-> quiet rootpw=*** ro'
    contains "$out" '-> http://me:***@gate:3128/'
    contains "$out" '-> http://depot:80/a'
    contains "$out" "'key=x,password=***,username=me' passwd.comments=kept"
    succeeds chdef n1 bmcpassword=/hunter2/x/
    contains "$err" 'bmcpassword: the value is read as an expression'
    fails railyard check
    lacks "$out" hunter2
}

test_a_database_that_may_not_be_read_is_no_empty_cluster() {
    local unprivileged=()
    ((EUID > 0)) || unprivileged=(setpriv '--bounding-set=-dac_override,-dac_read_search' --inh-caps=-all)
    mkdef n1 groups=all
    for closed in state/railyard.db state; do
        chmod 0 $closed
        for verb in nodels 'mkdef n2 groups=all' 'makehosts -n' 'dumpxCATdb -p dump'; do
            read -ra words <<<"$verb"
            fails "${unprivileged[@]}" "${words[@]}"
            contains "$err" 'railyard.db: Permission denied'
        done
        chmod u+rwX $closed
    done
    equal "$(nodels)" n1
    [[ ! -e hosts && ! -e dump ]]
}

run_tests
