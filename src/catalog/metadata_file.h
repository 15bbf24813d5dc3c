/* Metadata files: their names, and reading and encoding them. */
#ifndef BERGFS_CATALOG_METADATA_FILE_H
#define BERGFS_CATALOG_METADATA_FILE_H

#include "model/metadata.h"
#include "store/store.h"

enum metadata_spelling {
    SPELLING_PLAIN,
    SPELLING_GZIP,
    SPELLING_OLD_GZIP, /* this and the next are read, but never written */
    SPELLING_LONG_GZIP,
    SPELLING_COUNT,
};

extern const char *const metadata_suffixes[SPELLING_COUNT];

struct metadata_name {
    enum metadata_spelling spelling;
    bool by_path;   /* v<N> */
    bool temporary; /* a bare UUID, as Java's file is named before it becomes v<N> */
    int64_t number; /* of v<N> or <N>-<uuid>, else -1 */
};

/* False unless the last step of `path` names a metadata file. */
bool metadata_name_parse(const char *path, struct metadata_name *out);
/* The folder above metadata/, or else the file's own. */
char *metadata_file_table_root(const char *file);

/* Never from the cache, since a name may be used again. Errors name the path. */
int metadata_file_fetch(struct store *store, const char *path, struct buffer *text,
                        struct error *err);
/* As metadata_parse_shared. */
const struct metadata *metadata_file_parse(const char *path, struct shared_text *text,
                                           const struct metadata *earlier, struct error *err);
/* The spelling that the table's properties ask for, and the bytes to store under it. */
enum metadata_spelling metadata_file_spelling(const struct metadata *metadata);
int metadata_file_encode(const struct metadata *metadata, struct buffer *out, struct error *err);
/* Whether files that fall out of the metadata log are to be deleted. */
bool metadata_deletes_old_files(const struct metadata *metadata);

#endif
