#!/bin/bash
# CPU time and memory of the daily commands on a large cluster, with the commands on PATH.
# BENCH_NODES='10000 100000' sets the sizes. A figure is the median of five runs.
set -euo pipefail
export LC_ALL=C
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export RAILYARD_STATE=$work/state RAILYARD_CONFIG=$work/railyard.conf
echo "hosts_file = \"$work/hosts\";" >"$RAILYARD_CONFIG"

define_cluster() {
    rm -rf state saved
    chdef -t site domain=hpc.test "installdir=$work"
    mkdef -t network admin net=10.0.0.0 mask=255.240.0.0
    mkdef -t network rail0 net=10.16.0.0 mask=255.240.0.0
    mkdef -t network rail1 net=10.32.0.0 mask=255.240.0.0
    cp -a state networks-only
    mkdef "cn[000001-$(printf %06d "$1")]" groups=compute,all
    # shellcheck disable=SC2016
    local rule='|cn(\d+)|10.(%d+$1/64000).($1/250%%256).($1%%250+1)|'
    # shellcheck disable=SC2059
    chdef -t group compute "ip=$(printf "${rule/\\/\\\\}" 0)" \
        "nicips.ib0=$(printf "${rule/\\/\\\\}" 16)" "nicips.ib1=$(printf "${rule/\\/\\\\}" 32)" \
        nicnetworks.ib0=rail0 nicnetworks.ib1=rail1 nictypes.ib0=infiniband nictypes.ib1=infiniband \
        nichostnamesuffixes.ib0=-ib0 nichostnamesuffixes.ib1=-ib1 \
        os=rocky9 arch=x86_64 netboot=xnba postbootscripts=confignics
    lsdef all -z >stanzas
    cp -a state saved
}

# measure BUDGET-MS-FOR-10000 STATE COMMAND...: each run starts from a copy of that state.
measure() {
    local budget=$1 start=$2 TIMEFORMAT='%3U %3S' milliseconds
    shift 2
    reset() { rm -rf state hosts && cp -a "$start" state; }
    milliseconds=$(for _ in 1 2 3 4 5; do
        reset
        { time "$@" <stanzas >output 2>errors; } 2>&1 || { cat errors >&2 && exit 1; }
    done | awk '{ print ($1 + $2) * 1000 }' | sort -n | sed -n 3p)
    reset
    command time -f %M -o memory "$@" <stanzas >output 2>errors
    [[ $* == 'lsdef cn'* ]] || budget=$((budget * nodes / 10000))
    printf '%-42s %7d %9d %5d\n' "$*" "$milliseconds" "$budget" $(($(<memory) / 1024))
}

for nodes in ${BENCH_NODES:-10000 100000}; do
    rm -rf networks-only
    define_cluster "$nodes" >/dev/null
    printf '\n%-42s %7s %9s %5s\n' "$nodes nodes" 'CPU ms' 'budget ms' MB
    measure 7 saved lsdef cn000042
    measure 150 saved lsdef -l
    measure 100 saved lsdef all -i nicips.ib0 -c
    measure 140 saved chdef all os=alma9
    measure 140 saved chdef all -p groups=new
    measure 140 saved chdef all nicextraparams.ib0=MTU=2044
    measure 300 saved makehosts
    measure 1000 saved railyard check
    measure 1000 networks-only mkdef -z
done
