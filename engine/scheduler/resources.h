/* resources.h - so much of each of some resources. Sums stop at INT64_MAX. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/alloc.h"

/* CPUs count in thousandths and memory in bytes. Other names are Kubernetes' own. */
#define RESOURCE_CPU "cpu"
#define RESOURCE_MEMORY "memory"
#define RESOURCE_GPU "gpus" /* of any make */
#define RESOURCE_PODS "pods"

enum { MILLI = 1000 };

/* All zero is empty. */
struct resources {
    struct resource_amount {
        char *name;
        int64_t value;
    } * items;
    size_t count;
};

int64_t amount_sum(int64_t a, int64_t b);
int64_t amount_product(int64_t a, int64_t b);

int64_t resources_get(const struct resources *resources,
                      const char *name); /* 0 if it is not there */
void resources_set(struct resources *resources, const char *name, int64_t value);
void resources_add(struct resources *resources, const struct resources *more, int64_t times);
void resources_raise(struct resources *resources, const struct resources *at_least);
void resources_free(struct resources *resources);

struct amount_text {
    char text[160];
};

/* Each lives until the end of the full expression. */
struct amount_text amount_number(const char *name, int64_t value); /* "0.5", "64Gi", "1.5Ti" */
struct amount_text amount_words(const char *name, int64_t value);  /* "2 GPUs", "64Gi of memory" */
struct amount_text amount_of_time(int64_t seconds);                /* "40s", "3h" */

/* The inverse of amount_number, for what a user types. K, M, G and T are powers of 1024. */
int amount_parse(const char *name, const char *text, int64_t *value, struct error *err);

/* A quantity of Kubernetes' (500m, 64Gi, 1e3), in thousandths, rounded up. None is negative. */
bool quantity_parse(const char *text, int64_t *thousandths);
