/* The syntax of CSV: splits text into records and fields. */
#ifndef BERGFS_FORMAT_TEXT_CSV_SCAN_H
#define BERGFS_FORMAT_TEXT_CSV_SCAN_H

#include "base/buffer.h"

#define UTF8_BOM SLICE("\xef\xbb\xbf")

struct csv_dialect {
    char separator;
    bool skips_spaces; /* before a field */
    bool has_no_quotes, has_escapes;
};

struct csv_field {
    struct slice text;
    bool quoted;
    bool padded; /* spaces before it were skipped */
};

/* Zero is empty. It borrows from the scanned text. */
struct csv_record {
    VECTOR(struct csv_field) fields;
    struct slice line; /* as written, without its line end */
    size_t size;       /* with its line end */
    size_t line_count; /* more than 1 where quotes hold line ends */
    struct buffer unescaped;
    bool had_quotes; /* a hint at the next record */
};

void csv_record_free(struct csv_record *record);

static inline bool csv_record_is_blank(const struct csv_record *record)
{
    return record->fields.count == 1 && !slice_trim(record->line).size;
}

/*
 * Reads the record at the start of `text`, which is not empty. A line ends in LF, CRLF or CR, or
 * with the text if that is the `last` of the input. Returns 1, or 0 when more text is needed. After
 * a failure, `fields` holds those before the bad one, and `size` reaches to the fault.
 */
int csv_scan(struct csv_record *record, struct csv_dialect dialect, struct slice text, bool last,
             struct error *err);

/* Adds an empty field. */
int csv_record_pad(struct csv_record *record, struct error *err);

/* Puts "line L, column C (name): " before the message, and returns -1. `name` may be NULL. */
int csv_locate(int64_t line, size_t index, const char *name, struct error *err);

/* Whether the text reads back from a comma-separated file only in quotes. */
bool csv_needs_quotes(struct slice text);
/* Equal for lines that have the same fields in any order and letter case. */
uint64_t csv_line_signature(struct slice line, char separator);

#endif
