#!/bin/bash
# rpower beside FreeIPMI's ipmipower on BENCH_NODES (200) simulated BMCs, and then with a tenth of
# them dead. The tools take turns; a figure is the median of BENCH_ROUNDS (5).
# shellcheck source=../power/lib.sh
. "$(dirname "$0")/../power/lib.sh"
enter_management "$power_packages"
set -e
count=${BENCH_NODES:-200} rounds=${BENCH_ROUNDS:-5} timeout=5 WORK=/run/bench
mkdir $WORK && cd $WORK
export RAILYARD_STATE=$PWD/state RAILYARD_CONFIG=$PWD/railyard.conf
answer_within 20
define_bmcs ipmi "n1-n$count" >/dev/null
mapfile -t nodes < <(seq -f n%g "$count")
start_bmcs ipmi "${nodes[@]}"

# measure NAME ANSWERS COMMAND...: appends the wall time, if that many nodes are reported as off.
measure() {
    local TIMEFORMAT=%3R
    { time "${@:3}" >printed 2>&1 || true; } 2>>"figures.$1"
    (($(grep -c ': off$' printed) == $2)) || { tail printed && exit 1; }
}

median() { sort -g "figures.$1" | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'; }
row() { printf '%-48s %6.2f s %6.2f of %s\n' "$1" "$2" "$(awk "BEGIN { print $2 / $3 }")" "$4"; }

# ipmipower repeats packets at rpower's pace. At its own, the repeats can swamp the simulators.
measure first "$count" rpower all stat
for ((round = 0; round < rounds; round++)); do
    measure ipmipower "$count" ipmipower -D LAN_2_0 -I 3 -W opensesspriv -u admin -p testonly \
        --retransmission-timeout=1000 -h "127.0.1.[1-$count]" --stat
    measure rpower "$count" rpower all stat
done

kill "${daemons[@]:0:count/10}"
echo "power = { timeout = $timeout; };" >"$RAILYARD_CONFIG"
for ((round = 0; round < rounds; round++)); do measure dead $((count - count / 10)) rpower all stat; done
stop_all

echo "rpower stat on $count BMCs"
row 'ipmipower --stat' "$(median ipmipower)" "$(median ipmipower)" ipmipower
row 'rpower stat' "$(median rpower)" "$(median ipmipower)" ipmipower
row 'rpower stat, which has to find the cipher suites' "$(median first)" "$(median ipmipower)" ipmipower
row "rpower stat with $((count / 10)) dead" "$(median dead)" $timeout 'one timeout'
