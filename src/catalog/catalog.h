/* Finds tables and commits to them: by path, or in a catalog of any kind. Thread-safe. */
#ifndef BERGFS_CATALOG_CATALOG_H
#define BERGFS_CATALOG_CATALOG_H

#include "catalog/table_io.h"
#include "model/edit.h"

/* Tells a file from another that later took its name. */
struct file_stamp {
    int64_t size, modified_ms;
    uint64_t hash; /* of the content, or 0 where the other two are enough */
};

/* A table as one load or commit saw it. Immutable and reference-counted. */
struct table_version {
    struct refcount refs;
    const struct metadata *metadata; /* NULL for a table that is yet to be created */
    struct table_io *io;
    char *location;         /* to record, also while there is no metadata */
    char *metadata_file;    /* NULL while there is none */
    char *read_only_reason; /* a sentence, or NULL if it takes commits */
    int64_t number;         /* the N of v<N>.metadata.json or <N>-<uuid>.metadata.json; else -1 */
    char *staged_uuid;      /* while there is no metadata: the UUID to create the table with */
    bool is_bare; /* made ahead of its creating transaction, which has yet to be applied */

    /* For src/catalog alone. */
    struct file_stamp
        stamp;            /* of `metadata_file`, in a table found by path; over REST, only a hash */
    uint64_t folder_hash; /* of the listing that chose that file, or 0 */
    char *etag;           /* from a REST catalog, or NULL */
    bool create_first;    /* staged, but the REST catalog cannot create by a commit */
    bool in_scratch;      /* staged in a scratch folder, which goes with this version */
};

const struct table_version *table_version_ref(const struct table_version *version);
void table_version_unref(const struct table_version *version);
DEFINE_AUTO(table_version_unref)
/*
 * The version to read files of one of its schemas with. Replacing a table gives field ids other
 * types, and an older snapshot's partition values then need specs that are bound to its own schema.
 */
const struct table_version *table_version_for_schema(const struct table_version *version,
                                                     const struct schema *schema);

/* From catalog/open/open.h. */
struct catalog;

void catalog_close(struct catalog *catalog);
DEFINE_AUTO(catalog_close)
/* The same for every spelling of one source, and free of secrets. */
const char *catalog_identity(const struct catalog *catalog);

enum catalog_entry {
    CATALOG_FOLDER,       /* a namespace, or a folder with something in it */
    CATALOG_EMPTY_FOLDER, /* one that a first transaction may turn into a table */
    CATALOG_TABLE,
};

/* ENOENT if there is no such name. Reads no metadata where that can be avoided. */
int catalog_probe(struct catalog *catalog, const struct strings *name, enum catalog_entry *entry,
                  struct error *err);
/* The same where the kind does not matter: free for a name that a recent listing gave. */
int catalog_exists(struct catalog *catalog, const struct strings *name, struct error *err);
/* Adds the names of a folder's folders and tables, sorted. Loads no table. */
int catalog_list(struct catalog *catalog, const struct strings *name, struct strings *children,
                 struct error *err);
int catalog_make_folder(struct catalog *catalog, const struct strings *name, struct error *err);
/* Only an empty one. */
int catalog_remove_folder(struct catalog *catalog, const struct strings *name, struct error *err);
/* Its files stay where they are. EEXIST if the new name is taken; EPERM for a table by path. */
int catalog_rename_table(struct catalog *catalog, const struct strings *name,
                         const struct strings *new_name, struct error *err);
/* Takes the table out of the catalog. EBUSY if it is seen to have moved on from `version`. */
int catalog_drop_table(struct catalog *catalog, const struct strings *name,
                       const struct table_version *version, struct error *err);

/*
 * The newest version, or ENOENT. `known` (may be NULL) saves work: if nothing has changed, the
 * result is another reference to it.
 */
const struct table_version *catalog_load(struct catalog *catalog, const struct strings *name,
                                         const struct table_version *known, struct error *err);
/* A version with no metadata, in an empty folder: the base of the commit that creates a table. */
const struct table_version *catalog_stage(struct catalog *catalog, const struct strings *name,
                                          struct error *err);
/*
 * One attempt to commit an edit of `base`, after making `written` durable. PUBLISH_DONE sets
 * `committed`. PUBLISH_LOST means: load again and apply again.
 */
enum publish_outcome catalog_commit(struct catalog *catalog, const struct strings *name,
                                    const struct table_version *base, const struct edit *edit,
                                    const struct strings *written,
                                    const struct table_version **committed, struct error *err);

#endif
