#!/bin/bash
# ospkgs and otherpkgs with the real zypper.
distribution=sles
# shellcheck source=rpm.sh
. "$(dirname "$0")/rpm.sh"

make_package "/run/www$os" ry-pattern 1 provides 'pattern() = tools'
make_index "/run/www$os"

unset -f test_a_pattern_of_versions_is_met # zypper has none

test_a_repository_out_of_reach_does_not_fail_what_another_has() {
    chdef -t osimage image "pkgdir=$os,http://10.99.0.1:1/down"
    list os ry-tool
    converges ospkgs
}

test_a_pattern_is_installed() {
    list os @tools
    converges ospkgs
    equal "$(installed)" ry-pattern=1
}

run_tests
