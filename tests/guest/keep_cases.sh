# shellcheck shell=bash
# shellcheck disable=SC2154  # lib.sh sets $out
# Persistence under one network manager, really running, over two boots. The including script sets
# "folders" (the manager's, under /), and has these functions:
#   install_profiles  as an installer would: eno1 10.1.0.4/24, ens1f0 10.8.0.5/24, ib0 10.36.227.77/25
#   start_manager, stop_manager
#   has_one_owner     fails if the installer's settings for the links that Railyard took are still in force

if ! in_guest; then
    disk=$(mktemp -d)
    trap 'rm -rf "$disk"' EXIT
    GUEST_NOTE=$disk TEST_ONLY=first boot_guest "openssh-server $manager_packages" --rw "$disk" &&
        GUEST_NOTE=$disk TEST_ONLY=second boot_guest "openssh-server $manager_packages" --rw "$disk"
    exit
fi
disk=$GUEST_NOTE
folders+=(etc/sysctl.d/90-railyard.conf var/lib/railyard-node run/home)

plug_in() {
    start_sshd
    ip -batch - <<<$'address flush dev eno1\nlink set eno1 down\nlink add eno2 type veth peer name m1 netns mgmt'
    ip -n mgmt link set m1 up
    with_peer ports=4
    port 2 fabric 1 && port 3 fabric 1 && port 4 fabric 1
    with_ethernet
    switch
    peer_on sw0.120 192.0.2.1/24 link sw0 type vlan id 120
    peer_on rail0.8001 10.61.0.1/16 link rail0 type ipoib pkey 0x8001
    peer_on rail0 fd00:20::1/64
    peer_on rail0 10.62.0.1/16
    peer ip link set rail0 type ipoib mode connected
    udevadm trigger -s net -c add
    udevadm settle
}

define_node() {
    mkdef -t network mgmt net=10.1.0.0 mask=255.255.255.0
    mkdef -t network rails net=10.36.227.0 mask=255.255.255.128
    mkdef -t network six net=fd00:20::/64 mask=/64
    mkdef -t network storage net=10.61.0.0 mask=255.255.0.0
    mkdef -t network bonded net=10.62.0.0 mask=255.255.0.0
    mkdef -t network public net=192.0.2.0 mask=255.255.255.0 gateway=192.0.2.1 mtu=1400
    mkdef -t route archive net=10.60.0.0 mask=255.255.0.0 gateway=10.36.227.1 ifname=ib0
    mkdef -t route office net=10.70.0.0 mask=255.255.0.0 gateway=10.1.0.1
    mkdef crest4 groups=all ip=10.1.0.4 routenames=archive,office postscripts='confignetwork --wait 60,setroute' \
        'nicips=ib0!10.36.227.4|fd00:20::4,ib1!10.36.227.5,ib0.0001!10.61.0.4,bond0.120!192.0.2.4,bond2!10.62.0.4' \
        'nictypes=ib0!infiniband,ib1!infiniband,ib0.0001!infiniband,bond0!bond,bond0.120!vlan,bond2!bond' \
        'nicdevices=bond0!ens1f0|ens1f1,bond2!ib2|ib3' \
        'nicextraparams=ib0!CONNECTED_MODE=yes MTU=65000,bond0!mode=1,bond2!CONNECTED_MODE=yes'
}

update() { mgmt updatenode crest4 -P "$@"; }
bounces() { cat /sys/class/net/{eno1,ib0,ib1,ib2,ib3}/carrier_changes; }

files() {
    local kept=("${folders[@]/#//}")
    { find "${kept[@]::${#kept[@]}-2}" -type f -printf '%p %i %T@\n' 2>/dev/null || true; } | sort
}

carries_packets() {
    reaches -I 10.36.227.4 -M 'do' -s 60000 10.36.227.1
    reaches -I 10.36.227.5 10.36.227.1
    reaches fd00:20::1
    reaches 10.61.0.1
    reaches -M 'do' -s 60000 10.62.0.1
    reaches 192.0.2.1
}

stays_as_it_is() {
    local before
    before=$(files)
    changes_nothing update
    equal "$(files)" "$before"
}

test_first_boot() {
    local before
    start_system
    install_profiles
    plug_in
    start_manager
    reaches -I 10.36.227.77 10.36.227.1
    reaches 10.1.0.1
    define_node >/dev/null

    before=$(files)
    succeeds update 'configib --no-persist --wait 60'
    equal "$(files)" "$before"
    before=$(bounces)
    succeeds update
    lacks "$out" 'persistence: warning'
    equal "$(bounces)" "$before"
    has_one_owner
    carries_packets
    stays_as_it_is

    stop_manager
    start_manager
    carries_packets
    soon update --check

    # The install NIC joins a bond, a rail is renumbered, and a route goes.
    chdef crest4 nictypes.bond1=bond 'nicdevices.bond1=eno1|eno2' 'nicextraparams.bond1=mode=1 primary=eno1' \
        nicips.bond1=10.1.0.4 nicips.ib0.0001=10.61.0.44 routenames=office
    succeeds update
    equal "$(addresses eno1)|$(addresses bond1)" '|10.1.0.4/24'
    [[ ! ${TEST_FULL:-} ]] || stays_as_it_is
    network_state >"$disk/state"
    cp -r "$RAILYARD_STATE" "$disk/definitions"
    tar -C / -cf "$disk/files.tar" --ignore-failed-read "${folders[@]::${#folders[@]}-1}"
}

test_second_boot() {
    tar -C / -xf "$disk/files.tar"
    start_system
    plug_in
    start_manager
    (carries_packets) || fail "$(ip address; tail -n 40 /run/daemon.log)"
    reaches 10.1.0.1
    same_state() { network_state | diff "$disk/state" -; }
    (soon same_state) || same_state

    # Now the manager has made the links itself.
    cp -r "$disk/definitions" "$RAILYARD_STATE"
    rm "$RAILYARD_STATE/known_hosts"
    tar -C / -xf "$disk/files.tar" var/lib/railyard-node/ledger.json # it went with the old adapters
    succeeds update --check
    [[ ${TEST_FULL:-} ]] || return 0

    # A bond goes, and its member gets an address.
    chdef crest4 nictypes.bond0= nicdevices.bond0= nictypes.bond0.120= nicips.bond0.120= nicips.ens1f1=192.0.2.4
    succeeds update
    [[ ! -e /sys/class/net/bond0 ]]
    equal "$(addresses ens1f1)" 192.0.2.4/24
    stays_as_it_is
}

run_tests
