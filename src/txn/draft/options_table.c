/* Every option of a transaction. */
#include "base/limits.h"
#include "txn/draft/options.h"

#define AT(member) offsetof(struct transaction_options, member)
#define ROWS "append overwrite upsert delete"
#define VALUES ROWS " alter-column"
#define READING (OPTION_JOURNALED | OPTION_HAS_PROPERTY)

/* clang-format off */
const struct option_row option_rows[] = {
    {"branch", option_text, AT(branch), .flags = OPTION_JOURNALED},
    {"message", option_note, AT(message), .flags = OPTION_JOURNALED,
     .most_bytes = LIMIT_MESSAGE_BYTES},
    {"id", option_text, AT(id), .flags = OPTION_JOURNALED, .most_bytes = LIMIT_NAME_BYTES},
    {"expect-snapshot", option_expectation, AT(expected), .with = NULL},
    {"dry-run", option_switch, AT(dry_run), .with = NULL},
    {"where", option_text, AT(where), "overwrite", .flags = OPTION_TAKES_REST},
    {"partitions", option_switch, AT(partitions), .with = "overwrite"},
    {"key", option_names, AT(key), .with = "upsert delete"},
    {"patch", option_switch, AT(patch), "upsert", .flags = OPTION_OWN_COLUMNS},
    {"op-column", option_text, AT(op_column), "upsert", .flags = OPTION_OWN_COLUMNS},
    {"every", option_seconds, AT(every_ms), "append upsert",
     .flags = OPTION_JOURNALED | OPTION_NOT_IN_DOCUMENTS},

    {"evolve", option_switch, AT(reading.evolve), "append overwrite upsert", .flags = READING},
    {"null", option_texts, AT(reading.nulls), VALUES, .flags = READING},
    {"date-order", option_choice, AT(reading.date_order), VALUES, READING, .choices = "dmy mdy"},
    {"encoding", option_encoding, AT(reading.encoding), ROWS, .flags = READING},
    {"separator", option_separator, AT(reading.separator), ROWS, .flags = READING},
    {"quote", option_choice, AT(reading.quote), ROWS, READING, .choices = "double none"},
    {"escape", option_choice, AT(reading.escape), ROWS, READING, .choices = "none backslash"},
    {"skip", option_count, AT(reading.skip), ROWS, .flags = READING},
    {"header", option_choice, AT(reading.header), ROWS, READING, .choices = "yes no"},
    {"short-rows", option_switch, AT(reading.short_rows), ROWS, .flags = READING},
    {"keep-empty-rows", option_switch, AT(reading.keep_empty_rows), ROWS, .flags = READING},
    {"bad-rows", option_count, AT(reading.bad_rows), ROWS, .flags = READING},
    {"truncate-times", option_switch, AT(reading.truncate_times), VALUES, .flags = READING},

    {0},
};
/* clang-format on */
