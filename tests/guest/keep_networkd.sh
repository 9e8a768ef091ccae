#!/bin/bash
# Persistence through systemd-networkd.
# shellcheck disable=SC2154  # keep_cases.sh sets $disk
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
folders=(etc/systemd/network etc/udev/rules.d)

install_profiles() {
    local pair
    mkdir -p /etc/systemd/network
    for pair in eno1=10.1.0.4/24 ens1f0=10.8.0.5/24 ib0=10.36.227.77/25; do
        printf '[Match]\nName=%s\n[Network]\nAddress=%s\n' "${pair%=*}" "${pair#*=}" >"/etc/systemd/network/20-${pair%=*}.network"
    done
    # A VLAN that only the installer's file for its parent asks for, which Railyard's will hide.
    printf '[NetDev]\nName=site5\nKind=vlan\n[VLAN]\nId=5\n' >/etc/systemd/network/20-site5.netdev
    printf '[Match]\nName=site5\n' >/etc/systemd/network/20-site5.network
    echo VLAN=site5 >>/etc/systemd/network/20-ens1f0.network
}

start_manager() { start_networkd; }
stop_manager() { stop_daemon; }

has_one_owner() {
    networkd_has_the_bonds
    link_has site5 iflink "$(</sys/class/net/ens1f0/ifindex)" # the second boot must make it too
    contains "$(networkctl status ens1f0)" 05-railyard-ens1f0.network
    contains "$(networkctl status eno1)" 20-eno1.network
}

# The live change does no harm; the manager's part of it cuts the node off.
test_first_boot_rolls_files_back() {
    local before
    install -D -m 644 /dev/stdin /etc/systemd/network/05-railyard-bond0.9.network.d/trap.conf \
        <<<$'[Route]\nDestination=10.1.0.1/32'
    before=$(files | cut -d' ' -f1; network_state; cat /etc/systemd/network/*.network)
    cp -r "$disk/definitions" "$RAILYARD_STATE"
    mkdef -t network spare net=10.9.0.0 mask=255.255.0.0
    chdef crest4 nictypes.bond0.9=vlan nicips.bond0.9=10.9.0.4
    fails update confignetwork
    contains "$err" 'the node rolled the changes back'
    lacks "$err" incomplete
    equal "$(files | cut -d' ' -f1; network_state; cat /etc/systemd/network/*.network)" "$before"
}

full_only test_first_boot_rolls_files_back

# shellcheck source=keep_cases.sh
. "$TESTS_DIR/guest/keep_cases.sh"
