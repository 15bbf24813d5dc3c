/* What a REST catalog answers about a table. The metadata, which is large, stays text. */
#ifndef BERGFS_CATALOG_REST_TABLE_REPLY_H
#define BERGFS_CATALOG_REST_TABLE_REPLY_H

#include "base/json.h"

/* Zero before the call. */
struct table_reply {
    struct slice metadata; /* inside the parsed text; empty if there is none */
    struct json *metadata_location, *config, *storage_credentials; /* each may be NULL */
};

/* Fails with EIO. Free the reply also then. */
int table_reply_parse(struct table_reply *reply, struct slice text, struct error *err);
void table_reply_free(struct table_reply *reply);
/*
 * The catalog's settings, overlaid with the table's `config` and the storage credentials whose
 * prefix fits the normalised `root` best. NULL if the reply says nothing about that store.
 */
struct json *table_reply_settings(const struct table_reply *reply, const struct json *settings,
                                  const char *root);

#endif
