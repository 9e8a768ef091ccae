#!/bin/bash
# What systemd-networkd's installer left, and its part in a roll-back.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
manager=systemd-networkd

install_profile() {
    local setting=Address=$2
    [[ $2 != dhcp ]] || setting=DHCP=ipv4
    printf '[Match]\nName=%s\n[Network]\n%s\n' "$1" "$setting" | install -D -m 644 /dev/stdin "/etc/systemd/network/20-$1.network"
}

start_manager() { start_networkd; }
has_had_its_turn() { networkctl status ens1f1 --lines 0; }

# The live change does no harm; the manager's part of it cuts the node off.
test_files_are_rolled_back() {
    local before
    installed
    install -D -m 644 /dev/stdin /etc/systemd/network/05-railyard-br0.network.d/trap.conf <<'END'
[Route]
Destination=10.7.0.1/32
Type=blackhole
[Route]
Destination=fd99:1::/64
Type=unreachable
[RoutingPolicyRule]
To=10.7.0.1/32
Table=9
Priority=99
END
    ip -batch - <<END
rule add priority 100 fwmark 1 table 7
route add blackhole 10.200.1.0/24 protocol static
END
    state() { files && ip rule && ip route show type blackhole && ip -6 route show root fd99::/16; }
    before=$(state)
    NICIPS='br0!10.8.0.6' NICTYPES='br0!bridge' NICDEVICES='br0!ens1f1' fails apply
    contains "$out" 'the node rolled the changes back'
    lacks "$out" incomplete
    equal "$(state)" "$before"
    equal "$(addresses ens1f1)" 10.8.0.5/24
    reaches 10.7.0.1
}

# The site has added a route that nobody has loaded yet. Railyard's drop-in goes with the undo, and
# then networkd may remove from the link what it does not know.
test_a_roll_back_keeps_the_routes_and_addresses_of_others() {
    installed
    install -D -m 644 /dev/stdin /etc/systemd/network/20-ens1f1.network.d/trap.conf <<<$'[Route]\nDestination=10.7.0.1/32\nGateway=10.8.0.99'
    ip -batch - <<END
address add 10.90.0.5/24 dev ens1f1
route add 10.200.1.0/24 via 10.90.0.1
END
    NODEROUTENAMES=far ROUTE_far=10.64.0.0,/16,10.8.0.1, fails railyard-node setroute
    contains "$out" 'it is back as it was'
    equal "$(addresses ens1f1 | xargs -n1 | sort | xargs)" '10.8.0.5/24 10.90.0.5/24'
    contains "$(ip route)" '10.200.1.0/24 via 10.90.0.1'
    reaches 10.7.0.1
}
full_only test_a_roll_back_keeps_the_routes_and_addresses_of_others

test_a_port_whose_address_has_moved_does_not_get_it_back() {
    installed
    NICIPS='ens1f1!10.8.0.5' succeeds apply
    export NICIPS='br0!10.8.0.5' NICTYPES='br0!bridge'
    succeeds apply
    contains "$out" 'ens1f1 is left unmanaged, since its subnet is now on another link'
    succeeds apply --check
    lacks "$out" warning
    boot_again
    soon networkd_has ens1f1 unmanaged
    soon has_addresses br0 10.8.0.5/24
    equal "$(addresses ens1f1)" ''
    NICIPS='' NICTYPES='' succeeds apply
    soon has_addresses ens1f1 10.8.0.5/24
}

test_a_port_that_others_use_is_given_back_though_its_subnet_has_moved() {
    installed
    NICIPS='ens1f1!10.8.0.6' succeeds apply
    ip address add 10.90.0.5/24 dev ens1f1
    NICIPS='br0!10.8.0.6' NICTYPES='br0!bridge' succeeds apply
    [[ ! -e /etc/systemd/network/05-railyard-ens1f1.network ]]
}

test_a_manager_that_does_not_listen_is_told_of_the_undo_once() {
    local before
    installed
    before=$(files)
    mv /run/dbus /run/dbus.away
    NICIPS='ens1f1!10.8.0.6' run apply
    mv /run/dbus.away /run/dbus
    equal "$status $(grep -c 'undo: tell' <<<"$out")" '1 1'
    contains "$out" 'the undo is incomplete: the files were restored, but systemd-networkd could not reload them'
    equal "$(files)" "$before"
}

# networkd sees the member leave, and fails to put it back into the bridge that has gone meanwhile.
test_a_member_that_networkd_has_failed_on_is_configured_anew() {
    installed
    NICIPS='br0!10.8.0.6' NICTYPES='br0!bridge' NICDEVICES='br0!ens1f1' succeeds apply --wait 60
    boot_again
    reaches -I br0 10.8.0.1
    export NICIPS='ens1f1!10.8.0.7'
    apply_when has_had_its_turn
    equal "$status" 0
    lacks "$out" warning
    networkd_has_taken_over ens1f1
    equal "$(addresses ens1f1)" 10.8.0.7/24
}

# As soon as networkd has configured the link, its IPv6 address is lost and cannot be put back.
test_a_nic_that_fails_once_it_is_persisted_stays_as_persisted() {
    installed
    network six fd08::/64
    install -D /dev/stdin /usr/local/bin/networkctl <<'END'
#!/bin/sh
/usr/bin/networkctl "$@" || exit
rm /run/reloaded 2>/dev/null || exec touch /run/reloaded
/lib/systemd/systemd-networkd-wait-online -i ens1f1
echo 1 >/proc/sys/net/ipv6/conf/ens1f1/disable_ipv6
END
    export NICIPS='ens1f1!10.8.0.6|fd08::6'
    run apply
    rm /usr/local/bin/networkctl
    equal "$status" 1
    contains "$out" 'ens1f1: failed: cannot add address fd08::6/64'
    contains "$out" 'were not undone, since the network manager already has the new settings'
    equal "$(addresses ens1f1)" 10.8.0.6/24
    grep -q Address=10.8.0.6/24 /etc/systemd/network/05-railyard-ens1f1.network
    grep -q 10.8.0.6/24 /var/lib/railyard-node/ledger.json
    echo 0 >/proc/sys/net/ipv6/conf/ens1f1/disable_ipv6
    succeeds apply
    lacks "$out" 'persistence: write'
}

# shellcheck source=networkd_cases.sh
. "$TESTS_DIR/managers/networkd_cases.sh"
# shellcheck source=cases.sh
. "$TESTS_DIR/managers/cases.sh"
