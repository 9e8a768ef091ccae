#!/bin/bash
# The examples of the README and the guides, on nodes with real sshd. The README's InfiniBand
# example is in tests/guest/main_job.sh, and its first boot in getting_started.sh.
# shellcheck source=../cluster/lib.sh
. "$(dirname "$0")/../cluster/lib.sh"
enter_cluster 4
# shellcheck source=../manual/examples_lib.sh
. "$TESTS_DIR/manual/examples_lib.sh"

# /etc and the mounts are the cluster's own.
before_each() {
    : >"$RAILYARD_CONFIG"
    export XCATROOT=$WORK/no-xcat
    define_nodes
}

test_configuring_nodes_and_a_first_postscript() {
    mount --mkdir --rbind "$TOP" /run/source # which may be below /srv
    mount -t tmpfs srv /srv
    [[ $(realpath -m "$TOP") != /srv/* ]] || mount --mkdir --move /run/source "$(realpath -m "$TOP")"
    rm -r "$RAILYARD_STATE" /root/.ssh/known_hosts
    play "$(guide_blocks "$TOP/docs/configuring.md")"
    play "$(guide_blocks "$TOP/docs/postscripts.md")"
    ((played > 25))
    succeeds updatenode n1 confignetwork
    contains "$out" 'only if setuppostbootscripts has run'
    cmp site.sh "$(root_of n4)/etc/profile.d/site.sh"
    equal "$(on n1 stat -c %a /scratch/n1)" 1777
    # Under xCAT, the example has neither the variable nor the command.
    on n2 env -i PATH=/usr/bin:/bin sh </srv/install/postscripts/memlock
    equal "$(on n2 cat /etc/security/limits.d/90-memlock.conf)" '* - memlock unlimited'
    umount --recursive /srv
}

test_the_readmes_day() {
    chdef all -p groups=compute postscripts=confignetwork
    mkdef -t network mgmt net=10.99.0.0 mask=255.255.0.0
    dumpxCATdb -p /root/dump
    rm -r "$RAILYARD_STATE"
    play "$(guide_blocks "$TOP/README.md" 'A day' | as_transcript)"
    equal "$(xargs <<<"$out")" 'STATUS LAST RUN RAILS COUNT NODES - changed - 4 n[1-4]'
    on n1 ping -c1 -W5 10.50.0.4
    succeeds railyard runs
    contains "$out" 'updatenode compute --dry-run  (4 would change)'
    contains "$out" 'xdsh compute uname ...  (4 succeeded)'
}

# A built-in names the first word that it does not take, before it looks at the node.
test_each_built_in_takes_the_flags_of_its_help_and_none_of_the_others() {
    local name flag names
    names=$(railyard-node --help | awk '/^  [a-z]/ { print $1 }')
    for name in $names; do
        railyard-node "$name" --help | awk '/^  -/ && !/--(dry-run|check|json)/ { print $1 ($2 ~ /^[A-Z]+$/ ? "=1" : "") }' |
            sed 's/=N$/=1/' >"$name.flags"
    done
    grep -qx -- --wait=1 confignetwork.flags
    cp "$(command -v railyard-node)" "$(root_of n1)/tmp"
    for name in $names; do
        while read -r flag; do
            run on n1 env NICIPS= /tmp/railyard-node "$name" --dry-run "$flag" --last
            ((status == 1))
            if grep -qx -- "$flag" "$name.flags"; then contains "$out$err" "'--last'"; else lacks "$out$err" "'--last'"; fi
        done < <(sort -u ./*.flags)
    done
}

run_tests
