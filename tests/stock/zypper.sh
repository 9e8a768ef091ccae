#!/bin/bash
# ospkgs and otherpkgs with the real zypper.
distribution=sles
# shellcheck source=rpm.sh
. "$(dirname "$0")/rpm.sh"

make_package "/run/www$os" ry-pattern 1 provides 'pattern() = tools'
make_index "/run/www$os"

test_a_pattern_is_installed() {
    list os @tools
    converges ospkgs
    equal "$(installed)" ry-pattern=1
}

run_tests
