/* Row lineage, which format v3 has: each row's lasting id, and the commit that last changed it. */
#ifndef BERGFS_MODEL_LINEAGE_H
#define BERGFS_MODEL_LINEAGE_H

#include "model/column.h"
#include "model/data_file.h"
#include "model/metadata.h"

#define ROW_ID_FIELD 2147483540
#define LAST_UPDATED_FIELD 2147483539
#define ROW_ID_NAME "_row_id"
#define LAST_UPDATED_NAME "_last_updated_sequence_number"

static inline bool metadata_has_lineage(const struct metadata *metadata)
{
    return metadata->format_version >= 3;
}

/* The id that the next new row gets. */
int64_t metadata_next_row_id(const struct metadata *metadata);
/* A copy with the two columns at the end, in that order. A scan fills them in. */
struct schema *schema_with_lineage(const struct schema *schema);
/* Gives the rows of a batch, which begin at this position in the file, what they inherit from it.
 */
void lineage_inherit(struct column *batch, const struct data_file *file, int64_t first_position);

#endif
