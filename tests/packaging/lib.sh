# shellcheck shell=bash
# Helpers for the tests that install Railyard in a clean Debian root. Each case has its own, in $root.
# shellcheck source=../lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

((EUID == 0)) || skip 'a clean root needs root'
unshare --mount --pid --fork true || skip 'namespaces are not allowed here'
command -v mmdebstrap >/dev/null || skip 'mmdebstrap is missing; ./dev test-packages installs it on Debian'

inside() { "$TESTS_DIR/rigs/cleanroot" run "$root" "$@"; }
at_login() { inside bash -lec "$1"; }
apt_install() { inside apt-get -qq install --no-install-recommends "$@" >/dev/null; }

before_each() { make_root; }

make_root() {
    root=$WORK/root
    "$TESTS_DIR/rigs/cleanroot" make "$root"
    inside apt-get -qq update
}

# boot_root SCRIPT [IBVM-ARGUMENT]...: runs a test script in a guest that has only the files of $root,
# from a login shell. Of the checkout it gets only the README and shell helpers.
boot_root() {
    apt_install iproute2 iputils-ping kmod openssh-server procps
    (cd "$TESTS_DIR/.." && cp --parents README.md \
        tests/{lib.sh,links.sh,guest/lib.sh,guest/openibd,manual/examples_lib.sh,"$1"} "$root/srv")
    succeeds "$TESTS_DIR/rigs/ibvm/ibvm" --root "$root" --hcas 0 --timeout 1500 "${@:2}" \
        bash -lc "bash /srv/tests/$1"
}

runs_the_main_job() {
    boot_root guest/main_job.sh -- 'TEST_ONLY=the_main_job|the_readmes_example'
    contains "$out" '1..2'
}
