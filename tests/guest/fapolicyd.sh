#!/bin/bash
# A node on which the real fapolicyd enforces Red Hat's default rules. It watches only the tmpfs
# mounts below, so the guest's own programs need no trust database.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_guest 'openssh-server fapolicyd'

rules=/etc/fapolicyd/rules.d/25-railyard.rules

# Does what its unit does, and waits until it enforces the rules.
start_daemon() {
    fagenrules
    fapolicyd
    soon eval '! /srv/t/untrusted'
}

set_up_fapolicyd() {
    local dir
    for dir in /var/lib/railyard-node /xcatpost /usr/local/sbin /usr/libexec/railyard-node /srv/t; do
        mkdir -p $dir
        mount -t tmpfs -o mode=755 tmpfs $dir
    done
    mkdir -p /var/lib/fapolicyd /run/fapolicyd
    cp /usr/share/fapolicyd/sample-rules/{10,20,21,30,40,41,42,70,72,90,95}-*.rules /etc/fapolicyd/rules.d
    sed -i -e 's/^\([ug]id\) = .*/\1 = root/' -e 's/^trust = .*/trust = file/' \
        -e 's/^watch_fs = .*/watch_fs = tmpfs/' /etc/fapolicyd/fapolicyd.conf
    echo 'fapolicyd:x:999:' >>/etc/group
    cp /bin/true /srv/t/untrusted
    start_daemon
}

# follow_remedy: does what the cause in $out says.
follow_remedy() {
    local cause pid
    cause=$(jq -r .cause <<<"$out")
    contains "$cause" "into $rules, and run 'systemctl restart fapolicyd'"
    grep -o "'allow [^']*'" <<<"$cause" | tr -d "'" >>$rules
    pid=$(</run/fapolicyd.pid)
    kill "$pid"
    soon eval "! grep -q '^State:.[^Z]' /proc/$pid/status"
    start_daemon
}

test_the_rules_that_a_failure_names_are_enough() {
    start_sshd
    rm -rf /run/systemd/system # This guest runs no systemd.
    set_up_fapolicyd
    mkdir postscripts
    printf '#!/usr/bin/perl\nprint "perl ran\\n";\n' | tee postscripts/script >synced
    chmod +x synced
    cp /bin/uname postscripts/compiled
    printf '%s\n' "$PWD/synced -> /srv/t/" >list
    chdef -t site "installdir=$PWD" master=10.1.0.1
    mkdef -t osimage compute imagetype=linux "synclists=$PWD/list"
    mkdef crest4 groups=all ip=10.1.0.4 provmethod=compute

    fails mgmt updatenode crest4 script --json
    equal "$(jq -r .failure <<<"$out")" fapolicyd
    equal "$(ls /usr/libexec/railyard-node)" '' # no other place was tried
    contains "$(railyard diagnose)" "allow perm=any uid=0"
    follow_remedy
    succeeds mgmt updatenode crest4 -F -P script,compiled,setuppostbootscripts
    contains "$out" 'crest4: perl ran'
    contains "$out" 'crest4: Linux'
    succeeds /usr/local/sbin/railyard-node --version
    ! /srv/t/untrusted || fail 'the rules allow too much'
}

run_tests
