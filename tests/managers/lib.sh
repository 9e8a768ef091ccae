# shellcheck shell=bash
# Helpers for scripts that run on one node of a cluster of namespaces, under a real network manager.
# That is far quicker than the guest, but it has only Ethernet ports and bridges.
# shellcheck source=../guest/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../guest/lib.sh"

if [[ ! -e /run/node-under-test ]]; then
    # shellcheck source=../cluster/lib.sh
    . "$TESTS_DIR/cluster/lib.sh"
    # shellcheck disable=SC2086  # a list of words
    enter_cluster 1 $manager_packages
    copy=$(root_of n1)/run/node-under-test
    mkdir "$copy"
    cp -r "$TESTS_DIR"/{lib.sh,links.sh,guest,managers,fixtures} "$(command -v railyard-node)" "$copy"
    on n1 setpriv --bounding-set -sys_module,-sys_time,-sys_boot,-sys_rawio \
        env -u TMPDIR PATH=/run/node-under-test:/usr/sbin:/usr/bin:/sbin:/bin bash "/run/node-under-test/$(realpath --relative-to="$TESTS_DIR" "$0")"
    exit
fi
start_bus
# Otherwise the DHCP client of networkd 247 waits for udev, which does not run here.
echo other >/run/systemd/container

apply() { railyard-node confignetwork "$@"; }

# The ports as a boot finds them. The master is 10.7.0.1, at the other end of ens1f0.
plug_in() {
    remove_made_links
    ip -batch - <<<$'route flush type blackhole\nroute flush root fd99::/16'
    rm -rf /run/{network,NetworkManager,systemd/netif,systemd/network}
    with_ethernet
    ip -n peer -batch - <<<$'link set p0 up\nlink set p1 up'
    peer_on p0 10.7.0.1/24
    peer_on p1 10.8.0.1/24
}

before_each() {
    rm -rf /var/lib/railyard-node /etc/{network,netplan,NetworkManager,systemd/network,sysctl.d}
    plug_in
    export IPADDR=10.7.0.4 MASTER_IP=10.7.0.1 NICIPS=''
    network lan 10.7.0.0/24
    network data 10.8.0.0/24
}

after_each() {
    [[ ! -e $WORK/dnsmasq ]] || { kill "$(<"$WORK/dnsmasq")" && rm -f "$WORK/dnsmasq"; }
    [[ ! ${daemon:-} ]] || stop_daemon
    daemon=
}

# The manager starts afresh on new links. A DHCP server does not come back.
boot_again() {
    after_each
    plug_in
    start_manager
}

serve_leases() {
    peer dnsmasq --port=0 --interface=p0 --interface=p1 --user=root --no-ping --leasefile-ro --pid-file="$WORK/dnsmasq" \
        --dhcp-range=10.7.0.4,10.7.0.4,255.255.255.0,1h --dhcp-range=10.8.0.9,10.8.0.9,255.255.255.0,1h
}

# apply_when CONDITION [ARGUMENT]...: as "run apply", but after each of its requests to the kernel the
# program stands still until the condition holds. So a manager wins every race.
apply_when() {
    local tracer pid
    ASAN_OPTIONS=detect_leaks=0 strace -f -b execve -qq -o /dev/null -e trace=sendmsg -e inject=sendmsg:signal=STOP \
        railyard-node confignetwork "${@:2}" &>"$WORK/.said" &
    tracer=$!
    while kill -0 $tracer 2>/dev/null; do
        for pid in $(pgrep -x -r t,T railyard-node || true); do
            soon "$1"
            kill -CONT "$pid" 2>/dev/null || true
        done
    done
    status=0
    wait $tracer || status=$?
    out=$(<"$WORK/.said")
    echo "$out"
}

has_addresses() { [[ $(addresses "$1") == "$2" ]]; }
is_static() { lacks "$(ip -4 address show dev "$1")" dynamic; }

# With their contents, since a file that is put back is a new one.
files() {
    find /etc/{network,netplan,NetworkManager,systemd/network} -type f -exec sha256sum {} + 2>/dev/null | sort -k2 || true
}

# The installer's 10.7.0.4 on ens1f0 and 10.8.0.5 on ens1f1, in force.
installed() {
    install_profile ens1f0 10.7.0.4/24
    install_profile ens1f1 10.8.0.5/24
    start_manager
    soon has_addresses ens1f0 10.7.0.4/24
    soon has_addresses ens1f1 10.8.0.5/24
}
