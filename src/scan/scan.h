/* The rows of data files, with deletes applied, in the shape of a schema. */
#ifndef BERGFS_SCAN_SCAN_H
#define BERGFS_SCAN_SCAN_H

#include "scan/plan.h"
#include "scan/request.h"

/*
 * Borrows the plan and what the request points to. Decoded delete files are shared within a budget.
 * Thread-safe. What cannot be read (ORC, Avro data, encryption, variant) is ENOTSUP.
 */
struct scan *scan_new(const struct plan *plan, struct scan_request request);
void scan_free(struct scan *scan);
DEFINE_AUTO(scan_free)

/*
 * Sends a file's live rows in stored order. It need not be in the plan: one with
 * NO_SEQUENCE_NUMBER has no deletes, and `spec` (else NULL) stands in for one the table lacks.
 */
int scan_file(struct scan *scan, const struct data_file *file, const struct spec *spec,
              struct batch_sink sink, struct error *err);

/* The same in steps: a file with its footer and deletes read. It must not outlive the scan. */
struct scan_source *scan_open(struct scan *scan, const struct data_file *file,
                              const struct spec *spec, struct error *err);
void scan_source_free(struct scan_source *source);
DEFINE_AUTO(scan_source_free)

/* Narrows the source to the rows that another plan, which has it as `file`, deletes. */
int scan_source_keep_deleted_by(struct scan_source *source, const struct plan *other,
                                const struct data_file *file, struct error *err);
/* Leaves out the rows at the positions whose bits are set. Call before reading. */
int scan_source_hide(struct scan_source *source, struct slice bits, struct error *err);
/* How many rows the file has, deleted ones too. */
int64_t scan_source_stored_rows(const struct scan_source *source);
/* How many rows it has before the filter. */
int64_t scan_source_live_rows(const struct scan_source *source);
/* Whether the manifest proves that all of those pass the filter. */
bool scan_source_matches_whole(const struct scan_source *source);
/* The stored file, lent, if a plain Parquet reader gets exactly the source's rows from it. */
struct object *scan_source_as_stored(const struct scan_source *source);
/*
 * 1 with the next rows, at least one, in `out`, a batch of the schema's type; 0 at the end. For one
 * thread at a time. With a filter, the caller's cancel token must live as long as the source.
 */
int scan_source_next(struct scan_source *source, struct column *out, struct error *err);
/* Frees what it holds for reading, where the format can seek. The next batch then takes longer. */
void scan_source_rest(struct scan_source *source);
/* Where each row of that batch lies in the file, if the request asks for it. */
const int64_t *scan_source_positions(const struct scan_source *source);
/* Sends all that scan_source_next has left. */
int scan_source_send(struct scan_source *source, struct batch_sink sink, struct error *err);

#endif
