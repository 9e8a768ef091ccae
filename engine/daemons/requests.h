/* requests.h - asks this host's daemons what a booting node would ask, to see that they work.
 *
 * These are the smallest clients that can do so: they speak IPv4, send each request once, and give
 * up after a few seconds. */
#pragma once

#include "common/address.h"
#include "common/buffer.h"
#include "common/strlist.h"

/* Appends the file to *content. */
int request_tftp(const struct address *server, const char *path, struct buffer *content,
                 struct error *err);

/* Returns the status of the answer, whose body is appended to *body, or -1. */
int request_http(const struct endpoint *server, const char *path, struct buffer *body,
                 struct error *err);

/* Succeeds if a boot server answers. The call names no boot, so it never starts a push. */
int request_boot_call(const struct endpoint *server, struct error *err);

enum dns_type { DNS_A = 1, DNS_PTR = 12 };

/* Appends the addresses or names that the server gives. A name without any is not an error. */
int request_dns(const struct address *server, const char *name, enum dns_type type,
                struct strlist *answers, struct error *err);

/* The parsers of the answers. The first takes block number "block" of a file, and returns 1 if more
 * blocks follow. The others return what the requests above do. */
int tftp_block_parse(const struct buffer *packet, unsigned block, struct buffer *content,
                     struct error *err);
int http_answer_parse(const struct buffer *answer, struct buffer *body, struct error *err);
int dns_answer_parse(const struct buffer *packet, enum dns_type type, struct strlist *answers,
                     struct error *err);
