#include "format/parquet/prune.h"

#include "format/parquet/bloom.h"
#include "format/parquet/decoder.h"
#include "format/parquet/file.h"
#include "format/parquet/page_index.h"
#include "format/parquet/statistics.h"

/* One of the filter's columns in one row group. */
struct probe {
    const struct parquet_file *file;
    const struct chunk *chunk;
    const struct leaf *leaf;
    struct column_facts whole; /* of the chunk */
    struct bloom_reader bloom;
    struct decoder dictionary;
    bool has_tried_dictionary;
    struct page_index index;
};

struct probes {
    struct probe *items;
    struct column_facts *facts; /* what the filter is shown of each */
    size_t count;
};

static void probes_free(struct probes *probes)
{
    for (size_t i = 0; i < probes->count; i++) {
        bloom_reader_free(&probes->items[i].bloom);
        decoder_free(&probes->items[i].dictionary);
        page_index_free(&probes->items[i].index);
    }
    free(probes->items);
    free(probes->facts);
}

/* `type` is that of the node, with the table's field ids. */
static const struct node *find_leaf(const struct node *node, const struct type *type, int32_t id)
{
    for (size_t i = 0; type->kind == TYPE_STRUCT && i < type->field_count; i++) {
        const struct node *child = &node->children[i];
        if (type->fields[i].id == id)
            return child->field->type.kind < TYPE_UNKNOWN && child->leaf_count ? child : NULL;
        if ((child = find_leaf(child, &type->fields[i].type, id)))
            return child;
    }
    return NULL;
}

static void learn(struct column_facts *facts, const struct probe *probe,
                  struct stored_bounds bounds, int64_t null_count, int64_t rows)
{
    const struct parquet_file *file = probe->file;
    const struct node *node = probe->leaf->node;
    struct value min, max;
    bool has_bounds =
        bounds_decode(&file->footer, &file->layout, node->first_leaf, bounds, &min, &max);
    if (has_bounds) {
        facts->lower = min;
        facts->upper = max;
    }
    /* Zero is also what some write for "not counted", or count without the structs above. */
    if (!node->defined || (null_count == 0 && has_bounds && !node->parent->parent))
        facts->may_have_nulls = false;
    else if (null_count == rows && !has_bounds)
        facts->may_have_values = false;
}

static struct probes probes_of(const struct parquet_file *file, const struct row_group *group,
                               const struct zone_filter *filter)
{
    struct probes probes = {.items = mem_zalloc(filter->field_count, sizeof *probes.items),
                            .facts = mem_zalloc(filter->field_count, sizeof *probes.facts)};
    for (size_t i = 0; i < filter->field_count; i++) {
        int32_t id = filter->field_ids[i];
        const struct node *node = find_leaf(&file->layout.root, filter->file_type, id);
        const struct chunk *chunk = node ? &group->chunks[node->first_leaf] : NULL;
        if (!chunk || chunk->is_encrypted || chunk->is_elsewhere)
            continue;
        const struct leaf *leaf = &file->layout.leaves[node->first_leaf];
        struct probe *probe = &probes.items[probes.count];
        *probe = (struct probe){
            .file = file,
            .chunk = chunk,
            .leaf = leaf,
            .whole = column_facts_unknown(id, &leaf->primitive.type),
            .bloom = {.object = file->object, .leaf = leaf, .place = chunk->bloom},
            .dictionary.leaf = leaf,
        };
        probe->whole.may_have_nans &= chunk->nan_count != 0;
        learn(&probe->whole, probe,
              (struct stored_bounds){chunk->min, chunk->max, chunk->bounds_are_legacy},
              chunk->null_count, group->rows);
        probes.facts[probes.count++] = probe->whole;
    }
    return probes;
}

bool parquet_group_may_match(const struct parquet_file *file, size_t group,
                             const struct zone_filter *filter)
{
    SCOPED(probes_free)
    struct probes probes = probes_of(file, &file->footer.groups.items[group], filter);
    return filter->may_match(filter->context, probes.facts, probes.count);
}

static bool ask_bloom(void *context, const struct value *value)
{
    return bloom_may_hold(&((struct probe *)context)->bloom, value);
}

static int read_dictionary(struct probe *probe, struct error *err)
{
    SCOPED(page_source_free)
    struct page_source source = {
        .object = probe->file->object, .data_end = probe->file->data_end, .read_size = INT32_MAX};
    struct page page;
    page_source_seek_within(&source, probe->chunk, chunk_start(probe->chunk),
                            probe->chunk->data_offset);
    if (page_source_header(&source, &page, err) || page.header.type != PAGE_DICTIONARY ||
        page_source_body(&source, &page, err))
        return -1;
    return decoder_set_dictionary(&probe->dictionary, &page, err);
}

static const struct column *ask_dictionary(void *context)
{
    struct probe *probe = context;
    struct error ignored; /* reading the pages will report it, if it lasts */
    if (!probe->has_tried_dictionary && read_dictionary(probe, &ignored))
        decoder_drop_dictionary(&probe->dictionary);
    probe->has_tried_dictionary = true;
    return probe->dictionary.dictionary.length ? &probe->dictionary.dictionary : NULL;
}

static bool values_may_match(struct probes *probes, const struct zone_filter *filter)
{
    for (size_t i = 0; i < probes->count; i++) {
        const struct chunk *chunk = probes->items[i].chunk;
        probes->facts[i].context = &probes->items[i];
        probes->facts[i].may_hold = chunk->bloom.offset > 0 ? ask_bloom : NULL;
        probes->facts[i].list_values = chunk->is_all_dictionary ? ask_dictionary : NULL;
    }
    return filter->may_match(filter->context, probes->facts, probes->count);
}

static bool has_page_bounds(const struct chunk *chunk)
{
    return chunk->column_index.size && chunk->offset_index.size && chunk->data_page_count != 1;
}

static int read_indexes(struct probes *probes, int64_t rows, struct error *err)
{
    for (struct probe *probe = probes->items; probe < probes->items + probes->count; probe++) {
        const struct chunk *chunk = probe->chunk;
        if (!has_page_bounds(chunk))
            continue;
        object_expect(probe->file->object, chunk->offset_index.offset, chunk->offset_index.size);
        object_expect(probe->file->object, chunk->column_index.offset, chunk->column_index.size);
    }
    for (struct probe *probe = probes->items; probe < probes->items + probes->count; probe++)
        if (has_page_bounds(probe->chunk) &&
            (page_index_read(&probe->index, probe->file->object, probe->chunk, rows, err) ||
             page_index_read_bounds(&probe->index, probe->file->object, probe->chunk, err)))
            return -1;
    return 0;
}

/* Shows the pages that have the row, and returns where the first of them ends, or `end`. */
static int64_t describe_pages(struct probes *probes, int64_t row, int64_t end)
{
    for (size_t i = 0; i < probes->count; i++) {
        const struct probe *probe = &probes->items[i];
        probes->facts[i] = probe->whole;
        if (!probe->index.pages.count)
            continue;
        const struct page_entry *page = page_index_find(&probe->index, row);
        learn(&probes->facts[i], probe, (struct stored_bounds){page->min, page->max, false},
              page->null_count, page->rows);
        end = MIN(end, page->first_row + page->rows);
    }
    return end;
}

int parquet_group_narrow(const struct parquet_file *file, size_t index,
                         const struct zone_filter *filter, struct row_ranges *out,
                         struct error *err)
{
    const struct row_group *group = &file->footer.groups.items[index];
    SCOPED(probes_free) struct probes probes = probes_of(file, group, filter);
    if (!values_may_match(&probes, filter))
        return 0;
    if (read_indexes(&probes, group->rows, err))
        return -1;
    for (int64_t row = 0, end; row < group->rows; row = end) {
        end = describe_pages(&probes, row, group->rows);
        if (filter->may_match(filter->context, probes.facts, probes.count))
            row_ranges_add(out, (struct row_range){group->first_row + row, group->first_row + end});
    }
    return 0;
}
