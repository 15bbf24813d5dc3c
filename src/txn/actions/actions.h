/* The actions. Adding one takes a function and a row in table.c. */
#ifndef BERGFS_TXN_ACTIONS_ACTIONS_H
#define BERGFS_TXN_ACTIONS_ACTIONS_H

#include "txn/actions/evolve.h"
#include "txn/draft/draft.h"

/* One that documents may name, or NULL. */
const struct action *action_find(const char *name);

/* document.c: from what a writer sends to steps. See transaction_add_input. */
int intent_add_input(struct intent *intent, struct input *input, struct error *err);
/* See transaction_add_written and transaction_add_described. */
void intent_add_files(struct intent *intent, const struct new_files *files,
                      const struct schema *schema, bool described);
/* The document that a line in commit/rollback stands for. */
struct json *rollback_document(struct slice line, struct error *err);
/* Refuses what is not an object, unknown keys, missing ones, and values of the wrong kind. */
int keys_check(const struct json *object, const struct key keys[MOST_KEYS], const char *also_known,
               struct error *err);

typedef int action_function(struct draft *draft, struct step *step, struct error *err);
action_function action_create, action_append, action_overwrite, action_truncate, action_upsert,
    action_delete, action_delete_keys, action_update, action_cherry_pick, action_clone,
    action_drop_table, action_revert, action_rollback, action_add_files, action_remove_files,
    action_change_columns, action_set_schema, action_primary_key, action_set_spec,
    action_set_sort_order, action_add_partition, action_drop_partition, action_add_index,
    action_drop_index, action_set_properties, action_remove_properties, action_set_ref,
    action_drop_ref, action_fast_forward, action_expire_snapshots, action_remove_orphans,
    action_compact;

int finish_expire_snapshots(struct aftermath *aftermath, struct step *step, struct error *err);
int finish_drop_table(struct aftermath *aftermath, struct step *step, struct error *err);
int finish_remove_orphans(struct aftermath *aftermath, struct step *step, struct error *err);

/* arguments.c: the keys of a step, whose kinds have been checked. Absent ones give NULL or false.
 */
const struct json *argument(const struct step *step, const char *key);
const char *argument_string(const struct step *step, const char *key);
bool argument_is_true(const struct step *step, const char *key);
/* By the step's own key, or by the transaction's option. */
bool step_is_dry_run(const struct intent *intent, const struct step *step);
/* Whether nothing will see its changes to files, so that counting rows is enough. */
bool step_only_counts(const struct draft *draft, const struct step *step);
/* A column, or a field that is nested in structs only. */
const struct field *argument_column(const struct schema *schema, const char *name,
                                    struct error *err);
/* A string as it is; a number or a boolean as it is spelled. */
const char *scalar_text(const struct json *value);
/* A snapshot id or a ref. */
const struct snapshot *argument_snapshot(const struct draft *draft, const struct step *step,
                                         const char *key, struct error *err);
const struct snapshot *argument_snapshot_of(const struct metadata *metadata,
                                            const struct step *step, const char *key,
                                            struct error *err);
/* A time; also an age such as `3d`. An absent key leaves `*time_ms` alone. */
int argument_time(const struct intent *intent, const struct step *step, const char *key,
                  int64_t *time_ms, struct error *err);
/* Of a ref or an index: not empty, not too long, no control characters. */
int check_name(const char *name, struct error *err);

/* Shared between actions. */

/* rows.c: the step's rows as files, written on first need and whenever they cannot be reused. */
struct ingested {
    struct output *output;
    const struct schema *refused_by; /* with this error, so that bad input is read only once */
    struct error refusal;
    struct read_report report;    /* of the reading that made `output` */
    struct read_report inference; /* if the rows made the table */
    struct evolve evolve;
    bool is_part_of_overwrite; /* so that step adds them */
};

/* How the step's rows are read. */
struct ingest_input step_input(const struct draft *draft, const struct step *step);
void ingested_free(void *state); /* of a struct ingested */
int ingested_update(struct ingested *ingested, struct draft *draft, struct step *step,
                    struct error *err);
/* Adds new rows, and counts them. */
int draft_append_output(struct draft *draft, const struct output *output, struct error *err);
/* partial_overwrite.c: overwrite with `where` or `partitions`, of the rows as they were `since`. */
int overwrite_part(struct draft *draft, struct step *step, snapshot_id since, struct error *err);
/* change_feed.c: an upsert whose rows cannot be stored as they come. */
action_function upsert_changes;
/* add_files.c: applies the steps of intent_add_files. */
void lent_files_attach(struct step *step, const struct new_files *files,
                       const struct schema *schema);
action_function action_append_written, action_add_described;
/* revive.c: copies a data file under a new name, and returns the path to record, from `output`. */
const char *revive_file(struct output *output, const struct data_file *file, struct error *err);
/* The same for a file from elsewhere, which goes into the data/ of `io`. */
const char *file_copy_into(struct new_files *files, struct table_io *io, struct object *object,
                           enum file_format format, struct error *err);
/* properties.c: whether a user may neither set nor remove it. */
bool property_is_reserved(const char *key);
/* Sets the members of a user's object. */
int properties_set_all(struct draft *draft, const struct json *properties, struct error *err);
/* format_version.c: raises the format version, if such an object has one. */
#define PROPERTY_FORMAT_VERSION "format-version"
int format_version_set(struct draft *draft, const struct json *properties, struct error *err);
/* spec.c: the spec that a `partition-by` array describes. */
struct spec *spec_from_terms(const struct metadata *metadata, const struct schema *schema,
                             const struct json *terms, struct error *err);
/* partitions.c: the values of a `partition` object; `given` is set for the fields that it names. */
int partition_from_json(const struct spec *spec, const struct json *object, struct value *values,
                        bool *given, struct arena *arena, struct error *err);
/* indexes.c: makes a new version if an indexed column has been renamed. */
void indexes_follow_names(struct draft *draft);

/* For the journal. */

/*
 * Describes the `files` of an add-files action for the current schema and spec of `version`, and
 * adds them to `out`. Fails as the action would on that version. Writes nothing.
 */
int add_files_describe(const struct table_version *version, const struct json *action,
                       struct new_files *out, struct error *err);
/* Checks the form of an action document, as transaction_add_document does. */
int document_check(const struct json *document, struct error *err);
/* The `rows` of a checked action as JSON Lines, to be ingested under DOCUMENT_ROWS_NAME. */
struct spool *document_rows(const struct json *action, struct error *err);
#define DOCUMENT_ROWS_NAME "rows.jsonl"

#endif
