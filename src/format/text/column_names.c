#include "format/text/column_names.h"

#include <stdio.h>

#include "base/map.h"
#include "model/value_text.h"

struct spare_name spare_name(size_t index)
{
    struct spare_name name;
    snprintf(name.text, sizeof name.text, "column%zu", index + 1);
    return name;
}

/* The first column of a name. */
struct holder {
    size_t index, next_number;
};

static struct slice find_free_name(const struct map *taken, struct slice stem, size_t *number,
                                   struct arena *arena)
{
    SCOPED(buffer_free) struct buffer name = {0};
    do {
        name.size = 0;
        buffer_add_slice(&name, stem);
        if (++*number > 1)
            buffer_printf(&name, "_%zu", *number);
    } while (map_get(taken, buffer_slice(&name)));
    return (struct slice){arena_copy(arena, buffer_slice(&name)), name.size};
}

void column_names_make_distinct(struct column_name *names, size_t count, struct arena *arena)
{
    SCOPED(map_free) struct map taken = {0};
    AUTO(free) struct holder *holders = mem_zalloc(count + 1, sizeof *holders);
    for (size_t i = 0; i < count; i++) {
        holders[i].index = i;
        if (!map_get(&taken, names[i].given))
            map_put(&taken, names[i].given, &holders[i]);
    }
    for (size_t i = 0; i < count; i++) {
        struct column_name *name = &names[i];
        struct holder *first = map_get(&taken, name->given);
        if (!slice_trim(name->given).size)
            name->distinct =
                find_free_name(&taken, slice_of(spare_name(i).text), &(size_t){0}, arena);
        else if (first->index < i)
            name->distinct = find_free_name(&taken, name->given, &first->next_number, arena);
        else
            name->distinct = name->given;
        map_put(&taken, name->distinct, &holders[i]);
    }
}

struct column_name *column_names_of_header(const struct csv_record *header, struct arena *arena)
{
    struct column_name *names = ARENA_NEW(arena, struct column_name, header->fields.count);
    for (size_t i = 0; i < header->fields.count; i++) {
        const struct csv_field *field = &header->fields.items[i];
        names[i].given = field->quoted ? field->text : slice_trim(field->text);
    }
    column_names_make_distinct(names, header->fields.count, arena);
    return names;
}

int column_name_match(const struct type *columns, struct slice name, size_t index,
                      struct error *err)
{
    if (index < columns->field_count && slice_is(name, columns->fields[index].name))
        return (int)index;
    int found = type_match_name(columns, name, err);
    if (found < 0 && !slice_trim(name).size)
        return type_index_of_name(columns, spare_name(index).text);
    return found;
}

bool column_name_is_unknown(const struct error *err)
{
    return text_starts_with(err->message, "there is no column");
}

void column_name_warn(const struct column_name *name, const char *place, struct read_report *report)
{
    if (!slice_trim(name->given).size)
        read_report_warn(report, "%s has no name, so it is called %s", place,
                         excerpt_of(name->distinct).text);
    else if (!slice_equal(name->given, name->distinct))
        read_report_warn(report, "%s repeats the name %s, so it is called %s", place,
                         excerpt_of(name->given).text, excerpt_of(name->distinct).text);
}

/* Leaves room in a message for what follows. */
static void add_names(struct buffer *out, const struct strings *names, bool quoted, size_t room)
{
    size_t i = 0;
    for (; i < names->count && out->size < room; i++) {
        buffer_add_text(out, i == 1 && quoted ? ", nor " : i ? ", " : "");
        if (quoted)
            buffer_add_text(out, excerpt_of(slice_of(names->items[i])).text);
        else
            buffer_add_slice(out, utf8_truncate(slice_of(names->items[i]), 40));
    }
    if (i < names->count)
        buffer_printf(out, " and %zu more", names->count - i);
}

int column_names_refuse(const struct strings *unknown, const struct type *columns,
                        struct error *err)
{
    SCOPED(strings_free) struct strings known = {0};
    for (size_t i = 0; i < columns->field_count; i++)
        strings_add(&known, columns->fields[i].name);
    SCOPED(buffer_free) struct buffer text = {0};
    bool several = unknown->count > 1;
    buffer_add_text(&text, "there is no column ");
    add_names(&text, unknown, true, 650);
    buffer_printf(&text, "; the option evolve or the action add-column adds %s (the table has ",
                  several ? "them" : "it");
    add_names(&text, &known, false, 850);
    return error_set(err, EINVAL, "%s)", buffer_text(&text));
}
