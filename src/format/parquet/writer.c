#include "format/parquet/writer.h"

#include "base/cancel.h"
#include "base/limits.h"
#include "base/pool.h"
#include "format/parquet/chunk_writer.h"
#include "format/parquet/elements.h"
#include "format/parquet/metrics.h"
#include "model/metadata.h"

#define PROPERTY_PREFIX "write.parquet."
#define DEFAULT_GROUP_ROWS (128 * KIB)
#define DEFAULT_GROUP_BYTES (16 * MIB) /* of columns in memory; a writer holds two groups */
#define DEFAULT_PAGE_ROWS (8 * KIB)
#define DEFAULT_FALSE_POSITIVES 0.01
#define MAX_GROUP_BYTES (64 * MIB)
#define POOL_WORTHY_BYTES ((size_t)(64 * KIB))
#define OUTPUT_BYTES ((size_t)(256 * KIB)) /* smaller pieces are gathered before they are sent */

/* The caller fills one row group while the pool encodes the one before. */
struct parquet_writer {
    const struct schema *schema;
    const struct json *properties;
    struct sink sink;
    struct chunk_options options;
    size_t group_rows, group_bytes;
    struct footer footer;
    struct layout layout;
    struct column filling;
    struct column encoding;        /* the loop's while there is one */
    struct encoded_chunk *encoded; /* likewise; one a leaf */
    struct loop *loop;
    struct buffer output;
    /* The page index. The chunks' extents count from the start of these until the file ends. */
    struct buffer column_indexes, offset_indexes;
    bool needs_page_index; /* some chunk has several pages */
    int64_t offset;        /* the size of the file so far, `output` included */
    int64_t input_bytes;   /* of the columns that it was made from */
};

static int read_compression(struct chunk_options *options, const struct json *properties,
                            struct error *err)
{
    static const struct {
        const char *name;
        enum compression compression;
    } names[] = {
        {"zstd", COMPRESSION_ZSTD},         {"snappy", COMPRESSION_SNAPPY},
        {"gzip", COMPRESSION_GZIP},         {"brotli", COMPRESSION_BROTLI},
        {"lz4", COMPRESSION_LZ4},           {"lz4_raw", COMPRESSION_LZ4_RAW},
        {"uncompressed", COMPRESSION_NONE}, {"none", COMPRESSION_NONE},
    };
    const char *name = json_string(json_get(properties, PROPERTY_PREFIX "compression-codec"));
    int64_t level =
        properties_int(properties, PROPERTY_PREFIX "compression-level", CODEC_DEFAULT_LEVEL);
    options->level = (int)MAX(MIN(level, INT32_MAX), CODEC_DEFAULT_LEVEL);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!name || !strcasecmp(name, names[i].name)) {
            options->compression = names[i].compression;
            return 0;
        }
    }
    return error_set(err, EINVAL,
                     "the table property " PROPERTY_PREFIX "compression-codec is \"%s\", not one "
                     "of zstd, snappy, gzip, brotli, lz4 and uncompressed",
                     name);
}

static size_t read_size(const struct json *properties, const char *key, int64_t fallback)
{
    int64_t size = properties_int(properties, key, fallback);
    return (size_t)(size > 0 ? MIN(size, MAX_GROUP_BYTES) : fallback);
}

static int read_properties(struct parquet_writer *writer, struct error *err)
{
    const struct json *properties = writer->properties;
    struct chunk_options *options = &writer->options;
    writer->group_rows =
        read_size(properties, PROPERTY_PREFIX "row-group-limit", DEFAULT_GROUP_ROWS);
    writer->group_bytes =
        read_size(properties, PROPERTY_PREFIX "row-group-size-bytes", DEFAULT_GROUP_BYTES);
    options->page_bytes = read_size(properties, PROPERTY_PREFIX "page-size-bytes", MIB);
    options->page_rows = read_size(properties, PROPERTY_PREFIX "page-row-limit", DEFAULT_PAGE_ROWS);
    options->dictionary_bytes = read_size(properties, PROPERTY_PREFIX "dict-size-bytes", 2 * MIB);
    return read_compression(options, properties, err);
}

static const char *column_property(const struct json *properties, const char *name,
                                   const char *column)
{
    AUTO(free) char *key = mem_printf(PROPERTY_PREFIX "%s.column.%s", name, column);
    return json_string(json_get(properties, key));
}

/* `name` has the dotted name of the node's parent, and a dot. */
static void choose_bloom_filters(struct parquet_writer *writer, const struct node *node,
                                 struct buffer *name)
{
    const struct field *field = node->field;
    size_t parent_size = name->size;
    buffer_add_text(name, field->name);
    const char *enabled =
        column_property(writer->properties, "bloom-filter-enabled", buffer_text(name));
    if (enabled && !strcasecmp(enabled, "true") && node->leaf_count &&
        field->type.kind != TYPE_BOOLEAN && field->type.kind < TYPE_UNKNOWN) {
        const char *text =
            column_property(writer->properties, "bloom-filter-fpp", buffer_text(name));
        double share = text ? strtod(text, NULL) : 0;
        writer->encoded[node->first_leaf].bloom_options = (struct bloom_options){
            share > 0 && share < 1 ? share : DEFAULT_FALSE_POSITIVES,
            read_size(writer->properties, PROPERTY_PREFIX "bloom-filter-max-bytes", MIB)};
    }
    buffer_add_char(name, '.');
    for (size_t i = 0; i < node->field->type.field_count; i++)
        choose_bloom_filters(writer, &node->children[i], name);
    name->size = parent_size;
}

struct parquet_writer *parquet_writer_new(const struct schema *schema,
                                          const struct json *properties, struct sink sink,
                                          struct error *err)
{
    AUTO(parquet_writer_free) struct parquet_writer *writer = NEW(struct parquet_writer);
    writer->schema = schema;
    writer->properties = properties;
    writer->sink = sink;
    if (read_properties(writer, err) || elements_add(&writer->footer, &schema->root, err) ||
        layout_build(&writer->layout, &writer->footer, err))
        return NULL;
    for (size_t i = 0; i < writer->layout.leaf_count; i++)
        VECTOR_PUSH(&writer->footer.orders, ORDER_IEEE_754);
    writer->encoded = mem_zalloc(writer->layout.leaf_count, sizeof *writer->encoded);
    SCOPED(buffer_free) struct buffer name = {0};
    const struct node *root = &writer->layout.root;
    for (size_t i = 0; properties && i < root->field->type.field_count; i++)
        choose_bloom_filters(writer, &root->children[i], &name);
    column_init(&writer->filling, &schema->root);
    column_init(&writer->encoding, &schema->root);
    buffer_add_text(&writer->output, PARQUET_MAGIC);
    writer->offset = PARQUET_MAGIC_BYTES;
    return TAKE(writer);
}

void parquet_writer_free(struct parquet_writer *writer)
{
    if (!writer)
        return;
    struct error ignored;
    if (writer->loop)
        loop_finish(writer->loop, &ignored);
    for (size_t i = 0; writer->encoded && i < writer->layout.leaf_count; i++)
        encoded_chunk_free(&writer->encoded[i]);
    free(writer->encoded);
    column_free(&writer->filling);
    column_free(&writer->encoding);
    buffer_free(&writer->output);
    buffer_free(&writer->column_indexes);
    buffer_free(&writer->offset_indexes);
    footer_free(&writer->footer);
    free(writer);
}

static int send_output(struct parquet_writer *writer, struct error *err)
{
    struct slice bytes = buffer_slice(&writer->output);
    writer->output.size = 0;
    return bytes.size ? sink_write(writer->sink, bytes, err) : 0;
}

static int emit(struct parquet_writer *writer, struct slice bytes, struct error *err)
{
    writer->offset += (int64_t)bytes.size;
    if (bytes.size >= OUTPUT_BYTES)
        return send_output(writer, err) ? -1 : sink_write(writer->sink, bytes, err);
    buffer_add_slice(&writer->output, bytes);
    return writer->output.size >= OUTPUT_BYTES ? send_output(writer, err) : 0;
}

static int encode_leaf(void *context, size_t index, struct error *err)
{
    struct parquet_writer *writer = context;
    const struct leaf *leaf = &writer->layout.leaves[index];
    if (chunk_write(&writer->encoded[index], &writer->encoding, leaf, &writer->options, err))
        return node_locate(leaf->node, err);
    return 0;
}

/* For a chunk that starts at the present end of the file. */
static void add_to_page_index(struct parquet_writer *writer, struct chunk *chunk,
                              const struct page_index *index)
{
    chunk->column_index.offset = (int64_t)writer->column_indexes.size;
    chunk->offset_index.offset = (int64_t)writer->offset_indexes.size;
    page_index_write_bounds(&writer->column_indexes, index);
    page_index_write(&writer->offset_indexes, index, writer->offset);
    chunk->column_index.size = (int64_t)writer->column_indexes.size - chunk->column_index.offset;
    chunk->offset_index.size = (int64_t)writer->offset_indexes.size - chunk->offset_index.offset;
    writer->needs_page_index |= index->pages.count > 1;
}

/* Where every chunk is one page, the footer says it all. */
static int emit_page_index(struct parquet_writer *writer, struct error *err)
{
    for (size_t i = 0; i < writer->footer.groups.count; i++) {
        struct row_group *group = &writer->footer.groups.items[i];
        for (struct chunk *chunk = group->chunks; chunk < group->chunks + group->chunk_count;
             chunk++) {
            chunk->column_index.offset += writer->offset;
            chunk->offset_index.offset += writer->offset + (int64_t)writer->column_indexes.size;
            if (!writer->needs_page_index)
                chunk->column_index = chunk->offset_index = (struct extent){0};
        }
    }
    if (!writer->needs_page_index)
        return 0;
    return emit(writer, buffer_slice(&writer->column_indexes), err) ||
                   emit(writer, buffer_slice(&writer->offset_indexes), err)
               ? -1
               : 0;
}

/* Sends the row group that is being encoded, if there is one. */
static int drain(struct parquet_writer *writer, struct error *err)
{
    if (writer->loop && loop_finish(TAKE(writer->loop), err))
        return -1;
    if (!writer->encoding.length)
        return 0;
    struct row_group group = {
        .rows = (int64_t)writer->encoding.length,
        .chunks = ARENA_NEW(&writer->footer.arena, struct chunk, writer->layout.leaf_count),
        .chunk_count = writer->layout.leaf_count,
    };
    for (size_t i = 0; i < group.chunk_count; i++) {
        struct chunk *chunk = &group.chunks[i];
        *chunk = writer->encoded[i].chunk;
        chunk->data_offset += writer->offset;
        chunk->dictionary_offset = chunk->dictionary_offset < 0 ? -1 : writer->offset;
        add_to_page_index(writer, chunk, &writer->encoded[i].index);
        if (emit(writer, buffer_slice(&writer->encoded[i].pages), err))
            return -1;
    }
    for (size_t i = 0; i < group.chunk_count; i++) {
        const struct buffer *bloom = &writer->encoded[i].bloom;
        group.chunks[i].bloom = (struct extent){writer->offset, (int64_t)bloom->size};
        if (emit(writer, buffer_slice(bloom), err))
            return -1;
    }
    VECTOR_PUSH(&writer->footer.groups, group);
    writer->footer.rows += group.rows;
    writer->input_bytes += (int64_t)column_bytes(&writer->encoding);
    column_truncate(&writer->encoding, 0);
    return 0;
}

static int end_group(struct parquet_writer *writer, struct error *err)
{
    if (drain(writer, err))
        return -1;
    struct column full = writer->filling;
    writer->filling = writer->encoding;
    writer->encoding = full;
    if (column_bytes(&full) < POOL_WORTHY_BYTES) {
        for (size_t i = 0; full.length && i < writer->layout.leaf_count; i++)
            if (encode_leaf(writer, i, err))
                return -1;
        return 0;
    }
    /* The loop outlives this call, and so perhaps the caller's cancel token. */
    struct cancel_token *token = cancel_enter(NULL);
    writer->loop = loop_start(POOL_CPU, writer->layout.leaf_count, encode_leaf, writer);
    cancel_enter(token);
    return 0;
}

void parquet_writer_declare_sorted(struct parquet_writer *writer, int32_t field_id, bool descending,
                                   bool nulls_first)
{
    for (size_t i = 0; i < writer->layout.leaf_count; i++)
        if (writer->layout.leaves[i].element->field_id == field_id)
            VECTOR_PUSH(&writer->footer.sorting,
                        (struct sorting_column){(int32_t)i, descending, nulls_first});
}

int parquet_writer_add(struct parquet_writer *writer, const struct column *batch, struct error *err)
{
    struct column *filling = &writer->filling;
    size_t row_bytes = column_bytes(batch) / MAX(batch->length, 1) + 1;
    for (size_t done = 0; done < batch->length;) {
        size_t rows = (writer->group_bytes - column_bytes(filling)) / row_bytes + 1;
        rows = MIN(rows, MIN(writer->group_rows - filling->length, batch->length - done));
        column_append_range(filling, batch, done, rows);
        done += rows;
        bool is_full =
            filling->length == writer->group_rows || column_bytes(filling) >= writer->group_bytes;
        if (is_full && end_group(writer, err))
            return -1;
    }
    return 0;
}

int64_t parquet_writer_size(const struct parquet_writer *writer)
{
    double ratio = writer->input_bytes ? (double)writer->offset / (double)writer->input_bytes : 1;
    size_t unsent = column_bytes(&writer->filling) + column_bytes(&writer->encoding);
    return writer->offset + (int64_t)((double)unsent * ratio);
}

int parquet_writer_flush(struct parquet_writer *writer, struct error *err)
{
    return end_group(writer, err) || drain(writer, err) ? -1 : 0;
}

int parquet_writer_finish(struct parquet_writer *writer, struct data_file *file,
                          struct arena *arena, struct error *err)
{
    if (parquet_writer_flush(writer, err) || emit_page_index(writer, err))
        return -1;
    size_t footer_start = writer->output.size;
    footer_write(&writer->output, &writer->footer);
    writer->offset += (int64_t)(writer->output.size - footer_start);
    if (file) {
        file->record_count = writer->footer.rows;
        file->file_size = writer->offset;
        file->metrics = metrics_of_footer(&writer->footer, &writer->layout, &writer->schema->root,
                                          writer->schema, writer->properties, arena);
    }
    return send_output(writer, err);
}
