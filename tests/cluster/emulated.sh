#!/bin/bash
# A cluster of three architectures, from the builds that ./dev cross has left in $CROSS_BUILDS.
# n1 is native. n2 and n3 have another machine's uname, and start its programs through qemu-user.
# shellcheck source=machines_lib.sh
. "$(dirname "$0")/machines_lib.sh"
enter_cluster 3

declare -A machine_of=([n2]=aarch64 [n3]=ppc64le)
declare -A triplet_of=([aarch64]=aarch64-linux-gnu [ppc64le]=powerpc64le-linux-gnu)
declare -A elf_number_of=([aarch64]='\xb7' [ppc64le]='\x15')

# Only in a user namespace is binfmt_misc not the host's; before Linux 6.7 it cannot be had there.
unshare --map-root-user --mount mount -t binfmt_misc none /mnt ||
    skip 'this kernel has no binfmt_misc for a user namespace'

has_own_users() { [[ $(readlink "/proc/$1/ns/user") != "$(readlink /proc/self/ns/user)" ]]; }
holder_on() { pgrep --ns "${sshd_of[$1]}" --nslist pid -fx 'sleep 1d'; }

# emulate NODE: moves its links and sshd to new namespaces, which have a handler for its machine.
emulate() {
    local node=$1 machine=${machine_of[$1]} holder link
    cp "$CROSS_BUILDS/$machine/emulator" "$(root_of "$node")/usr/bin/emulator"
    cp --remove-destination "$CROSS_BUILDS/$machine/sysroot/bin/busybox" "$(root_of "$node")/usr/bin/uname"
    on "$node" setsid --fork unshare --user --mount --net sleep 1d </dev/null &>/dev/null
    soon holder_on "$node"
    holder=$(holder_on "$node")
    has_own_users "$holder"
    echo '0 0 65536' | tee "/proc/$holder"/{uid_map,gid_map} >/dev/null
    for link in eth0 eth1 eth2; do ip -n "$node" link set $link netns "$holder"; done
    kill "${sshd_of[$node]}"
    sshd_of[$node]=$holder
    ip netns delete "$node"
    ip netns attach "$node" "$holder"
    ip -n "$node" -batch - <<END
link set lo up
address add 10.99.1.$((${node#n} + 1))/16 dev eth0
link set eth0 up
END
    on "$node" mount -t sysfs -o ro sysfs /sys
    on "$node" mount -t binfmt_misc none /mnt
    # The two bytes at offset 18 of an ELF file name its machine.
    on "$node" tee /mnt/register <<<":$machine:M:18:${elf_number_of[$machine]}\\x00::/usr/bin/emulator:"
    on "$node" /usr/sbin/sshd -E /var/log/sshd.log
    soon ssh "$node" true
}

set -e
for node in "${!machine_of[@]}"; do emulate "$node" >/dev/null; done
set +e

install_for() { make -s -C "$CROSS_BUILDS/$1" install DESTDIR="$WORK/installed" >/dev/null; }

before_each() {
    own_installation
    define_nodes
}

test_installing_adds_to_the_native_installation_and_changes_none_of_it() {
    local machine
    find installed -type f -exec sha256sum {} + >native
    for machine in "${machine_of[@]}"; do
        install_for "$machine"
        # It must load on kernels with 64 KiB pages too, and need no library.
        succeeds readelf -lW "$programs/$machine/railyard-node"
        equal "$(awk '$1 == "LOAD" { print $NF }' <<<"$out" | sort -u)" 0x10000
        lacks "$out" INTERP
    done
    sha256sum --quiet --check native
}

test_each_node_runs_its_own_machines_program() {
    local node logins
    install_for aarch64
    run updatenode all confignics --json
    equal "$status $(results)" '1 n1 changed,n2 changed,n3 failed'
    contains "$(cause_of n3)" 'there is no node program for this machine (ppc64le)'
    install_for ppc64le
    succeeds updatenode all confignics --json
    equal "$(results)" 'n1 unchanged,n2 unchanged,n3 changed'
    for node in "${!machine_of[@]}"; do
        equal "$(program_used_by "$node")" "$(hash_for "${machine_of[$node]}")"
        on n1 ping -c1 -W5 "10.50.0.${node#n}"
        logins=$(logins_on "$node")
        succeeds updatenode "$node" confignics --check
        equal "$(logins_on "$node")" $((logins + 1))
    done
}

test_scripts_and_files_arrive_byte_for_byte() {
    local node
    install_for aarch64
    install_for ppc64le
    make_site
    postscript show <<'END'
echo "$(uname -m) $1"
END
    succeeds updatenode n2,n3 $'show gr\303\274n' --json
    equal "$(jq -r '.scripts[0].output' <<<"$out" | sort | xargs)" $'aarch64 gr\303\274n ppc64le gr\303\274n'
    head -c 300000 /dev/urandom >$'data\377'
    succeeds xdcp all "$PWD/"$'data\377' /tmp/
    for node in n1 n2 n3; do cmp $'data\377' "$(root_of "$node")/tmp/"$'data\377'; done
}

test_a_disk_cloned_from_another_machine() {
    install_for aarch64
    install_for ppc64le
    succeeds updatenode n2 confignics
    cp -a "$(root_of n2)/var/lib/railyard-node" "$(root_of n3)/var/lib"
    succeeds updatenode n3 confignics
    equal "$(program_used_by n3)" "$(hash_for ppc64le)"
}

test_the_kit_builds_a_postscript_for_each_machine() {
    local node machine folder
    make_site
    for node in "${!machine_of[@]}"; do
        machine=${machine_of[$node]}
        install_for "$machine"
        folder=$(find "$WORK/installed" -path "*/${triplet_of[$machine]}/pkgconfig")
        # shellcheck disable=SC2046  # a list of words
        "${triplet_of[$machine]}-gcc" --sysroot="$CROSS_BUILDS/$machine/sysroot" -static \
            -o "postscripts/folders.$machine" "$TESTS_DIR/builtins/folders.c" \
            $(PKG_CONFIG_LIBDIR=$folder PKG_CONFIG_SYSROOT_DIR=$WORK/installed \
                pkg-config --cflags --libs railyard-postscript)
        succeeds updatenode "$node" "folders.$machine /srv/t" --json
        equal "$(results)" "$node changed"
        succeeds updatenode "$node" "folders.$machine /srv/t" --json
        equal "$(results)" "$node unchanged"
    done
    # On the native node, because under qemu-user posix_spawn cannot say why an exec has failed.
    fails updatenode n1 'folders.aarch64 /srv/t'
    contains "$out" 'it may be built for another machine'
}

run_tests
