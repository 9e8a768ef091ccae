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

# The kernel acts on a change of carrier up to a second later, and only then starts IPv6 on the link.
is_settled() {
    ! ip -o link | grep -qE 'LOWER_UP.* state (LOWERLAYER)?DOWN|MASTER.*LOWER_UP.* state UNKNOWN|NO-CARRIER.* state UP' &&
        [[ ! $(ip -o address show tentative) ]]
}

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

# Everything that a definition can set, in a form that does not depend on the order of its making.
network_state() {
    {
        ip -j -d link
        ip -j address show scope global
        ip -j route show table all
        ip -j -6 route show table all
        ip -j rule
        ip -j -6 rule
    } | jq -rs '
        (.[0][] | [.ifname, .mtu, .master, (.flags | any(. == "UP")), .link, (.linkinfo.info_data // {} |
            .mode, .pkey, .id, .miimon, .xmit_hash_policy, .primary)] | tostring),
        (.[1][] | .ifname as $link | .addr_info[] | select(.local) | "\($link) \(.local)/\(.prefixlen)"),
        (.[2, 3][] | select(.table != "local" and .protocol != "kernel") |
            [.dst, .gateway, .dev, .table, .metric] | tostring),
        (.[4, 5][] | [.priority, .src, .table] | tostring)' | sort -u
    grep -v '^0$' /proc/sys/net/ipv4/conf/*/{arp_ignore,arp_announce,rp_filter} || true
}
