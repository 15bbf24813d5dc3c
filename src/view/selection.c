#include "view/selection.h"

#include "model/lineage.h"
#include "view/column_list.h"
#include "view/fingerprint.h"

const struct selection *selection_of_all(const struct schema *schema)
{
    struct selection *selection = NEW(struct selection);
    selection->whole = schema_ref(schema);
    selection->shown = schema_ref(schema);
    selection->read = schema_ref(schema);
    return selection;
}

const struct selection *selection_ref(const struct selection *selection)
{
    refcount_add(&selection->refs);
    return selection;
}

void selection_unref(const struct selection *selection)
{
    if (!selection || !refcount_drop(&selection->refs))
        return;
    free(selection->joined_filter);
    predicate_free(selection->predicate);
    free(selection->text);
    schema_unref(selection->read);
    schema_unref(selection->shown);
    schema_unref(selection->whole);
    selection_unref(selection->wider);
    free((struct selection *)selection);
}

/* A selection may be all that a container is given, so a condition must not see past it. */
static int check_shown(const struct selection *selection, struct error *err)
{
    size_t count;
    const int32_t *ids = predicate_field_ids(selection->predicate, &count);
    for (size_t i = 0; i < count; i++) {
        if (schema_find_id(selection->shown, ids[i]))
            continue;
        AUTO(free) char *name = schema_name_of(selection->whole, ids[i]);
        return error_set(err, EINVAL,
                         "the column \"%s\" is not selected; put where/ before select/", name);
    }
    return 0;
}

static int narrow_rows(struct selection *selection, const struct metadata *metadata,
                       struct error *err)
{
    const struct selection *wider = selection->wider;
    selection->shown = schema_ref(wider->shown);
    selection->read = schema_ref(wider->read);
    selection->has_lineage = wider->has_lineage;
    selection->predicate =
        predicate_parse_for(slice_of(selection->text), selection->whole, metadata, err);
    if (!selection->predicate || check_shown(selection, err) < 0)
        return -1;
    selection->own_filter = predicate_filter(selection->predicate);
    selection->filter = &selection->own_filter;
    if (wider->filter)
        selection->filter = selection->joined_filter =
            row_filter_and(wider->filter, &selection->own_filter);

    /* The same words may mean other fields in another schema, or under another spec. */
    SCOPED(buffer_free) struct buffer meaning = {0};
    buffer_printf(&meaning, "%s %s %d ", wider->condition.text,
                  fingerprint_columns(wider->whole).text, metadata->spec->id);
    buffer_add_text(&meaning, selection->text);
    selection->condition = sha256_of(buffer_slice(&meaning));
    return 0;
}

static int narrow_columns(struct selection *selection, const struct metadata *metadata,
                          struct error *err)
{
    const struct selection *wider = selection->wider;
    selection->filter = wider->filter;
    selection->condition = wider->condition;
    AUTO(schema_unref)
    const struct schema *all = metadata_has_lineage(metadata) ? schema_with_lineage(wider->whole)
                                                              : schema_ref(wider->whole);
    selection->shown =
        column_list_parse(selection->text, wider->shown == wider->whole ? all : wider->shown, err);
    if (!selection->shown)
        return -1;
    const struct type *root = &selection->shown->root;
    AUTO(free) int32_t *ids = mem_zalloc(root->field_count, sizeof(*ids));
    bool has_nested = false;
    for (size_t i = 0; i < root->field_count; i++) {
        ids[i] = root->fields[i].id;
        has_nested |= type_index_of_id(&all->root, ids[i]) < 0;
        selection->has_lineage |= !schema_find_id(wider->whole, ids[i]);
    }
    selection->read =
        has_nested ? schema_select(all, ids, root->field_count) : schema_ref(selection->shown);
    return 0;
}

const struct selection *selection_narrow(const struct selection *wider, enum selection_step step,
                                         const char *text, const struct metadata *metadata,
                                         struct error *err)
{
    AUTO(selection_unref) struct selection *selection = NEW(struct selection);
    selection->wider = selection_ref(wider);
    selection->whole = schema_ref(wider->whole);
    selection->step = step;
    selection->text = mem_strdup(text);
    int result = step == SELECT_ROWS ? narrow_rows(selection, metadata, err)
                                     : narrow_columns(selection, metadata, err);
    return result < 0 ? NULL : TAKE(selection);
}

/* Loosens a type until it holds the rows of another one: a rollback may have narrowed it. */
static void widen(struct type *type, const struct type *other)
{
    for (size_t i = 0; i < type->field_count; i++) {
        struct field *field = &type->fields[i];
        int index = type_index_of_id(other, field->id);
        const struct field *twin = index < 0 ? NULL : &other->fields[index];
        field->required &= twin && twin->required;
        if (twin && type_is_nested(&field->type))
            widen(&field->type, &twin->type);
        else if (twin && type_promotes_to(&field->type, &twin->type))
            field->type = twin->type;
    }
}

static const struct selection *replay(const struct selection *steps, const struct schema *schema,
                                      const struct metadata *metadata, struct error *err)
{
    if (steps->step == SELECT_ALL)
        return selection_of_all(schema);
    AUTO(selection_unref)
    const struct selection *wider = replay(steps->wider, schema, metadata, err);
    return wider ? selection_narrow(wider, steps->step, steps->text, metadata, err) : NULL;
}

const struct selection *selection_widen_for(const struct selection *selection,
                                            const struct schema *other,
                                            const struct metadata *metadata, struct error *err)
{
    if (other == selection->whole)
        return selection_ref(selection);
    AUTO(schema_unref) struct schema *widened = schema_copy(selection->whole);
    widen(&widened->root, &other->root);
    return schema_same(widened, selection->whole) ? selection_ref(selection)
                                                  : replay(selection, widened, metadata, err);
}

struct sha256_text selection_fingerprint_file(const struct selection *selection,
                                              const struct plan *plan, const struct data_file *file,
                                              const struct sha256_text *columns)
{
    struct sha256_text hash = fingerprint_file(plan, file, columns);
    if (!selection->has_lineage)
        return hash;
    AUTO(free)
    char *text = mem_printf("%s %lld %lld", hash.text, (long long)file->first_row_id,
                            (long long)file->sequence_number);
    return sha256_of(slice_of(text));
}

struct shown_batch selection_show(const struct selection *selection, const struct column *batch)
{
    if (selection->read == selection->shown)
        return (struct shown_batch){*batch, NULL};
    const struct type *root = &selection->shown->root;
    struct column *children = mem_zalloc(root->field_count, sizeof(*children));
    for (size_t i = 0; i < root->field_count; i++)
        children[i] = *column_find_id(batch, root->fields[i].id);
    return (struct shown_batch){{.type = root,
                                 .length = batch->length,
                                 .children = children,
                                 .child_count = root->field_count},
                                children};
}

void shown_batch_free(struct shown_batch *shown)
{
    free(shown->children);
}
