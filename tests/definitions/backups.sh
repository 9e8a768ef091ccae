#!/bin/bash
# A backup, and a file that was generated, outlast a database that is missing or damaged.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

before_each() {
    mkdef n1 groups=all ip=10.0.0.1
    chtab key=system,username=root passwd.password=hush
    dumpxCATdb -p bak
    makehosts
}

sums() { find bak hosts -type f -exec cksum {} + | sort; }

refuses_to_write() {
    local command before
    before=$(sums)
    for command in 'dumpxCATdb -p bak' 'makehosts -n' makehosts 'makedhcp -n' 'makedhcp -d -a' 'nodeset n1 offline' \
        'tabdump -f bak/nodelist.csv nodelist'; do
        # shellcheck disable=SC2086  # words
        fails $command
        contains "$err" "$1, since $RAILYARD_STATE/railyard.db"
        equal "$out" ''
    done
    equal "$(sums)" "$before"
}

test_a_missing_database_writes_no_file() {
    rm -r state
    refuses_to_write 'there are no definitions'
    [[ ! -e state/railyard.db ]]
    fails chdef n1 room=x # this leaves an empty one
    refuses_to_write 'there are no definitions'
    chdef -t site domain=new
    fails dumpxCATdb -p bak
    contains "$err" 'bak holds nodes that would be lost'
    fails makehosts -n
    contains "$(<hosts)" n1
    succeeds restorexCATdb -p bak
    succeeds dumpxCATdb -p bak
}

test_a_database_that_never_had_nodes_replaces_no_table_file() {
    local table before
    chdef -t site domain=old
    dumpxCATdb -p bak
    before=$(sums)
    rm -r state
    chdef -t site domain=new
    for table in nodelist passwd site; do
        fails tabdump -f bak/$table.csv $table
        contains "$err" 'has never had a node'
        equal "$out" ''
        fails tabdump --dry-run -f bak/$table.csv $table
        contains "$err" 'has never had a node'
    done
    equal "$(sums)" "$before"
    succeeds tabdump -f new.csv site
    chdef -t site timezone=UTC
    succeeds tabdump -f new.csv site
}

test_a_skipped_table_does_not_come_back_from_an_earlier_dump() {
    local before
    cp bak/passwd.csv earlier
    chtab key=system passwd.password=newer
    before=$(sums)
    XCAT_SKIPTABLES=passwd succeeds dumpxCATdb -p bak --dry-run
    equal "$(sums)" "$before"
    XCAT_SKIPTABLES=passwd succeeds dumpxCATdb -p bak
    [[ ! -e bak/passwd.csv ]]
    cmp bak/x_teal-passwd.csv.old earlier
    succeeds restorexCATdb -p bak
    equal "$err$(gettab key=system passwd.password)" newer
}

test_a_skipped_table_does_not_come_back_from_an_interrupted_dump() {
    chtab key=system passwd.password=newer
    mkdir -p bak/x_teal-passwd.csv.old/obstacle
    XCAT_SKIPTABLES=passwd fails dumpxCATdb -p bak
    [[ -e bak/passwd.csv && -d bak/.railyard-newer ]]
    succeeds restorexCATdb -p bak
    equal "$(gettab key=system passwd.password)" newer
    rm -r bak/x_teal-passwd.csv.old
    succeeds dumpxCATdb -p bak
    contains "$(<bak/passwd.csv)" newer
}

test_only_a_restore_replaces_a_lost_database() {
    rm state/railyard.db*
    refuses_to_write 'the definitions are lost'
    fails mkdef n9 groups=all
    fails railyard check
    fails restorexCATdb -p . # this leaves an empty one
    fails chdef -t site domain=new
    succeeds restorexCATdb -p bak --dry-run
    succeeds restorexCATdb -p bak
    equal "$(nodels)" n1
    dumpxCATdb -p state
    rm state/railyard.db*
    succeeds restorexCATdb -p state
    rm state/railyard.db* state/in-use
    succeeds mkdef n9 groups=all
}

test_a_dump_is_private_whatever_it_replaces() {
    chmod 644 bak/*
    mkdir bak/.git && echo notes | tee bak/README >bak/.git/HEAD
    dumpxCATdb -p bak
    equal "$(stat -c %a bak/*.csv | sort -u) $(cat bak/README bak/.git/HEAD | xargs)" '600 notes notes'
    equal "$(find bak -mindepth 1 -name '.*')" bak/.git
    chmod 644 bak/passwd.csv
    tabdump -f bak/passwd.csv passwd
    equal "$(stat -c %a bak/passwd.csv)" 600
}

# xCAT's restorexCATdb gives every file to tabrestore, but for names that start with x_teal.
test_a_dump_holds_no_file_that_xcat_would_refuse() {
    dumpxCATdb -a -p bak
    equal "$(find bak -mindepth 1 -printf '%P\n' | grep -v '^x_teal' | sed 's/\.csv$//' | sort)" \
        "$(tail -n +2 "$TESTS_DIR/definitions/tables.tsv" | cut -f1 | sort)"
}

restores_over_damage() {
    cp state/railyard.db damaged
    fails lsdef -l
    contains "$err" 'is damaged'
    contains "$err" 'restorexCATdb -p DIRECTORY'
    fails restorexCATdb -p nowhere
    cp -r bak faulty && echo '"n2","all' >>faulty/nodelist.csv
    fails restorexCATdb -p faulty
    succeeds restorexCATdb -p bak --dry-run
    cmp state/railyard.db damaged
    succeeds restorexCATdb -p bak
    contains "$err" 'is kept as'
    cmp state/railyard.db.damaged-*[0-9] damaged
    equal "$(lsdef n1 -c -i ip) $(gettab key=system passwd.password)" 'n1: ip=10.0.0.1 hush'
}

test_a_file_that_is_no_database_is_set_aside() {
    yes rubbish | head -c 8192 >state/railyard.db
    restores_over_damage
}

test_an_empty_file_is_set_aside() {
    : >state/railyard.db
    restores_over_damage
}

test_a_file_with_damaged_pages_is_set_aside() {
    yes rubbish | head -c $(($(stat -c %s state/railyard.db) - 4096)) | dd of=state/railyard.db bs=4096 seek=1 conv=notrunc
    restores_over_damage
}

run_tests
