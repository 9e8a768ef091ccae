/* slurm_conf.h - reads a Slurm configuration file with its includes, and edits it in place.
 *
 * The rules are Slurm's: keys may be in any letter case, a line may hold several, and the last
 * value of a key counts. */
#pragma once

#include "common/buffer.h"

struct conf_setting {
    char *key, *value;
    size_t file;     /* This is an index into slurm_conf.files. */
    size_t from, to; /* These are the byte offsets of the value in that file. */
    unsigned line;
};

/* A zeroed struct is an empty configuration. */
struct slurm_conf {
    struct {
        struct conf_file {
            char *path;
            struct buffer content;
            /* The file is on a network file system, so other nodes may read it too. */
            bool is_shared;
        } * items;
        size_t count;
    } files;
    struct {
        struct conf_setting *items;
        size_t count;
    } settings;
};

/* Replaces *conf with the file's settings. A missing file counts as empty, but a missing included
 * file is an error. Call slurm_conf_free() after a failure too. */
int slurm_conf_read(struct slurm_conf *conf, const char *path, struct error *err);
void slurm_conf_free(struct slurm_conf *conf);

/* These return the key's last setting and its value, or NULL if the key is not set. The results
 * belong to *conf. */
const struct conf_setting *slurm_conf_find(const struct slurm_conf *conf, const char *key);
const char *slurm_conf_value(const struct slurm_conf *conf, const char *key);

/* Sets *flag and returns true if Slurm accepts the text as a yes or a no. Slurm accepts neither
 * "on" nor "y". */
bool slurm_conf_to_flag(const char *value, bool *flag);
bool slurm_conf_is_yes(const struct slurm_conf *conf, const char *key);

/* Changes the key's last value, in whichever file that is. If the key is not set, this adds a line
 * to the file at "path". */
int slurm_conf_set(const char *path, const char *key, const char *value, struct error *err);
