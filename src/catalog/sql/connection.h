/* One connection to a database, for one thread at a time. */
#ifndef BERGFS_CATALOG_SQL_CONNECTION_H
#define BERGFS_CATALOG_SQL_CONNECTION_H

#include "base/buffer.h"

/* In every statement ?1 is the catalog's name, and `arguments` start at ?2. */
struct statement {
    const char *sql;
    const char *typed_sql; /* used instead, unless NULL, where rows have an `iceberg_type` */
    const char *arguments[4];
};

/* The first member of an implementation's own structure. */
struct connection {
    /*
     * Gives the number of rows changed, and adds every column of every row to `cells`; NULL is "".
     * EBUSY where a lock is held, and ECONNRESET where the server went away: the transaction is
     * then over, and the next statement connects again.
     */
    int (*run)(struct connection *, const struct statement *, const char *catalog_name,
               struct strings *cells, struct error *);
    bool (*in_transaction)(struct connection *);
    void (*close)(struct connection *);
    /* SQL: to run once, or NULL; to begin a transaction; to list the tables that count, in lower
     * case. */
    const char *prepare, *begin, *list_tables;
    char *name; /* for messages */
    bool read_only;
};

struct connection *sqlite_connect(const char *path, bool read_only, struct error *err);
/* The URI of the settings, which may be NULL, adds to that of the source: a password, say. */
struct connection *postgres_connect(const char *settings_uri, const char *uri, bool read_only,
                                    struct error *err);
/* One spelling of a URI of libpq or SQLAlchemy, without secrets. */
char *postgres_identity(const char *uri, struct error *err);

#endif
