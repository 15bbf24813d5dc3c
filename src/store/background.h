/*
 * A transfer that runs ahead of those who need it. Unlike a plain task it may outlive the request
 * that started it, and each of several waiters can be cancelled alone.
 */
#ifndef BERGFS_STORE_BACKGROUND_H
#define BERGFS_STORE_BACKGROUND_H

#include <stdbool.h>

#include "base/error.h"

/* `run` may be called again after it failed. Unless `ahead`, the first waiter runs it. */
struct background *background_start(int (*run)(void *context, struct error *err), void *context,
                                    bool ahead);
/* Runs it here if nobody is doing so; a failure that nobody waited for is tried again. */
int background_wait(struct background *work, struct error *err);
/* Asks it to stop, so that several can stop side by side. */
void background_cancel(struct background *work);
/* Cancels what is left and frees it. There must be no waiter. */
void background_end(struct background *work);

#endif
