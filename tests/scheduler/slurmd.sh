#!/bin/bash
# configcgroup against the real slurmd, on a node without systemd.
# shellcheck source=slurmd_lib.sh
. "$(dirname "$0")/slurmd_lib.sh"
in_guest || [[ ! ${TEST_FULL:-} ]] || bash "$TESTS_DIR/scheduler/slurmd_systemd.sh" || exit
enter_guest "$slurm_packages"

rm -rf /run/systemd/system
prepare_slurm

mount_v2() {
    ! mountpoint -q /sys/fs/cgroup || umount -R /sys/fs/cgroup
    mount -t cgroup2 none /sys/fs/cgroup
}

test_a_missing_plugin_is_named_and_limits_go_only_when_asked() {
    mount_v2
    rm "$plugins/cgroup_v2.so"
    cp -a /etc/slurm as-found
    slurmd_dies_with 'cannot find cgroup plugin for cgroup/v2'
    fails configcgroup
    contains "$out" "there is no cgroup_v2.so in $plugins; build Slurm with --enable-cgroupv2"
    contains "$out" 'add systemd.unified_cgroup_hierarchy=0 to the addkcmdline'
    diff -r as-found /etc/slurm
    succeeds configcgroup --allow-disable
    contains "$out" 'warning: jobs run without limits'
    slurmd_starts
    changes_nothing --allow-disable
}

test_without_dbus_slurmd_starts_after_the_script() {
    mount_v2
    slurmd_dies_with 'cannot connect to dbus system daemon'
    succeeds configcgroup --dry-run
    contains "$out" 'would set IgnoreSystemd in /etc/slurm/cgroup.conf'
    [[ ! -e /sys/fs/cgroup/system.slice ]] || fail 'the dry run made the slice'
    succeeds configcgroup
    equal "$(paste -sd, /etc/slurm/cgroup.conf)" "# The site's limits,ConstrainCores=yes,ConstrainRAMSpace=yes,IgnoreSystemd=yes"
    slurmd_starts
    changes_nothing
    job_limit_is memory.max
}

test_the_inventory_has_the_ports_of_the_real_driver() {
    local rate
    hardware ports=3 states=active,init,eth
    read -r rate _ </sys/class/infiniband/sim0/ports/1/rate
    succeeds railyard-node inventory --json
    contains "$out" '"gpus":[]'
    equal "$(jq -c '.scripts[0].subjects[0].rails | map([.adapter, .port, .state, (.rate | floor)])' <<<"$out")" \
        '[["sim0",1,"active",'"$rate"'],["sim0",2,"no subnet manager",0]]'
}

run_tests
