/*
 * The options of a transaction. One set serves the name of a `commit,OPTION,.../` directory, the
 * keys of a document beside "actions", and bergfs-commit. To add one, give it a member here and a
 * row in options_table.c.
 */
#ifndef BERGFS_TXN_DRAFT_OPTIONS_H
#define BERGFS_TXN_DRAFT_OPTIONS_H

#include "base/json.h"
#include "format/text/read_options.h"
#include "model/metadata.h"

#define PROPERTY_DATE_ORDER "ingest.date-order"

struct expectation {
    bool is_set;
    snapshot_id head; /* NO_SNAPSHOT for none */
};

/* Zero is none. Texts point into the two objects. */
struct transaction_options {
    struct json *given;    /* name -> value: the form that is shown and stored. Or NULL */
    struct json *defaults; /* the same for those that the table's properties supplied */

    const char *branch; /* NULL for `main` */
    const char *message, *id;
    struct expectation expected;
    bool dry_run, partitions, patch;
    const char *where, *op_column;
    struct strings key;
    int64_t every_ms;
    struct read_options reading;
};

void transaction_options_free(struct transaction_options *options);

/* The object that `OPTION,OPTION=VALUE` stands for. Its values are checked when it is added. */
struct json *transaction_options_parse(const char *text, struct error *err);
/* Adds the members of an object, which may be NULL. One that is there already must agree. */
int transaction_options_add(struct transaction_options *options, const struct json *object,
                            struct error *err);
/* The same for the keys of a document beside "actions". */
int transaction_options_add_document(struct transaction_options *options,
                                     const struct json *document, struct error *err);
/* Adds the table's `ingest.<option>` for those that were not given. Nothing is added after this. */
int transaction_options_add_defaults(struct transaction_options *options,
                                     const struct metadata *metadata, struct error *err);

/* Fails if the property is the default of an option, and the option would refuse its value. */
int transaction_options_check_property(const char *key, const char *value, struct error *err);

/* Those given and the defaults as one object, or NULL if there are none. */
struct json *transaction_options_in_force(const struct transaction_options *options);

/* Fails for an option that was given and goes with none of these actions. */
int transaction_options_check_use(const struct transaction_options *options,
                                  const struct strings *actions, struct error *err);

enum option_flag {
    OPTION_JOURNALED = 1,    /* an append that has it may still go through the journal */
    OPTION_HAS_PROPERTY = 2, /* the table property `ingest.<name>` is its default */
    OPTION_OWN_COLUMNS = 4,  /* rows need not fit the table's schema, so are read only at the end */
    OPTION_TAKES_REST = 8,   /* of the directory's name, commas and all */
    OPTION_NOT_IN_DOCUMENTS = 16,
};

/* Whether any, or all, of the options in force have the flag. One that is switched off is not. */
bool transaction_options_any(const struct transaction_options *options, enum option_flag flag);
bool transaction_options_all(const struct transaction_options *options, enum option_flag flag);

/* The rest is for options_table.c. */

struct option_row;
/* `value` is a string, or `true`, where it came from a name or a property. */
typedef int option_reader(const struct option_row *row, const struct json *value, void *member,
                          struct error *err);

struct option_row {
    const char *name;
    option_reader *read;
    size_t member;    /* its offset */
    const char *with; /* the actions that it goes with, between spaces; NULL for any */
    unsigned flags;
    const char *choices; /* for option_choice: "dmy mdy" */
    size_t most_bytes;   /* for option_text, or 0 */
};

/* Ends with a row that has no name. */
extern const struct option_row option_rows[];

option_reader option_switch;      /* bool: bare, or yes, no, true or false */
option_reader option_text;        /* const char *: not empty */
option_reader option_note;        /* const char *: may be empty; two documents' are joined */
option_reader option_names;       /* struct strings: `a+b`, or an array */
option_reader option_texts;       /* struct strings: the option may be repeated, or an array */
option_reader option_count;       /* int64_t, from 0 */
option_reader option_choice;      /* int or an enum: the place of the word in `choices`, from 1 */
option_reader option_seconds;     /* int64_t, in milliseconds */
option_reader option_encoding;    /* char[ENCODING_NAME_BYTES] */
option_reader option_separator;   /* char: itself, or a name such as `tab` */
option_reader option_expectation; /* struct expectation */

#endif
