/* Calls to a Hive Metastore, on connections that are kept for the next call. Thread-safe. */
#ifndef BERGFS_CATALOG_HIVE_CLIENT_H
#define BERGFS_CATALOG_HIVE_CLIENT_H

#include "base/lock.h"
#include "catalog/hive/thrift.h"

struct hive_client {
    struct strings servers; /* "host:port", to be tried in order */
    char *user, *group;     /* to act as, or NULL */
    pthread_mutex_t lock;
    VECTOR(struct hive_connection *) idle;
};

void hive_client_free(struct hive_client *client);

#define HIVE_EXCEPTIONS 5

/* Begin it with hive_call_begin. */
struct hive_call {
    const char *method;
    bool changes;               /* never sent again once the server may have acted on it */
    int codes[HIVE_EXCEPTIONS]; /* the errno for each exception that it declares, by field; else EIO
                                 */
    struct arena arena;
    struct wire_value *arguments, *result;
    bool unanswered; /* after a failure: the server may have acted on it */
};

/* Returns the struct of the arguments. */
struct wire_value *hive_call_begin(struct hive_call *call);
void hive_call_free(struct hive_call *call);
int hive_call_run(struct hive_client *client, struct hive_call *call, struct error *err);

#endif
