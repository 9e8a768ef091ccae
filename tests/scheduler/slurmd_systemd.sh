#!/bin/bash
# The mends that configcgroup names for a node with systemd, each tried on the real slurmd.
# shellcheck source=slurmd_lib.sh
. "$(dirname "$0")/slurmd_lib.sh"

# The rig has no option for the kernel's command line, so a wrapper of QEMU adds to it.
boot_with() {
    local folder result=0
    folder=$(mktemp -d)
    cat >"$folder/qemu-system-x86_64" <<END
#!/bin/bash
exec $(command -v qemu-system-x86_64) "\${@/#console=/$1 console=}"
END
    chmod +x "$folder"/*
    PATH=$folder:$PATH boot_guest "$slurm_packages systemd dbus" --systemd || result=$?
    rm -r "$folder"
    return $result
}

if ! in_guest; then
    boot_with systemd.unified_cgroup_hierarchy=1 && boot_with systemd.unified_cgroup_hierarchy=0
    exit
fi
prepare_slurm

if grep -q unified_cgroup_hierarchy=0 /proc/cmdline; then
    test_after_a_boot_with_cgroup_v1_the_plugin_is_not_needed() {
        rm "$plugins/cgroup_v2.so"
        echo CgroupPlugin=cgroup/v2 >>/etc/slurm/cgroup.conf
        slurmd_dies_with 'cannot find cgroup plugin for cgroup/v2'
        succeeds configcgroup
        contains "$out" 'set CgroupPlugin in /etc/slurm/cgroup.conf: cgroup/v2 -> cgroup/v1'
        slurmd_starts
        changes_nothing
        job_limit_is memory.limit_in_bytes
    }
else
    test_with_dbus_started_nothing_else_is_needed() {
        systemctl stop dbus.socket dbus.service
        slurmd_dies_with 'cannot connect to dbus system daemon'
        fails configcgroup
        contains "$out" 'run: systemctl start dbus'
        lacks "$(</etc/slurm/cgroup.conf)" IgnoreSystemd
        getent passwd messagebus || useradd --system messagebus
        systemctl start dbus
        changes_nothing
        slurmd_starts
        job_limit_is memory.max
    }
fi

run_tests
