#!/bin/bash
# packimage beside "cpio | gzip", as xCAT packs, on the same Debian root: the time to pack, and the
# memory of a guest that has booted each. A time is the median of three rounds, in which they take turns.
# BENCH_EARLIER may name another build of railyard, whose lsdef is then timed beside this one's.
# shellcheck source-path=SCRIPTDIR/../boot
# shellcheck source=../boot/pack_lib.sh
. "$(dirname "$0")/../boot/pack_lib.sh"
enter_pack_rig
set -e
WORK=$(mktemp -d)
cd "$WORK"
trap 'status=$?; power_off; stop_all; ((status == 0)) || tail -n 30 console; rm -rf "$WORK"' EXIT
export RAILYARD_STATE=$WORK/state RAILYARD_CONFIG=$WORK/railyard.conf

# measure NAME COMMAND...: appends the wall time and the CPU time.
measure() {
    local TIMEFORMAT='%3R %3U %3S'
    { time "${@:2}" >log 2>&1; } 2>spent || { tail log && exit 1; }
    awk '{ print $1, $2 + $3 }' spent >>"figures.$1"
}

# figure NAME COLUMN
figure() { cut -d' ' -f"$2" "figures.$1" | sort -n | awk '{ value[NR] = $1 } END { print value[int((NR + 1) / 2)] }'; }
row() { printf '%-42s wall %6.2f s   CPU %6.2f s\n' "$2" "$(figure "$1" 1)" "$(figure "$1" 2)"; }
ratio() { awk -v title="$1" -v a="$2" -v b="$3" -v most="$4" 'BEGIN { printf "%-42s %.3f%s\n", title, a / b, (a / b > most ? "   over " most : "") }'; }

with_cpio() { (cd $root && find . -xdev | cpio -o -H newc --quiet | gzip >"$1"); }

# Boots the guest, and sets $used to the MiB that are not available once it has settled.
boot() {
    nodeset n1 "osimage=$1" >/dev/null
    power_on -m 2048 -boot n
    eventually has_status n1 booted
    used=$(inside cat /proc/meminfo | awk '/^MemTotal/ { total = $2 } /^MemAvailable/ { print int((total - $2) / 1024) }')
    power_off
    chdef n1 status= >/dev/null
}

{
    define_guest
    chdef n1 nicips= nictypes= nicnetworks=
    define_image "addkcmdline=$kernel_options"
    make_image cpio /install/netboot/cpio "addkcmdline=$kernel_options"
} >/dev/null
mkdir -p $image disk
mount --bind disk $image
cp -a "$debian" $root
mkdir /install/netboot/cpio/rootimg
mount --bind $root /install/netboot/cpio/rootimg
railyard prepare-image cpio >/dev/null

measure first packimage compute
for round in 1 2 3; do
    echo "$round" >$root/etc/motd
    measure cpio with_cpio "$WORK/rootimg.cpio.gz"
    measure changed packimage compute
    measure unchanged packimage compute
done
echo "root $(du -sm $root | cut -f1) MiB, cpio.gz $(du -m rootimg.cpio.gz | cut -f1) MiB," \
    "squashfs $(du -m "$image/versions/$(latest)/rootimg.sfs" | cut -f1) MiB"
row cpio 'cpio | gzip'
row first 'packimage, with the first initramfs'
row changed 'packimage, one file changed'
row unchanged 'packimage, nothing changed'
ratio 'CPU, packimage / cpio | gzip' "$(figure changed 2)" "$(figure cpio 2)" 0.2
ratio 'wall, nothing changed / the first time' "$(figure unchanged 1)" "$(figure first 1)" 0.1
ratio 'wall, nothing changed / one file changed' "$(figure unchanged 1)" "$(figure changed 1)" 0.1

# The archive is booted by the tests' stand-in for xCAT's initrd, which unpacks it into a tmpfs.
kernel=$WORK/kernel
mkdir "$kernel"
ln -s "$debian/lib" "$kernel"
ls "$debian/lib/modules" >"$kernel/release"
make_initrd
cp /run/initrd.cpio /install/netboot/cpio/initrd-stateless.gz
cp "$debian"/boot/vmlinuz-* /install/netboot/cpio/kernel
cp rootimg.cpio.gz /install/netboot/cpio
start_boot_servers
start_server
boot cpio
unpacked=$used
boot compute
echo "memory in use after the boot: archive $unpacked MiB, version $used MiB"
ratio 'memory, version / archive' "$used" "$unpacked" 0.5

start_often() { for _ in {1..200}; do "$1" lsdef n1; done; }
if [[ ${BENCH_EARLIER:-} ]]; then
    export RAILYARD_STATE=$WORK/plain-state
    "$BENCH_EARLIER" mkdef n1 groups=all >/dev/null
    cp -a plain-state own-state
    RAILYARD_STATE=$WORK/own-state railyard chdef n1 -p groups=all >/dev/null
    for round in {1..9}; do
        measure earlier start_often "$BENCH_EARLIER"
        RAILYARD_STATE=$WORK/own-state measure lsdef start_often railyard
    done
    row earlier '200 times lsdef n1, the other build'
    row lsdef '200 times lsdef n1'
    ratio 'CPU, lsdef / that of the other build' "$(figure lsdef 2)" "$(figure earlier 2)" 1.1
fi
