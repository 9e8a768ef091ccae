#!/bin/bash
# rinstall on diskless nodes that are namespaces, each behind an ipmi_sim. The test plays their
# firmware; tests/boot/demo.sh has a guest with a real one.
# shellcheck source=../boot/identity_lib.sh
. "$(dirname "$0")/../boot/identity_lib.sh"
# shellcheck source=lib.sh
. "$TESTS_DIR/power/lib.sh"
needs curl sqlite3
enter_cluster 3 freeipmi-tools openipmi
use_packages_here
enter_diskless_cluster 3

eval "usual_$(declare -f before_each)"
before_each() {
    local node
    usual_before_each
    define_diskless
    define_bmcs ipmi n1-n3
    start_bmcs ipmi n1 n2 n3
    for node in n1 n2 n3; do
        printf '#!/bin/sh\ntouch started\n' >$node/start
        chmod +x $node/start
    done
}

# firmware NODE COMMAND...: runs the command with the node's name each time that it is started.
firmware() {
    while sleep 0.1; do
        rm "$1/started" 2>/dev/null || continue
        "${@:2}" "$1" || true
    done
}

whole_boot() { reset "$1" && boot "$1"; }
fetch() { ip netns exec "$1" curl -s --noproxy '*' -o /dev/null "http://10.99.0.1$2"; }

# fetch_files ROOT NODE: asks for what a boot does, but never calls.
fetch_files() {
    fetch "$2" "/tftpboot/xcat/xnba/nodes/$2"
    fetch "$2" /tftpboot/xcat/osimage/compute/kernel
    fetch "$2" "/$1/rootimg.cpio.gz"
}

test_a_rolling_upgrade_waits_for_each_batch() {
    local node
    start_server
    boot_script check "test \$NODE != n2 || test -e /go"
    chdef all postbootscripts=check
    touch n1/on
    for node in n1 n2 n3; do in_background firmware $node whole_boot; done
    fails rinstall all --wait --canary 1 --batch 1 --max-failures 0 --json
    equal "$(failures)" 'n1 -,n2 boot-failed,n3 not-started'
    equal "$(jq -j 'select(.node == "n1").scripts[0].output' <<<"$out" | xargs)" 'reset booted'
    contains "$(cause_of n2)" 'last stage seen: scripts'
    equal "$(changes n1)|$(changes n2)|$(changes n3)" 'boot pxe,reset 1|boot pxe,power 1|'
    has_secrets n1 approval
    touch "$(root_of n2)/go"
    succeeds rinstall --retry
    equal "$(grep -v netboot <<<"$out" | paste -sd,)" 'n2: reset,n2: booted,n3: on,n3: booted'
    equal "$(boot_status all) $(changes n1)" 'booted '
    rpower n3 off
    equal "$(boot_status n3)" powering-off
}

test_nothing_is_reset_unless_all_is_right() {
    fails rinstall all --wait
    contains "$err" 'the boot server does not answer'
    start_server
    fails rinstall all osimage=absent
    fails rinstall all shell
    chdef n3 bmc=127.0.1.2
    fails rinstall n1,n2
    contains "$err" 'n2: its BMC 127.0.1.2 is also that of n3'
    chdef n3 bmc= netboot=none
    fails rinstall all
    succeeds rinstall n1 --dry-run
    contains "$out" $'n1: would set the boot device: Network\nn1: would switch on'
    says 'n1: offline,n2: offline' nodeset n1,n2 stat
    equal "$(changes n1)$(changes n2)$(changes n3)$(approved)" ''
    succeeds rinstall n1 osimage=compute
    equal "$(boot_status n1) $(approved)" 'powering-on n1 rinstall'
    contains "$(railyard history)" 'nodeset n1 osimage=compute'
}

# n3 was booted before, which must not count.
test_a_node_that_gets_stuck_is_named_with_its_last_stage() {
    start_server
    nodeset n3 osimage
    boots_proven n3 approval
    mkdir -p www/whole
    truncate -s 2M www/whole/rootimg.cpio.gz
    in_background busybox httpd -f -h www
    soon listens -t 80
    in_background firmware n1 fetch_files whole
    in_background firmware n2 fetch_files absent
    on_terminal 'rinstall all --wait --timeout 8'
    equal "$status" 3
    contains "$out" '1 powered, 1 root requested'
    contains "$out" 'n1: Error: not booted within 8 s; last stage seen: root fetched'
    contains "$out" 'n2: Error: not booted within 8 s; last stage seen: root requested'
    contains "$out" 'n3: Error: not booted within 8 s; last stage seen: powered'
    contains "$(railyard diagnose)" 'rcons n'
}

test_a_node_that_starts_another_version_has_failed() {
    start_server
    echo railyard.image=compute@0123456789ab >"$(root_of n1)/run/cmdline"
    on n1 mount --bind /run/cmdline /proc/cmdline
    in_background firmware n1 whole_boot
    fails rinstall n1 --wait
    on n1 umount /proc/cmdline
    contains "$err" 'it has booted another version'
}

full_only test_a_node_that_gets_stuck_is_named_with_its_last_stage test_a_node_that_starts_another_version_has_failed
run_tests
