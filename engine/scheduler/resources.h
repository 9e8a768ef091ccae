/* resources.h - amounts of named resources, such as CPUs, memory and GPUs, with their arithmetic,
 * parsing and formatting. Sums and products saturate at INT64_MAX. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/alloc.h"

/* CPUs are counted in thousandths and memory in bytes. Other names are those of Kubernetes. */
#define RESOURCE_CPU "cpu"
#define RESOURCE_MEMORY "memory"
#define RESOURCE_GPU "gpus" /* from any vendor */
#define RESOURCE_PODS "pods"

enum { MILLI = 1000 };

/* A zeroed struct is an empty set. */
struct resources {
    struct resource_amount {
        char *name;
        int64_t value;
    } * items;
    size_t count;
};

int64_t amount_sum(int64_t a, int64_t b);
int64_t amount_product(int64_t a, int64_t b);

int64_t resources_get(const struct resources *resources, const char *name); /* 0 if absent */
void resources_set(struct resources *resources, const char *name, int64_t value);
/* Adds "times" times each amount in "more" to *resources. */
void resources_add(struct resources *resources, const struct resources *more, int64_t times);
/* Raises each amount in *resources to the one in "at_least", if that is larger. */
void resources_raise(struct resources *resources, const struct resources *at_least);
void resources_free(struct resources *resources);

struct amount_text {
    char text[160];
};

/* These format an amount for display. They return the text by value, so ".text" of a call is valid
 * until the end of the full expression. */
struct amount_text amount_number(const char *name, int64_t value); /* "0.5", "64Gi", "1.5Ti" */
struct amount_text amount_words(const char *name, int64_t value);  /* "2 GPUs", "64Gi of memory" */
struct amount_text amount_of_time(int64_t seconds);                /* "40s", "3h" */

/* Parses an amount that a user typed, in the form of amount_number(). K, M, G and T are powers of
 * 1024. */
int amount_parse(const char *name, const char *text, int64_t *value, struct error *err);

/* Parses a Kubernetes quantity (500m, 64Gi, 1e3) into thousandths, rounded up. Returns false if it
 * is malformed or negative. */
bool quantity_parse(const char *text, int64_t *thousandths);
