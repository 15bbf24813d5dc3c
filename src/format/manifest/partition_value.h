/* Partition values as manifests store them, which is not always as the spec's types say. */
#ifndef BERGFS_FORMAT_MANIFEST_PARTITION_VALUE_H
#define BERGFS_FORMAT_MANIFEST_PARTITION_VALUE_H

#include "format/avro/schema.h"
#include "model/spec.h"

enum partition_fit {
    PARTITION_FITS,
    PARTITION_CONVERTED, /* it is stored as another type */
    PARTITION_LOST,      /* likewise, and no value of the field's type equals it */
};

/* Reads one value of `stored`, which is neither null nor a union. Bytes go to the arena. */
enum partition_fit partition_value_read(struct avro_cursor *in, const struct avro_type *stored,
                                        const struct partition_field *field, struct arena *arena,
                                        struct value *out);

#endif
