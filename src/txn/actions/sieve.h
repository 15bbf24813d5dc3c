/*
 * Removing the rows that match a filter, by rewriting only the files that hold some. A file is read
 * twice: the filter's columns to mark the rows, then, if some stay, all of it to copy those.
 */
#ifndef BERGFS_TXN_ACTIONS_SIEVE_H
#define BERGFS_TXN_ACTIONS_SIEVE_H

#include "scan/predicate.h"
#include "txn/draft/draft.h"

struct row_filter {
    void *context;
    const int32_t *field_ids; /* that test_rows reads */
    size_t field_count;
    enum file_match (*test_file)(void *context, const struct data_file *file,
                                 const struct spec *spec);
    /* Called on several threads at once. */
    void (*test_rows)(void *context, const struct column *batch, bool *matches);
    /* Unless NULL: the filter comes in `parts`, one at a time, and a row may match any of them. */
    int (*load_part)(void *context, size_t part, struct error *err);
    size_t parts;
    bool whole_files_only; /* a file that matches in part is EINVAL */
};

/* What has been found out about files, kept from one application to the next. Zero is empty. */
struct sieve {
    const struct schema *schema; /* that the findings hold for, */
    const struct spec *spec;     /* with this */
    struct map findings;         /* by draft_add_rows_key */
    struct arena arena;
};

void sieve_free(void *state); /* of a struct sieve */
/* `files` are live files of the draft, with metrics. */
int sieve_apply(struct sieve *sieve, struct draft *draft, const struct file_list *files,
                const struct row_filter *filter, struct error *err);

#endif
