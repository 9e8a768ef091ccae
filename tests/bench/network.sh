#!/bin/bash
# A two-rail run that changes nothing, beside "ip address", in one emulated guest under systemd.
# The commands take turns; a figure is the median of 41 rounds.
# shellcheck source=../guest/lib.sh
. "$(dirname "$0")/../guest/lib.sh"
enter_guest systemd --systemd
set -e

# The question that the run asks systemd.
question() { systemctl show --property=LoadState,ActiveState,Job openibd.service rdma.service; }

time_of() {
    local began=${EPOCHREALTIME/./}
    "${@:2}" >/dev/null
    echo $((${EPOCHREALTIME/./} - began)) >>"/run/times.$1"
}

median() { sort -n "/run/times.$1" | sed -n 21p; }

# report TITLE MICROSECONDS-FOR-THE-QUESTION
report() {
    awk -v title="$1" -v run="$(median run)" -v ip="$(median ip)" -v question="$2" 'BEGIN {
        printf "%-20s run %5.1f ms   ip address %5.1f ms   question %5.1f ms   (run - question) / ip %.2f\n",
            title, run / 1000, ip / 1000, question / 1000, (run - question) / ip }'
    rm /run/times.*
}

measure() {
    for _ in $(seq 41); do
        time_of run railyard-node confignetwork
        time_of ip ip address
        [[ ! $1 ]] || time_of question question
    done
}

two_rails
hardware
railyard-node confignetwork >/dev/null
measure ask
report 'with systemd' "$(median question)"
mount -t tmpfs none /run/systemd # as on a node that has no service manager
measure ''
report 'no service manager' 0
