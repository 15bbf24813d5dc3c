/* Waiting out a server that asks its clients to slow down. */
#ifndef BERGFS_STORE_RETRY_H
#define BERGFS_STORE_RETRY_H

#include "store/http.h"

/* How long a request may be held up so, process-wide. The daemon sets `commit_timeout`. */
void retry_set_patience_ms(int64_t patience_ms);
int64_t retry_patience_ms(void);

/* What Retry-After asks for, as seconds or as a date; -1 if the reply has none. */
int64_t retry_after_ms(const struct http_response *response);
/*
 * Sleeps as long as Retry-After says, or longer with each attempt, and gives 1. Gives 0 at once and
 * leaves `err` alone if the next attempt would come after the monotonic deadline; -1 if cancelled.
 */
int retry_wait_out(const struct http_response *response, int attempt, int64_t deadline_ms,
                   struct error *err);

#endif
