/* What the actions that find rows by key share. */
#ifndef BERGFS_TXN_ACTIONS_KEYED_ROWS_H
#define BERGFS_TXN_ACTIONS_KEYED_ROWS_H

#include "txn/actions/row_removal.h"
#include "write/input_keys.h"

/* The draft's schema with the key that `key=` names, else as it is. EINVAL if that has none. */
const struct schema *keyed_schema(const struct draft *draft, struct error *err);
/* Removes the rows that have one of the keys. */
struct removal_filter removal_by_keys(struct input_keys *keys, const char *mode);

#endif
