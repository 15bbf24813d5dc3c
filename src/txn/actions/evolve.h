/* The option `evolve`: the schema grows to take a step's rows, in the same snapshot. */
#ifndef BERGFS_TXN_ACTIONS_EVOLVE_H
#define BERGFS_TXN_ACTIONS_EVOLVE_H

#include "txn/actions/column_rewrite.h"

/* Kept from one application to the next. Zero is empty. */
struct evolve {
    bool is_surveyed;
    struct input_survey survey;
    struct column_rewrite rewrite;
};

void evolve_free(struct evolve *evolve);
/* 1 if the schema changed. `left_out`, unless NULL, names a column that is not to be stored. */
int draft_evolve(struct evolve *evolve, struct draft *draft, const struct ingest_input *input,
                 const char *left_out, struct error *err);

#endif
