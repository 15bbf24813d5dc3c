/* Tells how far a long piece of work has come, as "removed 40 of 900 files". */
#ifndef BERGFS_WRITE_PROGRESS_H
#define BERGFS_WRITE_PROGRESS_H

#include "base/error.h"

/* `report` may be NULL, and is called on any thread. */
struct progress {
    void (*report)(void *context, const char *sentence);
    void *context;
};

void progress_report(struct progress progress, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
