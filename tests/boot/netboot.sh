#!/bin/bash
# A guest without a disk, from power-on to "booted".
# shellcheck source=guest/lib.sh
. "$(dirname "$0")/guest/lib.sh"
enter_boot_rig ${TEST_FULL:+kea-dhcp4-server pxelinux syslinux-common grub-pc-bin grub-common ipxe ovmf}

image=/install/netboot/compute

before_each() {
    define_guest
    make_image compute $image "addkcmdline=$kernel_options"
    cp "$kernel"/boot/vmlinuz-* $image/kernel
    cp /run/initrd.cpio $image/initrd-stateless.gz
}

pack() { (cd $image/rootimg && find . | cpio -o -H newc --quiet | gzip -1 >../rootimg.cpio.gz); }
boots_taken() { grep -c ': run .*changed' server.log; }
has_booted() { (($(boots_taken) == $1)) && has_status n1 booted; }

# "before" starts slurmd, which follows the rails that a later script brings up; "services" starts
# monitor, which follows the end of the list.
test_it_boots_is_configured_and_boots_again() {
    cp -a $template $image/rootimg
    railyard prepare-image $image/rootimg
    pack
    boot_script before 'systemctl start slurmd'
    boot_script services 'systemctl start slurmd && test -s /run/slurmd.saw && systemctl start monitor'
    boot_script last
    chdef n1 postscripts=before,confignetwork postbootscripts=services,last
    nodeset n1 osimage=compute
    start_boot_servers
    start_server
    for boot in 1 2; do
        # The loader is the slow part, so only a full run takes the second boot through it too.
        if ((boot == 1)) || [[ ${TEST_FULL:-} ]]; then power_on -boot n; else load_directly; fi
        eventually grep -q ": run $boot: " server.log
        soon has_booted $boot
        rails_are_up
        soon inside test -s /run/monitor.saw
        equal "$(inside 'cat /run/monitor.saw; ls /run/xcat.ran 2>/dev/null' | xargs)" 'before services last'
        power_off
    done
    contains "$(<access.log)" "GET $image/rootimg.cpio.gz"
    contains "$(railyard status)" 'booted  changed   ib0 up 100 Gb/s, ib1 up 100 Gb/s      1  n1'
}

load_directly() {
    power_on -kernel "$kernel/vmlinux" -initrd /run/initrd.cpio -append "$(lsdef n1 -c -i kcmdline | cut -d= -f2-) $kernel_options"
}

if [[ ${TEST_FULL:-} ]]; then
    test_a_host_with_another_key_gets_nothing() {
        cp -a $template $image/rootimg
        railyard prepare-image $image/rootimg
        ssh-keygen -q -t ed25519 -N '' -f $image/rootimg/etc/ssh/ssh_host_ed25519_key <<<y
        pack
        boot_script secret
        chdef n1 postscripts=secret
        nodeset n1 osimage=compute
        start_boot_servers
        start_server
        load_directly
        eventually has_status n1 failed
        contains "$(<server.log)" 'the host key has changed'
        equal "$(inside 'ls -d /ran /xcatpost /var/lib/railyard-node/cache /run/slurmd.saw 2>/dev/null')" ''
    }

    # loads QEMU-OPTION...: the kernel and the initrd start, with addkcmdline as it was written.
    loads() {
        chdef n1 'addkcmdline=a=b;c d="e f"'
        nodeset n1 osimage=compute
        power_on -boot n "$@"
        eventually grep -q '^init: line: .*nonodestatus.*BOOTIF=.* a=b;c "\?d="\?e f"' console
    }

    test_pxelinux_loads_it() {
        cp /usr/lib/PXELINUX/pxelinux.0 /usr/lib/syslinux/modules/bios/ldlinux.c32 /tftpboot
        chdef n1 netboot=pxe
        makedhcp n1
        start_boot_servers
        loads
    }

    test_grub_loads_it() {
        mkdir -p /tftpboot/boot/grub2
        grub-mkimage -O i386-pc-pxe -p /boot/grub2 -o /tftpboot/boot/grub2/grub2.x86_64 pxe tftp http normal linux
        chdef n1 netboot=grub2-http
        makedhcp n1
        start_boot_servers
        loads
    }

    test_ipxe_loads_it_from_kea() {
        chdef -t site dhcpbackend=kea
        makedhcp n1
        start_kea
        start_nginx
        loads
    }

    test_ipxe_loads_it_under_uefi() {
        start_boot_servers
        loads -bios /usr/share/ovmf/OVMF.fd
        contains "$(<access.log)" /n1.uefi
    }
fi

run_tests
