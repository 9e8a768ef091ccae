# shellcheck shell=bash
# Helpers for scripts that run in the emulated guest. There the node has the adapter sim0 (ib0 and
# ib1); its peer on both rails has sim1, in the namespace "peer".
# shellcheck source=../lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

in_guest() { [[ -e /run/ibvm/job ]]; }

# enter_guest "PACKAGES" [IBVM-OPTION]...: goes on inside a guest.
enter_guest() {
    in_guest && return
    boot_guest "$@"
    exit
}

# The same, but it returns when the script has ended there. GUEST_NOTE is passed in.
boot_guest() {
    local layer
    PATH=$PATH:/usr/sbin:/sbin
    [[ $(uname -m) == x86_64 ]] || skip 'the guest needs an x86_64 host'
    needs apt-get qemu-system-x86_64 busybox cpio modprobe xz zstd gcc ip ping ssh-keygen jq
    # shellcheck disable=SC2086  # a list of words
    layer=$("$TESTS_DIR/rigs/unpack" $1) || skip "cannot fetch $1 for the guest"
    "$TESTS_DIR/rigs/ibvm/ibvm" --hcas 0 --timeout 1500 --layer "$layer" "${@:2}" \
        "GUEST_NOTE=${GUEST_NOTE:-}" "CI=${CI:-}" "TEST_ONLY=${TEST_ONLY:-}" "TEST_FULL=${TEST_FULL:-}" bash "$(realpath "$0")"
}

peer() { ip netns exec peer "$@"; }

# hardware [SIMHCA-PARAMETER]...: new adapters, and a node that Railyard has never configured.
hardware() {
    [[ ! -e /sys/module/simhca ]] || rmmod simhca
    rm -f /var/lib/railyard-node/{ledger,fabrics}.json
    [[ -e /sys/module/ib_ipoib ]] || modprobe ib_ipoib
    insmod /run/ibvm/simhca.ko "$@"
}

# with_peer [SIMHCA-PARAMETER]...: the same, with the peer at 10.36.227.1 and 10.36.227.129.
with_peer() {
    local rails
    hardware hcas=2 "$@"
    [[ -e /run/netns/peer ]] || ip netns add peer
    rails=(/sys/class/infiniband/sim1/device/net/*)
    ip -batch - <<END
link set ${rails[0]##*/} netns peer name rail0
link set ${rails[1]##*/} netns peer name rail1
END
    ip -n peer -batch - <<END
address add 10.36.227.1/25 dev rail0
address add 10.36.227.129/25 dev rail1
link set rail0 up
link set rail1 up
END
}

# port NUMBER CONTROL VALUE: changes a port of sim0; see ../rigs/ibvm/README.md.
port() { echo "$3" >"/sys/class/infiniband/sim0/ports/$1/sim/$2"; }

swap_cables() { port 1 fabric 2 && port 2 fabric 1; }

# As xCAT would export them for a node with two rails.
two_rails() {
    export NICIPS='ib0!10.36.227.4,ib1!10.36.227.131' NICTYPES='ib0!Infiniband,ib1!infiniband'
    export NICNETWORKS='ib0!ipoib0,ib1!ipoib1' NETWORKS_LINES=2
    export NETWORKS_LINE1='netname=ipoib0||net=10.36.227.0||mask=255.255.255.128||gateway=||mtu='
    export NETWORKS_LINE2='netname=ipoib1||net=10.36.227.128||mask=255.255.255.128||gateway=||mtu='
}

reaches() { soon ping -q -c1 -W1 "$@"; }

# Makes the guest the node 10.1.0.4, with sshd. Its management node is the namespace "mgmt".
start_sshd() {
    # On a busy host the emulator takes longer to exchange keys than any real node.
    echo 'ssh = { connect_timeout = 120; };' >>"$RAILYARD_CONFIG"
    [[ -e /run/netns/mgmt ]] && return
    # Root gets a home and a shell without the host's start-up files.
    sed -i -e '/^sshd:/d' -e 's|^root:.*|root:*:0:0::/run/home:/bin/sh|' /etc/passwd
    echo 'sshd:*:65533:65534::/run/sshd:/bin/false' >>/etc/passwd
    mkdir -p /run/sshd /run/home/.ssh
    ssh-keygen -q -t ed25519 -N '' -f /run/home/host_key
    ssh-keygen -q -t ed25519 -N '' -f /run/home/.ssh/id_ed25519
    cp /run/home/.ssh/id_ed25519.pub /run/home/.ssh/authorized_keys
    ip netns add mgmt
    ip -batch - <<END
link add eno1 type veth peer name m0 netns mgmt
address add 10.1.0.4/24 dev eno1
link set eno1 up
END
    ip -n mgmt -batch - <<END
address add 10.1.0.1/24 dev m0
link set m0 up
END
    /usr/sbin/sshd -f /dev/null -h /run/home/host_key -o UsePAM=no -E /run/home/sshd.log
}

mgmt() { HOME=/run/home ip netns exec mgmt "$@"; }

# The definitions of the README's example.
define_crest4() {
    mkdef -t network ipoib0 net=10.36.227.0 mask=255.255.255.128
    mkdef -t network ipoib1 net=10.36.227.128 mask=255.255.255.128
    mkdef crest4 groups=all ip=10.1.0.4 nicips.ib0=10.36.227.4 nicips.ib1=10.36.227.131 \
        nicnetworks.ib0=ipoib0 nicnetworks.ib1=ipoib1 nictypes.ib0=Infiniband \
        nictypes.ib1=infiniband nichostnamesuffixes.ib0=-ib0 nichostnamesuffixes.ib1=-ib1 \
        postbootscripts=confignics
}

# shellcheck source=../links.sh
. "$TESTS_DIR/links.sh"

# Two more Ethernet ports, ens1f0 and ens1f1, whose other ends are p0 and p1 in the peer's namespace.
with_ethernet() {
    [[ -e /run/netns/peer ]] || ip netns add peer
    ip -batch - <<END
link add ens1f0 type veth peer name p0 netns peer
link add ens1f1 type veth peer name p1 netns peer
END
}

# switch [BOND-OPTION]...: joins p0 and p1 into sw0, a bond with those options or else a bridge.
switch() {
    modprobe bonding max_bonds=0
    ip -n peer -batch - <<END
link add sw0 type $(if (($#)); then echo "bond miimon 100 $*"; else echo bridge; fi)
link set p0 master sw0
link set p1 master sw0
link set p0 up
link set p1 up
link set sw0 up
END
}

# peer_on LINK ADDRESS [LINK-TYPE-WORD]...: gives the peer an address, on a new link if described.
peer_on() {
    ip -n peer -batch - <<END
${3:+link add $1 up ${*:3}}
address add $2 dev $1
END
}

# Takes away every link that a case has made, here and at the peer.
remove_made_links() {
    local link
    for link in /sys/class/net/{br,bond,ens}*; do
        [[ ! -d $link ]] || ip link delete "${link##*/}"
    done
    ip -batch - <<<$'rule flush\nrule add priority 32766 table main protocol kernel\nrule add priority 32767 table default protocol kernel'
    while ip -6 rule delete priority 32000 2>/dev/null; do :; done
    [[ ! -e /run/netns/peer ]] || ip -n peer link delete sw0 2>/dev/null || true
}

# network NAME NET/LENGTH [COLUMN=VALUE]: one more NETWORKS_LINE.
network() {
    export NETWORKS_LINES=$((${NETWORKS_LINES:-0} + 1))
    export "NETWORKS_LINE$NETWORKS_LINES=netname=$1||net=$2||mask=/${2#*/}||${3:-}"
}

# One daemon at a time, in the background.
start_daemon() {
    "$@" &>>/run/daemon.log &
    daemon=$!
}

stop_daemon() {
    kill "$daemon"
    wait "$daemon" || true
}

start_networkd() {
    start_daemon /lib/systemd/systemd-networkd
    soon test -e /run/systemd/netif/state
}

# networkd_has LINK STATE
networkd_has() { grep -qx "ADMIN_STATE=$2" "/run/systemd/netif/links/$(<"/sys/class/net/$1/ifindex")"; }

# networkd_has_taken_over LINK...: it has neither failed on them nor still waits for their bond.
networkd_has_taken_over() {
    local link
    for link; do (soon networkd_has "$link" configured) || fail "$(networkctl; tail -n 40 /run/daemon.log)"; done
}

# Railyard leaves a bond to an older networkd, which would take its members down.
networkd_has_the_bonds() {
    (($(networkctl --version | awk 'NR == 1 { print $2 }') < 257)) || networkd_has_taken_over bond0 ens1f0 ens1f1 ib2 ib3
}

start_netplan() {
    # netplan finds its library through the linker's cache, which the unpacked package is not in.
    if [[ ! -d /run/cache ]]; then
        install -D -t /run/cache/usr/lib/x86_64-linux-gnu /usr/lib/x86_64-linux-gnu/libnetplan.so.*
        install -D /dev/null /run/cache/etc/ld.so.conf
        ldconfig -r /run/cache
        cp /run/cache/etc/ld.so.cache /etc
    fi
    PATH=/usr/libexec/netplan:/usr/lib/netplan generate
    start_networkd
}

start_networkmanager() {
    install -D -m 644 /dev/stdin /etc/NetworkManager/NetworkManager.conf \
        <<<$'[main]\nplugins=keyfile\nno-auto-default=*\nauth-polkit=root-only\ndns=none\nhostname-mode=none'
    start_daemon NetworkManager --no-daemon
    soon nmcli general
}

# All of them on every node, so that Railyard must find the one that runs.
# shellcheck disable=SC2034  # for the scripts
manager_packages='systemd dbus network-manager netplan.io ifupdown udev isc-dhcp-client dnsmasq-base'

start_bus() {
    local user
    rm -rf /run/systemd/system /etc/sysctl.conf /etc/nsswitch.conf
    for user in messagebus=901 systemd-network=902; do
        grep -q "^${user%=*}:" /etc/passwd || echo "${user%=*}:*:${user#*=}:${user#*=}::/:/bin/false" >>/etc/passwd
        grep -q "^${user%=*}:" /etc/group || echo "${user%=*}:*:${user#*=}:" >>/etc/group
    done
    mkdir -p /run/dbus /run/systemd
    echo 0123456789abcdef0123456789abcdef >/etc/machine-id
    dbus-daemon --system --fork
}

# What a booting system provides, without the time that systemd takes in the emulator.
start_system() {
    start_bus
    mkdir -p /run/udev/rules.d
    # Of udev's rules only the one that applies sysctl.d to a new link; the rest would rename ours.
    mount -t tmpfs rules /usr/lib/udev/rules.d
    # shellcheck disable=SC2016  # udev's own variable
    echo 'ACTION=="add", SUBSYSTEM=="net", RUN+="/lib/systemd/systemd-sysctl --prefix=/net/ipv4/conf/$name"' \
        >/run/udev/rules.d/99-sysctl.rules
    /lib/systemd/systemd-udevd --daemon &>/dev/null
}
