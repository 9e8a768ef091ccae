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

# xCAT's default postscripts, a synced secret and a password for root.
define_secrets() {
    echo 'the munge key' >munge.key
    echo "$PWD/munge.key -> /etc/munge/munge.key" >synclist
    chdef -t osimage compute "synclists=$PWD/synclist"
    chtab node=xcatdefaults postscripts.postscripts=syslog,remoteshell,syncfiles
    chtab key=system,username=root passwd.password='correct horse'
}

host_key() { ssh-keyscan -T 60 -t ed25519 10.77.0.11 2>/dev/null | awk '!/^#/ { print $3 }'; }

# is_proven PROOF: the guest has all that belongs to n1, and the same key as at its first boot.
is_proven() {
    equal "$(railyard status n1 --json | jq -r .proof)" "$1"
    equal "$(inside 'cat /etc/munge/munge.key; hostname; cut -c-8 /etc/shadow' | xargs)" "the munge key n1 root:\$6\$"
    [[ -e first_key ]] || host_key >first_key
    equal "$(host_key)" "$(<first_key)"
    lacks "$(cat $image/rootimg/etc/ssh/*.pub)" "$(<first_key)"
}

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
    define_secrets
    nodeset n1 osimage=compute
    start_boot_servers
    start_server
    for boot in 1 2; do
        # The loader is the slow part, so only a full run takes the second boot through it too.
        fit_tpm a
        if ((boot == 1)) || [[ ${TEST_FULL:-} ]]; then power_on -boot n "${tpm[@]}"; else load_directly "${tpm[@]}"; fi
        comes_up_configured 'before services last'
        eventually has_booted $boot
        if ((boot == 1)); then is_proven approval; else is_proven tpm; fi
        power_off
    done
    contains "$(<access.log)" "GET $image/rootimg.cpio.gz"
    contains "$(railyard status)" 'booted  changed   ib0 up 100 Gb/s, ib1 up 100 Gb/s      1  n1'
}

# A kernel that starts uncompressed finds no TPM in QEMU's ACPI tables.
load_directly() {
    power_on -kernel $image/kernel -initrd /run/initrd.cpio -append "$(lsdef n1 -c -i kcmdline | cut -d= -f2-) $kernel_options" "$@"
}

if [[ ${TEST_FULL:-} ]]; then
    # The image has the units and settings that release 0.1.0 installed, and another node program.
    test_an_old_image_gains_the_proof_and_another_tpm_gets_no_secret() {
        cp -a $template $image/rootimg
        railyard prepare-image $image/rootimg
        tar -xf "$TESTS_DIR/fixtures/sets/1/site.tar.gz" -C $image/rootimg --strip-components 3 site/image/rootimg/etc/systemd
        echo >>$image/rootimg/usr/local/sbin/railyard-node
        # Its sshd is socket-activated, so a reload would kill it.
        printf '%s\n' '[Socket]' ListenStream=22 >$image/rootimg/etc/systemd/system/sshd.socket
        ln -s ../sshd.socket $image/rootimg/etc/systemd/system/multi-user.target.wants
        pack
        define_secrets
        nodeset n1 osimage=compute
        start_boot_servers
        start_server
        fit_tpm a
        load_directly "${tpm[@]}"
        eventually has_booted 1
        is_proven approval
        power_off
        nodeset n1 osimage=compute
        fit_tpm b
        power_on -boot n "${tpm[@]}"
        eventually has_status n1 failed
        contains "$(<server.log)" 'it has another TPM than the enrolled one'
        succeeds xdsh n1 true
        fails updatenode n1 -F
        fails xdcp n1 munge.key /munge.key
        equal "$(inside 'ls /etc/shadow; find /etc /var /run /root /tmp /xcatpost /munge.key -type f -size -100k |
            xargs grep -l -e "^the munge key" -e "BEGIN OPENSSH"' 2>/dev/null | sort | xargs)" \
            "$(echo /etc/ssh/ssh_host_{ecdsa,ed25519}_key)"
        contains "$(cat $image/rootimg/etc/ssh/*.pub)" "$(host_key)"
    }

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

    # The guest is its own management node.
    test_the_server_works_under_its_unit() {
        local root=$image/rootimg railyard unit
        railyard=$(command -v railyard) unit=$(find "$STAGE" -name railyard-serve.service)
        cp -a $template $root
        railyard prepare-image $root
        chdef n1 -p groups=__mgmtnode
        chdef -t site master=10.77.0.11
        chdef n1 postscripts=confignetwork provmethod=compute
        cp -a "$STAGE/." $root
        # shellcheck disable=SC2046  # a list of paths
        cp -Ln --parents $(ldd "$railyard" | grep -o '/[^ ]*\.so[^ :]*') $root
        cp $HOME/.ssh/id_ed25519 $root/root/.ssh
        cp "$RAILYARD_CONFIG" $root/etc/railyard
        mkdir -p $root/var/tmp "$root$(dirname "$(sed -n 's/^ReadWritePaths=-//p' "$unit")")"
        cp -a state "$root$(sed -n 's/^ReadWritePaths=-//p' "$unit")"
        # It logs to the console, for lack of a journal.
        sed 's|^PrivateDevices=.*|&\nDeviceAllow=/dev/console rw|' "$unit" >"$root/etc/systemd/system/${unit##*/}"
        ln -s ../railyard-serve.service $root/etc/systemd/system/multi-user.target.wants
        pack
        start_boot_servers
        power_on -kernel "$kernel/vmlinux" -initrd /run/initrd.cpio \
            -append "imgurl=http://10.77.0.1$image/rootimg.cpio.gz railyard.server=10.77.0.11 $kernel_options"
        eventually grep -q 'n1: run [0-9]*: changed' console
        soon inside test -s /run/slurmd.saw
        rails_are_up
        contains "$(inside "${railyard#"$STAGE"} status")" booted
    }

    # loads QEMU-OPTION...: the kernel and the initrd start, with addkcmdline as it was written.
    loads() {
        chdef n1 'addkcmdline=a=b;c d="e f"'
        nodeset n1 osimage=compute
        power_on -boot n "$@"
        if [[ -e /etc/kea/kea-dhcp4.conf ]]; then # it opens only an interface that has link
            soon grep -q 1 /sys/class/net/tap0/carrier
            start_kea
        fi
        eventually grep -q '^init: line: .*nonodestatus.* a=b;c "\?d="\?e f"' console
        soon grep -q '^init: line: .* BOOTIF=' console
    }

    test_pxelinux_loads_it() {
        cp /usr/lib/PXELINUX/pxelinux.0 /usr/lib/syslinux/modules/bios/ldlinux.c32 /tftpboot
        chdef n1 netboot=pxe
        makedhcp n1
        start_boot_servers
        loads
    }

    # The guest's NIC has the second of the node's MACs.
    test_grub_loads_it() {
        mkdir -p /tftpboot/boot/grub2
        grub-mkimage -O i386-pc-pxe -p /boot/grub2 -o /tftpboot/boot/grub2/grub2.x86_64 pxe tftp http normal linux
        chdef n1 netboot=grub2-http "mac=52:54:00:00:00:02|$mac!n1-b" hostnames=n1-b
        makedhcp n1
        start_boot_servers
        loads
        soon grep -q "^init: line: .* BOOTIF=$mac" console
        lacks "$(<console)" 52:54:00:00:00:02
    }

    test_ipxe_loads_it_from_kea() {
        chdef -t site dhcpbackend=kea
        makedhcp n1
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
