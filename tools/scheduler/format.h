/* format.h - amounts and fits, as text and as JSON. */
#pragma once

#include "engine/scheduler/fit.h"

/* CPUs as a number that may have a fraction; the rest as integers. */
json_t *format_amount(const char *resource, int64_t value) NEVER_NULL;

/* Prints the demand, the counts, the nodes that fit and each reason, every line after "indent".
 * "unit" is "node" or "pod". */
void format_fit_print(const struct resource_request *request, const struct fit *fit,
                      const char *unit, const char *indent);

/* The caller releases it. */
json_t *format_fit_json(const struct resource_request *request, const struct fit *fit) NEVER_NULL;
