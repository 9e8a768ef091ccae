/* boot_files.h - names, reads and writes the files that a node keeps for its next boot. The .json
 * files are objects with a "version" key. */
#pragma once

#include "common/json.h"
#include "common/wire/frame.h"

#define BOOT_FILES_DIR WIRE_NODE_DIR "/boot"
#define BOOT_FILE_NETWORK BOOT_FILES_DIR "/network.json"
/* This holds network variables that are newer than the stored boot job's. */
#define BOOT_FILE_NEWER_NETWORK BOOT_FILES_DIR "/newer-network.json"
#define BOOT_FILE_JOURNAL BOOT_FILES_DIR "/journal.json"
#define BOOT_FILE_BOOT_JOB BOOT_FILES_DIR "/job"
/* This file exists once the node's postscripts and postbootscripts have succeeded. */
#define BOOT_FILE_ESTABLISHED BOOT_FILES_DIR "/established"

/* These two belong to an updatenode run with a script that may reboot the node. */
#define BOOT_FILE_RUN_JOURNAL BOOT_FILES_DIR "/run-journal.json"
#define BOOT_FILE_RUN_JOB BOOT_FILES_DIR "/run-job"

/* Returns the file's object, which the caller releases, or NULL on error. A missing file gives
 * an object that has only its version. */
json_t *boot_files_load(const char *path, struct error *err);

/* These write the file only if its content differs. */
int boot_files_save(const char *path, const json_t *object, struct error *err);
int boot_files_write(const char *path, const struct buffer *bytes, struct error *err);
