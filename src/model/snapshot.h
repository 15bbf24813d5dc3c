/* One snapshot of a table. Immutable, and shared between versions of the metadata. */
#ifndef BERGFS_MODEL_SNAPSHOT_H
#define BERGFS_MODEL_SNAPSHOT_H

#include "base/shared_text.h"
#include "model/value.h"

/* Wider than 64 bits, since both negative ids and ids above INT64_MAX are found in tables. */
typedef int128 snapshot_id;
#define NO_SNAPSHOT ((snapshot_id)-1)

struct snapshot_id_text {
    char text[24];
};

struct snapshot_id_text snapshot_id_text(snapshot_id id);
/* Only the spelling that snapshot_id_text gives. */
bool snapshot_id_parse(struct slice text, snapshot_id *out);
/* A number, or a string of one. */
bool snapshot_id_from_json(const struct json *json, snapshot_id *out);
struct json *snapshot_id_to_json(snapshot_id id);
/* The next value of a scan; null is NO_SNAPSHOT. */
int snapshot_id_read(struct json_scan *scan, snapshot_id *out, struct error *err);

/* What bergfs keeps in summaries. */
#define SUMMARY_MESSAGE "bergfs.message"
#define SUMMARY_INPUT "bergfs.input"       /* the name written under commit/ */
#define SUMMARY_WRITER "bergfs.writer"     /* the user who wrote it */
#define SUMMARY_REPLACED "bergfs.replaced" /* the head that it replaced, if not its parent */
#define SUMMARY_SPEC_ID "bergfs.spec-id"
#define SUMMARY_INDEXES_ID "bergfs.indexes-id"

struct snapshot {
    struct refcount refs;
    int32_t schema_id; /* -1 if it names none */
    snapshot_id id, parent_id;
    snapshot_id replaced_id; /* SUMMARY_REPLACED, else the parent */
    int64_t sequence_number, timestamp_ms;
    const char *manifest_list;  /* as recorded; NULL where format v1 lists `manifests` instead */
    struct slice text;          /* its JSON, as read or first written */
    struct slice summary_text;  /* the summary object inside `text`; may be empty */
    struct shared_text *source; /* that `text` lies in; NULL if it is the snapshot's own */
};

const struct snapshot *snapshot_from_json(const struct json *json, struct error *err);
/* The next value of a scan. It keeps `source`, the scanned text; without one it makes a copy. */
const struct snapshot *snapshot_read(struct json_scan *scan, struct shared_text *source,
                                     struct error *err);
const struct snapshot *snapshot_ref(const struct snapshot *snapshot);
void snapshot_unref(const struct snapshot *snapshot);
DEFINE_AUTO(snapshot_unref)

struct json *snapshot_to_json(const struct snapshot *snapshot);
/* Replaces the content of `out` with a summary value; false if the key is absent. */
bool summary_value(struct slice summary, const char *key, struct buffer *out);
bool snapshot_summary(const struct snapshot *snapshot, const char *key, struct buffer *out);
bool snapshot_summary_int(const struct snapshot *snapshot, const char *key, int64_t *out);
/*
 * Whether it began from an empty table. Having no parent does not prove that: PyIceberg clears the
 * parent's id when the parent expires.
 */
bool snapshot_is_first(const struct snapshot *snapshot);

#endif
