/* An Azure storage account: where it is, and the credentials for it. */
#ifndef BERGFS_STORE_AZURE_ACCOUNT_H
#define BERGFS_STORE_AZURE_ACCOUNT_H

#include "store/remote/keyring.h"
#include "store/remote/setting.h"

/* Each member may be NULL. */
struct connection {
    const char *account, *key, *signature;
    const char *endpoint; /* of the Blob API */
    const char *suffix;   /* as "core.windows.net" */
    const char *setting;  /* where it was given */
};

/* A connection string, or the URL that Iceberg's Java library takes for one. Quotes nothing. */
int connection_parse(struct setting_value value, struct arena *arena, struct connection *out,
                     struct error *err);

/* Does not change once loaded. */
struct azure_account {
    struct arena arena;
    const char *name;
    const char *host;     /* as in a normalised path: "name.dfs.core.windows.net" */
    const char *endpoint; /* of the Blob API, with no trailing slash */
    const char *ca_file;  /* NULL for the system's */
};

/*
 * `host` is what follows the @ of a path, or "" for the account of the settings. Free the account
 * also after a failure.
 */
int azure_account_load(struct azure_account *account, const char *host, const struct json *settings,
                       struct error *err);
void azure_account_free(struct azure_account *account);

/* The setting "<key>.<account>" or "<key>.<its host>". `account` may be NULL. */
const char *azure_account_setting(const struct json *settings, const char *key,
                                  const char *account);
/* The one for the account if there is one, else the general one, which may be for another. */
int azure_find_connection(const struct json *settings, const char *account, struct arena *arena,
                          struct connection *out, struct error *err);
/* The account that the general key and signature are for, if the settings say. */
struct setting_value azure_named_account(const struct json *settings);

/* credentials.c */

/* As keyring_open. */
struct keyring *azure_keyring_new(const struct azure_account *account,
                                  const struct store_options *options);

#endif
