#!/bin/bash
# How a node gets its version: the download, the cache on a service node, and whole boots.
# shellcheck source=pack_lib.sh
. "$(dirname "$0")/pack_lib.sh"
if [[ ${TEST_FULL:-} ]]; then
    needs xorriso dpkg-scanpackages
    dvd=$("$TESTS_DIR/rigs/debiandvd") || fail 'cannot make the DVD'
fi
enter_pack_rig ${TEST_FULL:+ipxe ovmf pxelinux syslinux-common}

path=$image/versions/0123456789ab/rootimg.sfs
# These make an emulated guest start faster, and keep the NIC's predictable name.
quick='console=ttyS0 loglevel=3 panic=-1 reboot=t mitigations=off cryptomgr.notests no_timer_check tsc=reliable init_on_alloc=0 lsm=capability'

before_each() {
    rm -rf /tftpboot/* /install/* /var/lib/nginx/railyard
    mkdir -p "${path%/*}" /install/postscripts
    head -c 3000000 /dev/urandom | tee right >$path
    digest=$(sha256sum <right | cut -c-64)
}

# fetch SERVER FILE [SECONDS]: the initramfs's own script.
fetch() { "$(find "$STAGE" -name railyard-fetch)" "http://$1$path" 3000000 "$digest" "$2" "${3:-60}"; }
bytes_served() { awk -v path=$path '$7 == path { sum += $10 } END { print sum }' access.log; }

test_an_altered_or_short_root_is_fetched_again() {
    local damage
    start_nginx
    for damage in 'digest is wrong' 'has 1000 bytes instead of 3000000' '(63)'; do
        case $damage in
        digest*) printf altered | dd of=$path bs=1 seek=2000000 conv=notrunc status=none ;;
        has*) truncate -s 1000 $path ;;
        *) echo more >>$path ;;
        esac
        rm -f got
        fetch 10.77.0.1 got >log &
        soon grep -qF "$damage" log
        [[ ! -e got ]]
        cp right $path
        wait $!
        cmp got right
    done
}

# This server announces the whole file, sends a part, and goes away.
test_a_cut_download_is_continued() {
    { printf 'HTTP/1.1 200 OK\r\nContent-Length: 3000000\r\n\r\n' && head -c 1000000 right; } >answer
    in_background sh -c 'exec busybox nc -l -p 80 <answer'
    soon listens -t 80
    fetch 10.77.0.1 got >log &
    local fetching=$!
    soon grep -q '(18).*trying again' log
    start_nginx
    wait $fetching
    cmp got right
    equal "$(bytes_served)" 2000000
}

test_nodes_return_at_different_times_and_give_up_at_last() {
    local node fetching=()
    fails fetch 10.77.0.1 got 0
    contains "$out" 'giving up after 0 s'
    [[ ! -e got ]]
    for node in {1..8}; do
        fetch 10.77.0.1 "got$node" 400 >"log$node" &
        fetching+=($!)
    done
    for node in {1..8}; do soon grep -q 'trying again' "log$node"; done
    start_nginx
    for node in "${fetching[@]}"; do wait "$node"; done
    (($(head -qn 1 log? | grep -o 'trying again in .*' | sort -u | wc -l) > 2))
}

test_a_version_that_is_gone_ends_the_tries() {
    start_nginx
    rm $path
    fails fetch 10.77.0.1 got 3600
    contains "$out" 'the server does not have'
}

# The service node is a second nginx, in a network namespace of its own.
start_cache() {
    ip link delete to-service 2>/dev/null || true
    ip netns delete service 2>/dev/null || true
    ip netns add service
    ip link add to-service type veth peer name eth0 netns service
    ip address add 10.78.0.1/24 dev to-service
    ip link set to-service up
    ip -n service address add 10.78.0.2/24 dev eth0
    ip -n service link set eth0 up
    ip -n service route add default via 10.78.0.1
    echo "daemon off; pid /run/cache.pid; user nobody nogroup; worker_processes 2; error_log stderr; events {}
        http { access_log off; server { listen 80 default_server; return 404; }
            geo \$railyard_node { 10.77.0.0/24 yes; 10.78.0.0/24 yes; }
            upstream railyard { server 10.78.0.1:80; } include $(snippet nginx-cache); }" >/run/cache.conf
    in_background ip netns exec service nginx -c /run/cache.conf
    soon curl -s http://10.78.0.2/
}

# The link is slowed, so that all nodes ask while the first download still runs.
test_a_service_node_fetches_a_version_once_for_many_nodes() {
    local node fetching=()
    start_nginx
    start_cache
    tc qdisc add dev to-service root tbf rate 12mbit burst 32k latency 1s
    for node in {1..30}; do
        fetch 10.78.0.2 "got$node" >>log &
        fetching+=($!)
    done
    for node in {1..30}; do
        wait "${fetching[node - 1]}"
        cmp "got$node" right
    done
    equal "$(<log)" ''
    equal "$(grep -c $path access.log) $(bytes_served)" '1 3000000'

    mkdir -p /tftpboot/xcat/{xnba/nodes,osimage/compute}
    for node in first second; do
        echo $node | tee /tftpboot/xcat/{xnba/nodes/n1,osimage/compute/kernel-0123456789ab} /install/secret
        equal "$(curl -fsS http://10.78.0.2/tftpboot/xcat/{xnba/nodes/n1,osimage/compute/kernel-0123456789ab} | xargs)" "$node first"
    done
    fails curl -fsS http://10.78.0.2/install/secret
    ip address add 10.79.0.1/24 dev to-service
    fails curl -fsS --interface 10.79.0.1 http://10.78.0.2/tftpboot/xcat/osimage/compute/kernel-0123456789ab
    contains "$err" 403
}

define_booting_node() {
    define_guest
    chdef n1 nicips= nictypes= nicnetworks=
    chdef -t network boot gateway=10.77.0.1 nameservers=10.77.0.1 domain=example.org
    define_image "addkcmdline=$quick"
    copy_small_root $root
    start_boot_servers
    start_server
}

runs() { [[ $(packimage --list --json | jq -r 'select(.running == ["n1"]).version') == "$1" ]] && has_status n1 booted; }

test_a_node_boots_each_version_by_bios_and_by_uefi() {
    local first
    define_booting_node
    install -D -m 2770 -d $root/srv/project
    echo text >"$root/srv/project/a 1\\é"
    setfacl -m u:1234:rwx,d:g:77:rx $root/srv/project
    setfacl -m g:88:r $root/srv/project/*
    chroot $root setcap cap_net_raw=ep /usr/bin/sed
    packimage compute
    first=$(latest)
    nodeset n1 osimage=compute
    # The node gets an altered root first.
    cp "$image/versions/$first/rootimg.sfs" whole
    printf altered | dd "of=$image/versions/$first/rootimg.sfs" bs=1 seek=2000000 conv=notrunc status=none
    power_on -boot n
    eventually grep -q 'railyard: cannot fetch .* digest is wrong' console
    cp whole "$image/versions/$first/rootimg.sfs"
    eventually runs "$first"
    equal "$(inside LC_ALL=C getfacl -Rpn /srv/project)" "$(LC_ALL=C chroot $root getfacl -Rpn /srv/project)"
    equal "$(inside 'hostname; getcap /usr/bin/sed; cat /etc/resolv.conf; systemctl is-system-running --wait' | xargs)" \
        'n1 /usr/bin/sed cap_net_raw=ep search example.org nameserver 10.77.0.1 running'
    contains "$(inside 'ip -o -4 address show scope global; ip route')" 'default via 10.77.0.1 dev ens'

    # The next root comes from a service node's cache, through the gateway.
    start_cache
    echo 1 >/proc/sys/net/ipv4/ip_forward
    chdef n1 nfsserver=10.78.0.2
    nodeset n1 osimage
    echo second >$root/etc/motd
    packimage compute
    contains "$(railyard status)" "n1 runs compute@$first"
    power_off
    railyard approve n1
    power_on -boot n -bios /usr/share/ovmf/OVMF.fd
    eventually runs "$(latest)"
    equal "$(inside 'cat /etc/motd; ls -d /sys/firmware/efi' | xargs)" 'second /sys/firmware/efi'
    lacks "$(railyard status)" 'runs compute@'
    equal "$(awk "/$(latest).rootimg/ { print \$1 }" access.log)" 10.78.0.2
}

test_a_root_that_genimage_built_from_a_dvd_boots() {
    local name
    name=debian$(os_release VERSION_ID).0.0-x86_64-netboot-compute
    define_guest
    chdef n1 nicips= nictypes= nicnetworks=
    copycds "$dvd"
    genimage "$name"
    chdef -t osimage "$name" "addkcmdline=$quick"
    packimage "$name"
    start_boot_servers
    start_server
    nodeset n1 osimage="$name"
    power_on -boot n -m 1024
    eventually grep -q 'Reached target.*Basic System' console
    eventually has_status n1 booted
    contains "$(inside 'getent hosts 127.0.0.1')" localhost
    equal "$(inside 'hostname; systemctl is-system-running --wait; systemctl --failed --no-legend' | xargs)" 'n1 running'
}

# No nodeset follows the change of the address, so only the loader knows the new one.
test_the_address_from_dhcp_counts_and_too_little_memory_is_said() {
    define_booting_node
    cp /usr/lib/PXELINUX/pxelinux.0 /usr/lib/syslinux/modules/bios/ldlinux.c32 /tftpboot
    define_image "addkcmdline=${quick/loglevel=3/loglevel=6}"
    packimage compute
    for loader in xnba pxe; do
        chdef n1 netboot=$loader ip=10.77.0.11
        nodeset n1 osimage=compute
        chdef n1 ip=10.77.0.12
        makedhcp n1
        stop_all
        start_boot_servers
        power_on -boot n
        eventually grep -q 'railyard: fetching .* as 10.77.0.12/24' console
        power_off
    done
    head -c 300M /dev/urandom >$root/opt/large
    packimage compute
    power_on -boot n
    eventually grep -qE 'too little memory: the root needs [0-9]+ MiB .* only [0-9]+ of 4[0-9]+ MiB are free' console
}

# The data does not compress, so the squashfs itself is over 4 GiB. It lies on the disk.
test_a_root_of_over_4_gb_boots() {
    # shellcheck disable=SC2034  # "eventually" reads it
    local boot_seconds=1800 # The download and the digest each take minutes in an emulator.
    define_booting_node
    mv $image large
    mkdir $image
    mount --bind large $image
    head -c 4100M /dev/urandom >$root/opt/large
    echo last >$root/var/zz-last
    packimage compute
    (($(packimage --list --json | jq .size) > 1 << 32))
    nodeset n1 osimage=compute
    power_on -boot n -m 4900
    eventually runs "$(latest)"
    equal "$(inside 'tail -c 1M /opt/large | sha256sum; cat /var/zz-last')" "$(tail -c 1M $root/opt/large | sha256sum)"$'\nlast'
    umount --lazy $image
}

full_only test_a_version_that_is_gone_ends_the_tries test_a_node_boots_each_version_by_bios_and_by_uefi \
    test_the_address_from_dhcp_counts_and_too_little_memory_is_said test_a_root_of_over_4_gb_boots
full_only test_a_root_that_genimage_built_from_a_dvd_boots

run_tests
