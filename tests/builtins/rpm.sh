# shellcheck shell=bash
# What dnf.sh and zypper.sh share: Debian's builds of rpm and its tools, on a node that calls
# itself $distribution.
# shellcheck source=lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
enter_cluster 1 dnf zypper rpm createrepo-c
# shellcheck source=package_cases.sh
. "$TESTS_DIR/builtins/package_cases.sh"
n1=$(root_of n1)

make_package() {
    local -A fields=([needs]=Requires [provides]=Provides)
    printf '%s\n' "Name: $2" "Version: $3" 'Release: 1' 'BuildArch: noarch' 'License: MIT' \
        'Summary: for a test' ${4:+"${fields[$4]}: $5"} %description %files >"$n1/tmp/spec"
    on n1 rpmbuild --quiet -bb --define '_rpmdir /tmp/built' /tmp/spec
    mv "$n1"/tmp/built/noarch/*.rpm "$1"
}

make_index() {
    rm -rf "$n1/tmp/index"
    mkdir "$n1/tmp/index"
    cp "$1"/*.rpm "$n1/tmp/index"
    cat >"$n1/tmp/groups.xml" <<'END'
<comps><group><id>tools</id><name>Some Tools</name><packagelist>
<packagereq type="mandatory">ry-tool</packagereq><packagereq type="default">ry-editor</packagereq>
<packagereq type="default">ry-font-b</packagereq></packagelist></group></comps>
END
    [[ $1 != */sub ]] || sed -i 's/>tools</>deep</; s/Some Tools/Deep Tools/; s/ry-editor/ry-deep/' "$n1/tmp/groups.xml"
    on n1 createrepo_c --quiet --groupfile /tmp/groups.xml /tmp/index
    cp -a "$n1/tmp/index/repodata" "$1"
}

reset_node() {
    rm -rf "$n1"/{etc/os-release,root/.rpmdb,var/lib/{rpm,dnf}/*,var/cache/{railyard-node,dnf}}
    echo "ID=\"${distribution:?}\"" >"$n1/etc/os-release"
    mkdir -p "$n1"/etc/{dnf/vars,rpm}
    echo '%_dbpath /var/lib/rpm' >"$n1/etc/rpm/macros" # Debian's is in the home folder
    printf '[main]\nbest=True\ngpgcheck=1\nclean_requirements_on_remove=True\n' >"$n1/etc/dnf/dnf.conf"
    on n1 rpm --initdb
}

put() {
    cp "$@" "$n1/tmp"
    on n1 env -C /tmp rpm -i "${@##*/}"
}

installed() { on n1 rpm -qa --qf '%{NAME}=%{VERSION}\n' | sort | xargs; }
pinned() { echo "$1-$2"; }

test_a_comparison_of_versions_is_met() {
    put /run/old/ry-{lib,tool}*
    list os '"ry-tool>=2"' 'ry-lib >= 1' 'ry-font-[b]'
    converges ospkgs
    equal "$(installed)" 'ry-font-b=1 ry-lib=1 ry-tool=2'
}

test_a_package_is_found_by_a_file_that_it_provides() {
    local dir=/run/www/install/files
    mkdir -p $dir
    make_package $dir ry-shell 1 provides /usr/bin/ry-sh
    make_index $dir
    chdef -t osimage image pkgdir=/install/files
    list os /usr/bin/ry-sh
    converges ospkgs
    equal "$(installed)" ry-shell=1
    list os /usr/bin/ry-absent
    yields failed ospkgs
}

make_repositories
