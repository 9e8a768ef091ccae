#!/bin/bash
# Persistence through ifupdown.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
folders=(etc/network)

install_profiles() {
    mkdir -p /etc/network/{interfaces,if-{pre-up,up,down,post-down}}.d
    cat >/etc/network/interfaces <<END
source /etc/network/interfaces.d/*

auto lo eno1 ens1f0
iface lo inet loopback

iface eno1 inet static
    address 10.1.0.4/24
iface ens1f0 inet static
    # the data port
    address \\
        10.8.0.5/24
END
    printf 'auto ib0\niface ib0 inet static\n address 10.36.227.77/25' >/etc/network/interfaces.d/ib
}

start_manager() { ifup -a; }
stop_manager() { ifdown -a --exclude=lo; }

has_one_owner() {
    lacks "$(ifquery ens1f0; ifquery ib0)" address:
    contains "$(ifquery eno1)" 'address: 10.1.0.4'
}

# shellcheck source=keep_cases.sh
. "$TESTS_DIR/guest/keep_cases.sh"
