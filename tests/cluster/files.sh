#!/bin/bash
# Synclists and xdcp.
# shellcheck disable=SC2016  # much here is for a node's shell
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_cluster 3

before_each() {
    define_nodes
    make_site
    mkdir src
    mkdef -t osimage compute imagetype=linux "synclists=$PWD/list"
    chdef all provmethod=compute
}

# synclist: its lines are standard input, with @ for the sources' folder.
synclist() { sed "s|@|$PWD/src|g" >list; }
listing() { on "$1" find /srv/t -mindepth 1 -printf "${2:-%P}\n" | sort | xargs; }
text_on() { on "$1" cat "$2" | xargs; }

unchanged_again() {
    local before
    before=$(listing n1 '%P:%i:%C@')
    succeeds updatenode n1 -F --check
    succeeds updatenode n1 -F
    contains "$err" '1 unchanged'
    equal "$(listing n1 '%P:%i:%C@')" "$before"
}

test_every_form_of_line() {
    mkdir -p src/tree/inner src/same
    touch src/{a,b,x.conf,y.conf,tree/inner/leaf,same/file}
    echo linked >src/target && ln -s target src/link
    on n1 mkdir -p /srv/t/there
    synclist <<'END'
# a comment
@/a -> /srv/t/deep/renamed   # and another
@/a @/b -> /srv/t/several
@/*.conf->/srv/t/glob
@/x.conf -> /srv/t/several
@/tree -> /srv/t/into
@/tree/ -> /srv/t/content
@/same -> /srv/t/same
@/link -> /srv/t/
@/a -> /srv/t/there
@/b -> /srv/t/there
@/a -> (n[2-3],-n3) /srv/t/only2
@/missing -> (n3) /srv/t/only3
END
    succeeds updatenode n1,n2 -F --dry-run
    contains "$out" 'n1: /srv/t/deep/renamed: would create'
    equal "$(listing n1)" there
    succeeds updatenode n1,n2 -F
    contains "$out" 'n1: File synchronization has completed.'
    equal "$(listing n1)" 'content content/inner content/inner/leaf deep deep/renamed glob glob/x.conf glob/y.conf into into/tree into/tree/inner into/tree/inner/leaf link same same/file several several/a several/b several/x.conf there there/a there/b'
    contains "$(listing n2)" only2
    equal "$(on n1 stat -c %F /srv/t/link) $(status_of n1)" 'regular file synced'
    unchanged_again
    succeeds updatenode n2 -F --check
    fails updatenode n3 -F
    contains "$err" "list:13: cannot read $PWD/src/missing"
    untouched n3
}

test_owner_mode_and_time_follow_the_source_and_only_changes_travel() {
    local bytes inode
    head -c 20M /dev/urandom >src/large
    echo one >src/small
    echo 'keeper:x:4001:4001::/:/bin/false' >>/etc/passwd
    echo 'keeper:x:5001:5001::/:/bin/false' >src/passwd
    chown keeper:4002 src/small && chmod 2750 src/small && touch -d 2020-01-02 src/small
    synclist <<<$'@/large @/small -> /srv/t\nMERGE:\n@/passwd -> /etc/passwd'
    succeeds updatenode n1 -F
    equal "$(on n1 stat -c '%u:%g %a %.10y' /srv/t/small)" '5001:4002 2750 2020-01-02'
    cmp src/large "$(root_of n1)/srv/t/large"
    equal "$(on n1 find /var/lib/railyard-node -size 20M)" ''
    unchanged_again
    bytes=$(bytes_sent_to n1) inode=$(on n1 stat -c %i /srv/t/small)
    on n1 chmod 600 /srv/t/large
    on n1 sh -c 'echo two >/srv/t/small'
    fails updatenode n1 -F --check
    succeeds updatenode n1 -F
    contains "$out" '/srv/t/large: set owner and mode: 0:0 0600 -> 0:0 0644'
    equal "$(text_on n1 /srv/t/small)" one
    [[ $(on n1 stat -c %i /srv/t/small) != "$inode" ]]
    (($(bytes_sent_to n1) - bytes < 50000))
}

test_scripts_run_after_a_change_until_they_succeed_or_always() {
    echo one >src/conf
    echo 'echo "post on $NODE"; test ! -e /srv/t/broken' >src/conf.post
    echo 'echo always' >src/always
    echo 'echo for-two' >src/two
    synclist <<<$'@/conf -> /srv/t/conf\n@/always -> /srv/t/\n@/two -> (n2) /srv/t/\nEXECUTE:\n@/conf.post\nEXECUTEALWAYS:\n@/always\n@/two'
    ran() { grep -Eo '^n.: (post on n.|always|for-two)' <<<"$out" | sort | xargs; }
    succeeds updatenode n1,n2 -F
    equal "$(ran)" 'n1: always n1: post on n1 n2: always n2: for-two n2: post on n2'
    succeeds updatenode n1 -F
    equal "$(ran)" 'n1: always'
    succeeds updatenode n1 -F --check
    echo two >src/conf
    succeeds updatenode n1 -F --dry-run
    contains "$out" 'conf.post: would run'
    equal "$(ran)" ''
    on n1 touch /srv/t/broken
    fails updatenode n1 -F
    contains "$err" 'conf.post: exit code 1'
    on n1 rm /srv/t/broken
    succeeds updatenode n1 -F
    equal "$(ran)" 'n1: always n1: post on n1'
}

test_a_script_runs_only_where_its_file_is_synced() {
    local name
    for name in self self.post conf.post.sh stray; do echo "echo ran $name" >src/$name; done
    touch src/conf
    synclist <<'END'
@/se?f -> (n1) /srv/t/
@/conf -> /srv/t/
EXECUTE:
@/self
@/self.post
@/conf.post.sh
@/absent.post
EXECUTEALWAYS:
@/stray
END
    ran() { sed -n 's/: ran /:/p' <<<"$out" | sort | xargs; }
    succeeds updatenode n1,n2 -F
    equal "$(ran)" 'n1:conf.post.sh n1:self n1:self.post n2:conf.post.sh'
    contains "$err" "list:9: this script never runs, since no line copies $PWD/src/stray"
    unchanged_again
    echo '# edited' >>src/self
    succeeds updatenode n1 -F
    equal "$(ran)" 'n1:self n1:self.post'

    # As in xCAT, a copy of FILE.post does not stand for one of FILE.
    synclist <<<$'@/self.post -> /srv/t/\nEXECUTE:\n@/self.post'
    succeeds updatenode n1 -F
    equal "$(ran)" ''
    contains "$err" "this script never runs, since no line copies $PWD/src/self"
}

test_the_images_variables_are_filled_in() {
    touch src/motd
    chdef -t osimage compute "environvar=TREE=$PWD/src,HALL='b \$x',WHO=n1"
    mkdef -t osimage other imagetype=linux "synclists=$PWD/list" "environvar=TREE=$PWD/src,HALL=c,WHO=n1"
    chdef n2 provmethod=other
    echo '"$TREE/motd" -> /srv/t/\$plain ;' >src/more
    synclist <<'END'
${TREE}/motd -> /srv/t/${HALL}/f
$TREE/motd -> ($WHO, n3) ~/motd
#INCLUDE:$TREE/more#
END
    succeeds updatenode n1,n2 -F
    equal "$(listing n1), $(listing n2)" '$plain b $x b $x/f, $plain c c/f'
    on n1 rm /root/motd
    succeeds xdcp n1 -F list
    on n1 rm /root/motd
    synclist <<<'@/motd -> /srv/t/$TYPO/f'
    fails updatenode n1 -F
    contains "$err" "list:1: the variable TYPO is not in the image's environvar"
}

test_merge_keeps_the_order_of_nis_entries() {
    local before
    before=$(on n3 cat /etc/passwd)
    synclist <<<$'MERGE:\n@/passwd -> /etc/passwd'
    printf '%s\n' +@staff:::::: + >src/passwd
    succeeds updatenode n3 -F
    printf '%s\r\n' '# bans first' -leaver:::::: '' +@staff:::::: +@geology + >src/passwd
    succeeds updatenode n3 -F
    equal "$(on n3 cat /etc/passwd)" "$before"$'\n-leaver::::::\n+@staff::::::\n+@geology\n+'
    succeeds updatenode n3 -F --check
    echo "$before" >"$(root_of n3)/etc/passwd"
}

test_append_changes_only_its_own_lines() {
    on n1 sh -c 'mkdir -p /srv/t; printf base >/srv/t/file; chmod 640 /srv/t/file'
    printf a >src/a && echo b >src/b && echo whole >src/whole
    synclist <<<$'@/whole -> /srv/t/both\nAPPEND:\n@/a -> /srv/t/file\n@/b -> /srv/t/file\n@/a -> /srv/t/both'
    succeeds updatenode n1 -F
    equal "$(text_on n1 /srv/t/file), $(text_on n1 /srv/t/both)" 'base a b, whole a'
    equal "$(text_on n1 /var/xcat/node/syncfiles/append/org/srv/t/file)" base
    unchanged_again
    on n1 sh -c 'echo local >>/srv/t/file'
    echo c >>src/b
    succeeds updatenode n1 -F
    equal "$(text_on n1 /srv/t/file)" 'base a b c local'
    : >src/b
    succeeds updatenode n1 -F
    equal "$(text_on n1 /srv/t/file) $(on n1 stat -c %a /srv/t/file)" 'base a local 640'
    fails updatenode n2 -F
    contains "$err" 'APPEND needs an existing file'
    # What xCAT appended gives way.
    on n2 sh -c 'org=/var/xcat/node/syncfiles/append/org/srv/t; mkdir -p $org; echo base >$org/file
        printf "base\nstale\n" >/srv/t/file'
    succeeds updatenode n2 -F
    equal "$(text_on n2 /srv/t/file)" 'base a'
}

test_merge_replaces_entries_by_name() {
    local before
    before=$(on n3 cut -d: -f1 /etc/shadow)
    printf 'daemon:$6$new:1::::::\n\nfresh:!:::::::' >src/shadow
    synclist <<<$'MERGE:\n@/shadow -> /etc/shadow'
    succeeds updatenode n3 -F
    lacks "$out" '$6$'
    equal "$(on n3 cut -d: -f1 /etc/shadow)" "$before"$'\nfresh'
    equal "$(on n3 grep ^daemon: /etc/shadow) $(on n3 stat -c %a /etc/shadow)" 'daemon:$6$new:1:::::: 600'
    succeeds updatenode n3 -F --check
    echo 'root:cut-short' >src/shadow
    fails updatenode n3 -F
    contains "$err" 'shadow:1 is not a name and 8 more fields'
    lacks "$err" cut-short
}

test_an_unknown_name_fails_the_command_and_keeps_no_file_away() {
    touch src/a
    synclist <<<$'@/a -> /srv/t/common\n@/a -> (n1,nn2,spare) /srv/t/own'
    fails updatenode all -F --dry-run
    fails updatenode all -F --json
    equal "$(results)" 'n1 changed,n2 changed,n3 changed'
    contains "$err" "list:2: there is no node or group 'nn2,spare'"
    contains "${err##*$'\n'}" 'a node may lack its file'
    equal "$(listing n1), $(listing n2)" 'common own, common'
    fails xdcp all -F list
    sed -i s/nn2/n2/ list
    mkdef -t group spare # a group without members is no fault
    succeeds updatenode all -F
    equal "$(listing n2)" 'common own'
}

test_a_malformed_list_touches_no_node() {
    refuses() {
        synclist <<<"$1"
        fails updatenode all -F
        contains "$err" "$2"
    }
    touch src/a
    refuses $'\n@/a /srv/t/a' "list:2: expected 'SOURCE... -> TARGET'"
    refuses '@/a -> srv/a' 'does not start with /'
    refuses '@/a -> (n1 /srv/t/a' "lacks its ')'"
    refuses '@/a -> (n1 n2) /srv/t/a' 'separate names with commas'
    refuses '@/a -> /srv/a /srv/b' 'one target'
    refuses '@/*.none -> /srv/t' 'no file matches'
    refuses $'EXECUTE:\n@/a -> /srv/a' "a line is one script's path"
    refuses $'MERGE:\n@/a -> /etc/hosts' 'MERGE is only for'
    echo 'root:x::0::/root:/bin/sh' >src/passwd
    refuses $'MERGE:\n@/passwd -> /etc/passwd' 'is not a number'
    refuses $'APPEND:\n@/passwd -> /etc/group' 'is not a name and 3 more fields'
    refuses '@/passwd /etc/passwd -> /srv/t' 'two sources are called passwd'
    refuses '#INCLUDE:list#' 'include each other'
    untouched n1
    printf '\xef\xbb\xbf%s -> /srv/t/a\r\n' "$PWD/src/a" >included
    synclist <<<'#INCLUDE:included#'
    succeeds updatenode n1 -F
    equal "$(listing n1)" a
}

test_a_users_link_leads_root_nowhere_and_a_full_disk_keeps_the_old_file() {
    echo new >src/a
    head -c 1M /dev/zero >src/large
    on n1 sh -c 'mkdir -p /srv/t/home /srv/t/private /srv/t/full /srv/t/dir/a; cd /srv/t; echo kept >private/a
        ln -s ../private home/sub; ln -s ../private/a home/a; chown -h 4001 home/*
        mount -t tmpfs -o size=64k tmpfs full; echo old >full/large'
    synclist <<<$'@/a -> /srv/t/home/sub/a\n@/a -> /srv/t/home/a\n@/large -> /srv/t/full/large\n@/a -> /srv/t/dir/'
    run updatenode n1 -F
    equal "$(on n1 ls -A /srv/t/full) $(text_on n1 /srv/t/full/large)" 'large old'
    on n1 umount /srv/t/full
    equal "$status $(text_on n1 /srv/t/private/a) $(text_on n1 /srv/t/home/a)" '1 kept new'
    contains "$out" "/srv/t/home/sub is a symbolic link that is not owned by root"
    contains "$out" 'No space left on device'
    contains "$out" "a directory already exists at this path"
    contains "$out" 'File synchronization has failed.'
}

test_files_come_first_and_syncfiles_in_a_list_does_nothing() {
    echo content >src/a
    synclist <<<'@/a -> /srv/t/a'
    postscript reader <<<'cat /srv/t/a'
    chdef all postscripts=syncfiles,reader
    fails updatenode n1 -P
    succeeds updatenode n1 -F -P
    contains "$out" $'File synchronization has completed.\nn1: postscript start..: syncfiles'
    succeeds updatenode n2 syncfiles,reader
    chdef n3 provmethod=
    succeeds updatenode n3 -F
    equal "$out" 'There were no syncfiles defined to process. File synchronization has completed.'
}

test_a_file_that_locks_root_out_is_put_back() {
    local keys accounts
    keys=$(on n1 cat /root/.ssh/authorized_keys) accounts=$(on n2 cat /etc/passwd)
    ssh-keygen -q -t ed25519 -N '' -f src/stranger
    echo 'root:x:0:0::/nowhere:/bin/false' >src/passwd
    echo 'Banner none' >src/harmless && echo new >src/after
    synclist <<'END'
@/after -> /srv/t/after
@/stranger.pub -> (n1) /root/.ssh/authorized_keys
@/harmless -> /etc/ssh/harmless
MERGE:
@/passwd -> (n2) /etc/passwd
END
    run updatenode all -F --json
    equal "$(results)" 'n1 failed,n2 failed,n3 changed'
    contains "$(cause_of n1)$(cause_of n2)" 'rolled the changes back'
    equal "$(on n1 cat /root/.ssh/authorized_keys)|$(on n2 cat /etc/passwd)" "$keys|$accounts"
    [[ ! -e $(root_of n1)/etc/ssh/harmless && -e $(root_of n3)/etc/ssh/harmless ]]
    succeeds xdsh all true
}

test_a_tree_laid_over_the_root_leaves_the_systems_folders_alone() {
    mkdir -p src/over/{tmp,etc,srv/t/new}
    touch src/over/tmp/file && chown -R 4001 src/over
    synclist <<<'@/over/ -> /'
    succeeds updatenode n1 -F
    equal "$(on n1 stat -c %u:%a / /etc /tmp /tmp/file /srv/t/new | xargs)" '0:755 0:755 0:1777 4001:644 4001:755'
}

test_append_leaves_what_it_did_not_add() {
    on n1 sh -c 'mkdir -p /srv/t; echo own >/srv/t/file'
    synclist <<<$'APPEND:\n@/a -> /srv/t/file'
    syncs() {
        tr ' ' '\n' <<<"$1" >src/a
        succeeds updatenode n1 -F
        equal "$(text_on n1 /srv/t/file)" "$2"
    }
    syncs own own
    syncs 'a b' 'own a b'
    on n1 sed -i '/^a$/a between' /srv/t/file
    syncs 'a b' 'own a between b'
    syncs 'a c' 'own a c between'
    echo other >src/b && sed 's|/a |/b |' list >second
    succeeds xdcp n1 -F second
    syncs d 'own d between other'
    rm -r "$(root_of n1)/var/lib/railyard-node"
    syncs e 'own d between other e'
}

test_a_listed_script_runs_from_its_copy() {
    mkdir src/bin
    echo 'word=found' >src/bin/lib
    echo '. "$(dirname "$0")/lib"; [[ $word ]] && echo "$0 $word"' >src/bin/always
    chmod +x src/bin/always
    touch src/stray.post
    synclist <<<$'@/bin -> /srv/t\nEXECUTEALWAYS:\n@/bin/always\nEXECUTE:\n@/stray.post'
    succeeds updatenode n1 -F
    contains "$out" 'n1: /srv/t/bin/always found'
    contains "$err" 'list:5: this script never runs'
}

test_a_transfer_ends_at_its_time_limit_and_leaves_nothing() {
    succeeds xdcp n3 /etc/hostname /srv/t/
    head -c 30M /dev/zero >src/large
    tc qdisc add dev n3-eth0 root tbf rate 4mbit burst 64k latency 1s
    run xdcp n3 -t 2 src/large /srv/t/
    tc qdisc delete dev n3-eth0 root
    contains "$err" 'the transfer did not end within the time limit of 2 s'
    equal "$status $(on n3 ls -A /srv/t)" '1 hostname'
}

test_a_node_without_files_is_no_canary_and_one_without_its_image_fails() {
    synclist <<<'@/a -> /proc/a'
    touch src/a
    chdef n1 provmethod=
    run updatenode all -F --canary 1 --json
    equal "$(results)" 'n1 unchanged,n2 failed,n3 skipped'
    chdef n1 provmethod=computee
    fails updatenode n1 -F
    contains "$err" 'its provmethod computee is not an osimage'
}

test_many_files() {
    mkdir src/many
    seq 2500 | split -l1 -a4 - src/many/
    succeeds xdcp n1 -R src/many /srv/t --json
    diff -r src/many "$(root_of n1)/srv/t/many"
    succeeds xdcp n1 -R src/many /srv/t --check
}

test_xdcp_pushes() {
    local odd=$'a b\n$(x)\xff'
    mkdir src/dir
    echo one >src/file && echo two >"src/dir/$odd"
    chown 4001:4002 src/file && chmod 4770 src/file
    succeeds xdcp all src/file /srv/t/file
    equal "$out$err" ''
    equal "$(listing n3 %P:%U:%m)" file:0:750
    on n3 chmod 600 /srv/t/file
    echo new >src/file
    succeeds xdcp n3 src/file /srv/t
    equal "$(listing n3 %P:%U:%m) $(text_on n3 /srv/t/file)" 'file:0:600 new'
    succeeds xdcp n3 -p src/file /srv/t
    equal "$(listing n3 %P:%U:%m)" file:4001:4770
    fails xdcp n1 src/dir /srv/t
    contains "$err" 'add -R'
    succeeds xdcp n1 -R src/dir src/file /srv/t/new
    equal "$(text_on n1 "/srv/t/new/dir/$odd")" two
    fails xdcp n1 src/file /proc/file
    contains "$err" 'n1: failed: xdcp: /proc/file: cannot create'
    synclist <<<'@/file -> /srv/t/listed'
    succeeds xdcp n2 -F list
    equal "$(listing n2) $(status_of n2)" 'file listed '
}

test_an_unusable_synclist_is_named_a_bad_definition() {
    echo g:x:4002: >src/g
    synclist <<<$'APPEND:\n@/g -> /etc/group\nMERGE:\n@/g -> /etc/group'
    fails updatenode n1 -F --json
    equal "$(jq -r .failure <<<"$out")" bad-definition
}

# The advice for disk-full is to look on the node.
test_a_full_disk_on_the_management_node_is_not_blamed_on_the_node() {
    mkdir got
    mount -t tmpfs -o size=200m,nr_inodes=1 tmpfs got
    run xdcp n1 -P --json /etc/hostname got
    umount got
    contains "$(jq -r .cause <<<"$out")" 'No space left on device'
    equal "$status $(jq -r .failure <<<"$out")" '1 other'
}

test_xdcp_pulls_only_into_its_folder() {
    mkdir got outside
    on n1 sh -c 'mkdir -p /srv/t/dir/sub; cd /srv/t; head -c 3M /dev/urandom >dir/sub/large; chmod 4755 dir/sub/large
        ln -s /etc/shadow dir/link; echo a >a.log; echo b >b.log'
    succeeds xdcp all -P /etc/hostname /proc/sys/kernel/ostype got
    equal "$(cat got/hostname._n? got/ostype._n3 | xargs)" 'n1 n2 n3 Linux'
    succeeds xdcp n1 -P -R -p /srv/t/dir/ '/srv/t/*.log' got
    contains "$out" 'links and special files were skipped'
    cmp got/dir._n1/sub/large "$(root_of n1)/srv/t/dir/sub/large"
    equal "$(stat -c %a got/dir._n1/sub/large) $(ls got/dir._n1) $(cat got/?.log._n1 | xargs)" '755 sub a b'
    fails xdcp n1,n2 -P /srv/t/a.log got
    equal "$status" 1
    contains "$err" 'n2: failed: xdcp: /srv/t/a.log: cannot read it: No such file'
    rm -r got/*
    ln -s ../outside got/dir._n1 && ln -s ../outside/a got/a.log._n1
    fails xdcp n1 -P -R /srv/t/a.log /srv/t/dir got
    equal "$(ls -A outside)" ''
    fails xdcp n1 -P /srv/t/.. got
    fails xdcp n1 -P /srv/t/a.log '/srv/t/a.*' got
    contains "$err" 'two sources are called a.log'
}

run_tests
