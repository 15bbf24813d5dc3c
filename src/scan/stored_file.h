/* An open data or delete file, read by field id in the shape of any type. */
#ifndef BERGFS_SCAN_STORED_FILE_H
#define BERGFS_SCAN_STORED_FILE_H

#include "model/projection.h"
#include "scan/file_reader.h"
#include "scan/plan.h"

/* The table that files are read from. Borrowed. */
struct table_access {
    const struct table_version *version;
    const struct json *name_mapping; /* or NULL */
    const struct schema *schema;     /* that rows are read with; only equality deletes need it */
};

struct stored_file {
    const struct data_file *entry;       /* borrowed, */
    const struct table_version *version; /* as is this */
    struct object *object;
    bool is_read_in_part; /* may be set before it is opened */
    const struct file_reader *reader;
    void *opened; /* the reader's */
    struct file_contents contents;
    struct arena arena;
    struct type type;                  /* the file's, with field ids */
    VECTOR(struct constant) constants; /* its identity partition values */
};

/* `file` is otherwise zero before, and must be closed even after a failure. `spec` may be NULL. */
int stored_file_open(struct stored_file *file, const struct table_access *table,
                     const struct data_file *entry, const struct spec *spec, struct error *err);
void stored_file_close(struct stored_file *file);
/* Whether the field's values come from the file or its partition, rather than being defaults. */
bool stored_file_has(const struct stored_file *file, int32_t field_id);
/* ENOTSUP for an encrypted file. */
struct object *stored_object_open(const struct table_version *version,
                                  const struct data_file *entry, struct error *err);

/* Borrows the file and the type. */
struct stored_rows {
    const struct stored_file *file;
    struct projection *projection;
    void *cursor;                /* of the file's reader */
    int64_t first_row, next_row; /* the positions at which the last batch began and ended */
};

/* `rows` is zero before, and must be freed even after a failure. */
int stored_rows_begin(struct stored_rows *rows, const struct stored_file *file,
                      const struct type *type, struct error *err);
/* 1 with the next batch in `out`, 0 at the end. */
int stored_rows_next(struct stored_rows *rows, struct column *out, struct error *err);
void stored_rows_free(struct stored_rows *rows);

#endif
