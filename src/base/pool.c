#include "base/pool.h"

#include <sched.h>
#include <sys/queue.h>

#include "base/cancel.h"
#include "base/lock.h"
#include "base/memory.h"

#define MOST_CPU_THREADS 32
#define IO_THREADS 64
#define IDLE_MS 2000

struct task {
    struct pool *pool;
    int (*run)(void *context, struct error *err);
    void *context;
    struct cancel_token *token;
    enum { TASK_QUEUED, TASK_RUNNING, TASK_DONE } state; /* pool->lock */
    TAILQ_ENTRY(task) link;                              /* pool->lock */
    pthread_cond_t done;
    int result;
    struct error err;
};

struct pool {
    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t has_work;
    TAILQ_HEAD(, task) queue;
    size_t queued, threads, idle;
};

#define POOL_INITIALIZER(kind)                                                                     \
    [kind] = {PTHREAD_MUTEX_INITIALIZER,                                                           \
              PTHREAD_COND_INITIALIZER,                                                            \
              TAILQ_HEAD_INITIALIZER(pools[kind].queue),                                           \
              0,                                                                                   \
              0,                                                                                   \
              0}

static struct pool pools[2] = {POOL_INITIALIZER(POOL_CPU), POOL_INITIALIZER(POOL_IO)};

size_t pool_cpu_count(void)
{
    static atomic_size_t known;
    if (!known) {
        cpu_set_t cpus;
        bool told = sched_getaffinity(0, sizeof(cpus), &cpus) == 0;
        known = told ? MIN(CPU_COUNT(&cpus), MOST_CPU_THREADS) : MOST_CPU_THREADS;
    }
    return known;
}

static atomic_size_t unfinished_tasks;

bool pool_has_work(void)
{
    return unfinished_tasks;
}

static size_t thread_limit(enum pool_kind kind)
{
    return kind == POOL_CPU ? pool_cpu_count() : IO_THREADS;
}

/* Called with the lock held, which it drops meanwhile. */
static void run_queued(struct pool *pool, struct task *task)
{
    TAILQ_REMOVE(&pool->queue, task, link);
    pool->queued--;
    task->state = TASK_RUNNING;
    pthread_mutex_unlock(&pool->lock);

    struct cancel_token *previous = cancel_enter(task->token);
    task->result = task->run(task->context, &task->err);
    cancel_enter(previous);

    pthread_mutex_lock(&pool->lock);
    task->state = TASK_DONE;
    pthread_cond_signal(&task->done);
}

static void *work(void *context)
{
    struct pool *pool = context;
    HOLD(&pool->lock);
    for (bool woken = true; woken || pool->queued;) {
        if (pool->queued) {
            run_queued(pool, TAILQ_FIRST(&pool->queue));
            woken = true;
            continue;
        }
        pool->idle++;
        woken = lock_wait_ms(&pool->has_work, &pool->lock, IDLE_MS);
        pool->idle--;
    }
    pool->threads--;
    return NULL;
}

struct task *task_start(enum pool_kind kind, int (*run)(void *context, struct error *err),
                        void *context)
{
    struct pool *pool = &pools[kind];
    struct task *task = NEW(struct task);
    task->pool = pool;
    task->run = run;
    task->context = context;
    task->token = cancel_current();
    pthread_cond_init(&task->done, NULL);
    unfinished_tasks += kind == POOL_CPU;

    pthread_mutex_lock(&pool->lock);
    TAILQ_INSERT_TAIL(&pool->queue, task, link);
    pool->queued++;
    /* If no thread can be had, task_finish does the work. */
    if (pool->queued > pool->idle && pool->threads < thread_limit(kind))
        pool->threads += thread_start(NULL, work, pool);
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->has_work);
    return task;
}

int task_finish(struct task *task, struct error *err)
{
    struct pool *pool = task->pool;
    pthread_mutex_lock(&pool->lock);
    if (task->state == TASK_QUEUED)
        run_queued(pool, task);
    while (task->state != TASK_DONE)
        pthread_cond_wait(&task->done, &pool->lock);
    pthread_mutex_unlock(&pool->lock);

    int result = task->result;
    if (result < 0)
        *err = task->err;
    unfinished_tasks -= pool == &pools[POOL_CPU];
    pthread_cond_destroy(&task->done);
    free(task);
    return result;
}

struct loop {
    int (*run)(void *context, size_t index, struct error *err);
    void *context;
    size_t count;
    atomic_size_t next;
    pthread_mutex_t lock; /* guards the two below */
    size_t failed_index;  /* the lowest, so that the error does not depend on timing */
    struct error failure;
    size_t helper_count;
    struct task *helpers[MAX(IO_THREADS, MOST_CPU_THREADS)];
};

static int run_loop(void *context, struct error *err)
{
    struct loop *loop = context;
    for (size_t index; (index = atomic_fetch_add(&loop->next, 1)) < loop->count;) {
        if (loop->run(loop->context, index, err) >= 0)
            continue;
        atomic_store(&loop->next, loop->count);
        HOLD(&loop->lock);
        if (index < loop->failed_index) {
            loop->failed_index = index;
            loop->failure = *err;
        }
    }
    return 0;
}

static struct loop *start_helpers(enum pool_kind kind, size_t count, size_t most_helpers,
                                  int (*run)(void *context, size_t index, struct error *err),
                                  void *context)
{
    struct loop *loop = NEW(struct loop);
    loop->run = run;
    loop->context = context;
    loop->count = loop->failed_index = count;
    pthread_mutex_init(&loop->lock, NULL);
    loop->helper_count = MIN(most_helpers, thread_limit(kind) - 1);
    for (size_t i = 0; i < loop->helper_count; i++)
        loop->helpers[i] = task_start(kind, run_loop, loop);
    return loop;
}

struct loop *loop_start(enum pool_kind kind, size_t count,
                        int (*run)(void *context, size_t index, struct error *err), void *context)
{
    return start_helpers(kind, count, count, run, context);
}

int loop_finish(struct loop *loop, struct error *err)
{
    struct error scratch;
    run_loop(loop, &scratch);
    for (size_t i = 0; i < loop->helper_count; i++)
        task_finish(loop->helpers[i], &scratch);
    bool failed = loop->failed_index < loop->count;
    if (failed)
        *err = loop->failure;
    pthread_mutex_destroy(&loop->lock);
    free(loop);
    return failed ? -1 : 0;
}

int pool_for_each(enum pool_kind kind, size_t count,
                  int (*run)(void *context, size_t index, struct error *err), void *context,
                  struct error *err)
{
    return loop_finish(start_helpers(kind, count, MAX(count, 1) - 1, run, context), err);
}
