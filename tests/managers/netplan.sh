#!/bin/bash
# What netplan's installer left.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
manager=netplan

# yaml NAME: the input lies under "ethernets".
yaml() { { printf 'network:\n  version: 2\n  ethernets:\n' && sed 's/^/    /'; } | install -D -m 600 /dev/stdin "/etc/netplan/$1.yaml"; }

install_profile() {
    local setting="addresses: [$2]"
    [[ $2 != dhcp ]] || setting='dhcp4: true'
    yaml "50-$1" <<<"$1: {$setting}"
}

start_manager() { start_netplan; }

test_a_definition_that_an_alias_shares_is_refused() {
    local before
    yaml 50-both <<<$'ens1f0: &usual {link-local: [], dhcp4: true}\nens1f1: *usual'
    start_manager
    soon grep -q NETWORK_FILE "/run/systemd/netif/links/$(</sys/class/net/ens1f1/ifindex)"
    before=$(files)
    NICIPS='ens1f1!10.8.0.6' fails apply
    contains "$out" '50-both.yaml shares the definition of ens1f1 with another through a YAML alias'
    equal "$(files)" "$before"
}

test_the_mtu_of_a_later_file_does_not_win() {
    yaml 99-site <<<'ens1f1: {mtu: 1300, nameservers: {search: [kept.test]}}'
    installed
    NICIPS='ens1f1!10.8.0.6' NICEXTRAPARAMS='ens1f1!MTU=9000' succeeds apply
    boot_again
    soon has_addresses ens1f1 10.8.0.6/24
    contains "$(ip link show ens1f1)" 'mtu 9000'
    contains "$(</etc/netplan/99-site.yaml)" kept.test
}

test_the_installers_file_is_kept_as_it_first_was() {
    local before
    yaml 50-both <<<$'# Rack 7\nens1f0: {addresses: [10.7.0.4/24]}\nens1f1: {addresses: [10.8.0.5/24]}'
    start_manager
    soon has_addresses ens1f0 10.7.0.4/24
    soon has_addresses ens1f1 10.8.0.5/24
    before=$(</etc/netplan/50-both.yaml)
    NICIPS='ens1f1!10.8.0.6' succeeds apply
    NICIPS='ens1f1!10.8.0.6' succeeds apply -s
    lacks "$(</etc/netplan/50-both.yaml)" 10.7.0.4
    equal "$(</var/lib/railyard-node/netplan/50-both.yaml)" "$before"
}

test_a_lease_goes_on_where_a_shared_definition_serves_another_link() {
    serve_leases
    yaml 50-all <<<'all: {match: {name: "ens*"}, dhcp4: true}'
    start_manager
    soon has_addresses ens1f0 10.7.0.4/24
    soon has_addresses ens1f1 10.8.0.9/24
    NICIPS='ens1f1!10.8.0.6' succeeds apply
    equal "$(addresses ens1f0)|$(addresses ens1f1)" '10.7.0.4/24|10.8.0.6/24'
    boot_again
    serve_leases
    soon has_addresses ens1f0 10.7.0.4/24
    soon has_addresses ens1f1 10.8.0.6/24
}

# shellcheck source=networkd_cases.sh
. "$TESTS_DIR/managers/networkd_cases.sh"
# shellcheck source=cases.sh
. "$TESTS_DIR/managers/cases.sh"
