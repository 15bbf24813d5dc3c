/* The bytes of a journal segment, format 1 (docs/journal.md). No I/O. */
#ifndef BERGFS_JOURNAL_SEGMENT_H
#define BERGFS_JOURNAL_SEGMENT_H

#include "base/buffer.h"
#include "base/digest.h"

/*
 * A segment is a header, then frames, then zeros. Integers are little-endian.
 *
 *   header  "BERGFSJL", u32 version, u32 size of the JSON, the JSON, u32 CRC-32 of all before
 *   frame   u32 CRC-32 of the journal's UUID and the next 20 bytes, u32 size of the body,
 *           u64 number of its first record, u32 count of records, u32 CRC-32 of the body, the body
 *   body    for each record: u32 size, its bytes
 *
 * A frame holds the records that shared one sync, and is written only after the frame before it is
 * durable. So only the last frame can be torn, and a bad one with a good one after it is damage.
 */

struct segment_header {
    struct uuid_text journal_uuid;
    char table_uuid[128];
    int64_t created_ms;   /* of the journal */
    int64_t first_number; /* of the segment's first record */
};

void segment_write_header(struct buffer *out, const struct segment_header *header);
/* Returns the header's size. Damage is EIO, a later format ENOTSUP. */
int segment_read_header(struct slice bytes, struct segment_header *header, struct error *err);

void segment_write_frame(struct buffer *out, const char *journal_uuid, int64_t first_number,
                         const struct slice *records, size_t count);

struct segment_record {
    int64_t number;
    struct slice bytes;
};

struct segment_content {
    VECTOR(struct segment_record) records; /* the intact ones, with rising numbers */
    size_t torn_bytes;                     /* after the last of them, up to the zeros */
};

/* Reads what follows the header. The records borrow from `frames`. */
void segment_read_frames(struct slice frames, const char *journal_uuid,
                         struct segment_content *out);
void segment_content_free(struct segment_content *content);

#endif
