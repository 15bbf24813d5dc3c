/* What a writer asked for, and the work on it that lasts from one application to the next. */
#ifndef BERGFS_TXN_DRAFT_INTENT_H
#define BERGFS_TXN_DRAFT_INTENT_H

#include "base/digest.h"
#include "base/map.h"
#include "catalog/table.h"
#include "txn/draft/input.h"
#include "txn/draft/options.h"
#include "write/progress.h"

struct draft;
struct step;

/* What is left to do once the metadata is committed: removing files. */
struct aftermath {
    const struct intent *intent;
    struct commit_queue *queue;
    const struct table_version *version; /* as the commit left it */
    struct json *details;                /* for `results` */
};

/* The values that a key of an action may have. */
enum key_kind {
    KEY_STRING = 1 << JSON_STRING,
    KEY_NUMBER = 1 << JSON_NUMBER,
    KEY_BOOL = 1 << JSON_BOOL,
    KEY_ARRAY = 1 << JSON_ARRAY,
    KEY_OBJECT = 1 << JSON_OBJECT,
    KEY_NULL = 1 << JSON_NULL,
    KEY_SCALAR = KEY_STRING | KEY_NUMBER, /* a snapshot id, a time or a size */
    KEY_OF_STRINGS = 1 << 8,              /* an array holds only strings */
    KEY_STRINGS = KEY_ARRAY | KEY_OF_STRINGS,
    KEY_NEEDED = 1 << 9,
};

struct key {
    const char *name;
    unsigned kind;
};

#define MOST_KEYS 6

enum action_flag {
    ACTION_CREATES = 1,        /* may be the first thing that a table sees */
    ACTION_ON_BRANCH = 2,      /* reads or changes the branch, which must exist */
    ACTION_MAIN_ONLY = 4,      /* changes the table-wide schema or spec */
    ACTION_KEEPS_ROWS = 8,     /* whatever it does to files, the rows stay */
    ACTION_UPGRADES = 16,      /* may raise the format version, so format v1 takes it */
    ACTION_ONLY_FINISHES = 32, /* commits nothing: `finish` is the action itself */
};

/*
 * `apply` may run many times, each time on another head, so it keeps what was costly to work out in
 * the step's state. It asks draft_may_work before it reads or writes rows.
 */
struct action {
    const char *name;
    int (*apply)(struct draft *draft, struct step *step, struct error *err);
    unsigned flags;
    struct key keys[MOST_KEYS];
    /* May be NULL. Runs once, after the commit and outside the queue. */
    int (*finish)(struct aftermath *aftermath, struct step *step, struct error *err);
};

struct step {
    const struct action *action;
    const struct json *arguments; /* NULL unless it came from a document */
    struct input rows;            /* `spool` is NULL unless the action has rows */
    void *state;
    void (*free_state)(void *state);
};

/* The step's state, zeroed on first use. `release` (may be NULL) frees what it points to. */
void *step_state(struct step *step, size_t size, void (*release)(void *state));

/* Runs, on any thread, before each application to a head. Its error is the transaction's. */
typedef int transaction_guard(void *context, const struct metadata *head, struct error *err);

/* What the actions on a whole table need of whoever shows it. */
struct table_host {
    void *context;
    /* The newest version of another table, journaled rows included. */
    const struct table_version *(*load_other)(void *context, const char *path, struct error *err);
    /* EBUSY while journal records or kept inputs wait. */
    int (*check_nothing_waits)(void *context, struct error *err);
    void (*forget)(void *context); /* the table may be gone */
};

struct intent {
    struct table *table;
    struct table_host host; /* needed for documents */
    const struct table_version *base;
    int64_t began_ms; /* what `90m-ago` counts from */
    char *input_name, *writer;
    struct transaction_options options;
    struct sha256_text digest; /* set before the first application, if there is an id */
    struct json *recorded_ids; /* id -> digest; or NULL */
    struct json *properties;   /* to set, or with null to remove; or NULL */
    transaction_guard *guard;
    void *guard_context;
    struct progress progress;

    VECTOR(struct step) steps;
    VECTOR(struct input) inputs; /* for the digest; the steps point into their documents */
    VECTOR(struct output *) outputs;
    struct strings lent_files; /* real paths: to be made durable, but never removed */
    struct map live_rows;      /* of files with deletes: draft_add_rows_key -> int64_t */
    struct arena arena;
};

/* When all inputs are added: checks that the options suit the steps, and adds their defaults. */
int intent_settle_options(struct intent *intent, struct error *err);
/* Frees the memory and leaves the files. */
void intent_free(struct intent *intent);
/* Removes the files that it wrote, but for those in `committed`, which may be NULL. */
void intent_discard_files(struct intent *intent, const struct strings *committed);

#endif
