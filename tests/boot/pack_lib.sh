# shellcheck shell=bash
# Helpers for the tests of packimage, which work on the root of tests/rigs/noderoot.
# shellcheck source=guest/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/guest/lib.sh"

image=/install/netboot/compute
# shellcheck disable=SC2034  # for the scripts
root=$image/rootimg

# enter_pack_rig [PACKAGE]...
enter_pack_rig() {
    PATH=$PATH:/usr/sbin:/sbin
    [[ $(uname -m) == x86_64 ]] || skip 'the root is for x86_64'
    ((EUID == 0)) || skip 'packimage needs root'
    needs mksquashfs unsquashfs mmdebstrap curl setfacl
    debian=$("$TESTS_DIR/rigs/noderoot") || fail 'cannot make the root'
    enter_management "dnsmasq-base nginx $*"
    export HOME=/run/home
    mkdir -p $HOME/.ssh
    ssh-keygen -q -t ed25519 -N '' -f $HOME/.ssh/id_ed25519
    ip -batch - <<END
tuntap add tap0 mode tap
address add 10.77.0.1/24 dev tap0
link set tap0 up
END
}

define_image() {
    chdef -t osimage compute imagetype=linux provmethod=netboot osvers=debian12 osarch=x86_64 \
        profile=compute rootimgdir=$image
    (($# == 0)) || chdef -t osimage compute "$@"
}

# copy_small_root DIRECTORY: the root with the drivers of an emulated machine only, for a quick dracut.
copy_small_root() {
    local release
    release=$(ls "$debian/lib/modules")
    mkdir -p "$1"
    tar -C "$debian" -c --xattrs --acls --exclude="./usr/lib/modules/*/kernel" . | tar -C "$1" -x --xattrs --xattrs-include='*' --acls
    modprobe -C /dev/null -d "$debian" -S "$release" -a --show-depends virtio_pci virtio_net loop squashfs overlay dummy |
        sed -n "s|^insmod $debian/*lib/\([^ ]*\).*|usr/lib/\1|p" | sort -u | (cd "$debian" && xargs cp --parents -t "$1")
    depmod -b "$1" "$release"
    lend_libraries "$1"
}

# The ID of the latest version, and of all.
latest() { versions | cut -d' ' -f1; }
versions() { packimage --list --json compute | jq -r 'select(.removed | not).version' | xargs; }

# boots NODE: the version that the node's boot file names.
boots() { sed -n 's/.* railyard\.image=compute@\([0-9a-f]*\).*/\1/p' "/tftpboot/xcat/xnba/nodes/$1"; }
