/* lock.h - lets one command at a time change or pack an image.
 *
 * The lock belongs to the image's rootimgdir, so it also covers two osimages that share one. The
 * kernel releases it when its holder dies. */
#pragma once

#include "common/error.h"

/* Takes the lock of the rootimgdir "dir", which is created if it is missing, and returns the
 * descriptor that holds it. "command" is what others are told that they wait for, as "packimage".
 * The holders run for minutes, so a lock that is held is refused after a moment, with FAIL_BUSY. */
int image_lock(const char *dir, const char *command, struct error *err);
