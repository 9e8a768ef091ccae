#!/bin/bash
# gpustubs on nodes that share one root, and who wins a name that is not xCAT's.
# shellcheck source=../cluster/lib.sh
. "$(dirname "$0")/../cluster/lib.sh"
enter_cluster 3
# shellcheck source=hardware.sh
. "$TESTS_DIR/scheduler/hardware.sh"

triplet=$(gcc -print-multiarch)
libraries=usr/lib/$triplet
shared=/run/minicluster/n1/tmp/shared

# A root with a C library and a program that calls dlopen. Every node's /tmp lies on one file system,
# so hard links give all of them the very same files.
build_root() {
    local file
    mkdir -p "$shared/$libraries" "$shared/etc"
    ln -s /usr/lib "$shared/lib"
    gcc -x c -o "$shared/load" - <<'END'
#include <dlfcn.h>
#include <stdio.h>
int main(int argc, char **argv) { return dlopen(argv[argc - 1], RTLD_NOW) ? 0 : puts(dlerror()) > 0; }
END
    for file in $(ldd "$shared/load" | grep -o '/[^ ]*'); do
        install -D "$file" "$shared/$([[ $file == /lib/* ]] && echo usr)$file"
    done
    echo 'placeholder for the driver' >"$shared/$libraries/libcuda.so.550.1"
    : >"$shared/$libraries/libnvidia-ml.so.550.1"
    ln -s libcuda.so.550.1 "$shared/$libraries/libcuda.so.1"
    echo 'INPUT(-lc)' | tee "$shared/$libraries"/{libsmall.a,libscript.so} >/dev/null
    touch "$shared/etc/gpu_libs_installed.flag"
}
build_root

before_each() {
    local node
    define_nodes
    make_site
    for node in n1 n2 n3; do
        pci_devices $node
        cp -al "$shared" "/run/minicluster/$node/tmp/jail"
    done
}

after_each() {
    local node mount
    for node in n1 n2 n3; do
        for mount in $(mounts_on $node); do on $node umount "$mount"; done
        on $node rm -rf /tmp/jail /dev/nvidia0
    done
}

mounts_on() { on "$1" findmnt -rn -o TARGET | grep '^/tmp/' | sort || true; }
loads() { on "$1" chroot /tmp/jail /load "$2"; }
link_cache() { on "$1" ldconfig -r /tmp/jail -X -C /etc/cache; }
fingerprint() { (cd "$shared" && stat -c '%n %s %y %a' "$libraries"/*); }

test_libraries_load_where_they_failed_and_other_nodes_see_no_change() {
    local before
    before=$(fingerprint)
    pci_devices n2 10de:2330:0302
    fails loads n1 libcuda.so.1
    contains "$out" 'file too short'
    run link_cache n1
    contains "$err" 'libnvidia-ml.so.550.1 is empty'
    lacks "$(on n1 ldconfig -p -C /tmp/jail/etc/cache)" libcuda

    succeeds updatenode n1,n2 'gpustubs /tmp/jail' --dry-run
    contains "$out" "n1: /tmp/jail: would mount the stub on $libraries/libcuda.so.550.1"
    equal "$(mounts_on n1)" ''
    succeeds updatenode n1,n2 'gpustubs /tmp/jail' --json
    equal "$(results)" 'n1 changed,n2 unchanged'
    contains "$out" 'this node has a GPU (NVIDIA 10de:2330)'
    equal "$(mounts_on n1)" "/tmp/jail/$libraries/libcuda.so.550.1
/tmp/jail/$libraries/libnvidia-ml.so.550.1"
    succeeds loads n1 libcuda.so.1
    succeeds loads n1 libnvidia-ml.so.550.1
    succeeds link_cache n1
    equal "$err" ''
    contains "$(on n1 ldconfig -p -C /tmp/jail/etc/cache)" libcuda.so.1
    fails on n1 touch "/tmp/jail/$libraries/libcuda.so.550.1"
    equal "$(mounts_on n2)$(mounts_on n3)" ''
    fails loads n3 libcuda.so.1

    succeeds updatenode n1,n2 'gpustubs /tmp/jail' --json
    equal "$(results)" 'n1 unchanged,n2 unchanged'
    equal "$(mounts_on n1 | wc -l)" 2
    succeeds updatenode n1 'gpustubs -r /tmp/jail'
    equal "$(mounts_on n1)" ''
    fails loads n1 libcuda.so.1
    equal "$(fingerprint)" "$before"
}

test_the_flag_is_awaited_until_the_deadline() {
    on n1 rm /tmp/jail/etc/gpu_libs_installed.flag
    fails updatenode n1 'gpustubs --wait 1 /tmp/jail'
    contains "$out" 'no GPU node has made etc/gpu_libs_installed.flag in /tmp/jail within 1 s'
    equal "$(mounts_on n1)" ''
    succeeds updatenode n1 'gpustubs /tmp/jail' --dry-run
    contains "$out" 'a run would wait for it'
    updatenode n1 'gpustubs /tmp/jail' >output &
    soon grep -q 'waiting up to 600 s' output
    on n1 touch /tmp/jail/etc/gpu_libs_installed.flag
    wait $!
    succeeds loads n1 libcuda.so.1
}

test_links_stay_inside_the_root_and_the_mounts_of_others_stay_on() {
    on n1 sh -ec "mkdir -p /tmp/outside /tmp/jail/tmp/outside; cd /tmp/jail
        touch /tmp/outside/libout.so.1 /tmp/outside/tiny tmp/outside/libin.so.1 tmp/outside/libtheirs.so.1
        mount --bind /tmp/outside/tiny tmp/outside/libtheirs.so.1
        ln -s /tmp/outside/libout.so.1 tmp/outside/liblink.so.1
        ln -s /tmp/outside absolute; ln -s ../../../tmp/outside relative; ln -s loop loop"
    succeeds updatenode n1 'gpustubs --libdir absolute /tmp/jail,gpustubs --libdir=relative /tmp/jail'
    equal "$(mounts_on n1)" $'/tmp/jail/tmp/outside/libin.so.1\n/tmp/jail/tmp/outside/libtheirs.so.1'
    succeeds updatenode n1 'gpustubs -r --libdir relative /tmp/jail'
    equal "$(mounts_on n1)" /tmp/jail/tmp/outside/libtheirs.so.1
    fails updatenode n1 'gpustubs --libdir loop /tmp/jail,gpustubs --libdir no /tmp/jail,gpustubs,gpustubs --wiat 1 /tmp/jail'
    contains "$out" 'Too many levels of symbolic links'
    contains "$out" '/tmp/jail has no directory no'
    contains "$out" 'give the shared root as a full path'
    contains "$out" 'did you mean --wait?'
}

test_a_display_is_no_gpu_but_a_device_file_is() {
    pci_devices n1 1a03:2000:0300 10de:22a3:0680
    on n2 touch /dev/nvidia0
    succeeds updatenode n1,n2 'gpustubs /tmp/jail' --json
    equal "$(results)" 'n1 changed,n2 unchanged'
    succeeds updatenode n2 'gpustubs --no-gpu /tmp/jail'
    succeeds loads n2 libcuda.so.1
}

test_the_file_of_a_site_wins_over_a_built_in_without_a_stock_name() {
    postscript gpustubs <<<'echo the site has its own'
    succeeds updatenode n1 'gpustubs /tmp/jail'
    contains "$out" 'the site has its own'
    lacks "$err" 'in place of'
    equal "$(mounts_on n1)" ''
    succeeds updatenode n1 'builtin:gpustubs /tmp/jail'
    succeeds loads n1 libcuda.so.1
    chdef n1 postscripts=gpustubs
    run railyard check
    lacks "$out$err" 'the built-in runs instead'
}

run_tests
