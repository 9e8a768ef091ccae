#!/bin/bash
# The examples of the guide Getting started, with a guest that really boots.
# shellcheck source=../boot/demo_lib.sh
. "$(dirname "$0")/../boot/demo_lib.sh"
enter_demo_site
# shellcheck source=../manual/examples_lib.sh
. "$TESTS_DIR/manual/examples_lib.sh"

guide=$TOP/docs/getting-started.md

after_each() {
    show_site_logs
    machine off
}

has_ended_its_boot() { has_status cn01 booted || has_status cn01 failed; }

test_the_guide_leads_to_a_booted_node() {
    local headings heading
    start_demo_site
    mapfile -t headings < <(sed -n 's/^## //p' "$guide")
    for heading in "${headings[@]}"; do
        case $heading in
        'Define a node') chdef -t osimage compute "addkcmdline=$emulator_options" ;;
        'Switch it on') machine on && eventually has_ended_its_boot ;;
        esac
        play "$(guide_blocks "$guide" "$heading" | sed "s/debian12/debian$(os_release VERSION_ID)/")"
    done
    equal "$played" "$(grep -c '^    \$ ' "$guide")"
    contains "$(railyard status)" 'cn01 runs compute@'
    succeeds xdsh cn01 getent hosts mgmt
    contains "$out" 10.1.0.1
}

test_the_readme_opens_with_commands_of_the_guide() {
    guide_blocks "$TOP/README.md" Railyard | sed -n 's/ *#.*//; /^[a-z]/p' >readme
    equal "$(guide_blocks "$guide" | sed -n 's|^\$ ||p' | grep -vxFf - readme)" ''
    (($(wc -l <readme) >= 5))
}

run_tests
