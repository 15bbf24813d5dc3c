/* What inference has seen of one column, and the type that this comes to. */
#ifndef BERGFS_FORMAT_TEXT_SHAPE_H
#define BERGFS_FORMAT_TEXT_SHAPE_H

#include "base/map.h"
#include "format/text/column_names.h"
#include "format/text/type_guess.h"

struct shape {
    struct column_name name;
    const char *place;   /* where its name first stood, if that was changed */
    enum json_kind kind; /* JSON_NULL until a value comes; JSON_STRING for any scalar */
    int64_t mixed_line;  /* of the first value of another kind, or 0 */
    struct type_guess guess;
    VECTOR(struct shape *) children; /* the members, or the one element or value */
    struct map by_name;
    bool is_optional; /* nameless in every header: it is dropped unless it has a value */
    size_t input;     /* the last one whose header named it */

    /* Where the table has the column. */
    const struct type *known;
    struct type widened; /* for a primitive: what holds the values so far, or TYPE_UNKNOWN */
    struct column_habits habits;
};

/* Frees what is not in the arena. */
void shape_free(struct shape *shape);
/* `type` may be NULL. */
void shape_know(struct shape *shape, const struct type *type);
/* Tries a scalar against the type that the table has. */
void shape_try_known(struct shape *shape, struct slice text, struct cell_reader *cells);

/* The type of the root. Adds warnings and the order of dates to the report. */
struct type shape_type(const struct shape *root, const struct read_options *options,
                       struct arena *arena, struct read_report *report);

#endif
