/* noexec_test.h - a shell function that tells whether a path is on a noexec file system. */
#pragma once

/* Defines "railyard_noexec PATH". It reads the mount table, because busybox's "test -x" ignores
 * noexec, and because a program that fails to start may be forbidden for another reason. The last
 * mount above the path counts, but "/" can be listed after the mounts that the initramfs made.
 * The text has no single quote and no "!". */
#define NOEXEC_FUNCTION                                                                            \
    "railyard_noexec() ( p=$(readlink -f \"$1\"); o=; r=; "                                        \
    "while read -r a m a f a; do case $p/ in \"$m\"/*) o=$f;; esac; [ \"$m\" = / ] && r=$f; "      \
    "done </proc/mounts; case ,${o:-$r}, in *,noexec,*) exit 0;; esac; exit 1 ); "
