#include "catalog/sql/database.h"

#include <sqlite3.h>
#include <strings.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/lock.h"
#include "base/metrics.h"

/* SQLite waits briefly with our mutex held; longer waits let go of it, and can be cancelled. */
#define BRIEF_WAIT_MS 100
#define LONG_WAIT_MS 30000

struct database {
    char *path;
    bool read_only;
    pthread_mutex_t lock; /* guards all below */
    sqlite3 *handle;
    char *catalog_name;
    bool name_was_asked;
    bool name_is_settled; /* else no catalog of the file fits yet, and one may still appear */
};

static const char create_tables[] =
    "CREATE TABLE IF NOT EXISTS iceberg_tables (catalog_name VARCHAR(255) NOT NULL, "
    "table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL, "
    "metadata_location VARCHAR(1000), previous_metadata_location VARCHAR(1000), "
    "PRIMARY KEY (catalog_name, table_namespace, table_name));"
    "CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (catalog_name VARCHAR(255) NOT NULL, "
    "namespace VARCHAR(255) NOT NULL, property_key VARCHAR(255) NOT NULL, "
    "property_value VARCHAR(1000), PRIMARY KEY (catalog_name, namespace, property_key))";

static int fail(const struct database *database, struct error *err)
{
    static const struct {
        int sqlite, code;
    } codes[] = {
        {SQLITE_BUSY, EBUSY},  {SQLITE_LOCKED, EBUSY}, {SQLITE_READONLY, EROFS},
        {SQLITE_FULL, ENOSPC}, {SQLITE_PERM, EACCES},  {SQLITE_CANTOPEN, EACCES},
    };
    int code = EIO;
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (codes[i].sqlite == sqlite3_errcode(database->handle))
            code = codes[i].code;
    return error_set(err, code, "the SQL catalog %s: %s", database->path,
                     sqlite3_errmsg(database->handle));
}

static int execute(struct database *database, const char *sql, struct error *err)
{
    return sqlite3_exec(database->handle, sql, NULL, NULL, NULL) == SQLITE_OK ? 0
                                                                              : fail(database, err);
}

DEFINE_AUTO(sqlite3_finalize)

/* Java may add the type column at any moment, so the layout is tried anew each time. */
static int prepare(struct database *database, const struct statement *statement,
                   sqlite3_stmt **prepared, struct error *err)
{
    int status = SQLITE_ERROR;
    if (statement->typed_sql)
        status = sqlite3_prepare_v2(database->handle, statement->typed_sql, -1, prepared, NULL);
    if (status == SQLITE_ERROR)
        status = sqlite3_prepare_v2(database->handle, statement->sql, -1, prepared, NULL);
    int count = status == SQLITE_OK ? sqlite3_bind_parameter_count(*prepared) : 0;
    for (int i = 0; i < count && status == SQLITE_OK; i++)
        status = sqlite3_bind_text(*prepared, i + 1,
                                   i ? statement->arguments[i - 1] : database->catalog_name, -1,
                                   SQLITE_STATIC);
    return status == SQLITE_OK ? 0 : fail(database, err);
}

static int run(struct database *database, const struct statement *statement, struct strings *cells,
               struct error *err)
{
    AUTO(sqlite3_finalize) sqlite3_stmt *prepared = NULL;
    if (prepare(database, statement, &prepared, err) < 0)
        return -1;
    SCOPED(strings_free) struct strings found = {0};
    int status;
    while ((status = sqlite3_step(prepared)) == SQLITE_ROW) {
        for (int i = 0; i < sqlite3_column_count(prepared); i++) {
            const char *text = (const char *)sqlite3_column_text(prepared, i);
            strings_add(&found, text ? text : "");
        }
    }
    if (status != SQLITE_DONE)
        return fail(database, err);
    if (cells)
        strings_add_all(cells, &found);
    return 0;
}

/* PyIceberg's settings fold a name to lower case, but its rows keep it as the program spelled it.
 */
static int settle_name(struct database *database, struct error *err)
{
    static const struct statement list_names = {
        .sql = "SELECT catalog_name FROM iceberg_tables UNION "
               "SELECT catalog_name FROM iceberg_namespace_properties"};
    if (database->name_is_settled)
        return 0;
    SCOPED(strings_free) struct strings names = {0};
    if (run(database, &list_names, &names, err) < 0)
        return -1;
    const char *chosen = names.count == 1 && !database->name_was_asked ? names.items[0] : NULL;
    for (size_t i = 0; i < names.count; i++)
        if (strcasecmp(names.items[i], database->catalog_name) == 0 &&
            !text_equal(chosen, database->catalog_name))
            chosen = names.items[i];
    if (chosen) {
        free(database->catalog_name);
        database->catalog_name = mem_strdup(chosen);
        database->name_is_settled = true;
    } else if (names.count && !database->name_was_asked) {
        AUTO(free) char *list = strings_join(&names, ", ");
        return error_set(err, EINVAL,
                         "%s holds several catalogs (%s): name one in PYICEBERG_DEFAULT_CATALOG",
                         database->path, list);
    }
    return 0;
}

struct work {
    int (*run)(struct database *, struct work *, struct error *);
    const struct statement *statements;
    size_t count;
    struct strings *cells;
    enum change_outcome outcome;
};

static int work_when_free(struct database *database, struct work *work, struct error *err)
{
    int64_t deadline_ms = clock_monotonic_ms() + LONG_WAIT_MS;
    for (int attempt = 0;; attempt++) {
        pthread_mutex_lock(&database->lock);
        int result = work->run(database, work, err);
        pthread_mutex_unlock(&database->lock);
        metrics_add("bergfs_catalog_requests_total{kind=\"sql\"}", 1);
        if (result == 0 || err->code != EBUSY || clock_monotonic_ms() > deadline_ms)
            return result;
        if (cancel_backoff(attempt, 2, BRIEF_WAIT_MS, err) < 0)
            return -1;
    }
}

static int run_query(struct database *database, struct work *work, struct error *err)
{
    return settle_name(database, err) < 0 ? -1 : run(database, work->statements, work->cells, err);
}

int database_query(struct database *database, const struct statement *statement,
                   struct strings *cells, struct error *err)
{
    struct work work = {.run = run_query, .statements = statement, .cells = cells};
    return work_when_free(database, &work, err);
}

static int run_and_commit(struct database *database, struct work *work, struct error *err)
{
    for (size_t i = 0; i < work->count; i++) {
        if (run(database, &work->statements[i], NULL, err) < 0)
            return -1;
        if (i == 0 && sqlite3_changes(database->handle) == 0) {
            work->outcome = CHANGE_NONE;
            return 0;
        }
    }
    int result = execute(database, "COMMIT", err);
    if (result == 0)
        work->outcome = CHANGE_DONE;
    else if (err->code != EBUSY)
        work->outcome = CHANGE_UNKNOWN;
    return result;
}

static int run_change(struct database *database, struct work *work, struct error *err)
{
    if (settle_name(database, err) < 0 || execute(database, "BEGIN IMMEDIATE", err) < 0)
        return -1;
    int result = run_and_commit(database, work, err);
    if (!sqlite3_get_autocommit(database->handle))
        sqlite3_exec(database->handle, "ROLLBACK", NULL, NULL, NULL);
    return result;
}

enum change_outcome database_change(struct database *database, const struct statement *statements,
                                    size_t count, struct error *err)
{
    struct work work = {
        .run = run_change, .statements = statements, .count = count, .outcome = CHANGE_FAILED};
    work_when_free(database, &work, err);
    return work.outcome;
}

static int set_up(struct database *database, struct work *work, struct error *err)
{
    (void)work;
    static const struct statement list_tables = {
        .sql = "SELECT lower(name) FROM sqlite_master WHERE type = 'table'"};
    SCOPED(strings_free) struct strings tables = {0};
    /* EXTRA also syncs the removal of the rollback journal, which is the moment of the commit. */
    if (execute(database, "PRAGMA synchronous = EXTRA", err) < 0 ||
        run(database, &list_tables, &tables, err) < 0)
        return -1;
    bool has_tables = strings_contain(&tables, "iceberg_tables");
    if (!has_tables && (tables.count || database->read_only))
        return error_set(err, EINVAL, "%s is not a SQL catalog: it has no table iceberg_tables",
                         database->path);
    if (!strings_contain(&tables, "iceberg_namespace_properties") &&
        execute(database, create_tables, err) < 0)
        return -1;
    return settle_name(database, err);
}

struct database *database_open(const char *path, const char *catalog_name, bool read_only,
                               struct error *err)
{
    struct database *database = NEW(struct database);
    database->path = mem_strdup(path);
    database->name_was_asked = catalog_name != NULL;
    database->catalog_name = mem_strdup(catalog_name ? catalog_name : "default");
    pthread_mutex_init(&database->lock, NULL);
    int flags = (read_only ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE) | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(path, &database->handle, flags, NULL) != SQLITE_OK) {
        fail(database, err);
    } else {
        database->read_only = sqlite3_db_readonly(database->handle, "main") == 1;
        sqlite3_busy_timeout(database->handle, BRIEF_WAIT_MS);
        if (work_when_free(database, &(struct work){.run = set_up}, err) == 0)
            return database;
    }
    database_close(database);
    return NULL;
}

void database_close(struct database *database)
{
    if (!database)
        return;
    sqlite3_close(database->handle);
    pthread_mutex_destroy(&database->lock);
    free(database->catalog_name);
    free(database->path);
    free(database);
}

bool database_is_read_only(const struct database *database)
{
    return database->read_only;
}

char *database_catalog_name(struct database *database)
{
    HOLD(&database->lock);
    return mem_strdup(database->catalog_name);
}
