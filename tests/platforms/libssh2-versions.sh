#!/bin/bash
# The versions of libssh2 that Ubuntu 24.04 and Red Hat 9 have. tests/cluster/keys.sh logs in with
# each type of key, of which RSA fails with 1.11.0 unless Railyard asks for SHA-2 signatures.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

status=0
for version in ${VERSIONS:-1.11.0 1.11.1}; do
    echo "== libssh2 $version"
    from_conda LIBSSH2_PREFIX "libssh2=$version"
    # The library is copied, so that it uses this host's libcrypto as the commands do.
    only_libssh2=$(mktemp -d)
    cp "$LIBSSH2_PREFIX/lib/libssh2.so.1" "$only_libssh2"
    (
        export LD_LIBRARY_PATH=$only_libssh2 TEST_FULL=1
        contains "$(ldd "$(command -v railyard)")" "$only_libssh2/libssh2.so.1"
        run_scripts tests/cluster/{keys,hardened,servers,service_nodes}.sh
    ) || status=1
    rm -r "$only_libssh2"
done
exit $status
