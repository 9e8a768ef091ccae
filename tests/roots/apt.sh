#!/bin/bash
# genimage with mmdebstrap and a root's own apt. The long cases fetch from the host's Debian source.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
needs mmdebstrap dpkg-deb
noderoot=$("$TESTS_DIR/rigs/noderoot") || skip 'cannot make a Debian root'
release=$(os_release VERSION_CODENAME) osvers=debian$(os_release VERSION_ID)
# shellcheck disable=SC2016  # apt's field
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Codename: $release" | head -n 1)

# make_deb DIRECTORY NAME VERSION [DEPENDENCY]: also adds it to the directory's index.
make_deb() {
    rm -rf package
    mkdir -p "$1" package/DEBIAN
    printf '%s\n' "Package: $2" "Version: $3" 'Architecture: all' 'Maintainer: nobody' 'Description: for a test' \
        ${4:+"Depends: $4"} >package/DEBIAN/control
    # shellcheck disable=SC2016  # the script's own variable
    printf '#!/bin/sh\necho "$LICENCE" >/etc/%s\n' "$2" >package/DEBIAN/postinst
    chmod +x package/DEBIAN/postinst
    dpkg-deb -Znone -b package "$1/$2_$3.deb"
    printf '%s\nFilename: ./%s\nSize: %s\nSHA256: %s\n\n' "$(<package/DEBIAN/control)" "$2_$3.deb" \
        "$(stat -c %s "$1/$2_$3.deb")" "$(sha256sum <"$1/$2_$3.deb" | cut -c-64)" >>"$1/Packages"
}

# shellcheck disable=SC2016  # dpkg's fields
installed() { dpkg-query --root="$root" -W -f '${Package}=${Version}\n' "$1" | xargs; }

pack() {
    ssh-keygen -q -t ed25519 -N '' -f key
    echo "ssh = { identity = \"$WORK/key\"; };" >>"$RAILYARD_CONFIG"
    lend_libraries "$root"
    succeeds packimage node
}

test_packages_are_added_to_an_imported_root() {
    tar -C "$noderoot" --exclude='./usr/lib/modules/*/kernel' -c . | railyard import-image node /dev/stdin
    equal "$(attribute node osvers)" "$osvers"
    make_deb 'the distribution' ry-tool 1
    make_deb 'the distribution' ry-tool 2
    make_deb 'the distribution' ry-library 1
    make_deb other/site ry-app 1 ry-library
    printf '%s\r\n' ry-tool=1 -zstd -never-heard-of >os.list
    printf '%s\n' '#ENV:LICENCE=accepted#' site/ry-app >other.list
    railyard chdef -t osimage node pkgdir="$WORK/the distribution" pkglist="$WORK/os.list" \
        otherpkgdir="$WORK/other" otherpkglist="$WORK/other.list"
    succeeds genimage node
    equal "$(installed 'ry-*')" 'ry-app=1 ry-library=1 ry-tool=1'
    equal "$(<"$root/etc/ry-app")" accepted
    [[ -e $noderoot/usr/bin/zstd && ! -e $root/usr/bin/zstd && ! -e $root$WORK ]]
    diff -r "$noderoot/etc/apt" "$root/etc/apt"
    equal "$(find "$root/var" -name '*.deb' -o -name '*_Packages*')" ''
    no_leftovers
}

test_a_root_is_built_from_a_mirror() {
    make_deb site ry-tool 1
    printf '%s\n' ry-tool less >os.list
    railyard mkdef -t osimage node imagetype=linux provmethod=netboot "osvers=$osvers" osarch=x86_64 profile=compute \
        pkgdir="$mirror $release main,$WORK/site" pkglist="$WORK/os.list"
    root=$install/netboot/$osvers/x86_64/compute/rootimg
    succeeds genimage node
    equal "$(installed ry-tool)" ry-tool=1
    equal "$(<"$root/etc/apt/sources.list")" "deb $mirror $release main"
    [[ ! -e $root/etc/hostname && ! -s $root/etc/resolv.conf ]]
    equal "$(find "$root/boot" -name 'initrd*')" ''
    succeeds railyard image-shell node 'apt-get -qq update && apt-get -qq install tree && tree -L 1 /boot'
    contains "$out" vmlinuz-
    pack
}

test_a_container_image_gains_what_booting_needs() {
    "$TESTS_DIR/rigs/cleanroot" make container
    succeeds railyard import-image node container
    contains "$out" 'To boot, it needs: linux-image-amd64'
    rm "$root/etc/hosts"
    succeeds genimage node
    pack
    contains "$(unsquashfs -cat "$root"/../versions/*/rootimg.sfs etc/hosts)" '127.0.0.1 localhost'
}

full_only test_a_root_is_built_from_a_mirror test_a_container_image_gains_what_booting_needs
run_tests
