#!/bin/bash
# A guest with a disk under real systemd: the race at start-up, the server down, and a real reboot.
# shellcheck source=guest/lib.sh
. "$(dirname "$0")/guest/lib.sh"
enter_boot_rig

boot_disk() {
    power_on -kernel "$kernel/vmlinux" -initrd /run/initrd.cpio -append "$kernel_options $*" \
        -drive file=disk,format=raw,if=virtio,cache=unsafe
}

# The guest as an installer leaves it, set up by updatenode.
before_each() {
    define_guest
    cp -a $template root
    mkdir -m 700 root/root/.ssh
    cp $HOME/.ssh/id_ed25519.pub root/root/.ssh/authorized_keys
    ssh-keygen -q -t ed25519 -N '' -f root/etc/ssh/ssh_host_ed25519_key
    mke2fs -q -t ext4 -d root disk 128M
    chdef -t site runbootscripts=yes
    boot_script services 'systemctl start slurmd monitor'
    chdef n1 postscripts=confignetwork,setuppostbootscripts postbootscripts=services
    start_dnsmasq
    boot_disk
    eventually grep -q 'Startup finished' console
    eventually inside 'grep -q ACTIVE /sys/class/infiniband/sim0/ports/2/state'
}

cut_power() {
    inside 'rm -f /ran; sync'
    power_off
}

# Seconds for openibd's start, then for the ports to appear, then for the subnet manager.
timing() {
    RANDOM=$1
    echo "t_start=$((3 + RANDOM % 9)).$((RANDOM % 10)) t_ports=$((RANDOM % 8)).$((RANDOM % 10)) t_manager=$((RANDOM % 20)).$((RANDOM % 10))"
}

test_late_rails_no_server_and_a_reboot() {
    boot_script fwreboot 'reboot; sleep 600'
    boot_script after
    updatenode n1 -P
    eventually grep -q 'monitor saw' console
    fails updatenode n1 fwreboot,after
    eventually is_off
    boot_disk t_start=5 t_ports=1 t_manager=2
    comes_up_configured 'fwreboot after services'
    contains "$(<console)" 'continuing without the server'
    start_server
    eventually has_status n1 booted
    contains "$(railyard runs last)" 'it rebooted the node, and is not run again'

    inside 'echo init >/sys/class/infiniband/sim0/ports/2/sim/state'
    soon sh -c 'railyard status --live | grep "ib0 up 100 Gb/s, ib1 no subnet manager"'
    contains "$(railyard status)" 'ib0 up 100 Gb/s, ib1 up 100 Gb/s'
}

if [[ ${TEST_FULL:-} ]]; then
    test_a_dozen_timings() {
        local seed run=1
        updatenode n1 -P
        cut_power
        start_server
        for seed in ${TEST_SEEDS:-$(seq 12)}; do
            boot_disk "$(timing "$seed")"
            comes_up_configured services
            eventually grep -q ": run $((++run)): changed" server.log
            soon has_status n1 booted
            echo "# seed $seed: $(timing "$seed"); $(grep -c 'openibd is starting' console) wait for openibd" >&4
            power_off
        done
    }

    # The script ends long before the subnet manager comes.
    test_rails_that_a_script_configures_are_awaited() {
        boot_script rails 'until ip link set ib0 up && ip link set ib1 up; do sleep 0.2; done' \
            'ip address add 10.20.0.1/16 dev ib0 && ip address add 10.21.0.1/16 dev ib1 || true'
        chdef n1 postscripts=setuppostbootscripts postbootscripts=rails,services
        updatenode n1 -P
        cut_power
        start_server
        boot_disk t_start=3 t_ports=1 t_manager=40
        comes_up_configured 'rails services'
    }

    test_swapped_cables_fail_a_boot_with_and_without_the_server() {
        updatenode n1 -P
        cut_power
        boot_disk cables=swapped
        eventually grep -q 'ib0 and ib1 are swapped' console
        # From here on only the server knows where the rails belong, as for a diskless node.
        eventually inside 'rm /var/lib/railyard-node/fabrics.json'
        start_server
        eventually has_status n1 failed
        contains "$(<server.log)" 'ib0 and ib1 are swapped'
        soon sh -c 'railyard status | grep "ib0 swapped"'
        equal "$(inside 'systemctl is-active railyard-ready.target; ls /run/slurmd.saw 2>/dev/null')" inactive
        inside 'cd /sys/class/infiniband/sim0/ports && echo 1 >1/sim/fabric && echo 2 >2/sim/fabric'
        updatenode n1 confignetwork
        soon inside systemctl is-active railyard-ready.target
    }

    test_a_reboot_within_the_boot_job() {
        updatenode n1 -P
        boot_script firmware 'systemctl reboot'
        boot_script bad 'exit 4'
        boot_script after
        chdef n1 postbootscripts=bad,firmware,after
        cut_power
        start_server
        boot_disk
        eventually is_off
        boot_disk
        eventually inside 'grep -q failed /run/railyard-node/configured'
        soon has_status n1 failed
        equal "$(inside cat /ran | xargs)" 'bad firmware after'
        rails_are_up
    }

    test_a_replaced_adapter_is_reported_and_nothing_starts_without_it() {
        local guid
        guid=$(inside cat /sys/class/net/ib0/address | cut -d: -f13-)
        chdef n1 "nicextraparams.ib0=GUID=$guid"
        updatenode n1 -P
        mac=52:54:00:00:00:02
        chdef n1 "mac=$mac" nicextraparams.ib0=GUID=00:02:c9:03:00:00:00:99 'postbootscripts=confignetwork --wait 2'
        inside 'rm -r /var/lib/railyard-node /etc/ssh/ssh_host*; cat >/etc/ssh/ssh_host_ed25519_key; chmod 600 /etc/ssh/*key' <$HOME/.ssh/id_ed25519
        cut_power
        makedhcp n1
        makeknownhosts n1 -r
        stop_all
        start_dnsmasq
        start_server
        boot_disk
        eventually xdsh n1 true
        eventually grep -q GUID server.log
        contains "$(<server.log)" "is ib0 (0x${guid//:/})"
        soon has_status n1 failed
        equal "$(inside 'systemctl is-active railyard-ready.target; ls /run/slurmd.saw 2>/dev/null')" inactive
        chdef n1 "nicextraparams.ib0=GUID=$guid"
        updatenode n1 confignetwork
        soon inside systemctl is-active railyard-ready.target
        railyard release n1
        equal "$(inside 'systemctl is-enabled xcatpostinit1; cat /sys/class/net/ib?/carrier' | xargs)" 'enabled 1 1'
    }
fi

run_tests 4>&1
