/* The kinds of store, by the scheme of a path. Adding one takes a row in open.c. */
#ifndef BERGFS_STORE_OPEN_OPEN_H
#define BERGFS_STORE_OPEN_OPEN_H

#include "store/local/local.h"
#include "store/remote/remote.h"

/* Whether a normalised path is on a remote store of a kind that can be opened. */
bool store_knows_remote(const char *path);
/* A normalised path as other engines need it: on Azure, with the account. */
char *store_complete_location(const char *path, struct error *err);
/*
 * The store for a normalised path; ENOTSUP if there is none. Sends no request, and connections are
 * shared between stores. `options` may be NULL; on failure too, its `release` is called.
 */
struct store *store_open_for(const char *path, const struct store_options *options,
                             struct error *err);

/* Whether any of the settings is for the kind of store that a normalised path is on. */
bool store_is_mentioned(const char *path, const struct json *settings);
/* Fails if a store would refuse its settings, so that a catalog can say so before any table. */
int store_check_settings(const struct json *settings, struct error *err);

/* One store of each kind, made on first need. Thread-safe. Zero is empty. */
struct stores {
    struct store *_Atomic of_kind[8];
};

void stores_free(struct stores *stores);
/* As store_open_for, but lent. */
struct store *stores_get(struct stores *stores, const char *path, const struct json *settings,
                         struct error *err);

#endif
