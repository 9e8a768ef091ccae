# shellcheck shell=bash
# Booting nodes that are namespaces. A reboot ends a node's Railyard processes, empties its /run and
# gives it another boot id. These nodes have no systemd; tests/boot/guest has.
# shellcheck source=../cluster/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../cluster/lib.sh"
# shellcheck source=lib.sh
. "$TESTS_DIR/boot/lib.sh"

node_program=/usr/local/sbin/railyard-node

power_cycle() {
    pkill -KILL --ns "${sshd_of[$1]}" --nslist pid -f 'railyard-node|sleep 600|sshd(-session)?: root' || true
    new_boot "$1"
}

new_boot() {
    local root
    root=$(root_of "$1")
    rm -rf "$root/run/railyard-node"
    cat /proc/sys/kernel/random/uuid >"$root/run/boot_id"
    ip -n "$1" -batch - <<<$'address flush dev eth1\nlink set eth1 down'
}

# Once, after enter_cluster.
prepare_nodes() {
    local node
    for node in "${!sshd_of[@]}"; do
        touch "$(root_of "$node")/run/boot_id"
        on "$node" mount --bind /run/boot_id /proc/sys/kernel/random/boot_id
    done
}

before_each() {
    local node
    define_nodes
    make_site
    scripts_folder=$PWD/postscripts
    chdef -t site master=10.99.0.1
    for node in "${!sshd_of[@]}"; do
        rm -rf "$(root_of "$node")"/{ran,go,etc/railyard,etc/systemd/system/{*/,}railyard-*,etc/systemd/system/xcatpost*}
        if ((node_count > 3)); then new_boot "$node"; else power_cycle "$node"; fi # pkill is slow in a crowd
    done
}

after_each() {
    stop_all
    tail -n 20 server.log 2>/dev/null || true
}

set_up() { updatenode "$1" setuppostbootscripts >/dev/null; }
boot() { on "$1" env -i timeout 120 $node_program boot "${@:2}"; }
ran() { xargs <"$(root_of "$1")/ran"; }
has_run() { [[ " $(ran "$1") " == *" $2 "* ]]; }
mark() { cut -d' ' -f2 "$(root_of "$1")/run/railyard-node/$2"; }
last_run() { railyard status "$1" --json | jq .last_run.id; }
record_of() { railyard runs "$(last_run "$1")" --json; }

# boot_until NODE SCRIPT: boots it, and cuts the power once that script is at work.
boot_until() {
    : >>"$(root_of "$1")/ran"
    local before
    before=$(grep -c "^$2$" "$(root_of "$1")/ran" || true)
    boot "$1" &
    # shellcheck disable=SC2016  # awk's
    soon awk -v name="$2" -v before="$before" '$0 == name { n++ } END { exit n <= before }' "$(root_of "$1")/ran"
    soon is_running "$1" "$2"
    power_cycle "$1"
    wait $! || true
}
