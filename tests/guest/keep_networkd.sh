#!/bin/bash
# Persistence through systemd-networkd.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
packages='' folders=(etc/systemd/network etc/udev/rules.d)

install_profiles() {
    local pair
    mkdir -p /etc/systemd/network
    for pair in eno1=10.1.0.4/24 ens1f0=10.8.0.5/24 ib0=10.36.227.77/25; do
        printf '[Match]\nName=%s\n[Network]\nAddress=%s\n' "${pair%=*}" "${pair#*=}" >"/etc/systemd/network/20-${pair%=*}.network"
    done
}

start_manager() { start_networkd; }
stop_manager() { stop_daemon; }

has_one_owner() {
    contains "$(networkctl status ens1f0)" 05-railyard-ens1f0.network
    contains "$(networkctl status eno1)" 20-eno1.network
}

# shellcheck source=keep_cases.sh
. "$TESTS_DIR/guest/keep_cases.sh"
