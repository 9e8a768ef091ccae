#!/bin/bash
# Railyard beside pdsh, clush and Ansible on the same namespace nodes. The tools take turns; a figure
# is the median of BENCH_ROUNDS (5). Without BENCH_NODES it runs on 64 nodes, and then on 200.
# shellcheck source=../cluster/lib.sh
. "$(dirname "$0")/../cluster/lib.sh"
if [[ ! ${BENCH_NODES:-} ]]; then
    BENCH_NODES=64 bash "$0" && BENCH_NODES=200 bash "$0"
    exit
fi
enter_cluster "$BENCH_NODES" ansible-core clustershell pdsh
set -e
use_packages_here
rounds=${BENCH_ROUNDS:-5} range="n[1-$node_count]"
mkdir /run/bench && cd /run/bench
export RAILYARD_STATE=$PWD/state RAILYARD_CONFIG=/dev/null

# Every peer gets a cheap key exchange, and all nodes at once.
printf '%s\n' 'KexAlgorithms curve25519-sha256' 'Ciphers aes128-gcm@openssh.com' 'BatchMode yes' \
    'GSSAPIAuthentication no' 'UpdateHostKeys no' >/run/ssh-as-found/config
define_nodes >/dev/null
seq 20000 >payload
echo "$PWD/payload -> /srv/railyard-payload" >synclist
{ mkdef -t osimage compute imagetype=linux "synclists=$PWD/synclist" && chdef all provmethod=compute; } >/dev/null
seq -f n%g "$node_count" >inventory
cat >ansible.cfg <<END
[defaults]
inventory = inventory
forks = 50
interpreter_python = /usr/bin/python3
timeout = 120
[ssh_connection]
pipelining = True
ssh_args = -o ControlMaster=auto -o ControlPersist=1h
END

# The time that Ansible's lasting ssh processes have used, in clock ticks.
master_ticks() {
    pgrep -f '^ssh: .*\[mux\]' | sed 's|.*|/proc/&/stat|' | xargs -r cat | awk '{ sum += $14 + $15 } END { print sum + 0 }'
}

# measure NAME COMMAND...: appends wall time, CPU time and the largest process's memory.
measure() {
    local TIMEFORMAT='%3R %3U %3S' before=0 after=0 wall user system
    [[ $2 != ansible ]] || before=$(master_ticks)
    { time /usr/bin/time -o memory -f %M "${@:2}" >log 2>&1 </dev/null; } 2>spent || { tail log && exit 1; }
    [[ $2 != ansible ]] || after=$(master_ticks)
    read -r wall user system <spent
    echo "$wall $user $system $((after - before)) $(<memory)" |
        awk -v hertz="$(getconf CLK_TCK)" '{ print $1, $2 + $3 + $4 / hertz, $5 / 1024 }' >>"figures.$1"
}

# median NAME COLUMN
median() { cut -d' ' -f"$2" "figures.$1" | sort -g | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'; }

forget_program() {
    local node
    for node in "${!sshd_of[@]}"; do rm -rf "$(root_of "$node")/var/lib/railyard-node/cache"; done
}

round() {
    measure xdsh xdsh all true
    measure pdsh pdsh -S -R ssh -f "$node_count" -t 120 -w "$range" true
    measure clush clush -S -n -f "$node_count" -t 120 -w "$range" true
    forget_program
    measure first updatenode all confignetwork
    measure warm updatenode all confignetwork
    measure sync updatenode all -F
}

# Its module takes a third of a second on each node, so it gets fewer rounds.
ansible_round() {
    measure raw ansible all -m raw -a true
    measure copy ansible all -m copy -a 'src=payload dest=/srv/ansible-payload'
}

row() {
    awk -v title="$1" -v wall="$(median "$2" 1)" -v cpu="$(median "$2" 2)" -v memory="$(median "$2" 3)" -v nodes="$node_count" \
        'BEGIN { printf "  %-38s %8.2f %12.2f %8.0f\n", title, wall, cpu * 1000 / nodes, memory }'
}

# ratio TITLE COLUMN OURS THEIRS: how many times theirs is ours.
ratio() {
    awk -v title="$1" -v ours="$(median "$3" "$2")" -v theirs="$(median "$4" "$2")" \
        'BEGIN { printf "  %-52s %6.2f\n", title, theirs / ours }'
}

export LC_ALL=C.UTF-8
round && ansible_round && rm figures.*
for ((i = 0; i < rounds; i++)); do
    round
    ((i % 2)) || ansible_round
done
printf '%-40s %8s %12s %8s\n' "$node_count nodes" 'wall s' 'CPU ms/node' 'MiB'
row 'xdsh true' xdsh
row 'pdsh true' pdsh
row 'clush true' clush
row 'ansible raw true, warm' raw
row 'updatenode confignetwork, warm' warm
row 'updatenode confignetwork, first' first
row 'updatenode -F, unchanged' sync
row 'ansible copy, unchanged, warm' copy
ratio 'CPU, pdsh / xdsh' 2 xdsh pdsh
ratio 'CPU, clush / xdsh' 2 xdsh clush
ratio 'memory, pdsh / xdsh' 3 xdsh pdsh
ratio 'CPU, pdsh / warm updatenode' 2 warm pdsh
ratio 'wall, pdsh / warm updatenode' 1 warm pdsh
ratio 'wall, ansible copy / updatenode -F' 1 sync copy
ratio 'wall, ansible copy / xdsh, a bare login' 1 xdsh copy
ratio 'wall, first updatenode / warm' 1 warm first
