/* https.h - HTTPS requests to one BMC, whose certificate is pinned.
 *
 * BMCs have self-signed certificates, so no authority or host name is checked. The key of the first
 * certificate is pinned instead. libcurl compares it during the handshake, before any byte of a
 * request is sent. */
#pragma once

#include <curl/curl.h>

#include "common/json.h"

struct https {
    CURL *curl;
    const char *endpoint;
    long timeout;
    char *public_key; /* This is "sha256//BASE64", or NULL before the first answer. */

    /* One of these two kinds of credentials goes with each request, if it is set. */
    char *token;
    const char *username, *password;
};

struct https_request {
    const char *method, *path;
    const json_t *body;
    const char *if_match;
};

/* A zeroed struct is empty. Any pointer may be NULL. */
struct https_response {
    bool was_sent; /* After a failure, this says whether the BMC may have got the request. */
    long status;
    json_t *body;
    char *location, *token, *etag;
    long retry_after; /* This is in seconds, or 0 if the header is missing. */
};

/* The endpoint must outlive *https. "public_key" may be NULL. Call https_close() afterwards, even
 * after a failure. */
int https_open(struct https *https, const char *endpoint, const char *public_key, long timeout,
               struct error *err);
void https_close(struct https *https);

/* Sends the request once, and replaces *response. Any HTTP status is a success. */
int https_send(struct https *https, const struct https_request *request,
               struct https_response *response, struct error *err);

void https_response_free(struct https_response *response);
