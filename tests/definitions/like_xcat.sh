#!/bin/bash
# What xCAT 2.19 answered to the same commands, and a cluster as it exported it.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
here=$TESTS_DIR/definitions

test_transcripts() {
    # A sanitizer's finding must not pass for the failure that a transcript expects.
    export ASAN_OPTIONS=${ASAN_OPTIONS:-}:exitcode=125 UBSAN_OPTIONS=${UBSAN_OPTIONS:-}:exitcode=125
    bash "$here/run-transcripts" "$here"/transcripts/*.t
}

test_export_gives_the_same_nodes_hosts_and_dump() {
    succeeds restorexCATdb -p "$here/export/dumpxCATdb"
    equal "$err" ''
    lsdef -l | diff - "$here/export/lsdef-l.txt"
    makehosts -n
    diff <(sort hosts) <(sort "$here/export/hosts.txt")
    dumpxCATdb -p again
    diff -r again "$here/export/dumpxCATdb"
    for type in node site osimage network route; do
        lsdef -t $type -z | diff - "$here/export/$type.stanza"
    done
}

test_exported_stanzas_give_the_same_nodes() {
    cat "$here"/export/*.stanza | mkdef -z
    lsdef -t node -z | diff - "$here/export/node.stanza"
    equal "$(nodels rack1 | wc -l)" 16
}

test_every_table_and_attribute_of_xcat_is_known() {
    dumpxCATdb -a -p all
    diff <(cat all/*.csv) <(awk -F '\t' 'NR > 1 { print "#" $3 }' "$here/tables.tsv")
    for type in node group network route osimage; do
        diff <(lsdef -h -t $type | sed '1,/^Attributes/d; s/[,;].*//' | awk '{ print $1, $2 }' | sort -u) \
            <(awk -F '\t' -v type=$type '$1 == type && $5 !~ "^" $3 "=attr:" { print $2, $3 }' \
                "$here/schema.tsv" | sort -u)
    done
}

run_tests
