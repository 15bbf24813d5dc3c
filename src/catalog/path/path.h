/* The catalog that is only folders: a table, a warehouse or one metadata file, local or on S3. */
#ifndef BERGFS_CATALOG_PATH_H
#define BERGFS_CATALOG_PATH_H

#include "catalog/metadata_file.h"
#include "catalog/version.h"

#define HINT_NAME "version-hint.text"

struct path_catalog {
    struct catalog catalog;
    struct store *store;
    char *root;
    const struct table_version *pinned; /* where the source is one metadata file */
};

/* One table's folder, for the length of a call. */
struct table_folder {
    const struct path_catalog *catalog;
    struct store *store;
    char *root;
};

struct table_folder table_folder_of(const struct catalog *catalog, const struct strings *name);
void table_folder_free(struct table_folder *folder);
/* Paths in the table's metadata/. */
char *table_folder_file(const struct table_folder *folder, const char *name);
char *table_folder_version(const struct table_folder *folder, int64_t number,
                           enum metadata_spelling spelling);

/* Zero stands for no usable hint. */
struct hint {
    bool present, has_number;
    int64_t number; /* names v<N> */
    char stem[256]; /* else, unless empty: a file name, maybe without its suffix */
};

int hint_read(const struct table_folder *folder, struct hint *hint, struct error *err);

/* Several looks at a table's files: in order on local disk, and all at once on a remote store. */
struct survey {
    const struct table_folder *folder;
    size_t count;
    struct sighting {
        char *path;
        bool needed; /* else a refusal counts as absence, as S3 answers those who may not list */
        bool found;
        struct file_stamp stamp;
    } files[SPELLING_COUNT + 1];
    bool wants_hint;
    struct hint hint;
};

/* Takes over `path`. The result is filled in by survey_run. */
const struct sighting *survey_add(struct survey *survey, char *path, bool needed);
/*
 * Adds the names of one version. On a remote store, where each is a request, a `like` that is not
 * NULL limits them to the two that are written and its own.
 */
void survey_add_version(struct survey *survey, int64_t number, const char *like);
int survey_run(struct survey *survey, struct error *err);
/* The first file found that was not added as needed, or NULL. */
const struct sighting *survey_first_found(const struct survey *survey);
void survey_free(struct survey *survey);

/* What to keep in the stamp of a file with this text. */
uint64_t stamp_hash(const struct table_folder *folder, const struct metadata *metadata,
                    struct slice stored);
/* Whether the sighted file is still the one that was stamped: 1, 0 or -1. */
int stamp_holds(const struct table_folder *folder, const struct file_stamp *stamp,
                const struct sighting *sighting, struct error *err);

/* Reads one metadata file. A stamp, unless NULL, was taken before. */
struct table_version *path_read_version(const struct table_folder *folder, const char *path,
                                        const struct file_stamp *stamp,
                                        const struct table_version *known, struct error *err);

/* The metadata files of a folder, highest number first. */
struct metadata_listing {
    VECTOR(struct listed_file) files;
    bool all_by_path;
    uint64_t hash; /* never 0 */
};

struct listed_file {
    char *name;
    struct metadata_name parsed;
    int64_t size, modified_ms;
};

int metadata_listing_read(const struct table_folder *folder, struct metadata_listing *listing,
                          struct error *err);
void metadata_listing_free(struct metadata_listing *listing);
/* The newest by `last-updated-ms`, then by number, of a listing that is not empty. */
const struct table_version *metadata_listing_newest(const struct table_folder *folder,
                                                    const struct metadata_listing *listing,
                                                    const struct table_version *known,
                                                    struct error *err);

const struct table_version *path_load(struct catalog *catalog, const struct strings *name,
                                      const struct table_version *known, struct error *err);
/* Trusts neither the hint nor what is known. */
const struct table_version *path_load_by_listing(const struct table_folder *folder,
                                                 const struct table_version *known,
                                                 struct error *err);
enum publish_outcome path_commit(struct catalog *catalog, const struct commit_request *request,
                                 const struct table_version **committed, struct error *err);
int path_drop_table(struct catalog *catalog, const struct strings *name,
                    const struct table_version *version, struct error *err);

struct catalog *path_catalog_open(const struct catalog_source *source, struct error *err);

#endif
