#!/bin/bash
# The state directory on NFS. Two clients in namespaces of their own are the two management nodes.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_guest nfs-kernel-server

# add_client NAME NUMBER
add_client() {
    mkdir "/run/$1"
    ip netns add "$1"
    ip link add "$1" up type veth peer name eth0 netns "$1"
    ip address add "10.9.$2.1/24" dev "$1"
    ip -n "$1" address add "10.9.$2.2/24" dev eth0
    ip -n "$1" link set eth0 up
    nsenter --net="/run/netns/$1" unshare --uts sh -c "hostname $1 && mount -t nfs4 10.9.$2.1:/ /run/$1"
}

serve() {
    mkdir -p /run/export /var/lib/nfs/{v4recovery,rpc_pipefs}
    touch /etc/exports /var/lib/nfs/{etab,rmtab}
    ip link set lo up
    modprobe -a nfsd nfsv4
    mount -t tmpfs export /run/export
    mount -t nfsd nfsd /proc/fs/nfsd
    exportfs -o rw,fsid=0,no_root_squash,no_subtree_check 10.9.0.0/16:/run/export
    rpc.mountd -N 2 -N 3
    rpc.nfsd -N 3 --grace-time 10 --lease-time 10
    add_client one 1
    add_client two 2
}

at() { RAILYARD_STATE=/run/$1/${WORK##*/} "${@:2}"; }

add_nodes() {
    local n
    for n in {1..9}; do at "$1" mkdef "$2$n" groups=all >/dev/null; done
}

test_commands_of_two_hosts_lose_nothing() {
    local other
    at one mkdef first groups=all
    add_nodes one a &
    other=$!
    add_nodes two b
    wait $other
    equal "$(at one nodels | xargs)" "$(echo {a,b}{1..9} first)"
    equal "$(at two nodels | xargs)" "$(echo {a,b}{1..9} first)"
}

# The reader prints more than a pipe holds, so it keeps the database open.
test_a_second_host_is_refused_until_the_first_has_finished_or_died() {
    local reader
    at one mkdef 'n[1-200]' groups=many "usercomment=$(printf '%1000s' x | tr ' ' x)"
    mkfifo listing
    RAILYARD_STATE=/run/one/${WORK##*/} lsdef many >listing &
    reader=$!
    exec 7<listing
    read -r _ <&7
    at one mkdef second groups=all
    fails at two mkdef third groups=all
    contains "$err" 'another host is using this state directory'
    kill -KILL $reader
    wait $reader || :
    at two mkdef third groups=all
    equal "$(at two nodels all | xargs)" 'second third'
}

(set -e && serve) || exit 1
run_tests
