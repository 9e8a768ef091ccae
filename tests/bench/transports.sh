#!/bin/bash
# The management node's CPU time for each node, with libssh2 and through ssh. One sshd answers for all
# nodes. A figure is the least of three runs. BENCH_NODES sets the number of nodes.
# shellcheck disable=SC2016  # Railyard's expression
# shellcheck source=../cluster/lib.sh
. "$(dirname "$0")/../cluster/lib.sh"
enter_cluster 1
set -e
mkdir /run/bench && cd /run/bench
export RAILYARD_STATE=/run/bench/state RAILYARD_CONFIG=/run/bench/railyard.conf
nodes=${BENCH_NODES:-100}

ip route add 10.101.0.0/16 via 10.99.1.2
ip -n n1 route add local 10.101.0.0/16 dev lo
settings ''
mkdef "c[1-$nodes]" groups=all 'ip=|10.101.($1/250).($1%250+1)|' >/dev/null

# measure TITLE TRANSPORT [SSHD-LINE]: the first run learns the keys and the way.
measure() {
    local TIMEFORMAT='%U %S'
    configure_sshd n1 'MaxStartups 1000' "${3:-}"
    settings "transport = \"$2\"; connect_timeout = 120;"
    xdsh all true 2>errors
    for _ in 1 2 3; do time xdsh all true 2>errors; done 2>&1 |
        awk -v title="$1" -v nodes="$nodes" '{ cpu = $1 + $2; if (NR == 1 || cpu < least) least = cpu }
            END { printf "%-36s %6.1f ms\n", title, 1000 * least / nodes; exit NR != 3 }'
}

measure libssh2 auto
measure 'ssh, where libssh2 cannot' auto "$beyond_libssh2"
measure 'ssh.transport = "openssh"' openssh
