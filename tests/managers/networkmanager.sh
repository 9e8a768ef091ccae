#!/bin/bash
# What NetworkManager's installer left.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
manager=NetworkManager

# profile NAME CONNECTION-LINES IPV4-LINES
profile() {
    printf '[connection]\nid=%s\nuuid=%s\ntype=ethernet\n%b\n[ipv4]\n%b\n[ipv6]\nmethod=link-local\n' \
        "$1" "$(</proc/sys/kernel/random/uuid)" "$2" "$3" |
        install -D -m 600 /dev/stdin "/etc/NetworkManager/system-connections/$1.nmconnection"
}

install_profile() {
    local method="manual\naddress1=$2\nnever-default=true\ndns=10.7.0.53"
    [[ $2 != dhcp ]] || method=auto
    profile "System $1" "interface-name=$1\nzone=kept" "method=$method"
}

start_manager() { start_networkmanager; }

# Whether it makes the bridge again by itself depends on its timing, so it is asked to.
has_had_its_turn() {
    cat /sys/class/net/br0/ifindex >>bridges || ! nmcli connection show railyard-br0 ||
        { nmcli --wait 0 connection up railyard-br0 && false; }
}

settings_of() { nmcli -t -f profile connection show "$1" | grep -v '^connection.timestamp'; }
has_route() { [[ $(ip route show "$1") ]]; }
active_on() { nmcli -g GENERAL.CONNECTION device show "$1"; }

test_a_dropped_nic_gets_the_installers_profiles_back() {
    local before
    profile spare 'interface-name=ens1f1\nautoconnect-priority=-5' method=disabled
    installed
    before=$(settings_of 'System ens1f1' && settings_of spare)
    NODEROUTENAMES=far ROUTE_far=10.65.0.0,/16,10.8.0.1, succeeds railyard-node setroute
    NICIPS='ens1f1!10.8.0.5' NICEXTRAPARAMS='ens1f1!MTU=1400' succeeds apply
    equal "$(nmcli -g connection.autoconnect connection show spare)" no
    NODEROUTENAMES='' succeeds railyard-node setroute
    NICIPS='br0!10.8.0.6' NICTYPES='br0!bridge' NICDEVICES='br0!ens1f1' succeeds apply --wait 60
    boot_again
    reaches -I br0 10.8.0.1
    succeeds apply
    diff <(echo "$before") <(settings_of 'System ens1f1' && settings_of spare)
    equal "$(ls /var/lib/railyard-node/networkmanager)" ''
    lacks "$(nmcli connection show)" railyard
    succeeds apply --check
    boot_again
    soon has_addresses ens1f1 10.8.0.5/24
}

test_a_profile_that_only_has_our_name_is_left_alone() {
    local before
    profile railyard-br0 interface-name=elsewhere method=disabled
    installed
    before=$(files)
    NICIPS='br0!10.8.0.6' NICTYPES='br0!bridge' NICDEVICES='br0!ens1f1' fails apply --wait 60
    contains "$out" 'the profile railyard-br0 exists, but is not for br0'
    equal "$(files)" "$before"
}

test_a_restored_profile_has_its_name_and_its_routes() {
    local before name='Données: 有线'
    profile "$name" interface-name=ens1f1 'method=manual\naddress1=10.8.0.5/24\nroute1=10.65.0.0/16,10.8.0.1,50'
    install_profile ens1f0 10.7.0.4/24
    start_manager
    soon has_addresses ens1f0 10.7.0.4/24
    soon has_route 10.65.0.0/16
    before=$(settings_of "$name")
    NICIPS='ens1f1!10.8.0.6' succeeds apply
    succeeds apply
    equal "$(settings_of "$name")" "$before"
    soon has_addresses ens1f1 10.8.0.5/24
    soon has_route 10.65.0.0/16
}

test_a_profile_whose_address_has_moved_stays_down() {
    installed
    NICIPS='ens1f1!10.8.0.5' succeeds apply
    export NICIPS='br0!10.8.0.5' NICTYPES='br0!bridge'
    succeeds apply
    contains "$out" "the profile 'System ens1f1' is restored, but no longer comes up by itself"
    equal "$(nmcli -g connection.autoconnect,ipv4.addresses connection show 'System ens1f1')" $'no\n10.8.0.5/24'
    equal "$(addresses ens1f1)|$(addresses br0)" '|10.8.0.5/24'
    succeeds apply --check
}

test_a_damaged_original_stops_all_edits() {
    local before saved
    installed
    NICIPS='ens1f1!10.8.0.6' succeeds apply
    before=$(files) saved=$(echo /var/lib/railyard-node/networkmanager/*.json)
    echo '{"version":2}' >"$saved"
    fails apply
    contains "$out" "a newer Railyard wrote $saved"
    echo '{"version":1,' >"$saved"
    fails apply
    contains "$out" "$saved is damaged"
    equal "$(files)" "$before"
}

test_a_profile_of_others_may_be_called_railyard() {
    local before
    profile railyard-lan interface-name=ens1f0 'method=manual\naddress1=10.7.0.4/24'
    profile railyard-ens1f1-copy 'interface-name=ens1f1\nautoconnect=false' 'method=manual\naddress1=10.8.0.5/24'
    start_manager
    soon has_addresses ens1f0 10.7.0.4/24
    before=$(settings_of railyard-lan && settings_of railyard-ens1f1-copy)
    NICIPS='ens1f1!10.8.0.6' succeeds apply
    succeeds apply
    equal "$(settings_of railyard-lan && settings_of railyard-ens1f1-copy)" "$before"
}

test_the_routing_table_of_a_profile_does_not_hide_our_routes() {
    local before
    profile lan interface-name=ens1f0 'method=manual\naddress1=10.7.0.4/24'
    profile data interface-name=ens1f1 'method=manual\naddress1=10.8.0.5/24\nroute-table=100'
    start_manager
    soon has_addresses ens1f0 10.7.0.4/24
    soon has_addresses ens1f1 10.8.0.5/24
    before=$(settings_of data)
    NODEROUTENAMES=far ROUTE_far=10.65.0.0,/16,,ens1f1 succeeds railyard-node setroute
    NODEROUTENAMES=far ROUTE_far=10.65.0.0,/16,,ens1f1 succeeds railyard-node setroute --check
    boot_again
    soon has_route 10.65.0.0/16
    NICIPS='ens1f1!10.8.0.6' succeeds apply
    boot_again
    soon has_route 10.65.0.0/16
    soon has_route 10.8.0.0/24
    NODEROUTENAMES='' succeeds railyard-node setroute
    succeeds apply
    equal "$(settings_of data)" "$before"
}

test_the_order_of_name_servers_counts() {
    installed
    NAMESERVERS=10.7.0.1,10.7.0.2 succeeds apply -s
    NAMESERVERS=10.7.0.2,10.7.0.1 succeeds apply -s
    equal "$(nmcli -g ipv4.dns connection show railyard-ens1f0)" 10.7.0.2,10.7.0.1
    NAMESERVERS=10.7.0.2,10.7.0.1 succeeds apply -s --check
}

test_a_bridge_goes_though_it_is_made_again() {
    installed
    NICIPS='br0!10.8.0.6' NICTYPES='br0!bridge' NICDEVICES='br0!ens1f1' succeeds apply --wait 60
    boot_again
    reaches -I br0 10.8.0.1
    export NICIPS='ens1f1!10.8.0.7'
    apply_when has_had_its_turn --wait 60
    equal "$status $(sort -u bridges | wc -l)" '0 2'
    fails ip link show br0
    equal "$(addresses ens1f1)" 10.8.0.7/24
    reaches -I ens1f1 10.8.0.1
    succeeds apply --check
}

shared_lease() {
    serve_leases
    profile shared 'multi-connect=3\nautoconnect-priority=500\n[match]\ninterface-name=ens*' method=auto
    start_manager
    soon has_addresses ens1f0 10.7.0.4/24
    soon has_addresses ens1f1 10.8.0.9/24
}

test_a_shared_profile_lets_go_of_one_link() {
    local before
    shared_lease
    before=$(settings_of shared && cat /sys/class/net/ens1f[01]/carrier_changes)
    export NICIPS='ens1f1!10.8.0.6'
    succeeds apply
    equal "$(active_on ens1f0)|$(active_on ens1f1)|$(addresses ens1f1)" 'shared|railyard-ens1f1|10.8.0.6/24'
    equal "$(settings_of shared && cat /sys/class/net/ens1f[01]/carrier_changes)" "$before"
    succeeds apply --check
    boot_again
    soon has_addresses ens1f1 10.8.0.6/24
    equal "$(active_on ens1f1)" railyard-ens1f1
}

test_a_shared_profile_takes_no_lease_on_a_member() {
    shared_lease
    NICIPS='br0!10.8.0.6' NICTYPES='br0!bridge' NICDEVICES='br0!ens1f1' succeeds apply --wait 60
    equal "$(nmcli -g DHCP4 device show ens1f1)|$(addresses ens1f1)" '|'
    contains "$(nmcli -g DHCP4 device show ens1f0)" 10.7.0.4
    reaches -I br0 10.8.0.1
}

settings() { install -D -m 644 /dev/stdin "/etc/NetworkManager/conf.d/$1.conf" <<<"${2//|/$'\n'}"; }
is_unmanaged() { [[ $(nmcli -g GENERAL.STATE device show "$1") == 10\ * ]]; }

# For each of these settings, NetworkManager itself says whether the run was right to fail.
test_unmanaged_devices_are_predicted_from_the_settings() {
    local case verdict
    export NICIPS='ens1f1!10.8.0.6'
    for case in '[keyfile]|unmanaged-devices=ens1f1' '[keyfile]|unmanaged-devices=*,except:interface-name:ens*1' \
        '[keyfile]|unmanaged-devices=except:ens1f0' '[keyfile]|unmanaged-devices=driver:veth;mac:02:00:00:00:00:09' \
        '[keyfile]|unmanaged-devices=type:veth,interface-name:=ens*' '[keyfile]|unmanaged-devices=type:ethernet' \
        '[device]|managed=0|[device-a]|match-device=ens1f1|managed=1' \
        '[device-a]|match-device=ens1f1|managed=0|[device-b]|managed=1' \
        '[device-a]|match-device=ens1f1|stop-match=yes|[device-b]|managed=0'; do
        rm -rf /etc/NetworkManager/conf.d
        boot_again
        settings site "$case"
        run apply
        verdict=$status
        boot_again
        if ((verdict)); then
            soon is_unmanaged ens1f1
        elif [[ $case == *stop-match* ]]; then # NetworkManager 1.42 then manages it, but connects nothing.
            soon sh -c 'nmcli -g GENERAL.STATE device show ens1f1 | grep -v unmanaged'
        else
            soon has_addresses ens1f1 10.8.0.6/24
        fi
        ((!verdict)) || equal "$case $(addresses ens1f1)" "$case "
    done
}

test_an_unmanaged_link_fails_and_its_profile_waits_for_the_remedy() {
    settings site '[keyfile]|unmanaged-devices=interface-name:ens1f1'
    start_manager
    export NICIPS='ens1f1!10.8.0.6'
    fails apply --json
    equal "$(jq -r .failure <<<"$out")" unmanaged
    fails apply --check
    contains "$out" 'NetworkManager: failed: the settings of ens1f1 will not survive a reboot, since it is unmanaged: unmanaged-devices in'
    equal "$(addresses ens1f1)" 10.8.0.6/24
    succeeds apply --no-persist
    rm /etc/NetworkManager/conf.d/site.conf
    fails apply
    contains "$out" 'restart NetworkManager if you have changed them'
    boot_again
    soon has_addresses ens1f1 10.8.0.6/24
    succeeds apply --check
}

test_other_reasons_for_an_unmanaged_link() {
    local file=/etc/sysconfig/network-scripts/ifcfg-data index
    start_manager
    export NICIPS='ens1f1!10.8.0.6'
    succeeds apply
    nmcli device set ens1f1 managed no # until the next boot
    succeeds apply
    nmcli device set ens1f1 managed yes
    index=$(</sys/class/net/ens1f1/ifindex)
    install -D /dev/stdin "/run/udev/data/n$index" <<<E:NM_UNMANAGED=1
    run apply
    rm -r /run/udev/data
    contains "$status $out" 'a udev rule sets NM_UNMANAGED'
    install -D /dev/stdin $file <<<$'DEVICE="ens1f1"\nNM_CONTROLLED=no\nIPADDR=10.8.0.5'
    succeeds apply # Without the plugin, the file means nothing.
    settings plugins '[main]|plugins+=ifcfg-rh'
    run apply
    mv $file{,.bak}
    contains "$status $out" "$file has NM_CONTROLLED=no; remove that file"
    succeeds apply
    nmcli networking off
    run apply
    nmcli networking on
    contains "$status $out" "run 'nmcli networking on'"
}

test_railyards_own_unit_makes_up_for_an_unmanaged_link() {
    settings site '[device]|managed=0'
    start_manager
    install -D /dev/null /etc/systemd/system/railyard-network.service
    NICIPS='ens1f1!10.8.0.6' run apply
    rm /etc/systemd/system/railyard-network.service
    equal "$status" 0
    contains "$out" 'note: ens1f1 is unmanaged, so only railyard-network.service sets it up at boot'
}

test_networkd_is_used_if_networkmanager_leaves_all_to_it() {
    local first
    settings site '[keyfile]|unmanaged-devices=*,except:type:wifi'
    start_manager
    first=$daemon
    start_networkd
    NICIPS='ens1f1!10.8.0.6' run apply --json
    kill "$first"
    wait "$first" || true
    equal "$status $(jq -r '.scripts[].subjects[].manager // empty' <<<"$out")" '0 systemd-networkd'
}

full_only test_unmanaged_devices_are_predicted_from_the_settings test_other_reasons_for_an_unmanaged_link \
    test_networkd_is_used_if_networkmanager_leaves_all_to_it

# shellcheck source=cases.sh
. "$TESTS_DIR/managers/cases.sh"
