#!/bin/bash
# --diff, railyard rollback, and what railyard undo says after a run.
# shellcheck disable=SC2016  # much here is for a node's shell
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_cluster 3

store=/var/lib/railyard-node/rollback

before_each() {
    define_nodes
    make_site
    mkdir src
    mkdef -t osimage compute imagetype=linux "synclists=$PWD/list"
    chdef all provmethod=compute
    on n1 mkdir -p /srv/t && on n2 mkdir -p /srv/t && on n3 mkdir -p /srv/t
}

# synclist: its lines are standard input, with @ for the sources' folder.
synclist() { sed "s|@|$PWD/src|g" >list; }
in_dir() { on "$1" sh -ec "cd /srv/t; $2"; }
snapshot() { in_dir "$1" 'find . -mindepth 1 -printf "%P %y %U:%G %m %l\n" -type f -printf "%P %T@\n" -exec cksum {} \; | sort'; }

test_a_diff_is_shown_once_and_never_a_secret() {
    local expected
    printf 'a\nnew\n' | tee src/conf >/dev/null
    echo SECRET-new | tee src/{closes,opens,inside} >/dev/null
    mkdir -m 700 src/vault && echo SECRET-new >src/vault/key && chmod 600 src/closes
    printf 'x\0y' >src/binary && seq 200000 >src/large && printf 'more\033[2J\n' >src/more
    for node in n1 n2; do
        in_dir $node 'printf "a\nold\n" >conf; echo base >log; mkdir -m 700 shut
            echo SECRET-old | tee closes opens shut/inside; chmod 600 opens; ln -s shut way'
    done
    in_dir n3 'printf "a\nother\n" >conf; echo base >log; mkdir -m 700 shut; ln -s shut way; install -m 600 log opens'
    synclist <<<$'@/conf @/closes @/opens @/binary @/large @/vault -> /srv/t/\n@/inside -> /srv/t/way/inside\nAPPEND:\n@/more -> /srv/t/log'
    succeeds updatenode all -F --dry-run --diff
    expected=$'n[1-2] (2)\n====================================\n--- /srv/t/conf\n+++ /srv/t/conf\n@@ -1,2 +1,2 @@\n a\n-old\n+new\n'
    contains "$out" "$expected"
    equal "$(grep -c '^+new' <<<"$out") $(grep -c '^+more' <<<"$out")" '2 1'
    equal "$(sed -n 's|^/srv/t/\(.*\): not shown, since others may not read it|\1|p' <<<"$out" | uniq | xargs)" 'closes opens vault/key way/inside'
    contains "$out" 'binary: not shown, since it is binary'
    contains "$out" 'large: not shown, since it is larger than 1 MiB'
    lacks "$out$err" SECRET
    on_terminal 'updatenode n1 -F --check --diff'
    contains "$out" '+more\x1b[2J'
    succeeds updatenode n1 -F --diff --json
    equal "$(jq -j '.diffs[] | select(.path == "/srv/t/conf").diff' <<<"$out" | tail -n 2 | xargs)" '-old +new'
    equal "$(jq -r '.diffs[] | select(.path == "/srv/t/opens") | .from, .to, .omitted' <<<"$out" | xargs)" '0:0 0600 0:0 0644 private'
    lacks "$out" SECRET
    succeeds railyard rollback 3 --dry-run --diff
    contains "$out" $'-new\n+old'
    lacks "$out" SECRET
    lacks "$(railyard runs 3 n1 --json)" '+new'
    succeeds pscp --diff src/conf n3:/srv/t/fresh
    contains "$out" $'--- /dev/null\n+++ /srv/t/fresh\n@@ -0,0 +1,2 @@'
    succeeds xdcp n3 --diff src/conf /srv/t/fresh
    equal "$out" ''
}

test_a_rollback_restores_all_and_runs_the_scripts() {
    local before
    echo new | tee src/{conf,link,made,mode} >/dev/null
    echo 'echo "reloaded $(cat /srv/t/conf) on $NODE"' >src/conf.post
    postscript other <<<true
    for node in n1 n2; do
        in_dir $node 'echo old >conf; chown 7:8 conf; chmod 2750 conf; touch -d 2020-01-02 conf
            ln -s conf link; chown -h 7:8 link; echo new >mode; chmod 600 mode'
    done
    before=$(snapshot n1)
    synclist <<<$'@/conf @/link @/mode -> /srv/t/\n@/made -> /srv/t/deep/er/made\nEXECUTE:\n@/conf.post'
    succeeds updatenode n1,n2 -F -P other
    fails railyard undo
    contains "$err" "run 'railyard rollback 1'; to undo change 5 (chdef all provmethod=compute), run 'railyard undo 5'"
    succeeds railyard undo 5 --dry-run
    succeeds railyard rollback 1 n1 --dry-run
    contains "$out" 'n1: /srv/t/conf: would put back'
    contains "$out" 'conf.post: would run'
    equal "$(in_dir n1 'cat conf')" new
    in_dir n2 'echo edited >conf'
    rm src/conf.post && on n1 rm -r /var/lib/railyard-node/cache
    fails railyard rollback 1 --json
    equal "$(results) $(jq -r '.failure // empty' <<<"$out")" 'n1 changed,n2 failed changed-since'
    contains "$out" 'reloaded old on n1'
    lacks "$out" 'on n2'
    contains "$err" 'n[1-2]: cannot take back the work of other'
    equal "$(snapshot n1)" "$before"
    equal "$(in_dir n2 'cat conf; ls' | xargs)" 'edited conf link mode'
    in_dir n2 'echo new >conf'
    succeeds railyard rollback 1 --retry
    contains "$out" 'n2: reloaded old on n2'
    lacks "$out" n1:
    succeeds railyard rollback 1 --json
    equal "$(results)" 'n1 unchanged,n2 unchanged'
    equal "$(on n1 stat -c %a $store)" 700
    fails railyard rollback 2
    contains "$err" 'was a dry run'
    chdef n1 room=wrong
    succeeds railyard undo
}

test_a_rollback_brings_back_a_programs_capabilities() {
    echo new >src/program
    in_dir n1 'echo old >program; setcap cap_net_raw=ep program'
    succeeds xdcp n1 src/program /srv/t/program
    equal "$(in_dir n1 'getcap program')" ''
    succeeds railyard rollback 1
    equal "$(in_dir n1 'cat program; getcap program' | xargs)" 'old program cap_net_raw=ep'
}

test_undo_needs_a_number_only_after_files_have_changed() {
    postscript other <<<true
    echo new >src/conf
    chdef n1 room=wrong
    xdsh n1 true && updatenode n1 -P other
    succeeds railyard undo
    chdef n1 room=wrong
    xdcp n1 src/conf /srv/t/ && xdsh n1 true
    fails railyard undo
    contains "$err" "run 'railyard rollback 3'"
    railyard rollback 3
    succeeds railyard undo
    equal "$(lsdef n1 -c -i room)" 'n1: room='
}

test_last_stays_the_same_run_through_preview_batches_and_retry() {
    echo new >src/conf
    xdcp all src/conf /srv/t/
    succeeds railyard rollback last n1 --dry-run
    in_dir n2 'echo edited >conf'
    fails railyard rollback last --batch 1 --json
    contains "$err" 'the last run is 1, by root: xdcp all'
    equal "$(results) $(in_dir n3 ls)" 'n1 changed,n2 failed,n3 skipped conf'
    in_dir n2 'echo new >conf'
    succeeds railyard rollback last --retry --json
    equal "$(results) $(in_dir n3 ls)" 'n2 changed,n3 changed '
}

test_a_copy_warns_once_of_a_file_that_cannot_be_kept() {
    echo new >src/file
    in_dir n1 'truncate -s 17M file' && in_dir n2 'truncate -s 17M file'
    succeeds xdcp all src/file /srv/t/
    equal "$out" ''
    contains "$err" 'n[1-2]: /srv/t/file: warning: it cannot be rolled back: the old file is larger'
}

test_append_remembers_the_lines_that_are_back() {
    in_dir n1 'echo base >file'
    synclist <<<$'APPEND:\n@/lines -> /srv/t/file'
    echo one >src/lines && updatenode n1 -F
    echo two >src/lines && updatenode n1 -F
    fails railyard rollback 1
    succeeds railyard rollback 2
    equal "$(in_dir n1 'cat file' | xargs)" 'base one'
    echo three >src/lines && updatenode n1 -F
    equal "$(in_dir n1 'cat file' | xargs)" 'base three'
}

test_access_files_go_back_under_the_watchdog() {
    local before
    before=$(on n1 cat /etc/passwd)
    echo 'guest:x:5001:5001::/:/bin/false' >src/passwd
    synclist <<<$'@/passwd -> /etc/ssh/extra\nMERGE:\n@/passwd -> /etc/passwd'
    succeeds updatenode n1 -F
    succeeds railyard rollback 1
    contains "$out" '/etc/ssh/extra: remove (under the watchdog)'
    contains "$out" '/etc/passwd: put back (under the watchdog)'
    equal "$(on n1 cat /etc/passwd)" "$before"
}

test_a_rollback_that_locks_root_out_is_undone() {
    local keys
    keys=$(root_of n3)/root/.ssh/authorized_keys
    cp "$keys" src/keys
    # Root logs in by the second file during the sync, and has only the first afterwards.
    mv "$keys" "$keys.spare"
    configure_sshd n3 'AuthorizedKeysFile .ssh/authorized_keys .ssh/authorized_keys.spare'
    succeeds xdcp n3 src/keys /root/.ssh/authorized_keys
    rm "$keys.spare"
    configure_sshd n3
    fails railyard rollback 1 --json
    equal "$(jq -r .failure <<<"$out")" rolled-back
    cmp src/keys "$keys"
}

test_what_is_gone_is_named_and_no_other_run_is_taken() {
    local i
    echo new >src/file
    in_dir n1 'echo first >file; truncate -s 17M large'
    xdcp n1 src/file /srv/t/file
    rm state/runs.db*
    succeeds xdcp n1 --verbose src/file /srv/t/large
    contains "$out" 'it cannot be rolled back: the old file is larger than the limit'
    fails railyard rollback 1
    contains "$err" '/srv/t/large: no copy was kept'
    equal "$(in_dir n1 'cat file')" new
    for i in {2..11}; do echo "$i" >src/file && xdcp n1 src/file /srv/t/file; done
    equal "$(on n1 ls $store | wc -l)" 10
    fails railyard rollback 1 --json
    equal "$(jq -r .failure <<<"$out")" no-copy
    contains "$out" 'the node no longer has the old files of this run'
    on n1 sh -c "touch -d '31 days ago' $store/*"
    xdcp n1 src/file /srv/t/file
    equal "$(on n1 ls $store)" ''
    xdsh n1 true
    fails railyard rollback last
    contains "$err" 'kept no old files'
}

# Each script kills the process that has started it, once.
test_a_kill_loses_nothing() {
    echo new >src/conf
    echo 'if rm /srv/t/kill; then kill -9 $PPID; else echo reloaded; fi' >src/conf.post
    in_dir n1 'echo old >conf; touch kill'
    synclist <<<$'@/conf -> /srv/t/\nEXECUTE:\n@/conf.post'
    fails updatenode n1 -F
    on n1 sh -c "for log in $store/*/log; do printf '{\"path\":\"/cut' >>\$log; done; touch /srv/t/kill"
    fails railyard rollback 1
    contains "$err" "'updatenode --retry' would still carry run 1 on"
    equal "$(in_dir n1 'cat conf')" old
    succeeds railyard rollback 1
    contains "$out" 'n1: reloaded'
}

full_only test_a_rollback_that_locks_root_out_is_undone test_what_is_gone_is_named_and_no_other_run_is_taken \
    test_last_stays_the_same_run_through_preview_batches_and_retry
run_tests
