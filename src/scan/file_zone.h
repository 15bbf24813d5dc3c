/* What manifests and their lists say of rows, as zones. */
#ifndef BERGFS_SCAN_FILE_ZONE_H
#define BERGFS_SCAN_FILE_ZONE_H

#include "format/manifest/manifest.h"
#include "scan/request.h"

/* The facts of a file's partition: one for each field of its spec, allocated. Borrows both. */
struct column_facts *partition_facts(const struct data_file *file, const struct spec *spec);
/* False if the partition summary proves that no row of the manifest's files passes the filter. */
bool manifest_may_match(const struct manifest_file *listed, const struct spec *spec,
                        const struct row_filter *filter);

#endif
