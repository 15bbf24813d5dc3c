/*
 * What a manifest entry says about one column of its file, as far as that can be believed. Bounds
 * are widened by what writers are known to get wrong. Where the counts, the bounds and the
 * partition contradict each other, none of them is believed.
 */
#ifndef BERGFS_MODEL_COLUMN_CLAIMS_H
#define BERGFS_MODEL_COLUMN_CLAIMS_H

#include "model/data_file.h"
#include "model/zone.h"

/* Borrows from the file, and must not be moved: the bounds of a UUID point into it. */
struct column_claims {
    bool may_have_nulls, may_have_values, may_have_nans;
    struct value lower, upper; /* null where not known */
    bool partition_holds;      /* for the fields of which partition_field_tells_about is true */
    char uuids[2][16];
};

/* `is_top_level` is false for a field of a struct. */
void column_claims_read(struct column_claims *out, const struct data_file *file,
                        const struct spec *spec, int32_t field_id, const struct type *type,
                        bool is_top_level);
/* The same from a zone inside a file. `facts` is NULL where it has none. */
void column_claims_of_facts(struct column_claims *out, const struct column_facts *facts,
                            const struct type *type);
/* Whether the field's value follows from the column's, by a transform that is known. */
bool partition_field_tells_about(const struct partition_field *field, int32_t field_id,
                                 const struct type *type);

#endif
