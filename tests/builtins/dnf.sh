#!/bin/bash
# ospkgs and otherpkgs with the real dnf.
distribution=rocky
# shellcheck source=rpm.sh
. "$(dirname "$0")/rpm.sh"

test_a_group_is_installed_without_upgrades_and_without_what_is_removed() {
    put /run/old/ry-tool*
    list os '@ Some Tools' -ry-font-b
    converges ospkgs
    equal "$(installed)" 'ry-editor=1 ry-tool=1'
}

test_a_group_brings_its_directory() {
    list other '@Deep Tools'
    yields failed otherpkgs
    list other 'sub/@Deep Tools'
    converges otherpkgs
    equal "$(installed)" 'ry-deep=1 ry-font-b=1 ry-lib=2 ry-tool=2'
}

dnf_has_groups on n1 dnf ||
    unset -f test_a_group_is_installed_without_upgrades_and_without_what_is_removed test_a_group_brings_its_directory
run_tests
