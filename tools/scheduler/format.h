/* format.h - formats amounts of resources and the results of a fit, as text and as JSON. */
#pragma once

#include "engine/scheduler/fit.h"

/* Returns an amount as JSON. CPUs may have a fraction; all other resources are integers. */
json_t *format_amount(const char *resource, int64_t value) NEVER_NULL;

/* Prints the request, the counts, the nodes that fit, and the reasons why the others do not. Each
 * line starts with "indent". "unit" is "node" or "pod". */
void format_fit_print(const struct resource_request *request, const struct fit *fit,
                      const char *unit, const char *indent);

/* Returns the same facts as JSON. The caller releases it. */
json_t *format_fit_json(const struct resource_request *request, const struct fit *fit) NEVER_NULL;
