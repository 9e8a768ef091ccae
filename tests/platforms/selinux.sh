#!/bin/bash
# A node, and then a management node, on which SELinux is enforcing. All cases share one guest.
# shellcheck source-path=SCRIPTDIR/../boot source-path=SCRIPTDIR/../boot/guest
# shellcheck source=selinux_lib.sh
. "$(dirname "$0")/selinux_lib.sh"
enter_selinux_rig selinuxdisk

# The guest ends with the management node's process 1. Its second NIC leads nowhere.
start_guest() {
    cp "$HOME/.ssh/id_ed25519.pub" /run/authorized_keys
    { cat "$made/initrd" && echo authorized_keys | cpio -D /run -o -H newc --quiet; } >/run/initrd
    qemu-system-x86_64 -accel tcg -cpu qemu64 -m 1536 -nodefaults -no-user-config -display none -serial file:/run/console \
        -kernel "$made/kernel" -initrd /run/initrd -append "$quick security=selinux" -device virtio-rng-pci \
        -drive "file=$made/disk,format=raw,if=virtio,cache=unsafe,snapshot=on" \
        -netdev tap,id=net,ifname=tap0,script=no,downscript=no -device virtio-net-pci,netdev=net,romfile= \
        -netdev hubport,id=spare,hubid=0 -device virtio-net-pci,netdev=spare,romfile= &>/run/qemu.log &
    eventually inside true
}
start_guest

before_each() {
    rm -rf /install/*
    mkdir -p /install/postscripts src
    echo 'ssh = { connect_timeout = 120; };' >"$RAILYARD_CONFIG"
    chdef -t site master=10.77.0.1
    mkdef -t network boot net=10.77.0.0 mask=255.255.255.0
    mkdef n1 groups=all ip=10.77.0.11
    echo text >src/text
    equal "$(inside getenforce)" Enforcing
}

after_each() { inside 'dmesg -c | grep avc: | tail -n 10' || tail -n 40 /run/console; }

# synclist: standard input is the list, in which "@" stands for the directory src.
synclist() {
    sed "s|@|$PWD/src|g" >synclist
    chdef -t osimage compute imagetype=linux provmethod=install "synclists=$PWD/synclist"
    chdef n1 provmethod=compute
}

# mends PATH... -- ARGUMENT...: updatenode with these arguments sees that the labels were changed,
# and puts them back.
mends() {
    local paths=() path
    while [[ $1 != -- ]]; do paths+=("$1") && shift; done
    inside chcon -h -t var_spool_t "${paths[@]}"
    fails updatenode n1 --check "${@:2}"
    for path in "${paths[@]}"; do contains "$out" "would relabel $path: "; done
    equal "$(types_of "${paths[0]}")" var_spool_t
    succeeds updatenode n1 "${@:2}"
    labels_are_right
}

# Counts the runs of matchpathcon, until "lookups" prints the count.
count_lookups() {
    inside 'cd /usr/sbin; mv matchpathcon matchpathcon.real; install /dev/stdin matchpathcon; : >/tmp/lookups' \
        <<<$'#!/bin/sh\necho >>/tmp/lookups\nexec /usr/sbin/matchpathcon.real "$@"'
}
lookups() { inside 'mv /usr/sbin/matchpathcon{.real,}; wc -l </tmp/lookups'; }

test_1_synced_files_have_the_policys_labels() {
    inside 'id alice || useradd -M alice -p "*"'
    ssh-keygen -q -t ed25519 -N '' -f src/alice
    echo 'bob:x:4321:4321::/:/bin/false' >src/passwd
    echo 'bob:*:1:0:99999:7:::' >src/shadow
    echo '10.77.0.1 mgmt' >src/hosts
    synclist <<END
@/alice.pub -> /home/alice/.ssh/authorized_keys
@/text -> /etc/krb5.conf
@/text -> /etc/exports
@/text -> /var/www/new/page
APPEND:
@/hosts -> /etc/hosts
MERGE:
@/passwd -> /etc/passwd
@/shadow -> /etc/shadow
END
    inside rm -f /etc/.pwd.lock
    succeeds updatenode n1 -F
    equal "$(types_of /home/alice{,/.ssh,/.ssh/authorized_keys} /etc/{krb5.conf,exports,hosts,shadow})" \
        'user_home_dir_t ssh_home_t ssh_home_t krb5_conf_t exports_t net_conf_t shadow_t'
    labels_are_right
    succeeds ssh -F /dev/null -i src/alice -o UserKnownHostsFile=/dev/null -o StrictHostKeyChecking=no -o BatchMode=yes \
        -o IdentitiesOnly=yes alice@10.77.0.11 true
    mends /home/alice/.ssh{,/authorized_keys} /etc/{krb5.conf,hosts} -- -F
    succeeds updatenode n1 -F --check
}

# ramfs, like NFS, stores no labels. The rule is what "semanage fcontext" writes.
test_2_what_the_site_has_chosen_stands() {
    inside sh -e <<'END'
echo '/srv/ruled(/.*)? system_u:object_r:httpd_sys_content_t:s0' >/etc/selinux/default/contexts/files/file_contexts.local
mkdir -p /srv/public /srv/bare /data
touch /srv/public/old /srv/category /data/old
chcon -R -t public_content_t /srv/public
chcon -R -t httpd_sys_content_t /data
chcon -t var_spool_t -l s0:c5 /srv/category
mount -t ramfs none /srv/bare
END
    printf '@/text -> %s\n' /srv/{ruled/a/new,public/{old,new},bare/new,category} /data/{old,a/new} | synclist
    succeeds updatenode n1 -F
    equal "$(types_of /srv/ruled/a/new /data/{old,a/new} /srv/public/{old,new})" \
        'httpd_sys_content_t httpd_sys_content_t httpd_sys_content_t public_content_t public_content_t'
    contains "$(inside stat -c %C /srv/category)" :var_t:s0:c5
    succeeds updatenode n1 -F --check
    inside 'umount /srv/bare; rm -r /srv/* /data /etc/selinux/default/contexts/files/file_contexts.local'
    labels_are_right
}

test_2_a_rollback_brings_back_the_old_labels() {
    inside 'echo old | tee /srv/replaced >/srv/relabelled; chcon -t var_spool_t -l s0:c5 /srv/replaced /srv/relabelled'
    echo old >src/old
    printf '%s\n' '@/text -> /srv/replaced' '@/old -> /srv/relabelled' | synclist
    succeeds updatenode n1 -F
    equal "$(types_of /srv/{replaced,relabelled})" 'var_t var_t'
    succeeds railyard rollback last
    equal "$(inside 'cd /srv; cat replaced; stat -c %C replaced relabelled' | cut -d: -f3- | xargs)" \
        'old var_spool_t:s0:c5 var_spool_t:s0:c5'
    inside rm /srv/{replaced,relabelled}
    labels_are_right
}

test_3_many_files_take_few_lookups() {
    local count
    mkdir -p src/many/d{1..20}
    touch src/many/d{1..20}/f{1..10} "src/many/a [b]"$'\t'c /install/postscripts/s{1..100}
    synclist <<<'@/many -> /srv/'
    boot_script script
    count_lookups
    succeeds updatenode n1 -F -P script
    count=$(lookups)
    ((count > 0 && count <= 10)) || fail "matchpathcon ran $count times"
    inside chcon -R -t root_t /xcatpost
    succeeds updatenode n1 -P script
    labels_are_right
    inside rm -r /srv/many /ran
}

test_4_the_built_ins_label_and_mend_their_files() {
    local scripts=syslog,setupntp,remoteshell,confignetwork,setuppostbootscripts
    mkdef -t network spare net=10.78.0.0 mask=255.255.255.0
    chdef n1 nicips.eth1=10.78.0.11 nictypes.eth1=ethernet nicnetworks.eth1=spare
    mkdir hostkeys
    chdef -t site "xcatconfdir=$PWD"
    ssh-keygen -q -t ecdsa -N '' -f hostkeys/ssh_host_ecdsa_key
    succeeds updatenode n1 -P $scripts
    labels_are_right
    mends /etc/rsyslog.d/railyard.conf /etc/chrony/chrony.conf \
        /etc/ssh/ssh_host_ecdsa_key /usr/local/sbin/railyard-node /etc/systemd/system/railyard-ready.target -- -P $scripts
    contains "$out" 'restart rsyslogd'
    succeeds updatenode n1 --check -P $scripts
}

test_5_a_gpu_stub_is_labelled_as_a_library() {
    inside 'mkdir -p /tmp/jail/etc /tmp/jail/usr/lib64; cd /tmp/jail; touch etc/gpu_libs_installed.flag usr/lib64/libcuda.so.1'
    succeeds updatenode n1 -P 'gpustubs /tmp/jail'
    equal "$(types_of /tmp/jail/usr/lib64/libcuda.so.1)" lib_t
    succeeds updatenode n1 -P 'gpustubs -r /tmp/jail'
    labels_are_right
}

test_5_copies_for_noexec_mounts_are_labelled() {
    local dirs='/var/lib/railyard-node /xcatpost /usr/libexec'
    boot_script script 'rm /ran'
    inside "for dir in $dirs; do mkdir -p \$dir; mount --bind -o noexec \$dir \$dir; done"
    run updatenode n1 -P script
    inside umount "$dirs"
    ((status == 0))
    equal "$(types_of /railyard-node{,/cache,/xcatpost/script})" 'default_t default_t default_t'
    inside rm -r /railyard-node
    labels_are_right
}

test_6_without_matchpathcon_nothing_is_written() {
    synclist <<<'@/text -> /etc/unlabelled'
    inside mv /usr/sbin/matchpathcon{,.away}
    run updatenode n1 -F
    inside mv /usr/sbin/matchpathcon{.away,}
    ((status != 0))
    contains "$out$err" 'install the package selinux-utils'
    inside test ! -e /etc/unlabelled
}

# sshd may read the label that the site has set, but not the policy's label for that place.
test_6_a_label_that_locks_root_out_is_put_back() {
    local login
    inside 'mkdir /var/spool/keys; cd /root/.ssh; mv authorized_keys /var/spool/keys; ln -s /var/spool/keys/authorized_keys' \
        '&& restorecon authorized_keys'
    install -D "$HOME/.ssh/id_ed25519.pub" /install/postscripts/_ssh/authorized_keys
    run updatenode n1 -P remoteshell
    equal "$(types_of /var/spool/keys/authorized_keys)" ssh_home_t
    login=$(xdsh n1 echo in) || true
    inside 'mv /var/spool/keys/authorized_keys /root/.ssh; rmdir /var/spool/keys'
    equal "$status $login" '1 n1: in'
    contains "$out$err" 'rolled the changes back'
}

test_7_the_boot_units_work_after_a_reboot() {
    local before
    mkdef -t network spare net=10.78.0.0 mask=255.255.255.0
    chdef n1 nicips.eth1=10.78.0.11 nictypes.eth1=ethernet nicnetworks.eth1=spare \
        postscripts=syslog,setupntp,confignetwork postbootscripts=last
    boot_script last 'rm /ran'
    succeeds updatenode n1 -P setuppostbootscripts
    start_server
    before=$(inside 'cat /proc/sys/kernel/random/boot_id; rm -f /etc/rsyslog.d/*railyard*')
    inside systemctl reboot || true
    eventually has_status n1 booted
    stop_all
    inside -O exit || true
    [[ $(inside cat /proc/sys/kernel/random/boot_id) != "$before" ]]
    eventually inside systemctl is-active railyard-configured.target
    equal "$(inside 'systemctl is-active railyard-{network.service,ready.target}; getenforce' | xargs)" 'active active Enforcing'
    labels_are_right

    # With no boot server, the stored job runs in the domain that systemd gives the unit. After a
    # first good boot, only the network is left of it.
    inside 'ip address flush eth1; rm -r /run/railyard-node; systemctl restart railyard-boot.service'
    eventually inside test -e /run/railyard-node/ended
    succeeds inside railyard-node boot await configured
    contains "$(inside ip -4 address show eth1)" 10.78.0.11/24
    labels_are_right
}

# The guest gets this build, and the libraries that Debian 13 has in other versions or not at all.
install_railyard() {
    tar -C "$STAGE" -c --exclude=man --exclude='*.a' usr/local | inside tar -C / -x --no-overwrite-dir
    ldd "$(command -v railyard)" | awk '/libcsv|libev|libconfig/ { print $3 }' | sed 's|.*/||' |
        tar -C "/usr/lib/$(uname -m)-linux-gnu" -ch -T - | inside tar -C /usr/lib/x86_64-linux-gnu -x
    inside 'restorecon -R /usr/local /usr/lib/x86_64-linux-gnu/lib{csv,ev,config}* && systemctl daemon-reload'
}

# semodule compiles every module anew, and the emulator would need many minutes for all 330. So the
# next policy has only those of the programs that run here.
keep_few_modules() {
    inside sh -e <<'END'
cd /var/lib/selinux/default/active/modules
for module in 100/*; do : >"disabled/${module#*/}"; done
cd disabled
rm base unconfined staff unprivuser ssh apache dnsmasq tftp networkmanager chronyd getty hostname netutils xdg xserver
END
}

# The files of the other modules have lost their types, so only what has changed since counts.
new_labels_are_right() {
    equal "$(inside 'find / -xdev -path /var/lib/selinux -prune -o -path /etc/selinux -prune -o -type f -cnewer /run/began -print0 |
        restorecon -nvi -0 -f - 2>&1' | grep -v -e 'no default label' -e 'not reset as customized')" ''
    labels_are_right /install /tftpboot /var/lib/railyard
}

test_8_the_daemons_of_a_management_node_read_the_boot_files() {
    local count
    install_railyard
    inside mkdir -p $image
    inside tee $image/{kernel,initrd-stateless.gz,rootimg.cpio.gz} <<<packed
    keep_few_modules
    # semodule is confined, and still its cause arrives.
    inside 'touch /run/began; echo nonsense >>/etc/selinux/semanage.conf'
    fails inside railyard init --interface eth0
    contains "$out$err" 'error parsing semanage configuration'
    inside sed -i /^nonsense/d /etc/selinux/semanage.conf
    succeeds inside railyard init --interface eth0
    contains "$out" 'installed the SELinux module railyard'
    equal "$(inside systemctl is-active dnsmasq nginx railyard-serve | xargs)" 'active active active'
    inside sh -e <<'END'
railyard chdef -t osimage compute imagetype=linux provmethod=netboot osvers=debian13 osarch=x86_64 profile=compute \
    rootimgdir=/install/netboot/compute
for n in $(seq 20 60); do printf 'c%s:\n objtype=node\n groups=c\n ip=10.77.0.%s\n mac=02:00:00:00:00:%s\n' $n $n $n; done | railyard mkdef -z
railyard makehosts c
railyard makedhcp c
railyard makedns c
END
    count_lookups
    succeeds inside railyard nodeset c osimage=compute
    count=$(lookups)
    ((count > 0 && count <= 4)) || fail "matchpathcon ran $count times"
    equal "$(curl -fsS http://10.77.0.11/install/netboot/compute/rootimg.cpio.gz)" packed
    contains "$(curl -fsS http://10.77.0.11/tftpboot/xcat/xnba/nodes/c20)" NODE=c20
    contains "$(curl -fsS tftp://10.77.0.11/xcat/xnba/nodes/c20)" NODE=c20
    contains "$(busybox nslookup -type=a c20.cluster 10.77.0.11)" 10.77.0.20
    new_labels_are_right

    inside chcon -R -t var_spool_t /tftpboot/xcat
    fails inside railyard check --services
    contains "$out" 'run railyard init for the SELinux labels'
    succeeds inside railyard init
    lacks "$out" 'SELinux module'
    contains "$out" 'relabelled /tftpboot'
    new_labels_are_right
}

run_tests
