#include "format/parquet/footer.h"

void footer_free(struct footer *footer)
{
    free(footer->elements.items);
    free(footer->groups.items);
    free(footer->orders.items);
    free(footer->sorting.items);
    arena_free(&footer->arena);
}

/* In the order of their numbers. */
static const struct annotation converted_types[] = {
    {.kind = LOGICAL_STRING},
    {.kind = LOGICAL_MAP},
    {.kind = LOGICAL_MAP}, /* MAP_KEY_VALUE, which old writers put in the place of MAP */
    {.kind = LOGICAL_LIST},
    {.kind = LOGICAL_ENUM},
    {.kind = LOGICAL_DECIMAL},
    {.kind = LOGICAL_DATE},
    {.kind = LOGICAL_TIME, .unit = UNIT_MILLIS, .is_utc = true},
    {.kind = LOGICAL_TIME, .unit = UNIT_MICROS, .is_utc = true},
    {.kind = LOGICAL_TIMESTAMP, .unit = UNIT_MILLIS, .is_utc = true},
    {.kind = LOGICAL_TIMESTAMP, .unit = UNIT_MICROS, .is_utc = true},
    {.kind = LOGICAL_INTEGER, .bits = 8, .is_unsigned = true},
    {.kind = LOGICAL_INTEGER, .bits = 16, .is_unsigned = true},
    {.kind = LOGICAL_INTEGER, .bits = 32, .is_unsigned = true},
    {.kind = LOGICAL_INTEGER, .bits = 64, .is_unsigned = true},
    {.kind = LOGICAL_INTEGER, .bits = 8},
    {.kind = LOGICAL_INTEGER, .bits = 16},
    {.kind = LOGICAL_INTEGER, .bits = 32},
    {.kind = LOGICAL_INTEGER, .bits = 64},
    {.kind = LOGICAL_JSON},
    {.kind = LOGICAL_BSON},
    {.kind = LOGICAL_INTERVAL},
};

struct annotation annotation_from_converted(int32_t converted)
{
    if (converted < 0 || (size_t)converted >= COUNT_OF(converted_types))
        return (struct annotation){0};
    return converted_types[converted];
}

int32_t annotation_to_converted(struct annotation annotation)
{
    /* Local times get the converted type too, so that old readers see a time. */
    annotation.is_utc = annotation.unit != UNIT_NONE;
    annotation.precision = annotation.scale = 0;
    for (size_t i = 0; i < COUNT_OF(converted_types); i++)
        if (annotation_equal(annotation, converted_types[i]))
            return (int32_t)i;
    return -1;
}

bool annotation_equal(struct annotation a, struct annotation b)
{
    return a.kind == b.kind && a.unit == b.unit && a.is_utc == b.is_utc &&
           a.is_unsigned == b.is_unsigned && a.bits == b.bits && a.precision == b.precision &&
           a.scale == b.scale;
}

bool compression_codec(enum compression compression, enum codec *codec)
{
    static const enum codec codecs[] = {
        [COMPRESSION_NONE] = CODEC_NONE,   [COMPRESSION_SNAPPY] = CODEC_SNAPPY,
        [COMPRESSION_GZIP] = CODEC_GZIP,   [COMPRESSION_BROTLI] = CODEC_BROTLI,
        [COMPRESSION_LZ4] = CODEC_LZ4,     [COMPRESSION_ZSTD] = CODEC_ZSTD,
        [COMPRESSION_LZ4_RAW] = CODEC_LZ4,
    };
    if ((size_t)compression >= COUNT_OF(codecs) || compression == COMPRESSION_LZO)
        return false;
    *codec = codecs[compression];
    return true;
}

int64_t chunk_start(const struct chunk *chunk)
{
    /* Some writers put 0 for an offset that does not apply. */
    bool dictionary_first =
        chunk->dictionary_offset > 0 &&
        (chunk->dictionary_offset < chunk->data_offset || chunk->data_offset <= 0);
    return dictionary_first ? chunk->dictionary_offset : chunk->data_offset;
}
