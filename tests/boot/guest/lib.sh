# shellcheck shell=bash
# A guest that really boots: Debian's kernel, systemd and sshd, with two simulated rails. It is the
# node n1 at 10.77.0.11, and has its root either in memory, from the network, or on a disk.
# shellcheck source=../lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

mac=52:54:00:00:00:01
template=/run/template
guest=

# enter_boot_rig [PACKAGE]...
enter_boot_rig() {
    PATH=$PATH:/usr/sbin:/sbin
    [[ $(uname -m) == x86_64 ]] || skip 'the guest needs an x86_64 host'
    needs qemu-system-x86_64 cpio modprobe mke2fs
    kernel=${IBVM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/railyard/ibvm}/kernel
    simhca=$kernel/simhca-$(cat "$TESTS_DIR"/rigs/ibvm/{simhca.c,Kbuild} | sha256sum | cut -c-12)
    [[ -e $simhca/done ]] || "$TESTS_DIR/rigs/ibvm/ibvm" true
    enter_management "dnsmasq-base nginx openssh-server swtpm systemd $*"
    export HOME=/run/home
    mkdir -p $HOME/.ssh
    ssh-keygen -q -t ed25519 -N '' -f $HOME/.ssh/id_ed25519
    ip -batch - <<END
tuntap add tap0 mode tap
address add 10.77.0.1/24 dev tap0
link set tap0 up
END
    (set -e; make_initrd; make_root)
    # shellcheck disable=SC2181  # as a condition, it would not stop at a failure
    (($? == 0)) || fail 'cannot build the guest'
}

# copy_modules FOLDER MODULE...: numbered in the order in which they load.
copy_modules() {
    local module name
    mkdir -p "$1"
    modprobe -C /dev/null -d "$kernel" -S "$(<"$kernel/release")" -a --show-depends "${@:2}" |
        awk -v to="$1" '$1 == "insmod" && !seen[$2]++ { printf "%s %s/%02d.ko\n", $2, to, ++n }' |
        while read -r module name; do xz -dcf "$module" >"$name"; done
}

make_initrd() {
    install -D -t /run/initrd/bin "$(command -v busybox)"
    cp "$TESTS_DIR/boot/guest/init" /run/initrd
    copy_modules /run/initrd/modules virtio_pci virtio_net virtio_blk crc32c_generic ext4
    (cd /run/initrd && find . | cpio -o -H newc --quiet) >/run/initrd.cpio
}

unit() { cat >"$template/etc/systemd/system/$1"; }
enable() { ln -s "../$1" "$template/etc/systemd/system/${2:-multi-user}.target.wants/"; }

make_root() {
    local name programs=(/usr/lib/systemd/systemd{,-shutdown} /usr/bin/{systemctl,dash} /usr/sbin/sshd)
    # Later versions of systemd and OpenSSH are split into more programs.
    for name in /usr/lib/systemd/systemd-executor /usr/lib/openssh/sshd-{session,auth}; do
        [[ ! -e $name ]] || programs+=("$name")
    done
    mkdir -p $template/{dev,proc,sys,run,tmp,root,var/lib,usr/{bin,sbin,lib/systemd/system,lib64}} \
        $template/etc/{ssh,systemd/system/{multi-user,sysinit}.target.wants}
    cd $template || return
    ln -s usr/{bin,sbin,lib,lib64} .
    # shellcheck disable=SC2046  # a list of paths
    cp -L --parents "${programs[@]}" $(ldd "${programs[@]}" | grep -o '/[^ ]*\.so[^ :]*' | sort -u) .
    cp "$(command -v busybox)" usr/bin
    ln -s dash usr/bin/sh
    ln -s systemctl usr/bin/reboot
    for name in $(busybox --list); do [[ -e usr/bin/$name ]] || ln -s busybox "usr/bin/$name"; done
    cp /usr/lib/systemd/system/{{basic,sysinit,multi-user,local-fs,remote-fs{,-pre},network{,-online},shutdown,umount,final,reboot}.target,systemd-reboot.service} \
        usr/lib/systemd/system
    ln -s multi-user.target usr/lib/systemd/system/default.target
    copy_modules modules ib_uverbs ib_umad ib_ipoib
    cp "$simhca/simhca.ko" modules
    cp "$TESTS_DIR/boot/guest/openibd" usr/sbin
    printf '%s\n' 'root:*:0:0::/root:/bin/sh' 'sshd:*:99:99::/run/sshd:/bin/false' >etc/passwd
    echo 'root:*:0:' >etc/group
    echo ID=test >etc/os-release
    echo 0123456789abcdef0123456789abcdef >etc/machine-id
    echo 'UsePAM no' >etc/ssh/sshd_config
    make_units
}

# slurmd and monitor are a site's services; each notes what it found when it started.
make_units() {
    unit sshd.service <<'END'
[Unit]
After=network.target
[Service]
RuntimeDirectory=sshd
KillMode=process
ExecStart=/usr/sbin/sshd -D -e -o LogLevel=ERROR
END
    unit openibd.service <<'END'
[Unit]
DefaultDependencies=no
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/usr/sbin/openibd start
ExecStop=/usr/sbin/openibd stop
END
    unit slurmd.service <<'END'
[Unit]
Requires=railyard-ready.target
After=railyard-ready.target
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh -c 'echo $$(cat /sys/class/net/ib?/carrier) $$(ip -o -4 address | grep -c " ib") >/run/slurmd.saw'
END
    unit monitor.service <<'END'
[Unit]
Requires=railyard-configured.target
After=railyard-configured.target
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh -c 'echo monitor saw $$(cat /ran; rm /ran; ls /run/xcat.ran 2>/dev/null; sync).'
END
    unit xcatpostinit1.service <<'END'
[Service]
ExecStart=/bin/touch /run/xcat.ran
END
    enable sshd.service
    enable slurmd.service
    enable xcatpostinit1.service
    enable openibd.service sysinit
}

kernel_options='console=ttyS0 loglevel=3 panic=-1 reboot=t mitigations=off cryptomgr.notests no_timer_check tsc=reliable'
kernel_options+=' lsm=capability audit=0 init_on_alloc=0 net.ifnames=0 norandmaps systemd.show_status=no systemd.log_target=console systemd.default_standard_output=tty'

define_guest() {
    rm -rf /tftpboot/* /install/* /etc/kea
    mkdir -p /install/postscripts
    echo 'ssh = { connect_timeout = 60; };' >"$RAILYARD_CONFIG" # the emulator can be slow
    chdef -t site master=10.77.0.1
    mkdef -t network boot net=10.77.0.0 mask=255.255.255.0
    mkdef -t network rail0 net=10.20.0.0 mask=255.255.0.0
    mkdef -t network rail1 net=10.21.0.0 mask=255.255.0.0
    mkdef n1 groups=all ip=10.77.0.11 "mac=$mac" netboot=xnba nicips.ib0=10.20.0.1 nicips.ib1=10.21.0.1 \
        nictypes.ib0=infiniband nictypes.ib1=infiniband nicnetworks.ib0=rail0 nicnetworks.ib1=rail1
    makedhcp n1
}

# power_on QEMU-OPTION...: a reboot of the guest powers it off.
power_on() {
    : >"$WORK/console"
    qemu-system-x86_64 -accel tcg -cpu qemu64 -m 512 -nodefaults -no-user-config -display none -no-reboot \
        -chardev "file,id=console,path=$WORK/console,append=on" -serial chardev:console \
        -netdev tap,id=net,ifname=tap0,script=no,downscript=no -device "virtio-net-pci,netdev=net,mac=$mac" "$@" &
    guest=$!
}

# fit_tpm NAME: sets $tpm to the options for power_on. A TPM of the same name is the same TPM.
fit_tpm() {
    mkdir -p "$WORK/tpm.$1"
    rm -f "$WORK/tpm.socket"
    in_background swtpm socket --tpm2 --terminate --tpmstate "dir=$WORK/tpm.$1" --ctrl "type=unixio,path=$WORK/tpm.socket"
    soon test -S "$WORK/tpm.socket"
    # shellcheck disable=SC2034  # for the caller
    tpm=(-chardev "socket,id=tpm,path=$WORK/tpm.socket" -tpmdev 'emulator,id=tpm,chardev=tpm' -device 'tpm-tis,tpmdev=tpm')
}

power_off() {
    [[ ! $guest ]] || { kill "$guest" 2>/dev/null; wait "$guest"; } || true
    guest=
}

is_off() { ! kill -0 "$guest"; }

# inside COMMAND: by OpenSSH's client, whatever Railyard thinks of the guest's key.
inside() {
    ssh -F /dev/null -i "$HOME/.ssh/id_ed25519" -o UserKnownHostsFile=/dev/null -o StrictHostKeyChecking=no -o LogLevel=ERROR \
        -o BatchMode=yes -o ConnectTimeout=60 -o KexAlgorithms=curve25519-sha256 root@10.77.0.11 "$@"
}

after_each() {
    power_off
    stop_all
    tail -n 40 console daemons.log 2>/dev/null || true
}

# The guest's iPXE waits 13 s for a router advertisement unless it gets one.
start_boot_servers() {
    ip address replace fd77::1/64 dev tap0 nodad
    start_dnsmasq --enable-ra --dhcp-range=fd77::,ra-only
    start_nginx
}

# comes_up_configured SCRIPTS: those had run when monitor started, and xCAT's unit had not.
comes_up_configured() {
    eventually grep -q 'monitor saw.*\.' console
    contains "$(<console)" "monitor saw $1."
    rails_are_up
}

rails_are_up() {
    equal "$(inside 'cat /run/slurmd.saw /run/openibd.requests; ip -o -4 address | grep -o "10.2[01].0.1/16"' | xargs)" \
        '1 1 2 start 10.20.0.1/16 10.21.0.1/16'
    lacks "$(<console)" 'ordering cycle'
}
