# shellcheck shell=bash
# Simulates each rail with ibsim and a real opensm, in a minicluster.
# shellcheck source=../cluster/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../cluster/lib.sh"
# shellcheck source=lib.sh
. "$TESTS_DIR/fabric/lib.sh"

sim_packages=(ibsim-utils opensm infiniband-diags)
if [[ ! ${SIM_LAYER:-} ]]; then
    SIM_LAYER=$("$TESTS_DIR/rigs/unpack" "${sim_packages[@]}") || skip 'cannot fetch ibsim'
    export SIM_LAYER
fi
enter_cluster 1 "${sim_packages[@]}"
simulators=() managers=() consoles=() sim_prefix=()

# install_diags DIRECTORY: the programs of infiniband-diags, as n1 would run them.
install_diags() {
    local name
    for name in ibstat ibnetdiscover sminfo ibqueryerrors perfquery opensm; do
        install -D "$TESTS_DIR/rigs/ibsim-diags" "$1/$name"
    done
}

start_manager() {
    mkdir -p "opensm$1"
    OSM_CACHE_DIR=$PWD/opensm$1 OSM_TMP_DIR=$PWD/opensm$1 "${sim_prefix[@]}" \
        opensm -C "mlx5_$1" --sweep 0 -d2 -f "$PWD/opensm$1/log" -e "${@:2}" >/dev/null &
    managers[$1]=$!
    soon grep -q 'SUBNET UP' "opensm$1/log"
}

stop_manager() {
    kill -KILL "${managers[$1]}"
    wait "${managers[$1]}" 2>/dev/null || true
    unset "managers[$1]"
}

# start_fabric RAIL [IBSIM-OPTION]...: from the file cablesRAIL, without a subnet manager.
start_fabric() {
    local console
    fattree dump <"cables$1" >"net$1"
    mkfifo "console$1"
    exec {console}<>"console$1"
    IBSIM_SOCKNAME=rail$1 LD_LIBRARY_PATH=$SIM_LAYER/usr/lib/x86_64-linux-gnu "${sim_prefix[@]}" \
        "$SIM_LAYER/usr/bin/ibsim" -s "${@:2}" "net$1" <&"$console" >"ibsim$1.log" 2>&1 &
    simulators[$1]=$! consoles[$1]=$console
    soon grep -q 'sim>' "ibsim$1.log"
}

prompts() { grep -o 'sim>' "ibsim$1.log" | wc -l; }
has_more_prompts() { (($(prompts "$1") > $2)); }

# tell RAIL COMMAND NAME [REST]: types a command about that device at the simulator's console.
tell() {
    local before id
    before=$(prompts "$1")
    id=$(grep -E "^(Switch|Ca).*# \"$3\"" "net$1" | cut -d'"' -f2)
    echo "$2 \"$id\"${4:-}" >&"${consoles[$1]}"
    soon has_more_prompts "$1" "$before"
}

stop_fabrics() {
    kill -KILL "${managers[@]}" "${simulators[@]}" || true
    wait 2>/dev/null
}
