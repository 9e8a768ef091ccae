#!/bin/bash
# What needs a disk or a network of its own.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
needs jq
if [[ ${1:-} != --inside ]]; then
    unshare --mount --net true 2>/dev/null || skip 'making namespaces needs root'
    exec unshare --mount --net bash "$0" --inside
fi

after_each() {
    ! mountpoint -q state || umount state
    [[ ! etc -ef /etc ]] || umount /etc
}

test_a_full_disk_leaves_the_old_state() {
    mkdir state
    mount -t tmpfs -o size=4m tmpfs state
    mkdef 'n[1-2000]' groups=all os=old ip=10.0.0.1 2>/dev/null
    echo "hosts_file = \"$PWD/state/hosts\";" >"$RAILYARD_CONFIG"
    echo '10.9.9.9 kept' >state/hosts
    mkdef other groups=all ip=10.0.0.2 os=old
    fails dd if=/dev/zero of=state/filler bs=4k
    for room in 0 100k; do
        fails makehosts other
        [[ $err == *@(No space left|disk is full|disk I/O error)* ]]
        truncate -s -$room state/filler
        fails chdef all os=new
        [[ $err == *@(No space left|disk is full|disk I/O error)* ]]
        equal "$(lsdef all -i os -c | cut -d= -f2 | uniq -c | xargs)" '2001 old'
    done
    equal "$(<state/hosts)" '10.9.9.9 kept'
    rm state/filler
    succeeds chdef all os=new
}

test_makenetworks() {
    ip link add lan0 mtu 9000 type veth peer name lan1
    ip address add 10.5.0.7/16 dev lan0
    ip address add fd00:5::7/64 dev lan0 nodad
    ip link set lan0 up
    ip link set lan1 up
    ip route add default via 10.5.0.1
    succeeds makenetworks -d
    contains "$out" '10_5_0_0-255_255_0_0:'
    equal "$(makenetworks -d --json | jq -r .attributes.net | xargs)" '10.5.0.0 fd00:5::/64'
    [[ ! -e state ]]
    succeeds makenetworks lan
    contains "$err" "'lan' has no effect"
    makenetworks
    chdef -t network 10_5_0_0-255_255_0_0 domain=kept
    ip address add 10.6.0.7/24 dev lan1
    succeeds makenetworks -d -V
    equal "$(grep -c objtype=network <<<"$out") $(grep -c '^# This network is already' <<<"$out")" '3 2'
    equal "$(makenetworks -d --json | jq -r .attributes.net)" 10.6.0.0
    chdef -z <<<"$out"
    contains "$(lsdef -t network 10_5_0_0-255_255_0_0)" domain=kept
    rmdef -t network 10_6_0_0-255_255_255_0
    equal "$(tabdump networks --json | jq -r '[.netname, .mask, .mgtifname, .gateway, .mtu] | join(" ")')" \
        $'10_5_0_0-255_255_0_0 255.255.0.0 lan0 10.5.0.1 9000\nfd00:5::/64 /64 lan0 <xcatmaster> 9000'
}

test_makehosts_leaves_the_hosts_file_of_xcat_alone() {
    mkdir -p etc xcat/sbin
    touch xcat/sbin/xcatd
    export XCATROOT=$PWD/xcat
    echo '10.9.9.9 kept' >etc/hosts
    cp /etc/ld.so.cache etc
    mkdef n1 groups=all ip=10.0.0.1
    mount --bind etc /etc
    ln -s /etc/hosts link
    for path in /etc/hosts //etc/hosts "$PWD/link"; do
        echo "hosts_file = \"$path\";" >"$RAILYARD_CONFIG"
        fails makehosts
        contains "$err" 'take_over = true'
        succeeds makehosts --dry-run
        equal "$out" '+10.0.0.1 n1 '
    done
    equal "$(<etc/hosts)" '10.9.9.9 kept'
    echo 'take_over = true;' >>"$RAILYARD_CONFIG"
    succeeds makehosts
    equal "$(<etc/hosts)" $'10.9.9.9 kept\n10.0.0.1 n1 '
}

run_tests
