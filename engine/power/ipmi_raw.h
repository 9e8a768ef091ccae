/* ipmi_raw.h - the input and output of FreeIPMI's ipmi-raw, which sends IPMI commands as bytes. The
 * bytes are those of chapter 28 of the IPMI 2.0 specification. This module does no I/O. */
#pragma once

#include "engine/power/bmc_message.h"

/* Returns the lines that make ipmi-raw carry out the request, and sets *count to their number. The
 * first line of an operation that may be sent only once is a harmless question, so that its answer
 * shows whether the second line may have been sent. The caller frees the text. */
char *ipmi_raw_commands(const struct bmc_request *request, unsigned *count) NEVER_NULL;

/* Returns a freeipmi.conf with the credentials. The caller frees it. */
char *ipmi_raw_config(const char *username, const char *password) NEVER_NULL;

enum ipmi_line {
    IPMI_ANSWER,         /* The BMC has answered one command. */
    IPMI_FAILURE,        /* The request has failed for good. */
    IPMI_SESSION_FAILED, /* No session came about, but one might with another cipher suite. */
};

/* Reads one line of output, without the host's name, into *reply. An answer is taken as that to the
 * request's last command, and sets reply->failure if it is a refusal or malformed. */
enum ipmi_line ipmi_raw_read(const char *line, enum bmc_operation operation,
                             struct bmc_reply *reply);
