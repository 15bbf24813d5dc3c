/* The daemon's log, and the recent failures that a mount shows. Thread-safe. */
#ifndef BERGFS_BASE_LOG_H
#define BERGFS_BASE_LOG_H

#include "base/buffer.h"

enum log_target { LOG_TO_STDERR, LOG_TO_SYSLOG };

void log_set_target(enum log_target target);
void log_info(const char *format, ...) PRINTF_LIKE(1, 2);
/* These two are also kept for log_write_recent. `subject` is usually a path in the mount. */
void log_warning(const char *format, ...) PRINTF_LIKE(1, 2);
void log_failure(const char *subject, const struct error *err);
/* A line each, oldest first. */
void log_write_recent(struct buffer *out);

#endif
