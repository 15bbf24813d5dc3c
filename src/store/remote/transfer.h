/*
 * A transfer that runs ahead of those who need it. Unlike a plain task it may outlive the request
 * that started it, and each of several waiters can be cancelled alone.
 */
#ifndef BERGFS_STORE_REMOTE_TRANSFER_H
#define BERGFS_STORE_REMOTE_TRANSFER_H

#include <stdbool.h>

#include "base/error.h"

/* `run` may be called again after it failed. Unless `ahead`, the first waiter runs it. */
struct transfer *transfer_start(int (*run)(void *context, struct error *err), void *context,
                                bool ahead);
/* Runs it here if nobody is doing so; a failure that nobody waited for is tried again. */
int transfer_wait(struct transfer *work, struct error *err);
/* Asks it to stop, so that several can stop side by side. */
void transfer_cancel(struct transfer *work);
/* Cancels what is left and frees it. There must be no waiter. */
void transfer_end(struct transfer *work);

#endif
