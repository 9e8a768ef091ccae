#!/bin/bash
# A node that fails --check stays drifted until a run fixes it, and Prometheus is told.
# shellcheck disable=SC2016  # Railyard's expressions
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

# Later Debian releases have promtool in a package of its own. The cluster has no network.
if [[ ${TEST_FULL:-} && ! ${PROMETHEUS:-} ]]; then
    needs apt-cache
    package=$(apt-cache search --names-only '^promtool$' | cut -d' ' -f1)
    PROMETHEUS=$("$TESTS_DIR/rigs/unpack" "${package:-prometheus}") || exit
    export PROMETHEUS
fi
enter_cluster 2

before_each() {
    define_nodes
    make_site
    postscript other <<<true
    echo wanted >file
    echo "$PWD/file -> /srv/t/file" >list
    mkdef -t osimage compute imagetype=linux "synclists=$PWD/list"
    chdef all provmethod=compute postscripts=syncfiles,confignetwork
    succeeds updatenode all --quiet
}

drifted() { railyard status --json | jq -r 'select(.drifted) | .node + ":" + (.drift | map(.script) | join("+"))' | xargs; }
spoil_file() { echo spoilt >"$(root_of "$1")/srv/t/file"; }

test_drift_lasts_until_its_script_succeeds() {
    spoil_file n1
    ip -n n1 address flush dev eth1
    succeeds updatenode all --dry-run --quiet
    equal "$(drifted)" ''
    fails updatenode all --check --quiet
    equal "$(drifted)" 'n1:confignetwork+syncfiles'
    succeeds railyard status
    contains "$out" 'changed, drifted'
    contains "$out" '  n1: confignetwork: eth1: would add address 10.50.0.1/16 (run 3)'
    contains "$out" '/srv/t/file'
    equal "$(railyard status --json | jq -r .health | xargs)" 'degraded good'

    succeeds updatenode n1 other
    equal "$(drifted)" 'n1:confignetwork+syncfiles'
    succeeds updatenode n1 -P # The syncfiles of a node's own list syncs nothing.
    equal "$(drifted)" 'n1:syncfiles'
    echo wanted >"$(root_of n1)/srv/t/file"
    run updatenode n1 -F --dry-run
    equal "$(drifted)" 'n1:syncfiles'
    succeeds updatenode n1 -F --check
    equal "$(drifted)" ''
}

test_drift_survives_silence_pruning_and_a_rename() {
    spoil_file n1
    fails updatenode all -F --check
    chdef all 'ip=|127.1.0.($1)|'
    fails updatenode all --check
    fails updatenode all
    equal "$(drifted)" 'n1:syncfiles'
    railyard undo
    sqlite3 state/runs.db 'UPDATE runs SET began = 1000'
    succeeds xdsh n2 true
    fails railyard runs 2
    chdef -o n1 -n new1
    equal "$(drifted)" 'new1:syncfiles'
    rmdef new1
    railyard undo
    equal "$(drifted)" 'new1:syncfiles'
    rmdef new1
    mkdef new1,n1 groups=spare
    equal "$(drifted)" ''
}

test_drift_of_work_that_is_no_longer_wanted() {
    ip -n n1 address flush dev eth1
    fails updatenode n1 --check
    fails xdcp n2 --check file /srv/t/copy
    equal "$(drifted)" 'n1:confignetwork n2:xdcp'
    chdef all postscripts=other
    succeeds updatenode all
    equal "$(drifted)" 'n2:xdcp'
    succeeds railyard runs --forget drift n1
    equal "$(drifted)" 'n2:xdcp'
    succeeds railyard runs --forget drift
    equal "$out $(drifted)" 'n2: the drift is forgotten '
}

test_a_real_run_does_not_fix_an_unmet_setting() {
    chdef n1 provmethod=undefined
    fails updatenode n1 -S --check
    succeeds updatenode n1 -S --quiet
    contains "$out" "unmet: provmethod names the osimage 'undefined'"
    contains "$(railyard status n1)" "unmet: provmethod names the osimage 'undefined'"
    chdef n1 provmethod=compute
    succeeds updatenode n1 -S
    equal "$(drifted)" ''
}

# run_unit FILE: its ExecStart as systemd would run it, with only the unit's variables. Nothing but the
# state directory and a temporary one can be written.
run_unit() {
    mkdir private
    # shellcheck disable=SC2046  # a list of words
    unshare --mount sh -ec 'mount --bind state state; mount --bind private private
        for place in / /etc /var /run /root /root/.ssh; do mount -o remount,bind,ro "$place"; done
        cd /; umask 077; exec setpriv --no-new-privs "$@"' - \
        env -i PATH=/usr/sbin:/usr/bin HOME=/root "TMPDIR=$PWD/private" "RAILYARD_STATE=$RAILYARD_STATE" \
        "RAILYARD_CONFIG=$RAILYARD_CONFIG" $(sed -n 's/^Environment=//p' "$1") \
        sh -c "$(sed -n "s|^ExecStart=|$STAGE|p" "$1")"
}

test_the_timers_command_finds_drift_for_prometheus() {
    spoil_file n2
    rm /root/.ssh/known_hosts
    postscript checked <<<$'# railyard: check\n[[ $NODE = n1 ]] || railyard-changed "set the clock"'
    chdef all -p postscripts=checked
    fails run_unit "$(find "$STAGE" -name railyard-drift.service)"
    lacks "$out$err" Read-only
    equal "$(wc -l <state/known_hosts)" 2
    contains "$(railyard status)" '  n2: checked: would set the clock (run 2)'
    equal "$(railyard runs --user railyard-drift --json | jq -c .counts)" '{"unchanged":1,"failed":1}'
    chdef n1 'status=a "b\c' nictypes.ib0=infiniband nicips.ib0=10.60.0.1
    (umask 077 && railyard status --prometheus --output railyard.prom)
    equal "$(stat -c %a railyard.prom)" 644
    diff railyard.prom <(railyard status --prometheus)
    equal "$(grep ^railyard_node_drifted railyard.prom | paste -sd,)" 'railyard_node_drifted{node="n1"} 0,railyard_node_drifted{node="n2"} 1'
    grep -qxF 'railyard_nodes{health="degraded"} 1' railyard.prom
    grep -qxF 'railyard_node_status_info{node="n1",status="a \"b\\c"} 1' railyard.prom
    fails railyard status nowhere --prometheus --output railyard.prom
    RAILYARD_STATE=$PWD/nowhere fails railyard status --prometheus --output railyard.prom
    grep -q 'drifted{' railyard.prom
    fails railyard status --prometheus --json
    [[ ${TEST_FULL:-} ]] || return 0
    "$PROMETHEUS/usr/bin/promtool" check metrics <railyard.prom
    railyard status --prometheus --live >live.prom
    grep -qxF 'railyard_rail_up{node="n1",rail="ib0"} 0' live.prom
    "$PROMETHEUS/usr/bin/promtool" check metrics <live.prom
}

run_tests
