/* Numbers with a decimal comma or thousands separators, and what settles `1.234` and `1,234`. */
#ifndef BERGFS_FORMAT_TEXT_NUMBER_MARKS_H
#define BERGFS_FORMAT_TEXT_NUMBER_MARKS_H

#include "base/buffer.h"

enum decimal_mark { MARK_POINT, MARK_COMMA, MARK_NONE };

struct local_number {
    struct slice text;      /* with a point, and no thousands separators */
    enum decimal_mark mark; /* that it has or, as in 1,234,567, implies */
    bool doubtful;          /* as in 1.234: the mark might separate thousands */
    char gap;               /* the first byte of its thousands separator, or 0 */
    bool is_whole;          /* it has such separators and no decimals */
};

/* Text that is no such number comes back as it is, with MARK_NONE. May overwrite `scratch`. */
struct local_number local_number_read(struct slice text, struct buffer *scratch);
/* The digits of a doubtful number whose mark separates thousands. Overwrites `scratch`. */
struct slice local_number_as_thousands(struct local_number number, struct buffer *scratch);

/* What the numbers of one column of one input have shown. Zero is nothing. */
struct mark_evidence {
    bool shows[MARK_NONE];     /* as the decimal mark, beyond doubt */
    bool has_doubt[MARK_NONE]; /* a doubtful number with that mark */
    bool has_uneven_doubt;     /* one that does not end in 000 */
    bool has_small_integer;    /* such as 990, as there are among thousands */
};

void mark_evidence_add(struct mark_evidence *evidence, struct local_number number);

/* What else bears on a doubtful number. */
struct mark_setting {
    const bool *file_shows; /* `shows` of all the columns of numbers together */
    char separator;
    bool is_integer; /* the column's type */
};

enum mark_meaning { MEANS_EITHER, MEANS_DECIMALS, MEANS_THOUSANDS };

enum mark_meaning mark_settle(const struct mark_evidence *column, struct mark_setting setting,
                              enum decimal_mark mark);

#endif
