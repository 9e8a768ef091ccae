/* issues.h - prints what railyard check and railyard init have found. */
#pragma once

#include "engine/check/check.h"

/* Prints the issues of one severity, as text or as lines of JSON, and returns their number. */
size_t issues_print(const struct check_issues *issues, enum issue_severity severity, bool json);

/* Tests the daemons from which nodes boot, and prints the results. Returns the number of faults. */
struct boot_services;
size_t issues_print_service_test(const struct boot_services *services, bool json);
