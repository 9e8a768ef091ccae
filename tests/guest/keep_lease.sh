#!/bin/bash
# -s on an install NIC that the installer left on DHCP: it must come up again without the server.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_guest 'systemd dbus network-manager ifupdown udev isc-dhcp-client dnsmasq-base'
start_system

plug_in() {
    [[ ! -e /sys/class/net/ens1f0 ]] || ip -batch - <<<$'link delete ens1f0\nlink delete ens1f1'
    with_ethernet
    peer ip link set p0 up
    peer_on p0 10.7.0.1/24
    udevadm settle
}

before_each() {
    rm -rf /var/lib/railyard-node /run/network /etc/network
    plug_in
    peer dnsmasq --port=0 --interface=p0 --user=root --no-ping --leasefile-ro --pid-file="$WORK/dnsmasq" \
        --dhcp-range=10.7.0.4,10.7.0.4,255.255.255.0,1h
    export IPADDR=10.7.0.4 MASTER_IP=10.7.0.1 NICIPS=''
    network lan 10.7.0.0/24
}

after_each() {
    [[ ! -e $WORK/dnsmasq ]] || { kill "$(<"$WORK/dnsmasq")" && rm -f "$WORK/dnsmasq"; }
    [[ ! ${daemon:-} ]] || stop_daemon
    daemon=
}

is_reachable() { [[ $(ip route show default) == 'default via 10.7.0.1 dev ens1f0'* ]] && ping -c1 -W1 10.7.0.1; }
is_static() { lacks "$(ip -4 address show dev ens1f0)" dynamic; }

# outlasts_the_server START-COMMAND...
outlasts_the_server() {
    "$@"
    soon is_reachable
    succeeds railyard-node confignetwork -s
    is_static
    soon is_reachable
    succeeds railyard-node confignetwork -s --check
    after_each
    rm -rf /run/network/ifstate* /run/NetworkManager
    plug_in
    "$@"
    soon is_reachable
    is_static
    succeeds railyard-node confignetwork -s --check
}

test_ifupdown() {
    mkdir -p /etc/network/if-{pre-up,up}.d
    printf 'auto ens1f0\niface ens1f0 inet dhcp\n' >/etc/network/interfaces
    outlasts_the_server ifup -a
    fails pgrep -x dhclient
}

test_networkd() {
    install -D -m 644 /dev/stdin /etc/systemd/network/20-wired.network <<<$'[Match]\nName=ens1f0\n[Network]\nDHCP=ipv4'
    outlasts_the_server start_networkd
}

test_networkmanager() {
    mkdir -p /etc/NetworkManager
    printf '[main]\nplugins=keyfile\nno-auto-default=*\nauth-polkit=root-only\ndns=none\nhostname-mode=none\n' \
        >/etc/NetworkManager/NetworkManager.conf
    install -D -m 600 /dev/stdin /etc/NetworkManager/system-connections/wired.nmconnection \
        <<<$'[connection]\nid=wired\ntype=ethernet\ninterface-name=ens1f0\n[ipv4]\nmethod=auto'
    outlasts_the_server start_daemon NetworkManager --no-daemon
}

run_tests
