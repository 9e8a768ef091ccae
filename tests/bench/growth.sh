#!/bin/bash
# Every command that takes nodes, groups, networks, NICs or files, at a usual size and at ten times
# it. None may take over 15 times as long. A figure is the least wall time of three runs, or of one
# where the nodes are visited. BENCH_GROWTH=5 makes both sizes five times as large.
# shellcheck disable=SC2016,SC2317  # Railyard's expressions; the tables' functions are called by name
# shellcheck source=../cluster/lib.sh
. "$(dirname "$0")/../cluster/lib.sh"
# shellcheck source=../boot/lib.sh
. "$TESTS_DIR/boot/lib.sh"
enter_cluster 1 dnsmasq-base kea-dhcp4-server
use_packages_here
set -e
mkdir /run/bench && cd /run/bench
export RAILYARD_STATE=/run/bench/site/state RAILYARD_CONFIG=/run/bench/railyard.conf

# The one host answers for all of 10.101.0.0/16, and drops no connection for being one of many.
ip route add 10.101.0.0/16 via 10.99.1.2
ip -n n1 route add local 10.101.0.0/16 dev lo
on n1 /usr/sbin/sshd -p 2200 -o PidFile=none -o MaxStartups=1000 -o LoginGraceTime=0
echo "hosts_file = \"$PWD/site/hosts\"; dhcp = { file = \"$PWD/site/dhcp\"; };
    ssh = { port = 2200; connect_timeout = 120; };" >"$RAILYARD_CONFIG"

keep() { rm -rf kept && cp -a site kept; }

# measure COMMAND: that shell text, each time on a copy of the site as it was kept.
measure() {
    local round began took least=
    for ((round = 0; round < rounds; round++)); do
        rm -rf site && cp -a kept site
        began=${EPOCHREALTIME/./}
        eval "$1" >output 2>errors || { echo "$1 failed:" && tail -n 5 errors output && exit 1; } >&2
        took=$((${EPOCHREALTIME/./} - began))
        [[ $least ]] && ((least < took)) || least=$took
    done
    printf '%s\t%s\n' "$1" "$least" >>"times.$size"
}

# and_keep COMMAND: the later ones start from its result.
and_keep() { measure "$1" && keep; }

# table TITLE USUAL-SIZE FUNCTION
table() {
    local usual=$(($2 * ${BENCH_GROWTH:-1})) rounds=3 size
    [[ $3 =~ ${BENCH_ONLY:-.} ]] || return 0
    for size in $usual $((10 * usual)); do
        rm -rf site "times.$size" "$(root_of n1)"/{srv/t,xcatpost} && mkdir -p site install/postscripts
        chdef -t site master=10.99.0.1 domain=hpc.test "installdir=$PWD/install" "tftpdir=$PWD/site/tftp" \
            dhcpinterfaces=br0 >/dev/null
        keep
        "$3"
    done
    printf '\n%-58s %8s %8s %6s\n' "$1" "$usual: ms" "$size: ms" ratio
    paste "times.$usual" "times.$size" | awk -F '\t' '{
        printf "  %-56.56s %8.0f %8.0f %6.1f%s\n", $1, $2 / 1000, $4 / 1000, $4 / $2, ($4 > 15 * $2 ? "  OVER" : "") }'
}

# Each rack has 20 nodes, a static group, a dynamic group and a network.
definitions() {
    make_image compute "$PWD/image" >/dev/null && keep
    awk -v nodes="$size" 'BEGIN {
        for (r = 0; r < nodes / 20; r++) {
            printf "net%d:\n objtype=network\n net=10.%d.%d.0\n mask=255.255.255.0\n", r, 128 + r / 250, r % 250
            printf "rack%d:\n objtype=group\n rack=r%d\n", r, r
            printf "in%d:\n objtype=group\n grouptype=dynamic\n wherevals=rack==r%d::arch==x86_64\n", r, r
        }
        print "rail:\n objtype=network\n net=172.16.0.0\n mask=255.240.0.0"
        print "all:\n objtype=group\n arch=x86_64\n netboot=pxe\n provmethod=compute\n nictypes.ib0=infiniband"
        for (n = 0; n < nodes; n++) {
            r = int(n / 20)
            printf "c%d:\n objtype=node\n groups=rack%d,all\n ip=10.%d.%d.%d\n", n, r, 128 + r / 250, r % 250, n % 20 + 1
            printf " mac=02:00:00:%02x:%02x:%02x\n", n / 65536, n / 256 % 256, n % 256
            printf " nicips.ib0=172.%d.%d.%d\n", 16 + n / 62500, n / 250 % 250, n % 250 + 1
        } }' >stanzas
    seq -f c%.0f 0 2 $((size - 1)) >half
    awk -v nodes="$size" 'BEGIN { for (n = 0; n < nodes; n++) print "c" n ": rack " int(n / 20) }' >by-rack
    and_keep 'mkdef -z <stanzas'
    measure 'chdef -z <stanzas'
    measure 'lsdef -l'
    measure 'lsdef all -z'
    measure 'lsdef -w rack==r7'
    measure 'lsdef -t group -l'
    measure 'lsdef -t group -z >groups && chdef -z <groups'
    measure 'lsdef -t network -l'
    measure 'nodels all,-^half nodepos.rack'
    measure 'nodels "$(seq -s, -f in%.0f 0 $((size / 20 - 1)))"'
    measure 'chdef all os=alma9'
    measure 'chdef -t group all members=^half'
    measure 'chdef -t group all -n every'
    measure 'chdef -t network -o "$(seq -s, -f net%.0f 0 $((size / 20 - 1)))" mtu=9000'
    measure 'rmdef -t group "$(seq -s, -f rack%.0f 0 $((size / 20 - 1)))"'
    measure 'nodech all nodetype.os=alma9'
    measure 'nodegrpch all nodetype.os=alma9'
    measure 'nodeadd "new[1-$size]" groups=new'
    measure 'chtab ip=10.128.0.1 hosts.comments=first'
    measure 'tabdump hosts'
    measure 'tabgrep c7'
    measure 'gettab ip=10.128.0.1 hosts.node'
    measure 'xcoll <by-rack'
    measure 'xdshbak -c <by-rack'
    and_keep 'makehosts'
    measure 'makehosts -d all'
    measure 'chdef -t site dhcpbackend=kea && makedhcp -a --dry-run'
    and_keep 'makedhcp -a'
    measure 'makedhcp -q all'
    and_keep 'nodeset all osimage'
    measure 'nodeset all stat'
    measure 'nodeset all offline'
    measure 'railyard check'
    measure 'railyard status'
    measure 'railyard history'
    measure 'railyard undo'
    measure 'railyard history --prune 0'
    measure 'rmdef all'
    and_keep 'dumpxCATdb -p site/dump'
    measure 'tabrestore site/dump/hosts.csv'
    measure 'rm -r site/state && restorexCATdb -p site/dump'
}

nics() {
    mkdef -t network vlans net=10.128.0.0 mask=/9 >/dev/null && keep
    awk -v nics="$size" 'BEGIN {
        print "n1:\n objtype=node\n groups=all\n ip=10.101.0.1"
        for (i = 1; i <= nics; i++) {
            printf " nicips.v%d=10.128.%d.%d\n nictypes.v%d=vlan\n", i, i / 250, i % 250 + 1, i
            printf " nicdevices.v%d=eth%d\n nichostnamesuffixes.v%d=-s%d\n", i, i, i, i
        } }' >stanzas
    and_keep 'mkdef -z <stanzas'
    measure 'lsdef n1'
    measure 'chdef n1 nicips.v1=10.129.0.1'
    measure 'makehosts'
    measure 'railyard check || true'
    measure 'railyard status'
    measure 'xdsh n1 true'
}

files() {
    rounds=1
    mkdef n1 groups=all ip=10.101.0.1 >/dev/null
    mkdef -t osimage disk imagetype=linux provmethod=install "synclists=$PWD/list" >/dev/null
    chdef n1 provmethod=disk postscripts=syncfiles >/dev/null
    mkdef -t network management net=10.101.0.0 mask=/16 >/dev/null
    updatenode n1 confignetwork --dry-run &>/dev/null && keep # it has the node program now
    rm -rf sources && mkdir sources
    awk -v files="$size" -v here="$PWD" 'BEGIN { for (i = 0; i < files; i++) {
        print i >("sources/" i); close("sources/" i); print here "/sources/" i " -> /srv/t/listed/" i } }' >list
    measure 'railyard check'
    measure 'updatenode n1 -F --dry-run'
    and_keep 'updatenode n1 -F'
    measure 'xdcp n1 -F list'
    measure 'xdcp n1 -R sources /srv/t/tree'
    measure 'xdcp n1 -P -R /srv/t/tree site'
    cp -r sources install/postscripts && printf '#!/bin/sh\n' >install/postscripts/job
    measure 'updatenode n1 job'
    rm -r install/postscripts/sources
}

# A hashed known_hosts has them all, and a synclist has a line for each.
visits() {
    rounds=1
    mkdef "c[1-$size]" groups=all 'ip=|10.101.($1/250).($1%250+1)|' >/dev/null && keep
    seq -f "[c%.0f]:2200 $(cut -d' ' -f2,3 /run/ssh-as-found/known_hosts | head -n 1)" "$size" >/root/.ssh/known_hosts
    ssh-keygen -q -H -f /root/.ssh/known_hosts &>/dev/null
    seq -f "$RAILYARD_CONFIG -> (c%.0f) /srv/t/own" "$size" >list
    measure 'psh all true'
    # It connects to all nodes at once, and the one sshd queues only 128, so it gets a closed port.
    echo 'ssh = { port = 2201; };' >closed
    measure 'RAILYARD_CONFIG=closed nodestat all'
    measure 'xdcp all -F list --dry-run'
    measure 'railyard release all --dry-run'
    measure 'makeknownhosts all' # This is last, since it replaces the hashed lines.
    measure 'railyard status --live'
    and_keep 'railyard resources || true'
    measure 'railyard fit all --cached --cpus 1'
    and_keep 'updatenode all configib --fold'
    and_keep '! xdsh all --fold false'
    measure 'railyard runs last'
    measure 'railyard diagnose'
    measure 'railyard status'
    measure '! xdsh --retry false'
}

table 'Nodes, with a network and two groups for every 20' 1000 definitions
table 'NICs of a node' 240 nics
table 'Files' 4000 files
table 'Nodes that are visited' 60 visits
