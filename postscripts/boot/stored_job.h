/* stored_job.h - saves a job on the node's disk, so that it can run without the server.
 *
 * The file's first line names the program in the cache that wrote it, and only that program can
 * read the rest. Later releases must keep the format of that line. Call the three functions that
 * gather and write with the node's lock held. */
#pragma once

#include "postscripts/runner/runner.h"

#define STORED_JOB_OPTION_NAME "stored-job"
#define STORED_JOB_OPTION "--" STORED_JOB_OPTION_NAME

/* Fetches all of the job's scripts into the cache. */
int stored_job_gather(const struct job *job, const struct event_sink *sink, struct error *err);

/* Writes the job to "path", without its secrets. "root" names the cache root that keeps the program
 * and the scripts; see gc_roots.h. */
int stored_job_write(const char *path, const char *root, const struct job *job, const char *program,
                     struct error *err);

/* Writes the job for later boots after "job" has succeeded. It has bootstate and the scripts from
 * job->boot.postboot_index on. */
int stored_job_write_later(const struct job *job, const char *program, struct error *err);

/* Returns the path of the program that wrote the job, which the caller frees. Returns NULL on
 * error, with ERR_NOT_FOUND if there is no job. */
char *stored_job_program(const char *path, struct error *err);

/* Reads the job and marks it as resumed. Call job_free() after a failure too. */
int stored_job_read(const char *path, struct job *job, struct error *err);
