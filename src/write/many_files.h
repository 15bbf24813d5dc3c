/*
 * Working through many data files. On a remote store the time for a small file goes on waiting, so
 * many of those are under way at once. Larger ones take memory, and go a few at a time.
 */
#ifndef BERGFS_WRITE_MANY_FILES_H
#define BERGFS_WRITE_MANY_FILES_H

#include "scan/scan.h"

#define SMALL_FILES_AT_ONCE 32

/* Jobs that each read some of a plan's files, and may run side by side. */
struct file_jobs {
    const struct plan *plan;
    size_t count;
    struct file_list (*files_of)(void *context, size_t job); /* lent */
    int (*run)(void *context, size_t job, struct error *err);
    void *context;
    size_t most_large_at_once; /* 0 for one a core */
};

/* After a failure no further job starts. */
int file_jobs_run(const struct file_jobs *jobs, struct error *err);

/* Opens files in their order, small remote ones ahead of their turn. Zero but for the first four.
 */
struct file_queue {
    const struct plan *plan;
    struct scan *scan;
    struct file_list files; /* borrowed */
    size_t most_open;       /* at most SMALL_FILES_AT_ONCE */
    size_t first, taken, count;
    struct scan_source *open[SMALL_FILES_AT_ONCE]; /* `count` files from `first` on */
};

void file_queue_free(struct file_queue *queue);
/* Call it once for each file. The caller frees the source. */
struct scan_source *file_queue_next(struct file_queue *queue, struct error *err);
/* As scan_file, for each in turn. */
int scan_files(const struct plan *plan, struct scan *scan, const struct file_list *files,
               struct batch_sink sink, struct error *err);

#endif
