#include "journal/segment.h"

#include <stdio.h>

#include "base/json.h"

#define MAGIC "BERGFSJL"
#define FORMAT_VERSION 1
#define MOST_HEADER_JSON 4096
#define MOST_NUMBER (INT64_MAX / 2)

struct header_start {
    char magic[sizeof(MAGIC) - 1];
    uint32_t version, json_size;
};

struct frame_start {
    uint32_t start_crc, body_size;
    int64_t first_number;
    uint32_t record_count, body_crc;
};

_Static_assert(sizeof(struct header_start) == 16 && sizeof(struct frame_start) == 24, "no padding");

static void add_u32(struct buffer *out, uint32_t number)
{
    buffer_add(out, &number, sizeof(number));
}

static uint32_t read_u32(const char *bytes)
{
    uint32_t number;
    memcpy(&number, bytes, sizeof(number));
    return number;
}

void segment_write_header(struct buffer *out, const struct segment_header *header)
{
    AUTO(json_free) struct json *json = json_new_object();
    json_set_string(json, "journal-uuid", header->journal_uuid.text);
    json_set_string(json, "table-uuid", header->table_uuid);
    json_set_int(json, "created-ms", header->created_ms);
    json_set_int(json, "first-record", header->first_number);
    AUTO(free) char *text = json_to_text(json);

    size_t start = out->size;
    buffer_add_text(out, MAGIC);
    add_u32(out, FORMAT_VERSION);
    add_u32(out, strlen(text));
    buffer_add_text(out, text);
    add_u32(out, crc32_add(0, (struct slice){out->data + start, out->size - start}));
}

static int read_header_json(struct slice text, struct segment_header *header, struct error *err)
{
    AUTO(json_free) struct json *json = json_parse(text, err);
    const char *journal_uuid = json_string(json_get(json, "journal-uuid"));
    const char *table_uuid = json_string(json_get(json, "table-uuid"));
    if (!journal_uuid || !table_uuid ||
        !json_int64(json_get(json, "created-ms"), &header->created_ms) ||
        !json_int64(json_get(json, "first-record"), &header->first_number) ||
        header->first_number < 1 || header->first_number > MOST_NUMBER)
        return error_set(err, EIO, "its header is not complete");
    snprintf(header->journal_uuid.text, sizeof(header->journal_uuid.text), "%s", journal_uuid);
    snprintf(header->table_uuid, sizeof(header->table_uuid), "%s", table_uuid);
    return 0;
}

int segment_read_header(struct slice bytes, struct segment_header *header, struct error *err)
{
    struct header_start start;
    if (bytes.size < sizeof(start) || !slice_starts_with(bytes, SLICE(MAGIC)))
        return error_set(err, EIO, "it does not begin as a journal segment does");
    memcpy(&start, bytes.data, sizeof(start));
    size_t checked = sizeof(start) + start.json_size;
    if (start.json_size > MOST_HEADER_JSON || bytes.size < checked + sizeof(uint32_t) ||
        read_u32(bytes.data + checked) != crc32_add(0, (struct slice){bytes.data, checked}))
        return error_set(err, EIO, "its header is damaged");
    if (start.version != FORMAT_VERSION)
        return error_set(err, ENOTSUP, "it has format %u, which needs a newer bergfs",
                         start.version);
    if (read_header_json((struct slice){bytes.data + sizeof(start), start.json_size}, header, err) <
        0)
        return -1;
    return (int)(checked + sizeof(uint32_t));
}

/* With the UUID, so that neither a row's content nor another journal's can pass for a frame. */
static uint32_t frame_start_crc(uint32_t uuid_crc, const struct frame_start *start)
{
    const size_t skipped = sizeof(start->start_crc);
    return crc32_add(uuid_crc,
                     (struct slice){(const char *)start + skipped, sizeof(*start) - skipped});
}

void segment_write_frame(struct buffer *out, const char *journal_uuid, int64_t first_number,
                         const struct slice *records, size_t count)
{
    size_t offset = out->size;
    buffer_extend(out, sizeof(struct frame_start));
    size_t body_offset = out->size;
    for (size_t i = 0; i < count; i++) {
        add_u32(out, records[i].size);
        buffer_add_slice(out, records[i]);
    }
    struct slice body = {out->data + body_offset, out->size - body_offset};
    struct frame_start start = {0, body.size, first_number, count, crc32_add(0, body)};
    start.start_crc = frame_start_crc(crc32_add(0, slice_of(journal_uuid)), &start);
    memcpy(out->data + offset, &start, sizeof(start));
}

/* Adds the records of the frame that starts `rest` and returns its size; 0 if it is no frame. */
static size_t read_frame(struct slice rest, uint32_t uuid_crc, struct segment_content *out)
{
    struct frame_start start;
    memcpy(&start, rest.data, sizeof(start));
    size_t before = out->records.count;
    int64_t last_number = before ? out->records.items[before - 1].number : 0;
    struct slice body = {rest.data + sizeof(start), start.body_size};
    if (start.first_number <= last_number || start.first_number > MOST_NUMBER ||
        body.size > rest.size - sizeof(start) ||
        start.start_crc != frame_start_crc(uuid_crc, &start) ||
        start.body_crc != crc32_add(0, body))
        return 0;

    for (int64_t number = start.first_number; body.size >= sizeof(uint32_t); number++) {
        struct slice record = {body.data + sizeof(uint32_t), read_u32(body.data)};
        if (record.size > body.size - sizeof(uint32_t))
            break;
        VECTOR_PUSH(&out->records, (struct segment_record){number, record});
        body =
            (struct slice){record.data + record.size, body.size - sizeof(uint32_t) - record.size};
    }
    if (body.size == 0 && out->records.count - before == start.record_count)
        return sizeof(start) + start.body_size;
    out->records.count = before;
    return 0;
}

void segment_read_frames(struct slice frames, const char *journal_uuid, struct segment_content *out)
{
    size_t used = frames.size, intact_end = 0;
    while (used && frames.data[used - 1] == 0)
        used--;
    uint32_t uuid_crc = crc32_add(0, slice_of(journal_uuid));
    for (size_t at = 0; at < used && frames.size - at >= sizeof(struct frame_start);) {
        size_t size = read_frame((struct slice){frames.data + at, frames.size - at}, uuid_crc, out);
        at += MAX(size, 1);
        intact_end = size ? at : intact_end;
    }
    out->torn_bytes = used - MIN(used, intact_end);
}

void segment_content_free(struct segment_content *content)
{
    free(content->records.items);
}
