#!/bin/bash
# railyard fabric beside ibnetdiscover and ibqueryerrors on 1,000 simulated nodes, and then on a
# saved dump of 10,000. The tools take turns; a figure is the median of BENCH_ROUNDS (5).
# shellcheck source=../fabric/sim_lib.sh
. "$(dirname "$0")/../fabric/sim_lib.sh"
set -e
rounds=${BENCH_ROUNDS:-5} WORK=/run/bench
mkdir $WORK && cd $WORK
export RAILYARD_STATE=$PWD/state RAILYARD_CONFIG=$PWD/railyard.conf PATH=$PWD/bin:$PATH TMPDIR=$PWD
touch "$RAILYARD_CONFIG"
install_diags bin

# measure NAME EXPECTED COMMAND...: appends its wall time and CPU time, if it prints that.
measure() {
    local TIMEFORMAT='%3R %3U %3S'
    { time "${@:3}" >printed 2>&1 || true; } 2>>"figures.$1"
    grep -q "$2" printed || { tail printed && exit 1; }
}

median() { sort -g | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'; }
wall() { cut -d' ' -f1 "figures.$1" | median; }
cpu() { awk '{ print $2 + $3 }' "figures.$1" | median; }

both_programs() {
    for rail in 0 1; do
        ibnetdiscover -C mlx5_$rail
        ibqueryerrors -C mlx5_$rail
    done
}

# Stores what each node would report of its ports in the dumps.
store_reports() {
    dumpxCATdb -p saved
    awk -F '[]["()]' '/^Ca/ { split($4, name, " "); getline; print name[1], substr(name[2], 6), $4, substr($6, 3) }' dump0 dump1 |
        jq -Rn '[inputs | split(" ")] | group_by(.[0]) | map(["railyard_rails", .[0][0], map({
            nic: "ib\(.[1])", interface: "ib\(.[1])", network: "rail\(.[1])", group: "10.2\(.[1]).0.0/16",
            adapter: "mlx5_\(.[1])", port: 1, state: "up", guid: "0x\(.[2])", lid: 7, width: 4, speed: "HDR",
            firmware: "20.43.1014", subnet_prefix: "0xfe80000000000000", sm_lid: 1, sm_guid: "0x0002c90300000001",
            switch_guid: "0x\(.[3])", switch_port: 1, good_subnet_prefix: "0xfe80000000000000",
            good_sm_guid: "0x0002c90300000001", good_switch_guid: "0x\(.[3])", rate: 200, cabling: "right",
            read_at_ms: 1790000000000, errors: {}})]) | {version: 1, state: ., host_keys: []}' >saved/x_teal-railyard.json
    restorexCATdb -p saved
}

build_cluster 2 25 20 10
for rail in 0 1; do
    start_fabric $rail -N 4096 -S 512 -P 32768
    start_manager $rail
done
for ((round = 0; round < rounds; round++)); do
    measure programs 'Summary: 1090 nodes checked' both_programs
    measure sweep 'rail1: 1000 of 1000 nodes healthy' railyard fabric
done
stop_fabrics

rm -r state
build_cluster 25 20 20 10 2
write_dumps
store_reports
for ((round = 0; round < rounds; round++)); do
    measure one 'rail0: 10000 of 10000' railyard fabric --topology dump0
done
for ((round = 0; round < rounds; round++)); do
    measure two 'rail1: 10000 of 10000' railyard fabric --topology dump0 --topology dump1
done

echo 'two rails of 1,000 simulated nodes, wall time'
printf '%-48s %6.2f s\n' 'ibnetdiscover and ibqueryerrors' "$(wall programs)"
printf '%-48s %6.2f s %6.2f of those\n' 'railyard fabric' "$(wall sweep)" "$(awk "BEGIN { print $(wall sweep) / $(wall programs) }")"
echo 'saved dumps of 10,000 nodes that have reported their rails, compared with the last and stored, CPU time'
printf '%-48s %6.2f s\n' 'one rail' "$(cpu one)" 'two rails' "$(cpu two)"
