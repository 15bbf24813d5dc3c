/* What a writer should know of a transaction that succeeded all the same. */
#ifndef BERGFS_TXN_DRAFT_WARNING_H
#define BERGFS_TXN_DRAFT_WARNING_H

#include "base/json.h"

/* Adds a sentence to the "warning" among a result's details, which are made if they are NULL. */
void warning_add(struct json **details, const char *sentence);
/* NULL if there is none. */
const char *warning_of(const struct json *details);

#endif
