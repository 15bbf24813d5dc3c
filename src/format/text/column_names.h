/* The names of an input's columns, where some are empty or repeated. */
#ifndef BERGFS_FORMAT_TEXT_COLUMN_NAMES_H
#define BERGFS_FORMAT_TEXT_COLUMN_NAMES_H

#include "format/text/csv_scan.h"
#include "format/text/read_report.h"
#include "model/type.h"

/* What an empty key of a JSON object is called: it has no place to go by. */
#define NAME_OF_EMPTY_KEY "column"

/* What the column at `index` is called if it has no name. */
struct spare_name {
    char text[32];
};

struct spare_name spare_name(size_t index);

struct column_name {
    struct slice given;
    struct slice distinct; /* `column3` for an empty one, `a_2` for the second `a` */
};

/* Sets `distinct`, so that the same header always gives the same names. */
void column_names_make_distinct(struct column_name *names, size_t count, struct arena *arena);
/* One for each field of a header. They borrow from it. */
struct column_name *column_names_of_header(const struct csv_record *header, struct arena *arena);
/* The column that a header's field names, as type_match_name gives it. */
int column_name_match(const struct type *columns, struct slice name, size_t index,
                      struct error *err);
/* After a failed match: whether no column has the name, rather than several. */
bool column_name_is_unknown(const struct error *err);
/* Says so if the name was changed. `place` is as "line 1, column 4". */
void column_name_warn(const struct column_name *name, const char *place,
                      struct read_report *report);
/* Fails with EINVAL, for names that `columns` lacks. */
int column_names_refuse(const struct strings *unknown, const struct type *columns,
                        struct error *err);

#endif
