#!/bin/bash
# copycds, with ISO files that xorriso makes in the layouts of the distributions' media.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
needs xorriso getfattr
enter_namespaces

make_iso() { xorriso -as mkisofs -quiet -r -J -o "$1.iso" "$1" 2>/dev/null; }

# red_hat_iso DIRECTORY NAME VERSION
red_hat_iso() {
    mkdir -p "$1"/BaseOS/{repodata,Packages}
    head -c 300K /dev/urandom >"$1/BaseOS/Packages/a-package-with-a-long-name+1.0~rc1.x86_64.rpm"
    touch "$1/BaseOS/repodata/repomd.xml" "$1/empty"
    printf '[release]\nname = %s\nversion = %s\n\n[tree]\narch = x86_64\n\n[variant-BaseOS]\nname = BaseOS\n' "$2" "$3" >"$1/.treeinfo"
    make_iso "$1"
}

# debian_iso DIRECTORY DESCRIPTION
debian_iso() {
    mkdir -p "$1"/{.disk,dists/bookworm/main/binary-amd64,pool/main/d/dpkg}
    echo "$1" >"$1/dists/bookworm/main/binary-amd64/Packages"
    ln -s . "$1/debian"
    ln -s bookworm "$1/dists/stable"
    printf %s "$2" >"$1/.disk/info"
    make_iso "$1"
}

test_media_are_copied_and_defined_as_xcat_names_them() {
    local image=rocky9.4-x86_64-netboot-compute dir=$install/rocky9.4/x86_64 list
    red_hat_iso dvd 'Rocky Linux' 9.4
    succeeds copycds --dry-run dvd.iso
    equal "$(ls "$install")" ''
    succeeds copycds dvd.iso
    equal "$out" "Copying media to $dir"$'\nMedia copy operation successful'
    diff -r -x .railyard-discs dvd "$dir"
    equal "$(find "$dir" ! -perm -o=r)" ''
    equal "$(attribute $image pkgdir)" "$dir"
    equal "$(attribute $image rootimgdir)" "$install/netboot/rocky9.4/x86_64/compute"
    equal "$(attribute $image otherpkgdir)" "$install/post/otherpkgs/rocky9.4/x86_64"
    list=$(attribute $image pkglist)
    grep -qx chrony "$list"

    echo mine | tee "$list" >"$dir/added"
    railyard chdef -t osimage $image pkgdir=/elsewhere
    succeeds copycds dvd.iso
    equal "$(cat "$list" "$dir/added" | xargs) $(attribute $image pkgdir)" 'mine mine /elsewhere'
    fails copycds -w dvd.iso
    contains "$err" 'already'
    no_leftovers
}

test_inspection_names_the_distributions() {
    inspects() {
        succeeds copycds -i "$1.iso"
        equal "$(xargs <<<"$out")" "OS Image:$1.iso DISTNAME:$2 ARCH:$3 DISCNO:1"
    }
    red_hat_iso a 'Red Hat Enterprise Linux' 8.10 && inspects a rhels8.10 x86_64
    red_hat_iso b AlmaLinux 10.0 && inspects b alma10.0 x86_64
    red_hat_iso c 'CentOS Stream' 9 && inspects c centos-stream9 x86_64
    debian_iso d 'Ubuntu-Server 22.04.3 LTS "Jammy Jellyfish" - Release ppc64el (20230810)'
    inspects d ubuntu22.04.3 ppc64el
    equal "$(ls "$install")" ''
}

test_each_disc_of_a_debian_set_keeps_its_index() {
    local dir=$install/debian12.5.0/x86_64
    debian_iso one 'Debian GNU/Linux 12.5.0 "Bookworm" - Official amd64 DVD Binary-1 with firmware 20240210-11:28'
    debian_iso two 'Debian GNU/Linux 12.5.0 "Bookworm" - Official amd64 DVD Binary-2 with firmware 20240210-11:28'
    succeeds copycds -w one.iso two.iso
    equal "$(cat "$dir"/{.,disc2}/dists/stable/main/binary-amd64/Packages | xargs)" 'one two'
    succeeds genimage --dry-run debian12.5.0-x86_64-netboot-compute
    equal "$(grep 'would use' <<<"$out")" "would use $dir bookworm main"$'\n'"would use $dir/disc2 bookworm main"
}

test_flags_name_and_place_an_unknown_medium() {
    mkdir other home
    touch other/file home/file
    make_iso other
    fails copycds other.iso
    contains "$err" 'name it with -n and -a'
    fails copycds -n ../up -a x86_64 other.iso
    fails copycds -n rocky9 -a x86_64 -p home other.iso
    contains "$err" 'something other than media'
    succeeds copycds -o --osver rocky9-extra -a x86_64 -p depot/ other.iso
    contains "$err" "is not below $install"
    succeeds copycds -n sles15 -a x86_64 other.iso
    contains "$err" 'no osimage is defined'
    [[ -e depot/file && -e $install/sles15/x86_64/file ]]
    equal "$(railyard tabdump osimage | wc -l)" 1
}

test_a_bad_medium_or_a_full_disk_leaves_the_old_copy() {
    local dir=$install/rocky9.4/x86_64
    small_disk 2
    red_hat_iso dvd 'Rocky Linux' 9.4
    succeeds copycds dvd.iso
    cp -a "$dir" before
    head -c 2M /dev/urandom >dvd/large
    red_hat_iso dvd 'Rocky Linux' 9.4
    fails copycds dvd.iso
    contains "$err" 'No space left on device'
    head -c 200K dvd.iso >cut.iso
    fails copycds cut.iso
    contains "$err" 'Truncated'
    fails copycds dvd/large
    contains "$err" 'not an ISO 9660 image'
    fails copycds dvd
    contains "$err" 'neither an ISO file nor a device'
    same_tree before "$dir"
    no_leftovers
}

run_tests
