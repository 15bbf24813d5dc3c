/* A journal segment. Checksums would stop most inputs early, so each is also tried as a record. */
#include "tests/fuzz/fuzz.h"

#include "journal/record.h"
#include "journal/segment.h"

static void read_record(struct slice bytes)
{
    struct error err;
    SCOPED(record_free) struct record record;
    if (record_read(&record, bytes, &err) == 0 &&
        record.input.size + record.manifest.size > bytes.size)
        abort();
}

static void read_segment(struct slice bytes)
{
    struct error err;
    struct segment_header header;
    int header_size = segment_read_header(bytes, &header, &err);
    if (header_size < 0)
        return;
    SCOPED(segment_content_free) struct segment_content content = {0};
    segment_read_frames((struct slice){bytes.data + header_size, bytes.size - header_size},
                        header.journal_uuid.text, &content);
    for (size_t i = 0; i < content.records.count; i++)
        read_record(content.records.items[i].bytes);
}

/* Whatever the bytes, as a record they come back whole, and as junk they hide no frame. */
static void write_and_read(struct slice bytes)
{
    const struct uuid_text journal = uuid_random();
    const char *uuid = journal.text;
    SCOPED(buffer_free) struct buffer frames = {0};
    segment_write_frame(&frames, uuid, 1, &bytes, 1);
    buffer_add_slice(&frames, bytes);
    segment_write_frame(&frames, uuid, 3, &bytes, 1);
    SCOPED(segment_content_free) struct segment_content content = {0};
    segment_read_frames(buffer_slice(&frames), uuid, &content);
    if (content.records.count != 2 || !slice_equal(content.records.items[1].bytes, bytes))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice bytes = {(const char *)data, size};
    read_segment(bytes);
    read_record(bytes);
    write_and_read(bytes);
    return 0;
}
