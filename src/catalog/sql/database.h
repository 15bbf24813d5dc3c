/* The database of a SQL catalog, shared live with other processes. Thread-safe. */
#ifndef BERGFS_CATALOG_SQL_DATABASE_H
#define BERGFS_CATALOG_SQL_DATABASE_H

#include "catalog/sql/connection.h"

/*
 * Takes over the connection, and passes on the failure to make one (NULL). A database without them
 * gets the catalog's two tables. `catalog_name` (may be NULL) picks one of the catalogs in it;
 * without it, the only one does, or `default`.
 */
struct database *database_open(struct connection *connection, const char *catalog_name,
                               struct error *err);
void database_close(struct database *database);
bool database_is_read_only(const struct database *database);
/* As far as it is known yet; allocated. */
char *database_catalog_name(struct database *database);

/* Adds every column of every row to `cells`; NULL is "". A database that stays locked is EBUSY. */
int database_query(struct database *database, const struct statement *statement,
                   struct strings *cells, struct error *err);

enum change_outcome {
    CHANGE_DONE,
    CHANGE_NONE, /* the first statement changed no row, so the others did not run */
    CHANGE_FAILED,
    CHANGE_UNKNOWN,
};

/* Runs the statements in one durable transaction. */
enum change_outcome database_change(struct database *database, const struct statement *statements,
                                    size_t count, struct error *err);

#endif
