/* The input of a patch, a change feed or a delete by keys. */
#ifndef BERGFS_TXN_ACTIONS_CHANGE_INPUT_H
#define BERGFS_TXN_ACTIONS_CHANGE_INPUT_H

#include "txn/draft/draft.h"
#include "write/change_list.h"

/* Zero is empty. */
struct change_input {
    struct change_list list;
    struct read_report report;
};

/* Leaves it empty. */
void change_input_free(struct change_input *input);
/* Each begins the list with the columns of a keyed_schema, of which the second keeps the key's. */
int change_input_read(struct change_input *input, const struct draft *draft,
                      const struct step *step, const struct schema *schema, struct error *err);
int change_input_read_keys(struct change_input *input, const struct draft *draft,
                           const struct step *step, const struct schema *schema, struct error *err);

#endif
