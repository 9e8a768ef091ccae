#!/bin/bash
# One run on 1,000 nodes and on 10,000: time must grow in step, and memory stay under 300 MB.
# The nodes are addresses on a few hosts with real sshd, known by name in /etc/hosts and in a hashed
# known_hosts. BENCH_SIZES gives other sizes.
# shellcheck source=../cluster/lib.sh
. "$(dirname "$0")/../cluster/lib.sh"
enter_cluster 16
set -e
mkdir /run/bench && cd /run/bench
export RAILYARD_CONFIG=$PWD/railyard.conf
settings 'port = 2200; connect_timeout = 120; host_keys = "strict";'
cp /etc/hosts hosts

# Host I answers for all of 10.(100+I).0.0/16, and drops no connection for being one of many.
for ((i = 1; i <= node_count; i++)); do
    ip route add "10.$((100 + i)).0.0/16" via "10.99.1.$((i + 1))"
    ip -n "n$i" route add local "10.$((100 + i)).0.0/16" dev lo
    on "n$i" /usr/sbin/sshd -p 2200 -o PidFile=none -o MaxStartups=1000 -o LoginGraceTime=0
done

make_cluster() {
    export RAILYARD_STATE=$PWD/state.$1
    awk -v nodes="$1" -v hosts="$node_count" '{ key[NR - 1] = $2 " " $3 } END {
        for (i = 1; i <= nodes; i++) {
            printf "10.%d.%d.%d c%d\n", 101 + i % hosts, i / 250, i % 250 + 1, i >"names"
            print "[c" i "]:2200", key[i % hosts]
        } }' /run/ssh-as-found/known_hosts >/root/.ssh/known_hosts
    ssh-keygen -q -H -f /root/.ssh/known_hosts &>/dev/null
    cat hosts names >/etc/hosts
    mkdef "c[1-$1]" groups=all >/dev/null
}

# measure TITLE COMMAND...
measure() {
    /usr/bin/time -o usage -f '%e %U %S %M' "${@:2}" >log 2>&1 || { tail log && exit 1; }
    awk -v title="$1" -v nodes="$size" '{ printf "  %-32s %6d %8.1f %13.2f %12.2f %6.0f\n",
        title, nodes, $1, $1 * 1000 / nodes, ($2 + $3) * 1000 / nodes, $4 / 1024 }' usage
}

printf '  %-32s %6s %8s %13s %12s %6s\n' '' nodes 'wall s' 'wall ms/node' 'CPU ms/node' MiB
for size in ${BENCH_SIZES:-1000 10000}; do
    make_cluster "$size"
    measure 'xdsh --fold hostname, first' xdsh all --fold hostname
    updatenode "c[1-$node_count]" configib &>/dev/null
    measure 'updatenode configib --fold' updatenode all configib --fold
done
