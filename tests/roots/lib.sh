# shellcheck shell=bash
# What the scripts about making a root share. Each case has an install directory of its own.
# shellcheck source=../lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
PATH=$PATH:/usr/sbin:/sbin
((EUID == 0)) || skip 'needs root'
needs busybox unshare

# enter_namespaces [PACKAGE]...: starts the script again with mounts of its own and only loopback.
# The programs of those packages are laid over /usr and /etc there.
enter_namespaces() {
    local layer dir
    if [[ ! ${IN_NAMESPACES:-} ]]; then
        layer=
        (($# == 0)) || layer=$("$TESTS_DIR/rigs/unpack" "$@") || skip "cannot fetch $*"
        IN_NAMESPACES=1 LAYER=$layer exec unshare --mount --net bash "$0"
    fi
    unset http_proxy https_proxy HTTP_PROXY HTTPS_PROXY
    ip link set lo up
    for dir in usr etc; do
        [[ ! $LAYER || ! -d $LAYER/$dir ]] || mount -t overlay overlay -o "lowerdir=$LAYER/$dir:/$dir" "/$dir"
    done
}

before_each() {
    install=$WORK/install
    # shellcheck disable=SC2034  # for the cases
    root=$install/netboot/imported/node/rootimg
    mkdir "$install"
    railyard chdef -t site installdir="$install" >/dev/null
}

after_each() {
    local point
    findmnt -rno TARGET | grep "^$WORK/" | tac | while read -r point; do umount -l "$point"; done
}

# small_root DIRECTORY [VERSION]: a root that has only a shell, and calls itself Rocky Linux.
small_root() {
    mkdir -p "$1"/{etc,usr/bin,usr/lib,tmp}
    ln -s usr/bin "$1/bin"
    cp "$(command -v busybox)" "$1/usr/bin"
    chroot "$1" /bin/busybox --install -s /usr/bin
    printf 'NAME="Rocky Linux"\nID="rocky"\nVERSION_ID="%s"\n' "${2:-9.4}" >"$1/usr/lib/os-release"
    ln -s ../usr/lib/os-release "$1/etc/os-release"
}

# describe DIRECTORY: all that a copy must keep, except the times of directories.
describe() (
    cd "$1" || exit
    find . -type d -printf '%p %m %U:%G\n' -o -printf '%p %y %m %U:%G %n %s %l %Ts\n' | sort
    find . -type f -exec sha256sum {} + | sort
    find . \( -type c -o -type b \) -exec stat -c '%n %t:%T' {} + | sort
    find . -print0 | sort -z | xargs -0 getfattr -h -d -m - -e hex
)

same_tree() { diff <(describe "$1") <(describe "$2") || fail "$2 differs from $1"; }

attribute() { railyard lsdef -t osimage "$1" -i "$2" | sed -n "s/^ *$2=//p"; }

no_leftovers() { equal "$(find "$install" -name '*.staging')" ''; }

# small_disk MEGABYTES: makes the install directory a file system of that size.
small_disk() { mount -t tmpfs -o "size=$1m" tmpfs "$install"; }

# is_running TEXT: true if a process has the text in its command line.
is_running() { pgrep -f -- "$1" >/dev/null; }
is_gone() { ! is_running "$1"; }
