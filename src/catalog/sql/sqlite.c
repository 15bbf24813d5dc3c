/* A connection to a SQLite file. */
#include <sqlite3.h>

#include "catalog/sql/connection.h"

#define BRIEF_WAIT_MS 100

struct sqlite_connection {
    struct connection connection;
    sqlite3 *handle;
};

DEFINE_AUTO(sqlite3_finalize)

static int fail(const struct sqlite_connection *sqlite, struct error *err)
{
    static const struct {
        int status, code;
    } codes[] = {
        {SQLITE_BUSY, EBUSY},  {SQLITE_LOCKED, EBUSY}, {SQLITE_READONLY, EROFS},
        {SQLITE_FULL, ENOSPC}, {SQLITE_PERM, EACCES},  {SQLITE_CANTOPEN, EACCES},
    };
    int code = EIO;
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (codes[i].status == sqlite3_errcode(sqlite->handle))
            code = codes[i].code;
    return error_set(err, code, "the SQL catalog %s: %s", sqlite->connection.name,
                     sqlite3_errmsg(sqlite->handle));
}

/* Java may add the type column at any moment, so the layout is tried anew each time. */
static int prepare(sqlite3 *handle, const struct statement *statement, const char *catalog_name,
                   sqlite3_stmt **prepared)
{
    int status = SQLITE_ERROR;
    if (statement->typed_sql)
        status = sqlite3_prepare_v2(handle, statement->typed_sql, -1, prepared, NULL);
    if (status == SQLITE_ERROR)
        status = sqlite3_prepare_v2(handle, statement->sql, -1, prepared, NULL);
    int count = status == SQLITE_OK ? sqlite3_bind_parameter_count(*prepared) : 0;
    for (int i = 0; i < count && status == SQLITE_OK; i++)
        status = sqlite3_bind_text(*prepared, i + 1, i ? statement->arguments[i - 1] : catalog_name,
                                   -1, SQLITE_STATIC);
    return status;
}

static int sqlite_run(struct connection *connection, const struct statement *statement,
                      const char *catalog_name, struct strings *cells, struct error *err)
{
    struct sqlite_connection *sqlite = (struct sqlite_connection *)connection;
    AUTO(sqlite3_finalize) sqlite3_stmt *prepared = NULL;
    if (prepare(sqlite->handle, statement, catalog_name, &prepared) != SQLITE_OK)
        return fail(sqlite, err);
    int status;
    while ((status = sqlite3_step(prepared)) == SQLITE_ROW) {
        for (int i = 0; i < sqlite3_column_count(prepared); i++) {
            const char *text = (const char *)sqlite3_column_text(prepared, i);
            strings_add(cells, text ? text : "");
        }
    }
    return status == SQLITE_DONE ? sqlite3_changes(sqlite->handle) : fail(sqlite, err);
}

static bool sqlite_in_transaction(struct connection *connection)
{
    return !sqlite3_get_autocommit(((struct sqlite_connection *)connection)->handle);
}

static void sqlite_close(struct connection *connection)
{
    sqlite3_close(((struct sqlite_connection *)connection)->handle);
    free(connection->name);
    free(connection);
}

struct connection *sqlite_connect(const char *path, bool read_only, struct error *err)
{
    struct sqlite_connection *sqlite = NEW(struct sqlite_connection);
    sqlite->connection = (struct connection){
        .run = sqlite_run,
        .in_transaction = sqlite_in_transaction,
        .close = sqlite_close,
        /* EXTRA also syncs the removal of the rollback journal, which is the moment of the commit.
         */
        .prepare = "PRAGMA synchronous = EXTRA",
        .begin = "BEGIN IMMEDIATE",
        .list_tables = "SELECT lower(name) FROM sqlite_master WHERE type = 'table'",
        .name = mem_strdup(path),
    };
    int flags = (read_only ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE) | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(path, &sqlite->handle, flags, NULL) != SQLITE_OK) {
        fail(sqlite, err);
        sqlite_close(&sqlite->connection);
        return NULL;
    }
    sqlite->connection.read_only = sqlite3_db_readonly(sqlite->handle, "main") == 1;
    sqlite3_busy_timeout(sqlite->handle, BRIEF_WAIT_MS);
    return &sqlite->connection;
}
