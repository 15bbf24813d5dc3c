/* An Iceberg type as the Parquet schema that Iceberg prescribes for it. */
#ifndef BERGFS_FORMAT_PARQUET_ELEMENTS_H
#define BERGFS_FORMAT_PARQUET_ELEMENTS_H

#include "format/parquet/footer.h"

/* Adds those of a struct type to the footer. They borrow its names. */
int elements_add(struct footer *footer, const struct type *type, struct error *err);

#endif
