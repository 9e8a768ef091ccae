/* subprocess_internal.h - declarations that only the two files behind subprocess.h share. */
#pragma once

#include "common/subprocess.h"

/* Copies a collected stream from a pipe to its file. */
struct output_relay {
    struct subprocess cat;
    int pipe; /* This is the reading end. */
};

/* Reaps the process if it has ended, and closes the files. */
void subprocess_release(struct subprocess *child);
