#!/bin/bash
# History, undo, previews, and writers that meet or die.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
needs jq sqlite3

changes() { railyard history --json "$@" | jq .id | xargs; }

test_history_of_one_node_follows_its_names_and_groups() {
    chdef -t group late os=rocky9 # 1: before the node has joined
    mkdef n1,n2 groups=early
    chdef -t group early room=a
    chdef n2 room=b
    chdef n1 groups=late # 5
    chdef -t group early room=c
    chdef -o n1 -n m1
    chdef -t group -o late -n later
    mkdef n1 groups=other
    chdef m1,n2 rack=r1 # 10
    equal "$(changes --node m1)" '1 2 3 5 7 8 10'
    equal "$(changes --node m1 -n 2)" '8 10'
    equal "$(railyard history --node m1 10 | tail -n +2)" '    m1: nodepos.rack: (unset) -> r1'
    rmdef n2
    equal "$(changes --node n2)" '2 3 4 6 10 11'
    fails railyard history --node n3
    fails railyard history --node later
    contains "$err" "one of the group's members"
}

test_history_by_user_attribute_and_time() {
    local time
    SUDO_USER=first mkdef n1 groups=all os=rocky9 nicips.ib0=10.1.0.1 mgt=ipmi bmcpassword=hunter2
    SUDO_USER=second chdef n1 os=alma9 arch=x86_64 nicips.ib1=10.2.0.1
    SUDO_USER=first chdef -t site domain=example.com
    equal "$(changes --user first),$(changes --user first --attribute os)" '1 3,1'
    equal "$(railyard history --attribute os 2 | tail -n +2)" '    n1: nodetype.os: rocky9 -> alma9'
    equal "$(changes --attribute nicips.ib0),$(changes --attribute nodetype.arch),$(changes --attribute domain)" 1,2,3
    equal "$(railyard history --attribute bmcpassword | tail -n +2)" '    n1: ipmi.password: (unset) -> ***'
    fails railyard history --attribute oss
    fails railyard history --attribute status
    sqlite3 state/railyard.db "UPDATE history SET time = $(date -d '2020-02-02 12:00 UTC' +%s) + id * 60 WHERE id < 3"
    for time in '2020-02-02 13:02' 2020-02-02T13:01:01 2020-02-02T12:02:00Z 2020-02-02T14:02:00+02:00; do
        equal "$(TZ=CET-1 changes --since "$time")" '2 3'
    done
    equal "$(changes --since 2020-02-01),$(changes --since 2d),$(changes --since yesterday)" '1 2 3,3,3'
    for time in '' 7 7y 2020-02-30 '2020-02-02 25:00' 02-02-20 '2020-02-02 noon'; do
        fails railyard history --since "$time"
    done
    fails railyard history --prune 0 --node n1
    equal "$(changes)" '1 2 3'
}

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
