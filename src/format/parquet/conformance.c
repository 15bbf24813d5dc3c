/* Whether other readers can take a file as it is. */
#include "format/parquet/arrow_hint.h"
#include "format/parquet/file.h"
#include "format/parquet/pages.h"

/* The ones that Spark's vectorised reader knows. */
#define PORTABLE_ENCODINGS                                                                         \
    (1U << ENCODING_PLAIN | 1U << ENCODING_PLAIN_DICTIONARY | 1U << ENCODING_RLE |                 \
     1U << ENCODING_BIT_PACKED | 1U << ENCODING_RLE_DICTIONARY)
#define PORTABLE_COMPRESSIONS                                                                      \
    (1U << COMPRESSION_NONE | 1U << COMPRESSION_SNAPPY | 1U << COMPRESSION_GZIP |                  \
     1U << COMPRESSION_ZSTD)

static bool is_prescribed(const struct leaf *leaf)
{
    const struct element *element = leaf->element;
    struct element prescribed = {.physical = PHYSICAL_NONE};
    primitive_to_element(&prescribed, &leaf->primitive.type);
    struct annotation annotation = element->annotation;
    if (annotation.kind == LOGICAL_INTEGER && !annotation.is_unsigned &&
        (size_t)annotation.bits == 8 * leaf->primitive.stored_width)
        annotation = (struct annotation){0}; /* it says no more than the physical type */
    return element->physical == prescribed.physical &&
           annotation_equal(annotation, prescribed.annotation) &&
           (element->physical != PHYSICAL_FIXED || element->length == prescribed.length);
}

static bool node_matches(const struct layout *layout, const struct node *node,
                         const struct type *type)
{
    const struct type *stored = &node->field->type;
    if (type->kind == TYPE_VARIANT)
        return stored->is_variant && node->leaf_count == 2 && stored->fields[0].required &&
               stored->fields[1].required;
    if (!type_is_nested(type)) {
        /* However a decimal is stored, readers show the same. */
        return node->leaf_count == 1 && type->kind != TYPE_OPAQUE && type_equal(stored, type) &&
               (type->kind == TYPE_DECIMAL
                    ? layout->leaves[node->first_leaf].element->annotation.kind == LOGICAL_DECIMAL
                    : is_prescribed(&layout->leaves[node->first_leaf]));
    }
    if (stored->kind != type->kind || stored->is_variant ||
        stored->field_count != type->field_count)
        return false;
    for (size_t i = 0; i < type->field_count; i++) {
        const struct field *field = &type->fields[i];
        if (strcmp(stored->fields[i].name, field->name) != 0 ||
            (layout->has_ids && stored->fields[i].id != field->id) ||
            !node_matches(layout, &node->children[i], &field->type))
            return false;
    }
    return true;
}

bool parquet_matches(const struct parquet_file *file, const struct type *type)
{
    return node_matches(&file->layout, &file->layout.root, type);
}

static bool chunk_is_portable(const struct chunk *chunk)
{
    return !chunk->is_encrypted && !chunk->is_elsewhere && chunk->dictionary_offset != 0 &&
           !(chunk->encodings & ~PORTABLE_ENCODINGS) && chunk->compression <= COMPRESSION_ZSTD &&
           PORTABLE_COMPRESSIONS >> chunk->compression & 1;
}

/* The footer does not say which version the pages have. One writer uses one version. */
static bool has_version_1_pages(const struct parquet_file *file, const struct chunk *chunk)
{
    SCOPED(page_source_free)
    struct page_source source = {.object = file->object, .data_end = file->data_end};
    struct page page;
    struct error ignored;
    page_source_seek(&source, chunk, MAX(chunk->data_offset, chunk_start(chunk)));
    if (page_source_header(&source, &page, &ignored))
        return false;
    if (page.header.type == PAGE_DICTIONARY && (page_source_body(&source, &page, &ignored) ||
                                                page_source_header(&source, &page, &ignored)))
        return false;
    return page.header.type == PAGE_DATA;
}

bool parquet_is_portable(const struct parquet_file *file)
{
    const struct footer *footer = &file->footer;
    const struct layout *layout = &file->layout;
    if (footer->rows != file->rows || !layout->leaf_count || layout->has_legacy_nesting ||
        !arrow_hint_is_plain(footer->arrow_schema))
        return false;
    for (size_t i = 0; i < layout->leaf_count; i++)
        if (!is_prescribed(&layout->leaves[i]))
            return false;
    for (size_t i = 0; i < footer->groups.count; i++) {
        const struct row_group *group = &footer->groups.items[i];
        for (size_t leaf = 0; leaf < group->chunk_count; leaf++)
            if (!group->rows || !chunk_is_portable(&group->chunks[leaf]))
                return false;
    }
    return !footer->groups.count || has_version_1_pages(file, &footer->groups.items[0].chunks[0]);
}
