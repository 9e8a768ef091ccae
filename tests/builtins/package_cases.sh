# shellcheck shell=bash
# shellcheck disable=SC2154  # lib.sh sets $said
# ospkgs and otherpkgs, whatever the manager. The script that reads this defines:
#   make_package FOLDER NAME VERSION [needs|provides|conflicts VALUE]   make_index FOLDER
#   reset_node   put FILE   installed   pinned NAME VERSION
# Every package is called ry-*. The management host serves /run/www by HTTP.

os=/install/os
other='/install/other pkgs+'

make_repositories() {
    mkdir -p "/run/www$os" "/run/www$other"/{,sub} /run/old
    make_package /run/old ry-lib 1
    make_package /run/old ry-tool 1
    make_package "/run/www$os" ry-lib 2
    make_package "/run/www$os" ry-tool 2
    make_package "/run/www$os" ry-app 1 needs ry-lib
    make_package "/run/www$os" ry-picky 1 needs 'ry-lib >= 2'
    make_package "/run/www$os" ry-lib-9 1 needs 'ry-lib >= 2'
    make_package "/run/www$os" ry-editor 1 provides ry-virtual
    make_package "/run/www$os" ry-font-with-a-name-that-is-too-long-for-the-table-a 1
    make_package "/run/www$os" ry-font-b 1
    make_package "/run/www$other" ry-site 1
    make_package "/run/www$other/sub" ry-deep 1 needs ry-lib
    for folder in "$os" "$other" "$other/sub"; do make_index "/run/www$folder"; done
    busybox httpd -p 10.99.0.1:8080 -h /run/www
}

before_each() {
    define_site
    reset_node
    chdef -t site httpport=8080
    mkdef -t osimage image imagetype=linux provmethod=install "pkglist=$WORK/os.list" "pkgdir=$os" \
        "otherpkglist=$WORK/other.list" "otherpkgdir=$other"
    chdef n1 provmethod=image
    touch os.list other.list
}

list() { printf '%s\n' "${@:2}" >"$1.list"; }

test_packages_are_installed_once_and_never_upgraded() {
    put /run/old/ry-{lib,tool}*
    list os ry-tool 'ry-app # and what it needs' ry-virtual
    list other ry-site '#NEW_INSTALL_LIST#' sub/ry-deep
    yields changed ospkgs,otherpkgs --dry-run
    contains "$said" 'packages: would install ry-app, ry-virtual'
    equal "$(installed)" 'ry-lib=1 ry-tool=1'
    converges ospkgs,otherpkgs
    equal "$(installed)" 'ry-app=1 ry-deep=1 ry-editor=1 ry-lib=1 ry-site=1 ry-tool=1'
    chdef -t site httpport=1 # an unchanged node asks no server
    yields unchanged ospkgs,otherpkgs
}

test_an_upgrade_must_be_asked_for() {
    put /run/old/ry-{lib,tool}*
    list os ry-picky
    yields failed ospkgs
    contains "$said" 'that would upgrade ry-lib'
    equal "$(installed)" 'ry-lib=1 ry-tool=1'
    yields changed 'ospkgs --allow-upgrades'
    equal "$(installed)" 'ry-lib=2 ry-picky=1 ry-tool=1'
    list os "$(pinned ry-tool 2)"
    converges ospkgs
    equal "$(installed)" 'ry-lib=2 ry-picky=1 ry-tool=2'
}

test_only_what_is_listed_is_removed() {
    list os ry-app 'ry-font*' ry-tool -ry-tool
    converges ospkgs
    equal "$(installed | wc -w)" 4
    list other -ry-lib
    yields failed otherpkgs
    contains "$said" 'that would remove ry-app'
    list other -ry-lib -ry-app -ry-absent -ry-site ry-site '--ry-font*'
    converges otherpkgs
    equal "$(installed)" ry-site=1
}

test_the_spellings_that_xcat_takes() {
    put /run/old/ry-{lib,tool}*
    echo "'ry-font-b*'" >font.list
    chdef -t osimage image "environvar=HERE=$WORK"
    # shellcheck disable=SC2016  # Railyard expands it
    list os '"ry-editor" #INCLUDE:$HERE/font.list#' '- ry-lib ry-tool'
    converges ospkgs
    equal "$(installed)" 'ry-editor=1 ry-font-b=1'
    list os /run/old/ry-lib.rpm
    yields failed ospkgs
    contains "$said" 'is a file; put it into'
}

test_a_pattern_of_versions_is_met() {
    put /run/old/ry-tool*
    list os "$(pinned ry-tool '2*')"
    converges ospkgs
    equal "$(installed)" ry-tool=2
}

test_a_name_that_ends_in_a_number_permits_no_upgrade() {
    put /run/old/ry-lib*
    list os ry-lib-9
    yields failed ospkgs
    contains "$said" 'that would upgrade ry-lib'
}

test_lists_that_disagree_come_to_rest() {
    list os 'ry-font*' -ry-font-b -ry-site ry-tool
    list other ry-site -ry-tool
    converges ospkgs,otherpkgs
    equal "$(installed | sed 's/-with[^=]*//')" 'ry-font=1 ry-site=1'
    chdef -t site httpport=1
    list os 'ry-font-with*'
    yields failed ospkgs --check
    contains "$said" "the image's server does not answer"
}

test_a_package_that_is_not_there_fails_with_the_cause() {
    list os ry-app ry-absent
    yields failed ospkgs
    contains "${said#*exited with}" ry-absent
    equal "$(installed)" ''
    list os 'ry-nothing*'
    yields failed ospkgs --dry-run
}
