#!/bin/bash
# The RPM packages that ./dev has left in $BUILDS. They were built on Debian, so they run on Debian.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

unset -f before_each

# Makes a root with the packages in /srv, and with the libraries of the management node's programs.
copy_rpms() {
    make_root
    cp "$BUILDS"/rpm/RPMS/*/railyard-{,node-,postscript-devel-}[0-9]*.rpm "$root/srv"
    apt_install rpm libconfig9 libcsv3 libev4 libjansson4 libsqlite3-0 libssh2-1 "$@"
}

test_the_node_program_needs_nothing() {
    local package library
    package=$(echo "$BUILDS"/rpm/RPMS/*/railyard-node-[0-9]*.rpm)
    equal "$(rpm -qp --requires "$package" | grep -v '^rpmlib(' || true)" ''
    rpm2cpio "$package" | cpio -id --quiet
    for library in jansson libconfig libmd libnl3 libyaml; do
        contains "$(rpm -qp --provides "$package")" "bundled($library) = "
        contains "$(rpm -qpl "$BUILDS"/rpm/SRPMS/*.rpm)" "$library-"
        [[ $(find usr/share -name $library -size +0) ]] || fail "the licence of $library is missing"
    done
    install -D -t empty usr/libexec/railyard/*/railyard-node
    succeeds chroot empty /railyard-node --version
    contains "$out" Railyard
}

test_an_archive_with_another_digest_is_not_built() {
    cp -r "$BUILDS/rpm/SOURCES" archives
    succeeds "$TESTS_DIR/../packaging/build-node-libraries" fetch archives
    echo more >>"$(echo archives/libyaml-*)"
    fails "$TESTS_DIR/../packaging/build-node-libraries" build archives "$PWD/prefix"
    contains "$err" 'does not have the SHA-256'
    [[ ! -e prefix ]]
}

test_the_kit_builds_a_static_program_without_other_libraries() {
    copy_rpms gcc libc6-dev pkgconf
    inside sh -c 'rpm -i --nodeps /srv/railyard-postscript-devel-*.rpm'
    # shellcheck disable=SC2016  # for the login shell
    succeeds at_login 'cc -static -o /srv/example /usr/share/doc/railyard/examples/nvidia-persistence-mode.c \
        $(PKG_CONFIG_PATH=/usr/lib64/pkgconfig pkg-config --cflags --libs railyard-postscript) && /srv/example --help'
    contains "$out" --dry-run
}

test_the_server_runs_only_when_asked() {
    copy_rpms systemd
    cp "$BUILDS"/rpm/systemd/*.rpm "$root/srv"
    inside sh -c 'rpm -i --nodeps /srv/systemd-triggers-*.rpm'
    boot_root packaging/service.sh --systemd
}

test_the_main_job_and_erasing() {
    copy_rpms man-db
    inside sh -c 'rpm -i --nodeps /srv/*.rpm'
    contains "$(at_login 'man chdef')" Railyard
    runs_the_main_job
    at_login 'mkdef n1 groups=all'
    inside rpm -e railyard railyard-node railyard-postscript-devel
    equal "$(cd "$root" && find etc usr var/lib -name '*railyard*' -prune -print)" var/lib/railyard
    [[ -s $root/var/lib/railyard/railyard.db ]]
}

run_tests
