#!/bin/bash
# Persistence through netplan, with systemd-networkd under it.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
folders=(etc/netplan etc/systemd/network etc/udev/rules.d)

install_profiles() {
    install -D -m 600 /dev/stdin /etc/netplan/50-cloud-init.yaml <<END
network:
  version: 2
  ethernets:
    eno1:
      addresses: [10.1.0.4/24]
    data:
      match: {name: ens1f0}
      addresses: [10.8.0.5/24]
      nameservers: {search: [kept.test]}
    ib0:
      addresses:
        - 10.36.227.77/25
END
}

start_manager() { start_netplan; }
stop_manager() { stop_daemon; }

has_one_owner() {
    networkd_has_the_bonds
    lacks "$(cat /run/systemd/network/*.network)" 10.8.0.5
    lacks "$(cat /run/systemd/network/*.network)" 10.36.227.77
    contains "$(</etc/netplan/50-cloud-init.yaml)" kept.test
    equal "$(grep -l '^Name=ens1f0' /run/systemd/network/*.network)" /run/systemd/network/10-netplan-data.network
}

# shellcheck source=keep_cases.sh
. "$TESTS_DIR/guest/keep_cases.sh"
