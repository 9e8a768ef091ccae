# shellcheck shell=bash
# Helpers for scripts that run on the management host of a cluster of namespaces with real sshd.
# Node nI has the address 10.99.1.(I+1), and a spare link eth1.
# shellcheck source=../lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# enter_cluster NODES [PACKAGE]...: starts the calling script again, inside a cluster.
enter_cluster() {
    local node pid
    PATH=$PATH:/usr/sbin:/sbin
    node_count=$1
    if [[ ! -d /run/minicluster ]]; then
        ((EUID == 0)) || skip 'a cluster of namespaces needs root'
        unshare --mount --net true || skip 'namespaces are not allowed here'
        needs apt-get busybox ip jq ping ssh-keygen
        MINICLUSTER_PACKAGES=${*:2} exec "$TESTS_DIR/rigs/minicluster" "$1" bash "$(realpath "$0")"
    fi
    declare -gA sshd_of
    for node in $(seq -f n%g "$node_count"); do
        for pid in $(ip netns pids "$node"); do
            [[ $(<"/proc/$pid/comm") != sshd ]] || sshd_of[$node]=$pid
        done
    done
    cp -a /root/.ssh /run/ssh-as-found
    [[ ! ${TEST_THROUGH_SSH:-} ]] || for node in "${!sshd_of[@]}"; do configure_sshd "$node" "$beyond_libssh2"; done
}

# No version of libssh2 has this MAC.
beyond_libssh2=$'Ciphers aes128-ctr\nMACs umac-128-etm@openssh.com'

# sshd writes its pid file again when it listens.
reload_sshd() {
    rm "$(root_of "$1")/run/sshd.pid"
    kill -HUP "${sshd_of[$1]}"
    soon test -s "$(root_of "$1")/run/sshd.pid"
}

# configure_sshd NODE [LINE]...: these lines replace those of the last call, and win over the others.
configure_sshd() {
    local config
    config=$(root_of "$1")/etc/ssh/sshd_config
    [[ -e $config.first ]] || cp "$config" "$config.first"
    printf '%s\n' "${@:2}" | cat - "$config.first" >"$config"
    reload_sshd "$1"
}

# on NODE COMMAND...: without SSH.
on() { nsenter --all --target "${sshd_of[$1]}" "${@:2}"; }
root_of() { echo "/proc/${sshd_of[$1]}/root"; }

settings() { echo "ssh = { $* };" >"$RAILYARD_CONFIG"; }

# Every node gets 10.50.0.I on eth1, and has not been visited yet.
define_nodes() {
    local node
    rm -f /root/.ssh/*
    cp -a /run/ssh-as-found/. /root/.ssh
    for node in "${!sshd_of[@]}"; do
        rm -rf "$(root_of "$node")/var/lib/railyard-node"
        ip -n "$node" -batch - <<<$'address flush dev eth1\nlink set eth1 down'
    done
    mkdef -t network data net=10.50.0.0 mask=255.255.0.0
    # shellcheck disable=SC2016  # Railyard's expressions, not the shell's
    mkdef "n1-n$node_count" groups=all 'ip=|10.99.1.($1+1)|' 'nicips.eth1=|10.50.0.($1)|' nictypes.eth1=ethernet
}

# results: "NODE RESULT" for each line of --json in $out, sorted, on one line.
results() { jq -r '.node + " " + .result' <<<"$out" | sort -V | paste -sd,; }
cause_of() { jq -r --arg node "$1" 'select(.node == $node).cause' <<<"$out"; }
status_of() { lsdef "$1" -c -i updatestatus | cut -d= -f2; }
was_visited() { [[ -e $(root_of "$1")/var/lib/railyard-node ]]; }
untouched() { ! was_visited "$1" || fail "$1 was touched"; }
bytes_sent_to() { echo "$(<"/sys/class/net/$1-eth0/statistics/tx_bytes")"; }
logins_on() { grep -c Accepted "$(root_of "$1")/var/log/sshd.log"; }
is_gone() { ! on "$1" pgrep -f "$2"; }
diagnosis_has() { [[ $(railyard diagnose) == *"$1"* ]]; }

# is_running NODES SCRIPT: the last run has heard of that start, which comes later than the start.
is_running() { diagnosis_has " running: $1"$'\n'"  running $2"; }

# reconnect NODE: the bridge takes up to a second to use a link that has come back.
reconnect() {
    ip link set "$1-eth0" up
    soon ping -c1 -W1 "$1"
}

# program_on NODE [PGREP-OPTION]...: the processes of the node program there.
program_on() { pgrep --ns "${sshd_of[$1]}" --nslist pid "${@:2}" -f -- 'cache/[0-9a-f]* --job'; }

# make_site: an empty postscripts folder here, and none of an earlier test on the nodes.
make_site() {
    local node
    mkdir postscripts
    chdef -t site "installdir=$PWD"
    for node in "${!sshd_of[@]}"; do
        rm -rf "$(root_of "$node")"/{xcatpost,var/log/xcat,var/xcat,srv/t}
    done
}

# postscript NAME: its body is standard input.
postscript() { { echo '#!/bin/bash' && cat; } >"postscripts/$1"; }

# on_terminal COMMAND: runs that shell text with a terminal for its three streams.
on_terminal() { run env TERM=xterm SHELL=/bin/bash script -qec "$1" /dev/null; }

# use_packages_here: the management host gets the nodes' packages too, until the cluster ends.
use_packages_here() {
    mount -t overlay -o lowerdir=/run/minicluster/layer/usr:/usr overlay /usr
    cp -an /run/minicluster/layer/etc/. /etc
}
