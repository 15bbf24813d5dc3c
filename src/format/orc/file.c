#include "format/orc/file.h"

#include "base/limits.h"
#include "format/orc/protobuf.h"

#define MAGIC SLICE("ORC")
#define LONGEST_POSTSCRIPT 255
#define USUAL_TAIL_BYTES (16 * KIB)
#define DEFAULT_CHUNK_BYTES (256 * KIB)
#define JULIAN_CALENDAR 1

/* The ids of the fields of each message. */
enum {
    POSTSCRIPT_FOOTER = 1,
    POSTSCRIPT_COMPRESSION,
    POSTSCRIPT_CHUNK,
    POSTSCRIPT_VERSION,
    POSTSCRIPT_METADATA,
    POSTSCRIPT_WRITER_VERSION,
    POSTSCRIPT_FIELDS
};
enum {
    FOOTER_STRIPE = 3,
    FOOTER_TYPE,
    FOOTER_ROWS = 6,
    FOOTER_STATISTICS,
    FOOTER_GROUP_ROWS,
    FOOTER_WRITER,
    FOOTER_ENCRYPTION,
    FOOTER_CALENDAR,
    FOOTER_FIELDS
};
enum { STRIPE_OFFSET = 1, STRIPE_INDEX, STRIPE_DATA, STRIPE_FOOTER, STRIPE_ROWS, STRIPE_FIELDS };
enum { STRIPE_FOOTER_STREAM = 1, STRIPE_FOOTER_ENCODING, STRIPE_FOOTER_ZONE };
enum { STREAM_KIND = 1, STREAM_COLUMN, STREAM_LENGTH, STREAM_FIELDS };
enum { ENCODING_KIND = 1, ENCODING_DICTIONARY_SIZE, ENCODING_FIELDS };
enum { METADATA_STRIPE = 1 };
enum { STRIPE_STATISTICS_COLUMN = 1 };

enum encoding { DIRECT, DICTIONARY, DIRECT_V2, DICTIONARY_V2 };

/* Sets `numbers[id]` for the fields of a message whose ids are below `count`. */
static void read_numbers(struct proto field, uint64_t *numbers, size_t count)
{
    while (proto_next(&field))
        if (field.id < count)
            numbers[field.id] = field.number;
}

static int fail_footer(struct error *err)
{
    return error_set(err, EIO, "its ORC footer is damaged");
}

/* Takes `size` bytes from the end of `rest`. */
static bool take_last(struct orc_place *rest, uint64_t size, struct orc_place *out)
{
    if (size > (uint64_t)rest->size)
        return false;
    rest->size -= (int64_t)size;
    *out = (struct orc_place){rest->offset + rest->size, (int64_t)size};
    return true;
}

static bool is_known_version(struct slice postscript)
{
    bool is_damaged = false;
    struct proto field = proto_of(postscript, &is_damaged);
    /* 0.11 and 0.12. The first number is the same byte, packed or not. */
    return !proto_find(&field, POSTSCRIPT_VERSION) ||
           (field.bytes.size ? field.bytes.data[0] == 0 : field.number == 0);
}

struct sections {
    struct orc_place body, metadata, footer;
};

static int read_postscript(struct orc_file *file, struct sections *sections, struct error *err)
{
    struct object *object = file->source.object;
    int64_t size = object_size(object), expected = MIN(size, USUAL_TAIL_BYTES);
    char tail[LONGEST_POSTSCRIPT + 1];
    size_t tail_size = (size_t)MIN(size, (int64_t)sizeof tail);
    object_expect(object, size - expected, expected);
    if (object_read(object, size - (int64_t)tail_size, tail, tail_size, err) < 0)
        return -1;
    size_t length = tail_size ? (uint8_t)tail[tail_size - 1] : 0;
    if (length < MAGIC.size || length >= tail_size ||
        !memmem(tail + tail_size - 1 - length, length, MAGIC.data, MAGIC.size))
        return error_set(err, EIO, "it has no ORC footer: it is cut short, or not ORC");
    struct slice postscript = {tail + tail_size - 1 - length, length};
    uint64_t numbers[POSTSCRIPT_FIELDS] = {[POSTSCRIPT_CHUNK] = DEFAULT_CHUNK_BYTES};
    bool is_damaged = false;
    read_numbers(proto_of(postscript, &is_damaged), numbers, POSTSCRIPT_FIELDS);
    sections->body = (struct orc_place){0, size - 1 - (int64_t)length};
    if (is_damaged || !take_last(&sections->body, numbers[POSTSCRIPT_FOOTER], &sections->footer) ||
        !take_last(&sections->body, numbers[POSTSCRIPT_METADATA], &sections->metadata))
        return fail_footer(err);
    if (!is_known_version(postscript) || numbers[POSTSCRIPT_COMPRESSION] > ORC_BROTLI)
        return error_set(err, ENOTSUP, "its version of ORC, or its codec, is not supported");
    file->source.compression = (enum orc_compression)numbers[POSTSCRIPT_COMPRESSION];
    file->source.chunk_bytes = numbers[POSTSCRIPT_CHUNK];
    file->writer_version = numbers[POSTSCRIPT_WRITER_VERSION];
    if (file->source.compression != ORC_NONE && file->source.chunk_bytes > LIMIT_ORC_CHUNK_BYTES)
        return error_set(err, EFBIG, "it is compressed in chunks of more than %d MiB",
                         (int)(LIMIT_ORC_CHUNK_BYTES / MIB));
    return 0;
}

/* Stripes lie in order, between the header and `body_end`. Moves `*end` past this one. */
static bool add_stripe(struct orc_file *file, struct proto message, int64_t *end, int64_t body_end)
{
    uint64_t numbers[STRIPE_FIELDS] = {0};
    read_numbers(message, numbers, STRIPE_FIELDS);
    int128 footer = (int128)numbers[STRIPE_OFFSET] + numbers[STRIPE_INDEX] + numbers[STRIPE_DATA];
    if (numbers[STRIPE_OFFSET] < (uint64_t)*end || footer + numbers[STRIPE_FOOTER] > body_end ||
        !numbers[STRIPE_FOOTER] || numbers[STRIPE_ROWS] > (uint64_t)(INT64_MAX - file->row_count))
        return false;
    VECTOR_PUSH(&file->stripes,
                (struct orc_stripe){.offset = (int64_t)numbers[STRIPE_OFFSET],
                                    .first_row = file->row_count,
                                    .rows = (int64_t)numbers[STRIPE_ROWS],
                                    .footer = {(int64_t)footer, (int64_t)numbers[STRIPE_FOOTER]}});
    file->row_count += (int64_t)numbers[STRIPE_ROWS];
    *end = (int64_t)(footer + numbers[STRIPE_FOOTER]);
    return true;
}

static int parse_footer(struct orc_file *file, int64_t body_end, struct error *err)
{
    bool is_damaged = false;
    struct proto field = proto_of(buffer_slice(&file->footer), &is_damaged);
    uint64_t numbers[FOOTER_FIELDS] = {0};
    read_numbers(field, numbers, FOOTER_FIELDS);
    file->group_rows = (uint32_t)numbers[FOOTER_GROUP_ROWS];
    file->writer = numbers[FOOTER_WRITER];
    file->is_julian = numbers[FOOTER_CALENDAR] == JULIAN_CALENDAR;

    AUTO(free) struct slice *types = NULL;
    size_t type_count = 0, capacity = 0;
    int64_t end = (int64_t)MAGIC.size;
    while (!is_damaged && proto_next(&field)) {
        if (field.id == FOOTER_ENCRYPTION)
            return error_set(err, ENOTSUP, "it is an encrypted ORC file, which is not supported");
        if (field.id == FOOTER_STRIPE && !add_stripe(file, proto_inside(&field), &end, body_end))
            is_damaged = true;
        if (field.id != FOOTER_TYPE)
            continue;
        if (type_count > LIMIT_COLUMNS)
            return error_set(err, EFBIG, "it has more than %d columns", LIMIT_COLUMNS);
        types = mem_grow(types, &capacity, type_count + 1, sizeof *types);
        types[type_count++] = field.bytes;
    }
    if (is_damaged || !type_count || numbers[FOOTER_ROWS] != (uint64_t)file->row_count)
        return fail_footer(err);
    file->has_stray_bytes = end < body_end;
    return orc_build_columns(file, types, type_count, err);
}

/* The statistics of a file's only stripe are those in its footer. */
static int read_statistics(struct orc_file *file, struct orc_place place, struct error *err)
{
    file->statistics_id = file->stripes.count == 1 ? FOOTER_STATISTICS : STRIPE_STATISTICS_COLUMN;
    if (file->stripes.count == 1)
        file->stripes.items[0].statistics = buffer_slice(&file->footer);
    if (file->stripes.count <= 1)
        return 0;
    if (orc_read_whole(&file->source, place, &file->metadata, err) < 0)
        return -1;
    bool is_damaged = false;
    struct proto field = proto_of(buffer_slice(&file->metadata), &is_damaged);
    size_t count = 0;
    for (; proto_find(&field, METADATA_STRIPE); count++)
        if (count < file->stripes.count)
            file->stripes.items[count].statistics = field.bytes;
    for (size_t i = 0; (is_damaged || count != file->stripes.count) && i < file->stripes.count; i++)
        file->stripes.items[i].statistics = (struct slice){0};
    return 0;
}

struct orc_file *orc_open(struct object *object, struct error *err)
{
    AUTO(orc_close) struct orc_file *file = NEW(struct orc_file);
    file->source.object = object_ref(object);
    struct sections sections;
    if (read_postscript(file, &sections, err) < 0 ||
        orc_read_whole(&file->source, sections.footer, &file->footer, err) < 0 ||
        parse_footer(file, sections.body.size, err) < 0 ||
        read_statistics(file, sections.metadata, err) < 0) {
        error_prepend(err, "%s", object_path(object));
        return NULL;
    }
    return TAKE(file);
}

void orc_close(struct orc_file *file)
{
    object_unref(file->source.object);
    arena_free(&file->arena);
    buffer_free(&file->footer);
    buffer_free(&file->metadata);
    free(file->stripes.items);
    free(file);
}

/* Streams follow each other from the start of the stripe. `rest` is what they have left of it. */
static bool add_stream(struct orc_stripe_footer *footer, size_t column_count, struct proto message,
                       struct orc_place *rest)
{
    uint64_t numbers[STREAM_FIELDS] = {0};
    read_numbers(message, numbers, STREAM_FIELDS);
    if (numbers[STREAM_LENGTH] > (uint64_t)rest->size || numbers[STREAM_COLUMN] >= column_count)
        return false;
    struct orc_place place = {rest->offset, (int64_t)numbers[STREAM_LENGTH]};
    *rest = (struct orc_place){rest->offset + place.size, rest->size - place.size};
    if (numbers[STREAM_KIND] < ORC_STREAM_KINDS)
        footer->columns[numbers[STREAM_COLUMN]].places[numbers[STREAM_KIND]] = place;
    return true;
}

static bool set_encoding(struct orc_streams *column, struct proto message)
{
    uint64_t numbers[ENCODING_FIELDS] = {0};
    read_numbers(message, numbers, ENCODING_FIELDS);
    uint64_t kind = numbers[ENCODING_KIND];
    column->has_dictionary = kind == DICTIONARY || kind == DICTIONARY_V2;
    column->has_runs_v2 = kind >= DIRECT_V2;
    column->dictionary_size = numbers[ENCODING_DICTIONARY_SIZE];
    return kind <= DICTIONARY_V2;
}

int orc_stripe_footer_read(struct orc_stripe_footer *footer, const struct orc_file *file,
                           const struct orc_stripe *stripe, struct error *err)
{
    free(footer->columns);
    footer->columns = mem_zalloc(file->column_count, sizeof *footer->columns);
    footer->time_zone = SLICE("");
    if (orc_read_whole(&file->source, stripe->footer, &footer->bytes, err) < 0)
        return -1;
    struct orc_place rest = {stripe->offset, stripe->footer.offset - stripe->offset};
    bool is_damaged = false, is_sound = true;
    size_t encoded = 0;
    struct proto field = proto_of(buffer_slice(&footer->bytes), &is_damaged);
    while (is_sound && proto_next(&field)) {
        if (field.id == STRIPE_FOOTER_STREAM)
            is_sound = add_stream(footer, file->column_count, proto_inside(&field), &rest);
        else if (field.id == STRIPE_FOOTER_ENCODING)
            is_sound = encoded < file->column_count &&
                       set_encoding(&footer->columns[encoded++], proto_inside(&field));
        else if (field.id == STRIPE_FOOTER_ZONE)
            footer->time_zone = field.bytes;
    }
    if (is_damaged || !is_sound || encoded != file->column_count)
        return error_set(err, EIO, "the footer of an ORC stripe is damaged");
    return 0;
}

void orc_stripe_footer_free(struct orc_stripe_footer *footer)
{
    free(footer->columns);
    buffer_free(&footer->bytes);
}
