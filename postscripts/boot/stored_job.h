/* stored_job.h - a job on the node's disk. Its first line names the program in the cache that wrote
 * it, which alone can read the rest; later releases keep that line as it is. */
#pragma once

#include "postscripts/runner/runner.h"

#define STORED_JOB_OPTION_NAME "stored-job"
#define STORED_JOB_OPTION "--" STORED_JOB_OPTION_NAME

/* Fetches all of the job's scripts into the cache. Call these three with the node's lock held. */
int stored_job_gather(const struct job *job, const struct event_sink *sink, struct error *err);

/* "use" names what keeps the program and the scripts in the cache. */
int stored_job_write(const char *path, const char *root, const struct job *job, const char *program,
                     struct error *err);

/* The boot job that follows from a job which has succeeded. */
int stored_job_write_later(const struct job *job, const char *program, struct error *err);

/* The path of the program, or NULL: with ERR_NOT_FOUND if there is no job. The caller frees it. */
char *stored_job_program(const char *path, struct error *err);

/* Free *job after a failure too. */
int stored_job_read(const char *path, struct job *job, struct error *err);
