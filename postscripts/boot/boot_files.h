/* boot_files.h - what a node keeps for its next boot: JSON objects with a "version". */
#pragma once

#include "common/json.h"
#include "common/wire/frame.h"

#define BOOT_FILES_DIR WIRE_NODE_DIR "/boot"
#define BOOT_FILE_NETWORK BOOT_FILES_DIR "/network.json"
#define BOOT_FILE_NEWER_NETWORK BOOT_FILES_DIR "/newer-network.json" /* than the boot job's */
#define BOOT_FILE_JOURNAL BOOT_FILES_DIR "/journal.json"
#define BOOT_FILE_BOOT_JOB BOOT_FILES_DIR "/job"
#define BOOT_FILE_ESTABLISHED                                                                      \
    BOOT_FILES_DIR "/established" /* the whole lists have succeeded here */

/* Of a run with a script that may reboot the node. */
#define BOOT_FILE_RUN_JOURNAL BOOT_FILES_DIR "/run-journal.json"
#define BOOT_FILE_RUN_JOB BOOT_FILES_DIR "/run-job"

/* A missing file gives an object with nothing else in it. */
json_t *boot_files_load(const char *path, struct error *err);

/* Each writes only if the file differs. */
int boot_files_save(const char *path, const json_t *object, struct error *err);
int boot_files_write(const char *path, const struct buffer *bytes, struct error *err);
