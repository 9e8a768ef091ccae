#!/bin/bash
# Completion, by the Tab key in an interactive bash with Debian's bash-completion.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
needs script
if [[ -e /usr/share/bash-completion/bash_completion ]]; then
    layer=
elif ! command -v apt-get >/dev/null || ! layer=$("$TESTS_DIR/rigs/unpack" bash-completion); then
    skip 'bash-completion is missing'
fi

before_each() {
    mkdir -p postscripts/site other/bash-completion/completions
    touch postscripts/{mounts,site/lustre} some.csv
    echo 'complete -W --fold nodeset' >other/bash-completion/completions/nodeset
    chdef -t site "installdir=$PWD"
    mkdef cn01,cn02,login1 groups=compute,all
    mkdef -t network rail0 net=10.20.0.0 mask=255.255.0.0
    mkdef -t osimage rocky9 provmethod=netboot
    shared=$(find "$STAGE" -path '*/completions/railyard')
    export XDG_DATA_DIRS=${shared%/bash-completion/*}:$PWD/other
    # The installed snippet, with its paths leading into the staged copy.
    sed -E "s|([= \"])(/[^:]*/libexec/)|\1$STAGE\2|" "$(find "$STAGE" -name '*railyard.sh')" >profile
    export XCATROOT=$PWD/xcat
}

# completes TYPED RESULT...: types each text and a Tab, and compares the line that readline then has.
completes() {
    local keys='' expected=''
    cat >bashrc <<END
. $layer/usr/share/bash-completion/bash_completion
PATH=/nowhere:\$PATH
. ./profile
bind -x '"\\C-t": printf "%s|\\n" "\$READLINE_LINE" >>lines; READLINE_LINE='
END
    for (( ; $#; )); do
        keys+=$1$'\t\024' expected+=$2$'|\n'
        shift 2
    done
    : >lines
    : >screen
    # shellcheck disable=SC2094  # the typist watches the screen
    {
        soon grep -q 'ready>' screen
        printf '%sexit\n' "$keys"
        soon grep -q exit screen
    } | HOME=$PWD INPUTRC=/dev/null TERM=dumb SHELL=/bin/sh timeout 120 \
        script -qfc "echo 'PS1=ready\>' >>bashrc; exec bash --rcfile bashrc -i" /dev/null >screen
    diff lines <(printf %s "$expected")
}

test_verbs_and_flags() {
    completes 'railyard diag' 'railyard diagnose ' \
        'railyard fit all --tol' 'railyard fit all --tolerate ' \
        'updatenode all --can' 'updatenode all --canary ' \
        'updatenode all --snsy' 'updatenode all --snsy' \
        'xdsh all --fol' 'xdsh all --fold ' \
        'xdsh all ls --fol' 'xdsh all ls --fol' \
        'railyard resources --scheduler=s' 'railyard resources --scheduler=slurm ' \
        'lsdef -t node,ne' 'lsdef -t node,network ' \
        'nodeset all of' 'nodeset all offline ' \
        'rpower all cy' 'rpower all cycle ' \
        'rsetboot all n' 'rsetboot all net '
}

test_nodes_and_groups() {
    completes 'lsdef c' 'lsdef c' 'lsdef cn' 'lsdef cn0' 'xdsh com' 'xdsh compute ' \
        'updatenode -t 5 cn01,lo' 'updatenode -t 5 cn01,login1 ' \
        'nodels all,-lo' 'nodels all,-login1 ' \
        'nodels all@com' 'nodels all@compute ' \
        "nodels 'cn[01,02],lo" "nodels 'cn[01,02],login1' " \
        'nodels cn[01,lo' 'nodels cn[01,lo' \
        'rmdef -t network r' 'rmdef -t network rail0 ' \
        'genimage --fresh r' 'genimage --fresh rocky9 ' \
        'railyard image-shell r' 'railyard image-shell rocky9 ' \
        'railyard nodeset all osimage=r' 'railyard nodeset all osimage=rocky9 ' \
        $'lsdef lo -l\002\002\002' 'lsdef login1 -l'
}

test_attributes_columns_scripts_and_files() {
    completes 'chdef cn01 postb' 'chdef cn01 postbootscripts=' \
        'chdef cn01 nicip' 'chdef cn01 nicips.' \
        'chdef cn01 groups=all,com' 'chdef cn01 groups=all,compute ' \
        'chdef cn01 nicnetworks.ib0=' 'chdef cn01 nicnetworks.ib0=rail0 ' \
        'chdef -t site inst' 'chdef -t site installdir=' \
        'lsdef -i os,provm' 'lsdef -i os,provmethod ' \
        'lsdef -t network -w gate' 'lsdef -t network -w gateway==' \
        'nodels all nodety' 'nodels all nodetype.' \
        'nodels all nodetype.ar' 'nodels all nodetype.arch ' \
        'tabdump netw' 'tabdump networks ' \
        'updatenode all configi' 'updatenode all configib ' \
        'updatenode --retry syslog,site/l' 'updatenode --retry syslog,site/lustre ' \
        'railyard import-image rocky9 som' 'railyard import-image rocky9 some.csv ' \
        'copycds first.iso som' 'copycds first.iso some.csv ' \
        'tabrestore som' 'tabrestore some.csv '
}

# shellcheck disable=SC2016  # nothing may expand these
test_neither_names_nor_the_line_are_evaluated() {
    touch 'postscripts/x$(touch evaluated)' 'postscripts/y`touch evaluated`' postscripts/z\*
    completes 'updatenode all x' 'updatenode all x' 'updatenode all y' 'updatenode all y' \
        'updatenode all z' 'updatenode all z' \
        'lsdef "$(touch evaluated)" -i provm' 'lsdef "$(touch evaluated)" -i provmethod '
    [[ ! -e evaluated ]]
}

test_another_nodeset_keeps_its_completion_until_ours_is_on_path() {
    install -D /dev/null xcat/sbin/xcatd
    # From 2.12 on, bash-completion also looks beside each directory of PATH.
    PATH=$(tr : '\n' <<<"$PATH" | grep -vxF "$(dirname "$(command -v lsdef)")" | paste -sd:)
    completes 'nodeset --f' 'nodeset --fold ' 'railyard nodeset lo' 'railyard nodeset login1 ' \
        'nodeset --f' 'nodeset --fold '
    echo 'take_over = true;' >>"$RAILYARD_CONFIG"
    completes 'nodeset lo' 'nodeset login1 '
}

test_without_definitions_it_is_silent_and_makes_none() {
    rm -r state
    completes 'lsdef c' 'lsdef c'
    [[ ! -e state ]]
    echo broken >"$RAILYARD_CONFIG"
    succeeds railyard --complete 'lsdef --ori' --ori
    equal "$out$err" --origin
}

test_ten_thousand_nodes() {
    mkdef 'big[00001-10000]' groups=all
    equal "$(railyard --complete 'xdsh cn01,bi' cn01,bi | grep -c '^cn01,big[0-9]*$')" 10000
    completes 'xdsh cn01,bi' 'xdsh cn01,big' 'xdsh big1' 'xdsh big10000 '
}

run_tests
