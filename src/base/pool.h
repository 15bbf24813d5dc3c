/* Worker threads. They start on demand and end when idle, so fork before the first use. */
#ifndef BERGFS_BASE_POOL_H
#define BERGFS_BASE_POOL_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

enum pool_kind {
    POOL_CPU, /* a thread a core */
    POOL_IO,  /* many threads, for calls that mostly wait */
};

size_t pool_cpu_count(void);
/* Whether a task of POOL_CPU has been started and not yet finished. */
bool pool_has_work(void);

/*
 * Every started task must be finished, and the starter's cancel token must live until then.
 * task_finish runs the task itself if no worker has taken it, so tasks may start tasks.
 */
struct task *task_start(enum pool_kind kind, int (*run)(void *context, struct error *err),
                        void *context);
int task_finish(struct task *task, struct error *err);

/* Runs indexes 0 to count-1, on this thread too. After a failure no further index starts. */
int pool_for_each(enum pool_kind kind, size_t count,
                  int (*run)(void *context, size_t index, struct error *err), void *context,
                  struct error *err);

/*
 * The same in two steps, with the rules of a task. One core is left to the starter, which takes
 * its share of the indexes that remain when it finishes the loop.
 */
struct loop *loop_start(enum pool_kind kind, size_t count,
                        int (*run)(void *context, size_t index, struct error *err), void *context);
int loop_finish(struct loop *loop, struct error *err);

#endif
