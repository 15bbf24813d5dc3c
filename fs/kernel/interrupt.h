/*
 * Turns interrupts into cancellation. The kernel sends one, once, for any signal that the caller
 * handles, but a shell that gets SIGCHLD must not see its redirection fail. So a call is cancelled
 * only by a signal that will end its caller, or by SIGINT, which shells and interpreters handle.
 */
#ifndef BERGFS_FS_KERNEL_INTERRUPT_H
#define BERGFS_FS_KERNEL_INTERRUPT_H

#include <sys/queue.h>
#include <sys/types.h>

#include "base/cancel.h"

struct interruptible {
    LIST_ENTRY(interruptible) link;
    struct cancel_token token;
    pid_t caller;
    atomic_bool changes;  /* it may commit, so it is never cancelled on a guess */
    int64_t signalled_ms; /* 0 until then */
};

/* Between these two, the thread works under the call's token. */
void interruptible_begin(struct interruptible *call, pid_t caller);
void interruptible_end(struct interruptible *call);
/* From any thread. */
void interruptible_signalled(struct interruptible *call);
/* Cancels every call, also those still to come. */
void interruptible_cancel_all(void);

#endif
