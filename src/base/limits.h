/* The stated limits (docs/limits.md). Input past one is refused with EFBIG. */
#ifndef BERGFS_BASE_LIMITS_H
#define BERGFS_BASE_LIMITS_H

#include <stdint.h>

#define KIB ((int64_t)1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

#define LIMIT_TYPE_DEPTH 64
#define LIMIT_JSON_DEPTH 256      /* a nested type takes three levels of JSON */
#define LIMIT_JSON_VALUES 4000000 /* in one document that is read whole */
#define LIMIT_COLUMNS 20000       /* nested ones count too */
#define LIMIT_FIXED_BYTES 32768   /* the L of fixed[L] */
#define LIMIT_PREDICATE_DEPTH 256 /* parentheses and `not` in a `where` */
#define LIMIT_PREDICATE_TOKENS 1000000
#define LIMIT_LINE_BYTES (64 * MIB)
#define LIMIT_DOCUMENT_BYTES (64 * MIB)
#define LIMIT_ROLLBACK_BYTES (4 * KIB)
#define LIMIT_METADATA_BYTES (1 * GIB)       /* a metadata file or a manifest, decompressed */
#define LIMIT_DECOMPRESSED_BYTES (256 * MIB) /* a Parquet page or an Avro block */
#define LIMIT_ORC_CHUNK_BYTES (16 * MIB)     /* decompressed */
#define LIMIT_BATCH_BYTES (1 * GIB)          /* one column of one batch */
#define LIMIT_READER_BYTES (2 * GIB) /* the open pages and the batch of all columns of one file */
#define LIMIT_NEW_PARTITIONS 250000  /* that one input writes rows to */
#define LIMIT_ACTIONS 10000          /* in one document */
#define LIMIT_NAME_BYTES 1024        /* a transaction id, a ref or an index */
#define LIMIT_MESSAGE_BYTES (64 * KIB)
#define LIMIT_PARTITION_FIELDS 100
#define LIMIT_OPEN_TRANSACTIONS 1024
#define LIMIT_STAGED_FILES 10000
#define LIMIT_STAGED_BYTES (256 * GIB)
#define LIMIT_FAILED_BYTES (4 * GIB)      /* kept inputs of one table */
#define LIMIT_INCOMPLETE_BYTES (64 * MIB) /* the most that is kept of a writer that was stopped */
#define LIMIT_RESERVED_BYTES (4 * MIB)    /* of one input, for which room in failed/ is held */
#define LIMIT_PIECE_BYTES (16 * MIB)      /* of a stream that wait; more makes them commit early */
#define LIMIT_JOURNAL_BYTES (64 * MIB)    /* records of one table that wait for a checkpoint */

#endif
