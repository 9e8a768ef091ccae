/* status_prometheus.h - writes the nodes' health in Prometheus's text format, for the textfile
 * collector of node_exporter. */
#pragma once

#include "engine/health/cluster_health.h"

/* "live" says whether the nodes themselves were asked. */
void status_prometheus_describe(const struct cluster_health *cluster, bool live,
                                struct buffer *text);

/* Replaces the file atomically by one that everyone can read, since the collector may look at any
 * moment and does not run as root. */
int status_prometheus_write(const char *path, const struct buffer *text, struct error *err);
