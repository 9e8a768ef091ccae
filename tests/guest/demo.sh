#!/bin/bash
# What ./dev demo shows.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
skip() { echo "demo: cannot build the guest: $*" >&2 && exit 1; }
in_guest || echo 'Booting an emulated node with two simulated InfiniBand ports...'
enter_guest openssh-server
set -e
export RAILYARD_STATE=/run/railyard RAILYARD_CONFIG=/dev/null
exec 2>&1

say() { printf '\n# %s\n' "$*"; }
show() { echo "\$ $*" && "$@"; }
mkdef() { echo "\$ mkdef $*" && command mkdef "$@"; }

timed_run() {
    local began=${EPOCHREALTIME/./}
    echo '$ updatenode crest4 confignics'
    mgmt updatenode crest4 confignics
    milliseconds=$(((${EPOCHREALTIME/./} - began) / 1000))
}

with_peer
start_sshd

say 'Define two networks and a node.'
define_crest4
echo '$ lsdef crest4 | grep nic'
lsdef crest4 | grep nic

say 'The first run sends the node program over SSH and brings up both rails.'
timed_run
first=$milliseconds

say 'A peer answers on each rail.'
reaches -I ib0 10.36.227.1
reaches -I ib1 10.36.227.129
show ping -c1 -I ib0 10.36.227.1 | sed -n '1p; 3p'
show ping -c1 -I ib1 10.36.227.129 | sed -n '1p; 3p'

say 'The second run changes nothing.'
timed_run

say "First run: $first ms. Second run: $milliseconds ms. Both ends ran on one emulated CPU."

say 'Somebody swaps the two cables. Both links are up, but no packet reaches the peer.'
swap_cables
show ping -c1 -W1 -I ib0 10.36.227.1 | sed -n '1p; /transmitted/p'

say 'Railyard says what has happened.'
echo '$ railyard status --live'
mgmt railyard status --live | tee /run/status
grep -q 'ib0 and ib1 are swapped' /run/status
