/* Iceberg's metrics of a file, from the statistics in its footer. A doubtful one is left out. */
#ifndef BERGFS_FORMAT_PARQUET_METRICS_H
#define BERGFS_FORMAT_PARQUET_METRICS_H

#include "format/parquet/layout.h"
#include "model/data_file.h"

/* As parquet_metrics. */
struct file_metrics *metrics_of_footer(const struct footer *footer, const struct layout *layout,
                                       const struct type *file_type, const struct schema *schema,
                                       const struct json *properties, struct arena *arena);

#endif
