/* Calls of the AWS Glue API: signed, and repeated where that is safe. Thread-safe. */
#ifndef BERGFS_CATALOG_GLUE_CLIENT_H
#define BERGFS_CATALOG_GLUE_CLIENT_H

#include "catalog/settings.h"
#include "store/s3/credentials.h"

/* Fixed once open. */
struct glue_client {
    struct s3_config aws;
    struct keyring *keyring;
    char *url, *sigv4;
    const char *catalog_id; /* in the settings; NULL for the caller's own account */
};

/* Sends no request. Free the client also after a failure. */
int glue_client_open(struct glue_client *client, const struct settings *settings,
                     struct error *err);
void glue_client_free(struct glue_client *client);

struct glue_call {
    const char *operation; /* as "GetTable" */
    struct json *input;    /* owned */
    bool changes;          /* never sent again once Glue may have acted on it */
    bool in_doubt;         /* after a failure: the change may have been made, or may yet be */
    bool is_denied;        /* after a failure: the caller is known, but may not do this */
};

void glue_call_free(struct glue_call *call);
/* The reply's object. A lost race is EBUSY, a taken name EEXIST, a missing one ENOENT. */
struct json *glue_call_run(struct glue_client *client, struct glue_call *call, struct error *err);
/* The same where the reply says nothing. */
int glue_call_do(struct glue_client *client, struct glue_call *call, struct error *err);

#endif
