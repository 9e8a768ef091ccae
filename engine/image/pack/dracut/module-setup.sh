#!/bin/bash
# The dracut module that boots a version of an image. packimage puts it into a view of the image's
# root. It needs none of dracut's network modules, since the boot file gives the node's address.
# shellcheck disable=SC2154  # dracut sets the variables

check() { return 255; }

depends() { echo base kernel-modules udev-rules; }

# The second list has the network drivers that were built apart from the kernel, as a vendor's are.
installkernel() {
    instmods '=drivers/net/ethernet' '=drivers/net/phy' '=drivers/net/mdio' '=drivers/pci/controller' \
        virtio_pci virtio_net vmxnet3 hv_vmbus hv_netvsc xen-netfront cdc_ether r8152
    sed -nE 's,^(extra|updates|weak-updates)/.*/net/ethernet/([^:]*/)?([^/:]+)\.ko[^:]*:.*,\3,p' \
        "$srcmods/modules.dep" | instmods
}

# An interface that is up cannot be renamed, so it must get its final name here.
install() {
    inst_multiple cat chmod chroot curl find ip sed sha256sum sleep stat touch tr umount xargs
    inst_multiple -o setfacl '/etc/modprobe.d/*.conf' '/etc/udev/rules.d/*net*.rules' \
        '/etc/systemd/network/*.link' '/usr/lib/systemd/network/*.link' '/lib/systemd/network/*.link'
    inst_script "$moddir/railyard-fetch" /sbin/railyard-fetch
    inst_script "$moddir/railyard-root" /sbin/railyard-root
    inst_script "$moddir/railyard-selinux" /sbin/railyard-selinux
    inst_hook cmdline 90 "$moddir/claim-root.sh"
    inst_hook mount 10 "$moddir/mount-root.sh"
    mkdir -p "$initdir/etc/cmdline.d"
    [[ -e /sbin/init ]] ||
        echo 'rd.distroinit=/usr/lib/systemd/systemd rd.distroinit=/lib/systemd/systemd' >"$initdir/etc/cmdline.d/railyard.conf"
}
