/* What a journal record says: a line of JSON, then the input as it was written, then a manifest. */
#ifndef BERGFS_JOURNAL_RECORD_H
#define BERGFS_JOURNAL_RECORD_H

#include "base/digest.h"
#include "model/metadata.h"
#include "write/ingest.h"

enum record_kind {
    RECORD_ROWS,     /* the input holds rows */
    RECORD_DOCUMENT, /* the input is an action document; the manifest has its add-files */
    RECORD_FILES,    /* no input: the manifest has the data files that it became */
};

struct record {
    enum record_kind kind;
    const char *name, *writer, *id; /* each may be NULL */
    const struct json *options;     /* its other options, defaults included; or NULL */
    struct sha256_text digest;      /* of the input, where there is an id */
    int32_t schema_id, spec_id;     /* current when it was acknowledged */
    bool needs_name_mapping;        /* as in struct new_files */
    bool date_order_is_default;     /* as in struct read_options */
    struct slice input, manifest;
    struct json *json; /* after record_read: backs the strings */
};

void record_write(struct buffer *out, const struct record *record);
/* Borrows from `bytes`. Free the record even after a failure, which is EINVAL. */
int record_read(struct record *record, struct slice bytes, struct error *err);
void record_free(struct record *record);

/* Sends the rows that stand in the input itself. The report starts empty. */
int record_read_rows(const struct record *record, const struct schema *schema,
                     struct batch_sink sink, struct read_report *report, struct error *err);
/* Has the record name the files; `manifest` backs it. */
int record_set_files(struct record *record, struct buffer *manifest,
                     const struct metadata *metadata, const struct new_files *files,
                     struct error *err);
/* Adds the files of the manifest to `out`. */
int record_read_files(const struct record *record, const struct metadata *metadata,
                      struct new_files *out, struct error *err);

#endif
