#!/bin/bash
# A command that is killed at any step leaves the old state or the new one.
# shellcheck disable=SC2016  # Railyard's expressions
# shellcheck source=../boot/lib.sh
. "$(dirname "$0")/../boot/lib.sh"
# shellcheck source=../crash.sh
. "$TESTS_DIR/crash.sh"
needs jq sqlite3 strace

put_back() { rm -rf state bak tftp && cp -a saved/. .; }
save() { mkdir -p saved && cp -a "$@" saved; }

restores_one_dump() {
    rm -rf other
    RAILYARD_STATE=$WORK/other restorexCATdb -p bak
    [[ $(RAILYARD_STATE=$WORK/other lsdef n1 -i addkcmdline,serial | cut -d= -f2 -s | xargs) =~ ^(old old|new new)$ ]] || fail 'the dumps are mixed'
    dumpxCATdb -p bak
    equal "$(find bak -mindepth 1 -name '.*')" bak/.git
}

test_a_dump() {
    mkdef n1 groups=all addkcmdline=old serial=old # in the second table, and in one of the last
    dumpxCATdb -p bak
    mkdir bak/.git
    chdef n1 addkcmdline=new serial=new
    save state bak
    stride=17 at_each_step renameat,fsync,unlinkat put_back restores_one_dump dumpxCATdb -p bak
}

files_agree_with_stat() {
    local node state
    for node in n1 n2; do
        state=$(nodeset $node stat | cut -d' ' -f2-)
        equal "$(sed -sn 2p tftp/xcat/xnba/nodes/$node{,.uefi} | uniq)" "#$state"
        equal "$(lsdef $node -c -i currstate)" "$node: currstate=$state"
    done
}

define_booting_nodes() {
    chdef -t site master=10.1.0.250 "tftpdir=$WORK/tftp"
    make_image compute "$WORK/image"
    mkdef n1,n2 groups=all 'ip=|10.1.0.($1)|' 'mac=|02:00:00:00:00:0($1)|' netboot=xnba
    nodeset all boot
    save state tftp
}

test_a_nodeset() {
    define_booting_nodes
    at_each_step renameat,fdatasync,syncfs put_back files_agree_with_stat nodeset all osimage=compute
}

no_draft_outlasts_a_change() {
    chdef -t site touched=yes
    equal "$(find . -name '*.railyard-new' -o -name '*.drafts')" ''
}

test_the_drafts_of_a_nodeset() {
    define_booting_nodes
    at_each_step sendfile,syncfs,renameat put_back no_draft_outlasts_a_change nodeset all osimage=compute
}

files_are_in_one_folder() {
    no_draft_outlasts_a_change
    equal "$(find "$WORK/tftp" -name 'n[12]' | sort | xargs)" \
        "$(echo "$(gettab key=tftpdir site.value)"/xcat/xnba/nodes/n{1,2})"
}

test_a_change_of_the_tftp_folder() {
    define_booting_nodes
    at_each_step renameat,unlink,unlinkat,syncfs put_back files_are_in_one_folder chdef -t site "tftpdir=$WORK/tftp/new"
}

files_follow_the_nodes() {
    chdef -t site touched=yes # any change finishes the work
    equal "$(find tftp/xcat/xnba/nodes -name '[!.]*[0-9]' -printf '%P\n' | sort)" "$(nodels)"
    grep -q "^$(nodels '/[mn]1') " state/known_hosts
}

test_a_rename() {
    define_booting_nodes
    echo 'n1 ssh-ed25519 AAAA' >state/known_hosts
    save state tftp
    at_each_step renameat,unlink,unlinkat,fdatasync put_back files_follow_the_nodes chdef -t node -o n1 -n m1
}

shown() {
    lsdef -t node,group,network,route,site,osimage -z
    railyard history --json
    railyard runs -a --json
    railyard runs --owed
    railyard resources n1,n2 --cached --json | jq -c 'del(.age)'
    makedhcp -q n1,n2
    dumpxCATdb -p bak && sort bak/x_teal-railyard.json
}

shows_all() { shown | diff - whole; }

test_the_upgrade_from_format_1() {
    echo 'runs = { keep_days = 36500; };' >>"$RAILYARD_CONFIG"
    tar -xf "$TESTS_DIR/fixtures/sets/1/cluster.tar.gz" state
    tar -xf "$TESTS_DIR/fixtures/sets/1/site.tar.gz" state/image_keys
    save state
    shown >whole
    equal "$(grep -o '^\["railyard_[a-z_]*' whole | uniq | cut -d_ -f2- | xargs)" 'boots dhcp hardware image_keys site'
    equal "$(find state -name '*.json' -o -name boots -o -name image_keys)" ''
    at_each_step fdatasync,unlink,rmdir,ftruncate put_back shows_all railyard runs
    stride=7 at_each_step pwrite64 put_back shows_all railyard runs
}

run_tests
