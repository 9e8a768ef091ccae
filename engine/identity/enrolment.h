/* enrolment.h - stores which TPM belongs to a node. Once a TPM is enrolled, only that TPM proves
 * the node at boot. */
#pragma once

#include <time.h>

#include "common/tpm/tpm.h"
#include "db/store/db.h"

/* A zeroed struct means that no TPM is enrolled. */
struct enrolment {
    bool exists;
    /* If the stored key is damaged, this is empty and no TPM can prove the node. */
    struct endorsement_key key;
    time_t time;
};

struct enrolment enrolment_load(struct db *db, const char *node);
void enrolment_store(struct db *db, const char *node, const struct endorsement_key *key);
void enrolment_remove(struct db *db, const char *node);
