#!/bin/bash
# Runs on 1,000 nodes and on 10,000, then 150 and 1,500 diskless ones that boot at once: time must grow in step,
# and memory stay under 300 MB. BENCH_SIZES and BENCH_BOOTS give other sizes.
# The nodes are addresses on a few hosts with real sshd, known by name in /etc/hosts and in a hashed
# known_hosts.
# shellcheck source=../cluster/lib.sh
. "$(dirname "$0")/../cluster/lib.sh"
# shellcheck source=../boot/lib.sh
. "$TESTS_DIR/boot/lib.sh"
enter_cluster 16 socat swtpm
set -e
mkdir /run/bench && cd /run/bench
export RAILYARD_CONFIG=$PWD/railyard.conf
cp /etc/hosts hosts

# For booting nodes, each login gets a host as the image makes it, with the TPM of its address.
cat >fresh-node <<'END'
#!/bin/sh
mkdir -p /var/lib/railyard-node /run/railyard-node /run/layers
exec unshare --mount --uts --pid --fork --mount-proc sh -ec 'set -- $SSH_CONNECTION
    mount -t tmpfs -o mode=700 tmpfs /var/lib/railyard-node
    mount -t tmpfs -o mode=755 tmpfs /run/railyard-node
    mount -t tmpfs tmpfs /run/layers
    mkdir -p /run/tpms/$3
    cp -a /run/etc /run/layers/etc
    mount --bind /run/layers/etc /etc
    mount --bind /run/boot_id /proc/sys/kernel/random/boot_id
    /usr/local/bin/tpm_device /run/layers/tpm /run/tpms/$3 </dev/null >/dev/null 2>&1 &
    until [ -L /run/layers/tpm ]; do sleep 0.05; done
    eval "$SSH_ORIGINAL_COMMAND"'
END'
#!/bin/sh
mkdir -p /var/lib/railyard-node /run/railyard-node
exec unshare --mount sh -ec 'mount -t tmpfs -o mode=700 tmpfs /var/lib/railyard-node
    mount -t tmpfs -o mode=755 tmpfs /run/railyard-node; eval "$SSH_ORIGINAL_COMMAND"'
END

# A node's own call cannot choose its address, so socat makes it, for each address on the input.
cat >call-from <<'END'
#!/bin/sh
call="railyard-boot 1 $(cat /run/boot_id)"
while read -r address; do
    until [ "$(echo "$call" | socat -t 60 - "TCP:10.99.0.1:3003,bind=$address:900,reuseaddr")" = taken ]; do
        sleep 1
    done &
done
wait
END

mkdir -p image/rootimg/etc/ssh
ssh-keygen -q -t ed25519 -N '' -f image/rootimg/etc/ssh/ssh_host_ed25519_key

# Host I answers for all of 10.(100+I).0.0/16, and drops no connection for being one of many.
for ((i = 1; i <= node_count; i++)); do
    ip route add "10.$((100 + i)).0.0/16" via "10.99.1.$((i + 1))"
    ip -n "n$i" route add local "10.$((100 + i)).0.0/16" dev lo
    root=$(root_of "n$i")
    install fresh-node call-from "$(dirname "$(command -v railyard)" | sed 's|/stage/.*||')/boot/tpm_device" "$root/usr/local/bin"
    mkdir "$root/run/etc"
    cp -a "$root"/etc/{passwd,group,shadow,ssh,nsswitch.conf,ld.so.cache} "$root/run/etc"
    cp -p image/rootimg/etc/ssh/* "$root/run/etc/ssh"
    ln -s /run/layers/tpm "$root/dev/tpmrm0"
    sshd=(/usr/sbin/sshd -o PidFile=none -o MaxStartups=1000 -o LoginGraceTime=0)
    on "n$i" "${sshd[@]}" -p 2200
    on "n$i" "${sshd[@]}" -p 2201 -h /run/etc/ssh/ssh_host_ed25519_key -o ForceCommand=/usr/local/bin/fresh-node
done

# make_cluster NODES PORT
make_cluster() {
    export RAILYARD_STATE=$PWD/state.$1.$2
    settings "port = $2; connect_timeout = 120; host_keys = \"strict\";"
    awk -v nodes="$1" -v port="$2" -v hosts="$node_count" '{ key[NR - 1] = $2 " " $3 } END {
        for (i = 1; i <= nodes; i++) {
            printf "10.%d.%d.%d c%d\n", 101 + i % hosts, i / 250, i % 250 + 1, i >"names"
            print "[c" i "]:" port, key[i % hosts]
        } }' /run/ssh-as-found/known_hosts >/root/.ssh/known_hosts
    ssh-keygen -q -H -f /root/.ssh/known_hosts &>/dev/null
    cat hosts names >/etc/hosts
    mkdef "c[1-$1]" groups=all >/dev/null
}

# row TITLE: from "WALL USER SYSTEM KIB" on the input.
row() {
    awk -v title="$1" -v nodes="$size" '{ printf "  %-32s %6d %8.1f %13.2f %12.2f %6.0f\n",
        title, nodes, $1, $1 * 1000 / nodes, ($2 + $3) * 1000 / nodes, $4 / 1024 }'
}

# measure TITLE COMMAND...
measure() {
    /usr/bin/time -o usage -f '%e %U %S %M' "${@:2}" >log 2>&1 || { tail log && exit 1; }
    row "$1" <usage
}

# Each node gets the default postscripts, a synced file and a password.
define_diskless() {
    echo 'the munge key' >munge.key
    echo "$PWD/munge.key -> /etc/munge/munge.key" >synclist
    make_image compute "$PWD/image" "synclists=$PWD/synclist"
    railyard prepare-image compute
    chdef -t site master=10.99.0.1
    chdef -t group all provmethod=compute postscripts=syslog,remoteshell,syncfiles
    chtab key=system,username=root passwd.password='correct horse'
    rm /root/.ssh/known_hosts
    railyard approve all
}

# boot_all TITLE PROOF PROGRAM: the image has that node program.
boot_all() {
    local i server callers=()
    for ((i = 1; i <= node_count; i++)); do
        cat /proc/sys/kernel/random/uuid >"$(root_of "n$i")/run/boot_id"
        install -D "$3" "$(root_of "n$i")/usr/local/sbin/railyard-node"
    done
    /usr/bin/time -o usage -f '%e %U %S %M' railyard serve &>log &
    server=$!
    until grep -q listening log; do sleep 0.05; done
    for ((i = 1; i <= node_count; i++)); do
        grep -o "^10\.$((100 + i))\.[0-9.]*" names | on "n$i" /usr/local/bin/call-from &
        callers+=($!)
    done
    wait "${callers[@]}"
    until (($(grep -c ': run ' log) >= size)); do sleep 0.2; done
    pkill -P "$server"
    wait "$server"
    [[ $(railyard status --json | jq -r '.status + " " + .proof' | grep -cx "booted $2") == "$size" ]] || { tail log && exit 1; }
    row "$1" <usage
}

printf '  %-32s %6s %8s %13s %12s %6s\n' '' nodes 'wall s' 'wall ms/node' 'CPU ms/node' MiB
for size in ${BENCH_SIZES-1000 10000}; do
    make_cluster "$size" 2200
    measure 'xdsh --fold hostname, first' xdsh all --fold hostname
    updatenode "c[1-$node_count]" configib &>/dev/null
    measure 'updatenode configib --fold' updatenode all configib --fold
done
for size in ${BENCH_BOOTS-150 1500}; do
    make_cluster "$size" 2201
    define_diskless &>log || { tail log && exit 1; }
    boot_all 'serve, enrolling the TPMs' approval "$(command -v railyard-node)"
    boot_all 'serve, a later boot' tpm "$(command -v railyard-node)"
    ((size > 150)) || boot_all 'serve, image of another release' tpm /bin/true
done
