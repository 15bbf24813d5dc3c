/* Users keep digests in their scripts, so what is hashed here must never change. */
#include "view/fingerprint.h"

#include "scan/delete_index.h"

/* With its length, so that no two lists of texts give the same bytes. */
static void add_text(struct buffer *out, struct slice text)
{
    buffer_add_int(out, (int64_t)text.size);
    buffer_add_char(out, ':');
    buffer_add_slice(out, text);
}

static void add_number(struct buffer *out, int64_t number)
{
    buffer_add_int(out, number);
    buffer_add_char(out, ' ');
}

static void add_fields(struct buffer *out, const struct type *type)
{
    add_number(out, (int64_t)type->field_count);
    for (size_t i = 0; i < type->field_count; i++) {
        const struct field *field = &type->fields[i];
        bool nested = type_is_nested(&field->type);
        add_number(out, field->id);
        add_number(out, field->required);
        add_text(out, slice_of(field->name));
        add_text(out, slice_of(field->initial_default ? field->initial_default : ""));
        add_text(out, slice_of(nested ? type_kind_name(field->type.kind)
                                      : type_text(&field->type).text));
        add_fields(out, &field->type);
    }
}

struct sha256_text fingerprint_columns(const struct schema *schema)
{
    SCOPED(buffer_free) struct buffer text = {0};
    add_fields(&text, &schema->root);
    return sha256_of(buffer_slice(&text));
}

/* Below the table's location where it is there, so that a copy with new paths hashes the same. */
static struct slice relative_path(const struct plan *plan, const struct data_file *file)
{
    struct slice path = path_without_scheme(slice_of(file->path));
    struct slice root = path_without_scheme(slice_of(plan->version->metadata->location));
    while (root.size && root.data[root.size - 1] == '/')
        root.size--;
    if (path.size <= root.size || path.data[root.size] != '/' || !slice_starts_with(path, root))
        return path;
    return (struct slice){path.data + root.size + 1, path.size - root.size - 1};
}

static int compare_files(const void *left, const void *right, void *plan)
{
    const struct data_file *const *a = left, *const *b = right;
    return slice_compare(relative_path(plan, *a), relative_path(plan, *b));
}

static void add_file(struct buffer *out, const struct plan *plan, const struct data_file *file)
{
    add_text(out, relative_path(plan, file));
    add_number(out, file->content);
    add_number(out, file->record_count);
    add_number(out, file->file_size);
    if (is_deletion_vector(file))
        add_number(out, file->details->content_offset);
}

/* These stand in for columns that the file lacks. */
static void add_identity_values(struct buffer *out, const struct spec *spec,
                                const struct value *partition)
{
    for (size_t i = 0; i < spec->field_count; i++) {
        const struct type *type = &spec->fields[i].result_type;
        if (spec->fields[i].transform.kind != TRANSFORM_IDENTITY)
            continue;
        SCOPED(buffer_free) struct buffer value = {0};
        /* In the widest type, since the spec's types follow later promotions. */
        if (!partition[i].is_null && value_class_of(type) == VALUE_INTEGER)
            value_encode(&value, &(struct type){.kind = TYPE_LONG}, &partition[i]);
        else if (!partition[i].is_null && value_class_of(type) == VALUE_REAL)
            value_encode(&value, &(struct type){.kind = TYPE_DOUBLE}, &partition[i]);
        else if (!partition[i].is_null)
            value_encode(&value, type, &partition[i]);
        add_number(out, partition[i].is_null);
        add_text(out, buffer_slice(&value));
    }
}

struct sha256_text fingerprint_file(const struct plan *plan, const struct data_file *file,
                                    const struct sha256_text *columns)
{
    SCOPED(buffer_free) struct buffer text = {0};
    SCOPED(file_list_free) struct file_list deletes = {0};
    plan_deletes_for(plan, file, &deletes);
    if (deletes.count)
        qsort_r(deletes.items, deletes.count, sizeof(*deletes.items), compare_files, (void *)plan);
    buffer_add_text(&text, columns->text);
    add_number(&text, (int64_t)deletes.count);
    for (size_t i = 0; i < deletes.count; i++)
        add_file(&text, plan, deletes.items[i]);
    add_file(&text, plan, file);
    add_identity_values(&text, metadata_spec(plan->version->metadata, file->spec_id),
                        file->partition);
    return sha256_of(buffer_slice(&text));
}

static int compare_hashes(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct sha256_text));
}

struct sha256_text fingerprint_state(const struct plan *plan, const struct sha256_text *columns)
{
    AUTO(free) struct sha256_text *files = mem_zalloc(plan->data.count, sizeof(*files));
    for (size_t i = 0; i < plan->data.count; i++)
        files[i] = fingerprint_file(plan, plan->data.items[i], columns);
    qsort(files, plan->data.count, sizeof(*files), compare_hashes);
    struct sha256 *state = sha256_begin();
    sha256_add(state, slice_of(columns->text));
    for (size_t i = 0; i < plan->data.count; i++)
        sha256_add(state, slice_of(files[i].text));
    return sha256_end(state);
}
