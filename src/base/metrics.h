/* Process-wide counters. Thread-safe. */
#ifndef BERGFS_BASE_METRICS_H
#define BERGFS_BASE_METRICS_H

#include "base/buffer.h"

/* `name` is a Prometheus name with its labels, as `bergfs_requests_total{kind="get"}`. */
void metrics_add(const char *name, int64_t amount);
int64_t metrics_get(const char *name);
/* Prometheus text, sorted. Names that end in `_total` are counters, the others gauges. */
void metrics_write(struct buffer *out);

#endif
