/* The rows of data files, with deletes applied, in the shape of a schema. */
#ifndef BERGFS_SCAN_SCAN_H
#define BERGFS_SCAN_SCAN_H

#include "model/column.h"
#include "scan/plan.h"

/*
 * Borrows the plan and the schema, and keeps the delete files that it has read. Thread-safe.
 * What cannot be read (ORC, Avro data, encryption, variant) is ENOTSUP.
 */
struct scan *scan_new(const struct plan *plan, const struct schema *schema);
void scan_free(struct scan *scan);
DEFINE_AUTO(scan_free)

/*
 * Sends a file's live rows in stored order. It need not be in the plan: one with
 * NO_SEQUENCE_NUMBER has no deletes, and `spec` (else NULL) stands in for one the table lacks.
 */
int scan_file(struct scan *scan, const struct data_file *file, const struct spec *spec,
              struct batch_sink sink, struct error *err);

#endif
