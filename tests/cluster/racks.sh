# shellcheck shell=bash
# A cluster with the service nodes n1 and n2. The others are on a network that only those two reach:
# the odd ones behind n1, the even ones behind n2.
# shellcheck source=lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# The processes of a service node that serve connections.
connections_on() { pgrep --ns "${sshd_of[$1]}" --nslist pid -f '^sshd(-session)?: root'; }

make_racks() {
    local node
    define_nodes
    make_site
    for node in "${!sshd_of[@]}"; do
        ip -n "$node" -batch - <<<"address add 10.60.0.${node#n}/16 dev eth1"$'\nlink set eth1 up'
        ip -n "$node" address flush dev eth2
        ((${node#n} < 3)) || chdef "$node" -p groups=inner
    done
    # shellcheck disable=SC2016  # Railyard's expressions
    chdef inner 'ip=|10.60.0.($1)|' 'servicenode=|n(\d+)|n(2-$1%2)|' nicips.eth1= nictypes.eth1= \
        'nicips.eth2=|10.50.0.($1)|' nictypes.eth2=ethernet
}
