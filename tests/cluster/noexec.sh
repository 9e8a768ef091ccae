#!/bin/bash
# Nodes whose file systems are mounted noexec, as hardening guides ask. n1 has a GNU userland, and
# n2 has busybox as its /bin/sh.
# shellcheck disable=SC2016  # much here is for a node's shell
# shellcheck source=../boot/cluster.sh
. "$(dirname "$0")/../boot/cluster.sh"
enter_cluster 2
prepare_nodes

usual=/usr/libexec/railyard-node spare=/railyard-node

on n2 ln -sf "$(command -v busybox)" /usr/bin/sh
for node in n1 n2; do
    on $node mkdir -p /xcatpost /home /usr/libexec /usr/local/sbin
    for dir in /var /var/tmp /home /run /dev/shm /usr/libexec /usr/local/sbin; do
        on $node mount --rbind $dir $dir
    done
done

# remount NODE OPTIONS DIRECTORY...
remount() { on "$1" sh -ec 'for dir; do mount -o "remount,bind,$0" "$dir"; done' "${@:2}"; }
harden() { remount "$1" noexec /var /var/tmp /tmp /home /run /dev/shm; }

after_each() {
    local node
    stop_all
    for node in n1 n2; do
        remount $node exec,rw /var /var/tmp /tmp /home /run /dev/shm /root /usr/libexec /usr/local/sbin
        ! on $node mountpoint -q /xcatpost || on $node umount /xcatpost
        ! on $node mountpoint -q $spare || on $node umount $spare
        on $node rm -rf $usual $spare $node_program
    done
}

has_no_copies() { ! on "$1" ls -d $usual && ! on "$1" ls -d $spare; }
copies_on() { on "$1" ls "${2:-$usual}/cache" | wc -l; }

# sends_no_program NODE COMMAND...: it succeeds, with one login and only the bytes of a job.
sends_no_program() {
    local bytes logins
    bytes=$(bytes_sent_to "$1") logins=$(logins_on "$1")
    succeeds "${@:2}"
    equal "$(logins_on "$1")" $((logins + 1))
    (($(bytes_sent_to "$1") - bytes < 100000)) || fail 'the program was sent again'
}

test_scripts_run_and_a_warm_run_sends_no_program() {
    local node
    postscript helper <<<'echo "helper for $NODE"'
    postscript main <<<'echo "$0 in $PWD"; helper; ./helper; /xcatpost/helper'
    succeeds updatenode n1 main
    has_no_copies n1
    harden n1
    harden n2
    sends_no_program n1 updatenode n1 main # from the cache that it has
    succeeds updatenode n2 main
    for node in n1 n2; do
        sends_no_program $node updatenode $node main
        contains "$out" './main in /xcatpost'
        equal "$(grep -c "helper for $node" <<<"$out")" 3
        equal "$(on $node stat -c %a $usual $usual/cache | xargs) $(copies_on $node)" '755 700 1'
        contains "$(on $node findmnt -no OPTIONS /var)" noexec
    done
    on n1 sh -c "truncate -s 1000 $usual/cache/*" # as after a crash
    succeeds updatenode n1 main
    on n1 chmod 777 $usual
    fails updatenode n1 main
    contains "$err" "$usual is not owned by root, or others can write to it"
}

# The set has no node program, so any other file stands for that of the release.
test_a_node_with_the_files_of_the_first_release_gets_the_new_program() {
    local node root old
    tar -xf "$TESTS_DIR/fixtures/sets/1/cluster.tar.gz" node
    old=$(head -n 1 node/uses/program)
    cp /bin/false "node/cache/$old"
    postscript main <<<'echo ran'
    harden n2
    for node in n1 n2; do
        root=$(root_of $node)
        cp -a node "$root/var/lib/railyard-node"
        cp /bin/false "$root$node_program"
        succeeds updatenode $node main
        contains "$out" "$node: ran"
        equal "$(tail -n 1 "$root/var/lib/railyard-node/uses/program")" "$old"
        sends_no_program $node updatenode $node main
    done
    has_no_copies n1
}

test_synced_scripts_and_programs_run() {
    harden n1
    mkdir bin
    printf '#!/usr/bin/awk   -f \nBEGIN { print "awk ran" }\n' >bin/awk
    echo '. "$(dirname "$0")/lib"; [[ $word ]] && echo "$0 $word"' >bin/bare
    echo word=found >bin/lib
    cp /bin/uname bin/compiled
    chmod +x bin/{awk,bare,compiled}
    printf '%s\n' "$PWD/bin -> /tmp/t" EXECUTEALWAYS: "$PWD"/{bin/awk,bin/bare,bin/compiled,bin/plain} >list
    mkdef -t osimage compute imagetype=linux "synclists=$PWD/list"
    chdef n1 provmethod=compute
    for round in 1 2 3 4; do
        printf '#!/bin/sh\necho round %s\n' $round >bin/plain # not executable, so it runs from the cache
        succeeds updatenode n1 -F
        equal "$(grep -Ec "^n1: (awk ran|/tmp/t/bin/bare found|Linux|round $round)$" <<<"$out")" 4
    done
    equal "$(copies_on n1)" 4 # two programs, and the last two scripts
}

test_a_program_of_the_kit_has_its_dry_run() {
    harden n1
    # shellcheck disable=SC2046  # a list of words
    $KIT_CC -o postscripts/folders "$TESTS_DIR/builtins/folders.c" \
        $(PKG_CONFIG_SYSROOT_DIR=$STAGE PKG_CONFIG_LIBDIR=$(find "$STAGE" -name pkgconfig) \
            pkg-config --cflags --libs railyard-postscript)
    succeeds updatenode n1 'folders /srv/t' --dry-run
    contains "$out" would
    [[ ! -e $(root_of n1)/srv/t ]]
    succeeds updatenode n1 'folders /srv/t'
    [[ -d $(root_of n1)/srv/t ]]
}

test_a_noexec_postscripts_directory_has_a_copy() {
    harden n1
    on n1 sh -ec 'mkdir /xcatpost; mount -t tmpfs -o noexec,mode=755 tmpfs /xcatpost'
    postscript helper <<<'echo "helper for $NODE"'
    postscript dropped <<<true
    postscript main <<<'set -e; helper; ./helper; . /xcatpost/xcatlib.sh; grep -q ^NODE= mypostscript'
    chdef n1 niccustomscripts.eth1=main
    succeeds updatenode n1 main,confignetwork
    equal "$(grep -c 'helper for n1' <<<"$out")" 4
    rm postscripts/dropped
    postscript helper <<<'echo newer'
    succeeds updatenode n1 main
    equal "$(grep -c newer <<<"$out")" 2
    equal "$(on n1 ls $usual/xcatpost)" "$(on n1 ls /xcatpost)"
    equal "$(on n1 stat -c %a $usual/xcatpost/{mypostscript,helper} | xargs)" '700 755'
    # No other user gains a place to run programs.
    on n1 sh -ec 'cd /xcatpost; mkdir -m 1777 open; cp helper open; install -o nobody helper theirs'
    succeeds updatenode n1 helper
    equal "$(on n1 readlink $usual/xcatpost/{open,theirs} | xargs)" '/xcatpost/open /xcatpost/theirs'
    on n1 mount -o remount,exec /xcatpost
    succeeds updatenode n1 helper
    equal "$(on n1 ls $usual) $(on n1 ls /xcatpost/open)" 'cache helper'
}

test_a_node_that_was_hardened_boots_without_the_server() {
    boot_script a
    chdef -t site runbootscripts=yes
    chdef n1 postscripts=confignetwork,setuppostbootscripts postbootscripts=a
    updatenode n1 -P
    power_cycle n1
    harden n1
    succeeds boot n1 network
    equal "$err" ''
    contains "$(ip -n n1 -br address show eth1)" 10.50.0.1/16
    succeeds boot n1 --patience 0
    equal "$(ran n1) $(mark n1 ready) $(mark n1 configured)" 'a a yes yes'
    start_server
    power_cycle n1
    succeeds boot n1
    equal "$(boot_status n1) $(ran n1)" 'booted a a a'
    succeeds railyard release n1
    has_no_copies n1
}

test_a_network_change_is_confirmed_through_a_new_connection() {
    harden n1
    mkdef -t network mgmt net=10.99.0.0 mask=255.255.0.0
    chdef n1 nicips.eth0=10.99.5.5
    succeeds updatenode n1 'confignetwork -s'
    equal "$(ip -n n1 -4 -o address show eth0 | awk '{ print $4 }')" 10.99.5.5/16
    ip -n n1 -batch - <<<$'address flush dev eth0\naddress add 10.99.1.2/16 dev eth0'
}

test_a_read_only_usr_and_a_node_with_no_place_left() {
    harden n1
    remount n1 ro /usr/libexec
    succeeds updatenode n1 confignetwork
    equal "$(copies_on n1 $spare)" 1
    on n1 mount -t tmpfs -o noexec,mode=755 tmpfs $spare
    fails updatenode n1 confignetwork --json
    equal "$(jq -r .failure <<<"$out")" noexec
    contains "$(cause_of n1)" "/var/lib/railyard-node is mounted noexec, and neither $usual nor $spare"
}

test_units_that_could_not_start_are_not_installed() {
    remount n1 noexec /usr/local/sbin
    fails updatenode n1 setuppostbootscripts --json
    equal "$(jq -r .failure <<<"$out")" noexec
    [[ ! -e $(root_of n1)/etc/systemd/system/railyard-boot.service ]]
}

test_xdsh_runs_a_script_and_a_program() {
    harden n1
    harden n2
    printf '#!/usr/bin/env bash\necho "$GREETING ${BASH:+bash} $1"\n' >script
    echo '[[ $1 ]] && echo "bare $1"' >bare
    echo 'export GREETING=hello' >assignments
    succeeds xdsh n1 -E assignments -e script "'a b'"
    equal "$out" 'n1: hello bash a b'
    succeeds xdsh n1 -e bare one
    equal "$out" 'n1: bare one'
    succeeds xdsh n1 -e /bin/uname -n
    equal "$out" 'n1: n1'
    on n2 usermod -s /bin/sh root
    remount n2 noexec /root
    succeeds xdsh n2 -e /bin/uname -n
    equal "$out" 'n2: n2'
    succeeds xdsh n2 -e script two
    equal "$out" 'n2:  bash two'
    on n2 usermod -s /bin/bash root
    soon eval '[[ ! $(on n1 find /root /tmp -name "tmp.*" -o -name ".railyard-*") ]]'
}

full_only test_a_node_with_the_files_of_the_first_release_gets_the_new_program \
    test_a_program_of_the_kit_has_its_dry_run test_a_network_change_is_confirmed_through_a_new_connection \
    test_a_node_that_was_hardened_boots_without_the_server test_synced_scripts_and_programs_run \
    test_a_read_only_usr_and_a_node_with_no_place_left test_units_that_could_not_start_are_not_installed
run_tests
