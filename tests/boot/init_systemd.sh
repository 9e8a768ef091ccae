#!/bin/bash
# railyard init, makedns and the check for drift under the real systemd, with the units that the
# packages ship. The management node is a guest.
# shellcheck source=setup_lib.sh
. "$(dirname "$0")/setup_lib.sh"

if [[ ! -d /run/ibvm ]]; then
    needs qemu-system-x86_64 busybox cpio
    options=()
    for package in dnsmasq nginx apache2 ipxe openssh-server; do options+=(--layer "$(layer $package)"); done
    exec "$TESTS_DIR/rigs/ibvm/ibvm" --hcas 0 --no-ipoib --systemd --timeout 1200 "${options[@]}" \
        STAGE="$STAGE" TEST_ONLY="${TEST_ONLY:-}" XDG_CACHE_HOME="${XDG_CACHE_HOME:-$HOME/.cache}" bash "$(realpath "$0")"
fi

# The guest's changes to the host's files vanish with it.
set -e
cp -a "$STAGE/." /
rm -rf /root/.ssh /etc/railyard /install /tftpboot "$(default_state)"
: >/etc/resolv.conf
install_config dnsmasq nginx apache2
systemctl daemon-reload
ip -batch - <<END
link add eth1 type bridge
address add 10.1.0.1/16 dev eth1
link set eth1 up
END
set +e

before_each() { unset RAILYARD_STATE RAILYARD_CONFIG; }
after_each() { journalctl -n 30 --no-pager || true; }

units() { systemctl show --value -p "$1" "${@:2}" | xargs; }

test_1_the_units_are_started_enabled_and_then_left_alone() {
    local pids
    systemctl start dnsmasq # as its package does
    succeeds railyard init --interface eth1
    lacks "$out" note:
    equal "$(units ActiveState,UnitFileState dnsmasq nginx railyard-serve)" 'active enabled active enabled active enabled'
    pids=$(units MainPID dnsmasq nginx railyard-serve)
    succeeds railyard init
    equal "$(units MainPID dnsmasq nginx railyard-serve)" "$pids"

    mkdef cn01 groups=compute ip=10.1.0.11 mac=02:00:00:00:00:11
    makedhcp -a
    succeeds makedns
    pids=$(units MainPID dnsmasq)
    chdef cn01 ip=10.1.0.12
    succeeds makedns cn01
    contains "$(busybox nslookup -type=a cn01.cluster 10.1.0.1)" 10.1.0.12
    equal "$(units MainPID dnsmasq)" "$pids"
}

test_2_a_masked_unit_is_named_and_apache_can_take_over() {
    railyard init --interface eth1
    systemctl mask --now railyard-serve
    fails railyard check --services
    contains "$out" 'railyard-serve is masked'
    systemctl unmask railyard-serve
    systemctl disable --now nginx
    systemctl start apache2
    succeeds railyard init
    contains "$out" 'reloaded apache2'
}

is_drifted() { [[ $(railyard status self --json | jq .drifted) == true && $(units ActiveState railyard-drift) == failed ]]; }

# The guest is its own node.
test_3_the_timer_finds_drift() {
    local deadline=$((SECONDS + 600))
    id sshd || echo 'sshd:*:65533:65534::/run/sshd:/bin/false' >>/etc/passwd
    sed -i 's|^root:[^:]*|root:*|' /etc/passwd
    rm -f /root/.bashrc
    mkdir -p /run/sshd
    HOME=/root railyard init --interface eth1
    cp /root/.ssh/id_ed25519.pub /root/.ssh/authorized_keys
    ssh-keygen -q -t ed25519 -N '' -f /run/host_key
    /usr/sbin/sshd -f /dev/null -h /run/host_key -o UsePAM=no -E /run/sshd.log
    install -D /dev/stdin /install/postscripts/clock <<<$'#!/bin/sh\n# railyard: check\nrailyard-changed "set the clock"'
    install -D -m 644 /dev/stdin /etc/railyard/railyard.conf <<<'ssh = { connect_timeout = 120; };'
    chdef xcatdefaults postscripts= postbootscripts=
    ip address add 10.1.0.2/16 dev eth1
    mkdef self groups=all ip=10.1.0.2 postscripts=clock
    install -D -m 644 /dev/stdin /etc/systemd/system/railyard-drift.timer.d/now.conf \
        <<<$'[Timer]\nOnActiveSec=0\nAccuracySec=1\nRandomizedDelaySec=0'
    systemctl daemon-reload
    systemctl enable --now railyard-drift.timer
    until [[ $(units ExecMainCode railyard-drift) != 0 ]] || ((SECONDS > deadline)); do sleep 1; done
    soon is_drifted
    contains "$(railyard status self)" 'set the clock'
    contains "$(railyard runs --user railyard-drift)" 'updatenode all --check'
}

run_tests
