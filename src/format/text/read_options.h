/* What a writer may say about how its rows are to be read. */
#ifndef BERGFS_FORMAT_TEXT_READ_OPTIONS_H
#define BERGFS_FORMAT_TEXT_READ_OPTIONS_H

#include "base/buffer.h"
#include "base/moment.h"

#define ANY_BAD_ROWS INT64_MAX
#define ENCODING_NAME_BYTES 64

enum header_choice { HEADER_UNSTATED, HEADER_YES, HEADER_NO };
enum quote_choice { QUOTE_UNSTATED, QUOTE_DOUBLE, QUOTE_NONE };
enum escape_choice { ESCAPE_UNSTATED, ESCAPE_NONE, ESCAPE_BACKSLASH };

/* Zero is none. docs/rows.md says what each means. */
struct read_options {
    bool evolve, short_rows, keep_empty_rows, truncate_times;
    struct strings nulls;
    enum date_order date_order;
    char encoding[ENCODING_NAME_BYTES];
    char separator;
    enum quote_choice quote;
    enum escape_choice escape;
    enum header_choice header;
    int64_t skip, bad_rows;

    /* These follow from how the rows are sent. */
    bool date_order_is_default; /* the table's, so a column that shows the other order wins */
    bool replaces_rows;         /* the input may be the table's own rows.csv, null rows and all */
    bool marks_absent;          /* see `absent` in struct read_report */
};

/* NULL stands for none. */
struct read_options read_options_copy(const struct read_options *options);
void read_options_free(struct read_options *options);
/* Whether `null=` names the text. */
bool read_options_is_null(const struct read_options *options, struct slice text);

#endif
