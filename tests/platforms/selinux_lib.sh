# shellcheck shell=bash
# Helpers for the tests under SELinux. The guest n1 runs Debian 13 with the reference policy, enforcing.
# shellcheck source-path=SCRIPTDIR/../boot source-path=SCRIPTDIR/../boot/guest
# shellcheck source=../boot/pack_lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../boot/pack_lib.sh"

# These make an emulated guest start faster.
quick='console=ttyS0 loglevel=3 panic=-1 net.ifnames=0 mitigations=off norandmaps cryptomgr.notests'
quick+=' no_timer_check tsc=reliable init_on_alloc=0 systemd.show_status=no'

# enter_selinux_rig RIG: sets $made to what that rig makes, and starts the script again on a
# management node without SELinux.
enter_selinux_rig() {
    PATH=$PATH:/usr/sbin:/sbin
    [[ $(uname -m) == x86_64 ]] || skip 'the guest needs an x86_64 host'
    ((EUID == 0)) || skip 'the guest needs root'
    needs qemu-system-x86_64 mmdebstrap mke2fs cpio modprobe xz mksquashfs unsquashfs getfattr setfacl
    # shellcheck disable=SC2034  # for the scripts
    made=$("$TESTS_DIR/rigs/$1") || fail "$1 has failed"
    enter_management 'dnsmasq-base nginx'
    export HOME=/run/home
    mkdir -p $HOME/.ssh
    ssh-keygen -q -t ed25519 -N '' -f $HOME/.ssh/id_ed25519
    ip -batch - <<END
tuntap add tap0 mode tap
address add 10.77.0.1/24 dev tap0
link set tap0 up
END
}

# One login serves many commands, since a login takes the emulator seconds.
inside() {
    ssh -F /dev/null -i "$HOME/.ssh/id_ed25519" -o UserKnownHostsFile=/dev/null -o StrictHostKeyChecking=no -o LogLevel=ERROR \
        -o BatchMode=yes -o ConnectTimeout=60 -o KexAlgorithms=curve25519-sha256 -o ServerAliveInterval=30 \
        -o ControlMaster=auto -o ControlPath=/run/guest.socket -o ControlPersist=yes root@10.77.0.11 "$@"
}

# types_of PATH...: their SELinux types in the guest, on one line.
types_of() { inside stat -c %C "$@" | cut -d: -f3 | xargs; }

# labels_are_right [PATH]...: in these places, or in all that Railyard writes to.
labels_are_right() {
    equal "$(inside "restorecon -Rnvi ${*:-/etc /root /home /var /srv /opt /usr/local /run/railyard* /xcatpost /install /tftpboot} 2>&1" | grep -v -e 'no default label' -e 'not reset as customized')" ''
}
