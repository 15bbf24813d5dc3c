/* Cuts rows that keep arriving into inputs that can each commit alone. For one thread at a time. */
#ifndef BERGFS_TXN_PIECES_H
#define BERGFS_TXN_PIECES_H

#include "catalog/table.h"
#include "txn/draft/input.h"
#include "txn/draft/options.h"

/* Copies what it needs. */
struct pieces *pieces_new(const struct table_version *base, const struct input *input,
                          const struct transaction_options *options);
void pieces_free(struct pieces *pieces);

/* Fails only for what no later row could get over, such as a header that cannot be read. */
int pieces_feed(struct pieces *pieces, struct slice bytes, struct error *err);
/* No more will come. Unless it `is_complete`, a last row without a line end is dropped. */
int pieces_end(struct pieces *pieces, bool is_complete, struct error *err);
/* About the bytes of the next piece. */
int64_t pieces_waiting(const struct pieces *pieces);
/* Leaves `*out` alone if no row waits. Sets the options with which the piece must be read. */
int pieces_take(struct pieces *pieces, struct spool **out, struct json *options, struct error *err);

#endif
