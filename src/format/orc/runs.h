/* ORC's run-length encodings of integers, bytes and booleans. */
#ifndef BERGFS_FORMAT_ORC_RUNS_H
#define BERGFS_FORMAT_ORC_RUNS_H

#include "format/orc/stream.h"

#define ORC_LONGEST_RUN 512

enum orc_coding {
    ORC_RAW, /* no runs: the stream is read as it is */
    ORC_BOOLEANS,
    ORC_BYTES, /* signed */
    ORC_INTEGERS_V1,
    ORC_INTEGERS_V2,
};

struct orc_runs {
    struct orc_stream stream;
    enum orc_coding coding;
    bool is_signed;
    size_t next, count; /* in `values` */
    unsigned bits_left; /* of booleans: in the value before `next` */
    uint64_t values[ORC_LONGEST_RUN];
};

/* After the stream was opened. */
void orc_runs_begin(struct orc_runs *runs, enum orc_coding coding, bool is_signed);
/* `out` may be NULL, to skip. */
int orc_runs_read(struct orc_runs *runs, int64_t *out, size_t count, struct error *err);
/* A byte of 0 or 1 for each. */
int orc_runs_read_booleans(struct orc_runs *runs, char *out, size_t count, struct error *err);
/* How many numbers a row index has for it, and the move to such a position, as for a stream. */
size_t orc_runs_position_count(const struct orc_runs *runs);
int orc_runs_seek(struct orc_runs *runs, const uint64_t **positions, struct error *err);

#endif
