#!/bin/bash
# Persistence through NetworkManager.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
folders=(etc/NetworkManager)

# profile NAME LINK TYPE ADDRESS
profile() {
    install -D -m 600 /dev/stdin "/etc/NetworkManager/system-connections/$1.nmconnection" <<END
[connection]
id=$1
uuid=$(</proc/sys/kernel/random/uuid)
type=$3
interface-name=$2
zone=kept
[$3]
$([[ $3 == ethernet ]] || echo transport-mode=datagram)
[ipv4]
method=manual
address1=$4
[ipv6]
method=link-local
END
}

install_profiles() {
    profile 'System eno1' eno1 ethernet 10.1.0.4/24
    profile 'Wired: the data port' ens1f0 ethernet 10.8.0.5/24
    profile ib0 ib0 infiniband 10.36.227.77/25
}

start_manager() { start_networkmanager; }
stop_manager() { stop_daemon; }

has_one_owner() {
    equal "$(sed -n 's/^interface-name=//p' /etc/NetworkManager/system-connections/* | sort | xargs)" \
        'bond0 bond0.120 bond2 eno1 ens1f0 ens1f1 ib0 ib0.8001 ib1 ib2 ib3'
    equal "$(nmcli -g connection.zone connection show railyard-ib0)" kept
}

# shellcheck source=keep_cases.sh
. "$TESTS_DIR/guest/keep_cases.sh"
