/* One try at one metadata write: a head, and what the drafts accepted so far have made of it. */
#ifndef BERGFS_TXN_DRAFT_ATTEMPT_H
#define BERGFS_TXN_DRAFT_ATTEMPT_H

#include "catalog/catalog.h"
#include "format/manifest/manifest.h"

/* A manifest list as it was built, so that the next snapshot need not read it back. */
struct built_list {
    const char *path; /* as recorded */
    struct arena arena;
    VECTOR(struct manifest_file) manifests;
};

void built_list_free(struct built_list *list);

/* Manifests and lists wait in memory, so that those of many transactions are put side by side. */
struct unwritten_file {
    char *name; /* below the table's root */
    struct buffer bytes;
    struct strings written; /* its real path, once it has been put */
};

/* Zero but for `head` at the start. */
struct attempt {
    const struct table_version *head; /* borrowed */
    struct edit *edit;                /* NULL until a draft has changed something */
    VECTOR(struct unwritten_file) unwritten;
    struct strings written;
    struct built_list last_list;
};

/* Frees the memory and leaves the files. */
void attempt_free(struct attempt *attempt);
/* Takes over `bytes` for a new file in metadata/, and returns the path to record. */
const char *attempt_add_file(struct attempt *attempt, const char *name, struct buffer *bytes,
                             struct arena *arena);
/* Forgets the files added since `unwritten` had this count. There was no flush meanwhile. */
void attempt_forget_files(struct attempt *attempt, size_t count);
int attempt_flush(struct attempt *attempt, struct error *err);

#endif
