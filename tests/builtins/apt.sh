#!/bin/bash
# ospkgs and otherpkgs with the real apt and a local repository; and what needs no manager.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_cluster 1
# shellcheck source=package_cases.sh
. "$TESTS_DIR/builtins/package_cases.sh"

make_package() {
    local -A fields=([needs]=Depends [provides]=Provides)
    local value=${5:-}
    [[ $value != *' '* ]] || value="${value%% *} (${value#* })"
    mkdir -p /run/package/DEBIAN
    printf '%s\n' "Package: $2" "Version: $3" 'Architecture: all' 'Maintainer: nobody <a@b>' \
        ${4:+"${fields[$4]}: $value"} 'Description: for a test' >/run/package/DEBIAN/control
    # shellcheck disable=SC2016  # for the node's shell
    printf '#!/bin/sh\necho "$GREETING" >/run/%s.saw\n' "$2" >/run/package/DEBIAN/postinst
    chmod +x /run/package/DEBIAN/postinst
    dpkg-deb -Znone --build /run/package "$1/$2_$3.deb" >/dev/null
}

make_index() (
    cd "$1" || exit
    for file in *.deb; do
        dpkg-deb --field "$file"
        printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$file" "$(stat -c %s "$file")" \
            "$(sha256sum <"$file" | cut -d' ' -f1)"
    done >Packages
)

# The node forgets the host's packages, mirrors and proxies.
reset_node() {
    rm -rf "$n1"/etc/apt/{sources.list,sources.list.d/*,apt.conf,apt.conf.d/*} "$n1/install" \
        "$n1"/var/{cache/railyard-node,lib/dpkg/triggers/*,lib/dpkg/updates/*}
    : >"$n1/var/lib/dpkg/status"
}

put() {
    cp "$@" "$n1/tmp"
    on n1 env -C /tmp dpkg -i "${@##*/}"
}

# shellcheck disable=SC2016  # dpkg's fields
installed() { on n1 dpkg-query -W -f '${db:Status-Status} ${Package}=${Version}\n' | sed -n 's/^installed //p' | xargs; }
pinned() { echo "$1=$2"; }

test_a_mounted_folder_needs_no_server_and_settings_stay_text() {
    cp -a /run/www/install "$n1"
    chdef -t site httpport=1
    # shellcheck disable=SC2016  # it must not expand
    list other '#ENV:GREETING="a $(b) c"#' ry-site
    converges otherpkgs
    # shellcheck disable=SC2016
    equal "$(<"$n1/run/ry-site.saw")" 'a $(b) c'
    equal "$(find "$n1/etc/apt/" -name '*.list')" ''
}

test_a_release_is_asked_for_by_name() {
    local dir=/run/www/install/backports
    mkdir -p $dir
    make_package $dir ry-tool 3
    make_index $dir
    printf '%s\n' 'Suite: extra' 'NotAutomatic: yes' "Date: $(date -Ru -d yesterday)" SHA256: \
        " $(sha256sum <$dir/Packages | cut -d' ' -f1) $(stat -c %s $dir/Packages) Packages" >$dir/Release
    chdef -t osimage image "pkgdir=$os,/install/backports"
    list os ry-tool
    converges ospkgs
    equal "$(installed)" ry-tool=2
    list os ry-tool/extra
    converges ospkgs
    equal "$(installed)" ry-tool=3
    list os ry-tool/absent
    yields failed ospkgs
    contains "$said" absent
}

test_settings_reach_the_update_of_the_lists() {
    list os '#ENV:http_proxy=http://10.99.0.1:1#' ry-tool
    yields failed ospkgs --dry-run
    contains "$said" "the image's server does not answer"
}

test_a_half_installed_package_is_finished_or_removed() {
    cp /run/old/ry-{lib,tool}* "$n1/tmp"
    on n1 dpkg --unpack /tmp/ry-{lib,tool}_1.deb
    list os -ry-tool
    converges ospkgs
    lacks "$(<"$n1/var/lib/dpkg/status")" 'ry-tool
Status: install'
    on n1 dpkg --unpack /tmp/ry-lib_1.deb
    list os ry-lib
    converges ospkgs
    equal "$(installed)" ry-lib=1
}

test_sshd_is_never_removed() {
    make_package . openssh-server 1
    put openssh-server_1.deb
    list os '-open*'
    yields failed ospkgs
    contains "$said" 'cut the node off'
    equal "$(installed)" openssh-server=1
}

test_an_image_that_is_not_defined_is_named() {
    chdef n1 provmethod=imgae
    yields failed ospkgs --check
    contains "$said" "the osimage 'imgae', which is not defined"
    chdef n1 provmethod=netboot
    yields unchanged ospkgs --check
}

test_s_runs_both() {
    list os ry-tool
    list other ry-site
    succeeds updatenode n1 -S
    equal "$(installed)" 'ry-site=1 ry-tool=2'
}

test_a_bad_list_fails_only_its_built_in() {
    local entry
    list os '#INCLUDE:absent.list#'
    list other ry-site
    yields failed ospkgs,otherpkgs
    contains "$said" "pkglist of image image: $WORK/os.list:1: cannot read $WORK/absent.list"
    equal "$(installed)" ry-site=1
    for entry in 'ry-site-' '---purge' 'a;b' '~i'; do
        list os "$entry"
        yields failed ospkgs
        contains "$said" 'is not the name of a package'
    done
    chdef -t osimage image 'otherpkgdir=http://10.99.0.1/x [trusted=yes]'
    yields failed otherpkgs
    contains "$said" 'is not a plain URL'
}

test_nothing_is_installed_at_a_diskless_boot() {
    local xcat=(env MASTER=10.99.0.1 HTTPPORT=8080 "OSPKGDIR=$os" OSPKGS=ry-tool NODESETSTATE=netboot)
    cp "$(command -v railyard-node)" "$n1/tmp/ospkgs"
    succeeds on n1 "${xcat[@]}" UPDATENODE=0 /tmp/ospkgs
    equal "$(installed)" ''
    succeeds on n1 "${xcat[@]}" UPDATENODE=1 /tmp/ospkgs
    equal "$(installed)" ry-tool=2
}

full_only test_a_half_installed_package_is_finished_or_removed \
    test_a_name_that_ends_in_a_number_permits_no_upgrade test_settings_reach_the_update_of_the_lists \
    test_an_image_that_is_not_defined_is_named test_a_release_is_asked_for_by_name
make_repositories
run_tests
