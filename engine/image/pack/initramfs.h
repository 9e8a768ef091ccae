/* initramfs.h - makes a version's initramfs with the image's own dracut and our module in dracut/.
 *
 * dracut is the slowest step, so its result is kept under a digest of its inputs. Those are the
 * files of the root that it copied last time, its own programs and configuration, the settings of
 * modprobe and udev, the names of the firmware files, our module, and the request. */
#pragma once

#include "engine/image/pack/scan.h"
#include "engine/image/pack/steps.h"

struct initramfs_request {
    const char *root;
    const struct root_scan *scan;
    const char *kernel_release;
    const char *drivers; /* This is the image's netdrivers, or NULL. */
    const char *cache;   /* This directory holds the last result. It is created if it is missing. */
};

/* Adds our module to *hasher. */
int initramfs_describe_module(struct hasher *hasher, struct error *err);

/* Copies the kept initramfs to "target" and returns 1 if its inputs are unchanged. Otherwise it
 * returns 0. */
int initramfs_reuse(const struct initramfs_request *request, const char *target, struct error *err);

/* Runs dracut in a view of the root, keeps the result, and copies it to "target". */
int initramfs_build(const struct initramfs_request *request, const char *view, const char *target,
                    const struct pack_progress *progress, struct error *err);
