/* slurm_conf.h - a file of Slurm's with those that it includes, read as Slurm reads it and edited
 * in place: keys in any letter case, several on a line, and the last value of a key counts. */
#pragma once

#include "common/buffer.h"

struct conf_setting {
    char *key, *value;
    size_t file;     /* an index */
    size_t from, to; /* the value's bytes */
    unsigned line;
};

/* All zero is empty. */
struct slurm_conf {
    struct {
        struct conf_file {
            char *path;
            struct buffer content;
            bool is_shared; /* on a network file system, so other nodes may read it too */
        } * items;
        size_t count;
    } files;
    struct {
        struct conf_setting *items;
        size_t count;
    } settings;
};

/* A missing file is empty, but a missing included one is an error. Free *conf after a failure too.
 */
int slurm_conf_read(struct slurm_conf *conf, const char *path, struct error *err);
void slurm_conf_free(struct slurm_conf *conf);

/* Each gives NULL for a key that is not set. */
const struct conf_setting *slurm_conf_find(const struct slurm_conf *conf, const char *key);
const char *slurm_conf_value(const struct slurm_conf *conf, const char *key);

/* Whether Slurm takes the text for a yes or a no. It knows neither "on" nor "y". */
bool slurm_conf_to_flag(const char *value, bool *flag);
bool slurm_conf_is_yes(const struct slurm_conf *conf, const char *key);

/* Changes the value that counts, in whichever file it is, or adds a line to the file at "path". */
int slurm_conf_set(const char *path, const char *key, const char *value, struct error *err);
