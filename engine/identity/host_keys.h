/* host_keys.h - makes and stores the SSH host keys that a diskless node gets at every boot. */
#pragma once

#include "db/store/db.h"

/* A zeroed list is empty. It owns its strings. */
struct host_keys {
    struct host_key {
        char *name;    /* This is the name of the private key's file, such as ssh_host_rsa_key. */
        char *private; /* This is the content of that file. */
        char *public;  /* This is "TYPE BASE64". */
    } * items;
    size_t count;
};

/* Adds a copy of the key, in place of any with the same name. */
void host_keys_set(struct host_keys *keys, const struct host_key *key);
void host_keys_free(struct host_keys *keys);

/* Adds the node's stored keys. It has none before its first proven boot. */
void host_keys_load(struct db *db, const char *node, struct host_keys *keys);
bool host_keys_exist(struct db *db, const char *node);

/* Makes an Ed25519 key and an ECDSA key, adds them to an empty list, and stores them as the node's.
 * The caller commits the change. */
int host_keys_create(struct db *db, const char *node, struct host_keys *keys, struct error *err);

void host_keys_remove(struct db *db, const char *node);
