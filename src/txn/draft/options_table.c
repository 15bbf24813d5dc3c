/* Every option of a transaction. */
#include "base/limits.h"
#include "txn/draft/options.h"

#define AT(member) offsetof(struct transaction_options, member)

/* clang-format off */
const struct option_row option_rows[] = {
    {"branch", option_text, AT(branch), .flags = OPTION_JOURNALED},
    {"message", option_note, AT(message), .flags = OPTION_JOURNALED,
     .most_bytes = LIMIT_MESSAGE_BYTES},
    {"id", option_text, AT(id), .flags = OPTION_JOURNALED, .most_bytes = LIMIT_NAME_BYTES},
    {"expect-snapshot", option_expectation, AT(expected), .with = NULL},
    {"every", option_seconds, AT(every_ms), "append upsert",
     .flags = OPTION_JOURNALED | OPTION_NOT_IN_DOCUMENTS},

    {0},
};
/* clang-format on */
