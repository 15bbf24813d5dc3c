/* Decodes the columns of one stripe. */
#ifndef BERGFS_FORMAT_ORC_COLUMN_READER_H
#define BERGFS_FORMAT_ORC_COLUMN_READER_H

#include "base/time_zone.h"
#include "format/orc/file.h"
#include "format/orc/protobuf.h"
#include "format/orc/runs.h"
#include "model/column.h"

#define ORC_STEP_ROWS 1024 /* the most values of a column that are decoded at a time */

/* What the readers of all columns share. */
struct orc_decoding {
    const struct orc_file *file;
    struct orc_column_reader **readers; /* by column number; NULL where it is not wanted */
    struct orc_budget budget;
    size_t batch_bytes;     /* past LIMIT_BATCH_BYTES, reading is EFBIG */
    struct time_zone *zone; /* of the stripe's timestamps; NULL for UTC */
    const struct field *failed_field;
    int64_t numbers[ORC_STEP_ROWS], second_numbers[ORC_STEP_ROWS];
};

struct orc_column_reader {
    struct orc_decoding *decoding;
    const struct orc_column *stored;
    const struct orc_streams *streams; /* in the open stripe */
    /* The second has the lengths of strings, the scales of decimals, or nanoseconds. */
    struct orc_runs present, first, second;
    bool has_first, has_second;
    struct buffer dictionary, dictionary_offsets; /* the latter is empty until they are read */
    struct buffer index;
    struct proto index_entry; /* the last that was used; `is_damaged` is NULL before the first */
    char nulls[ORC_STEP_ROWS];
};

int orc_column_open(struct orc_column_reader *reader, const struct orc_streams *streams,
                    struct error *err);
void orc_column_reader_free(struct orc_column_reader *reader);
/* Appends up to ORC_STEP_ROWS rows. Nothing is stored for those where `outer_nulls` (or NULL) is.
 */
int orc_column_read(struct orc_column_reader *reader, struct column *column, size_t count,
                    const char *outer_nulls, struct error *err);
/* Counts bytes that are about to be added to the batch. */
int orc_spend(struct orc_decoding *decoding, uint64_t bytes, struct error *err);

/* These decode `count` values that are not null. The first takes numbers, dates and times. */
int orc_read_scalars(struct orc_column_reader *reader, void *out, size_t count, struct error *err);
/* Appends their bytes to `out`, and leaves their lengths in the decoding's `numbers`. */
int orc_read_byte_arrays(struct orc_column_reader *reader, struct buffer *out, size_t count,
                         struct error *err);
/* Reads lengths into the decoding's `numbers`, and adds them up. */
int orc_read_lengths(struct orc_decoding *decoding, struct orc_runs *runs, size_t count,
                     size_t *total, struct error *err);

#endif
