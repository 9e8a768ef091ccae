#!/bin/bash
# Labels that are set where the kernel has no SELinux: by packimage, and in an installer's chroot.
# shellcheck source-path=SCRIPTDIR/../boot source-path=SCRIPTDIR/../boot/guest
# shellcheck source=selinux_lib.sh
. "$(dirname "$0")/selinux_lib.sh"
enter_selinux_rig selinuxroot

before_each() {
    define_guest
    mkdir -p upper work $root
    mount -t overlay -o "lowerdir=$made,upperdir=$PWD/upper,workdir=$PWD/work" overlay $root
}

after_each() {
    power_off
    stop_all
    umount -R $root
    tail -n 40 console server.log 2>/dev/null || true
}

stored_type() { getfattr -h --absolute-names --only-values -n security.selinux "$1" | tr -d '\0' | cut -d: -f3; }

install_units() { MASTER=10.77.0.1 chroot "$root" /tmp/railyard-node setuppostbootscripts "$@"; }

test_a_built_in_labels_its_files_in_an_installers_chroot() {
    install -D "$(command -v railyard-node)" $root/tmp/railyard-node
    mount -t proc proc $root/proc
    mount --rbind /dev $root/dev
    mount --make-rslave $root/dev
    succeeds install_units
    equal "$(for path in /usr/local/sbin/railyard-node /etc/railyard /var/lib/railyard-node/lock \
        /etc/systemd/system/{,multi-user.target.wants/}railyard-ready.target; do stored_type "$root$path"; done | xargs)" \
        'bin_t etc_t var_lib_t systemd_unit_t systemd_unit_t'
    succeeds install_units --check
    setfattr -x security.selinux $root/usr/local/sbin/railyard-node
    fails install_units --check
    contains "$out" 'would relabel /usr/local/sbin/railyard-node'

    sed -i 's/^SELINUX=.*/SELINUX=disabled/' $root/etc/selinux/config
    succeeds install_units --check
}

test_an_image_that_could_not_be_labelled_is_refused() {
    echo ./usr/sbin/load_policy >exlist
    define_image "exlist=$PWD/exlist"
    fails packimage compute
    contains "$err" 'the image turns SELinux on, but lacks load_policy'
    echo './etc/selinux/default/policy/*' >exlist
    fails packimage compute
    contains "$err" '/etc/selinux/default/policy has no policy to load'
}

# The image counts as one of the Red Hat family, for which nodeset otherwise turns SELinux off.
test_a_version_has_its_labels_and_boots_enforcing() {
    local release
    # dracut would take every network driver, and no test needs these daemons.
    release=$(ls $root/usr/lib/modules)
    rm -r "$root/usr/lib/modules/$release/kernel/drivers/net"/{ethernet,phy,mdio}
    depmod -b $root "$release"
    rm $root/etc/systemd/system/multi-user.target.wants/{nginx,dnsmasq,NetworkManager,chrony}.service
    touch $root/.autorelabel
    install -D /dev/null $root/var/www/shared
    setfacl -m u:1234:r $root/var/www/shared
    chroot $root setfattr -n security.capability -v 0sAQAAAgAgAAAAAAAAAAAAAAAAAAA= /usr/bin/sed
    echo text >krb5.conf
    echo "$PWD/krb5.conf -> /etc/krb5.conf" >synclist
    define_image osvers=rocky9.4 "addkcmdline=$quick" "synclists=$PWD/synclist"
    chdef -t site nameservers=10.77.0.1
    chdef n1 nicips= nictypes= nicnetworks= postscripts=syslog,remoteshell,syncfiles
    succeeds packimage compute
    contains "$out$err" 'files for SELinux'
    equal "$(getfattr -m security.selinux --absolute-names $root/etc/shadow)" ''

    nodeset n1 osimage=compute
    contains "$(lsdef n1 -c -i kcmdline)" 'security=selinux selinux=1'
    start_nginx
    start_server
    power_on -m 1024 -kernel "$image/versions/$(latest)/kernel" -initrd "$image/versions/$(latest)/initrd" \
        -append "$(lsdef n1 -c -i kcmdline | cut -d= -f2-) $quick" -device virtio-rng-pci
    eventually has_status n1 booted
    equal "$(inside 'getenforce; ps -o label= -p 1 | cut -d: -f3; systemctl is-system-running --wait' | xargs)" 'Enforcing init_t running'
    equal "$(types_of / /etc/{hostname,resolv.conf,krb5.conf,ssh/ssh_host_ed25519_key} /var/www/shared)" \
        'root_t net_conf_t net_conf_t krb5_conf_t sshd_key_t httpd_sys_content_t'
    contains "$(inside getfattr -m security /usr/bin/sed)" security.capability
    labels_are_right -e /proc -e /sys -e /dev -e /run /
}

run_tests
