/* A table's recent transactions, as commit/results shows them. Thread-safe. */
#ifndef BERGFS_FS_COMMIT_RESULTS_H
#define BERGFS_FS_COMMIT_RESULTS_H

#include "txn/transaction.h"

/* Beyond this many finished lines the oldest go. */
#define RESULTS_REMEMBERED 1000

struct results *results_new(void);
void results_free(struct results *results);

/* Adds a line that says `running`. It is the caller's until an outcome other than `unknown`. */
struct result_line *results_begin(struct results *results, const char *name,
                                  const struct json *options, int64_t pid);
/* Fits transaction_on_progress. */
void result_line_progress(void *line, const char *progress);
/* `failure` counts for `failed` and `unknown`. `kept` is the entry in failed/, or NULL. */
void result_line_end(struct result_line *line, const struct commit_result *result,
                     const struct error *failure, const char *kept);
/* A line with a reference outlasts its place among the results. It may be ended again. */
struct result_line *result_line_ref(struct result_line *line);
void result_line_unref(struct result_line *line);
void result_line_write(struct result_line *line, struct buffer *out);
int64_t result_line_pid(const struct result_line *line);
/* Its details are a copy. */
struct commit_result result_line_outcome(struct result_line *line);
/* For an input that was empty, or that other lines stand for. A reference still shows `result`. */
void result_line_drop(struct result_line *line, const struct commit_result *result);

/* JSON Lines, oldest first. */
void results_write(struct results *results, struct buffer *out);

#endif
