/* Hashes that are equal just where the content is. */
#ifndef BERGFS_VIEW_FINGERPRINT_H
#define BERGFS_VIEW_FINGERPRINT_H

#include "base/digest.h"
#include "scan/plan.h"

/* Field ids, names, types, nullability and initial defaults: all that decides how rows read. */
struct sha256_text fingerprint_columns(const struct schema *schema);
/* A data file of the plan with the deletes that apply to it, read with those columns. */
struct sha256_text fingerprint_file(const struct plan *plan, const struct data_file *file,
                                    const struct sha256_text *columns);
/* A snapshot's `digest`. It depends on no order, id, sequence number or table location. */
struct sha256_text fingerprint_state(const struct plan *plan, const struct sha256_text *columns);

#endif
