# shellcheck shell=bash
# Helpers that look at the links of the current network namespace.

# addresses LINK: its global addresses, sorted, on one line.
addresses() {
    local words found=()
    while read -ra words; do found+=("${words[3]}"); done < <(ip -o address show dev "$1" scope global | sort -k4)
    echo "${found[*]}"
}

# link_has LINK FILE VALUE, for the files of /sys/class/net.
link_has() { equal "$(<"/sys/class/net/$1/$2")" "$3"; }

is_settled() { [[ ! $(ip -o address show tentative) ]]; }

# mark_events WORD: an event of our own, which shows that the monitor has seen all before it.
mark_events() {
    ip rule add priority "$1" table 7 && ip rule delete priority "$1" table 7
    grep -q "^Deleted $1:" "$WORK/.events"
}

# watched COMMAND...: as "run", and keeps in $events what netlink told meanwhile.
watched() {
    local monitor
    soon is_settled
    ip -o monitor link address route rule >"$WORK/.events" &
    monitor=$!
    soon mark_events 7001
    run "$@"
    soon mark_events 7002
    kill $monitor
    events=$(sed -e '/^\(Deleted \)\{0,1\}700[12]:/d' "$WORK/.events")
}

# changes_nothing COMMAND...: it succeeds, says so, and neither netlink nor the ledger shows a change.
changes_nothing() {
    local before
    before=$(stat -c '%i %y' /var/lib/railyard-node/ledger.json)
    watched "$@"
    # shellcheck disable=SC2154  # set by run
    equal "$status" 0 && contains "$out" ': unchanged: ' && lacks "$out" ': changed: '
    equal "$events" ''
    equal "$(stat -c '%i %y' /var/lib/railyard-node/ledger.json)" "$before"
}
