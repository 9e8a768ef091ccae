/* scan.h - takes a line of text apart from left to right. Each function advances *at and returns
 * true if the text goes on as expected. Blanks before an item are skipped. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool scan_text(const char **at, const char *text);
bool scan_hex(const char **at, uint64_t *number);
bool scan_decimal(const char **at, uint64_t *number);

/* Takes a port number, a LID or the like. */
bool scan_small(const char **at, unsigned largest, unsigned *number);
