#!/bin/bash
# What ifupdown's installer left.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
manager=ifupdown

install_profile() {
    local method="static"$'\n'"    address $2"
    [[ $2 != dhcp ]] || method=dhcp
    mkdir -p /etc/network/if-{pre-up,up}.d
    printf 'auto %s\niface %s inet %s\n' "$1" "$1" "$method" >>/etc/network/interfaces
}

start_manager() { ifup -a; }

test_an_alias_stays_until_its_link_becomes_a_member() {
    install_profile ens1f1:1 10.88.0.5/24
    install_profile ens1f1 10.8.0.5/24
    start_manager
    NICIPS='ens1f1!10.8.0.6' succeeds apply
    boot_again
    equal "$(addresses ens1f1)" '10.8.0.6/24 10.88.0.5/24'
    NICIPS='br0!10.8.0.6' NICTYPES='br0!bridge' NICDEVICES='br0!ens1f1' succeeds apply
    boot_again
    equal "$(addresses ens1f1)|$(addresses br0)" '|10.8.0.6/24'
}

# The kernel takes a link's IPv4 routes along with its last address.
test_an_unusual_route_is_put_back_as_it_was_or_named() {
    installed
    NICIPS='ens1f1!10.8.0.5' succeeds apply
    ip route add 10.200.3.0/24 via inet6 fe80::1 dev ens1f1
    ip route add 10.200.4.0/24 tos 0x10 via 10.8.0.1
    network other 10.9.0.0/24
    NICIPS='ens1f1!10.9.0.5' succeeds apply
    contains "$out" 'the route 10.200.4.0/24 via 10.8.0.1 on ens1f1 is lost'
    equal "$(ip route show root 10.200.0.0/16)" '10.200.3.0/24 via inet6 fe80::1 dev ens1f1 '
}

# shellcheck source=cases.sh
. "$TESTS_DIR/managers/cases.sh"
