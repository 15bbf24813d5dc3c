#include "catalog/sql/database.h"

#include <strings.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/lock.h"
#include "base/metrics.h"

/* A connection waits briefly with our mutex held; longer waits let go of it, and can be cancelled.
 */
#define MOST_PAUSE_MS 100
#define LONG_WAIT_MS 30000

struct database {
    pthread_mutex_t lock; /* guards all below */
    struct connection *connection;
    char *catalog_name;
    bool name_was_asked;
    bool name_is_settled; /* else no catalog of the file fits yet, and one may still appear */
};

static const struct statement create_tables[] = {
    {.sql = "CREATE TABLE IF NOT EXISTS iceberg_tables (catalog_name VARCHAR(255) NOT NULL, "
            "table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL, "
            "metadata_location VARCHAR(1000), previous_metadata_location VARCHAR(1000), "
            "PRIMARY KEY (catalog_name, table_namespace, table_name))"},
    {.sql = "CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (catalog_name VARCHAR(255) "
            "NOT NULL, "
            "namespace VARCHAR(255) NOT NULL, property_key VARCHAR(255) NOT NULL, "
            "property_value VARCHAR(1000), PRIMARY KEY (catalog_name, namespace, property_key))"},
};

static int run(struct database *database, const struct statement *statement, struct strings *cells,
               struct error *err)
{
    SCOPED(strings_free) struct strings found = {0};
    int changed = database->connection->run(database->connection, statement, database->catalog_name,
                                            &found, err);
    if (changed >= 0 && cells)
        strings_add_all(cells, &found);
    return changed;
}

static int execute(struct database *database, const char *sql, struct error *err)
{
    return run(database, &(struct statement){.sql = sql}, NULL, err) < 0 ? -1 : 0;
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
                         database->connection->name, list);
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
        /* A connection that lay idle may have been closed meanwhile. */
        bool again =
            result < 0 && err->code == ECONNRESET && !attempt && work->outcome != CHANGE_UNKNOWN;
        if (result < 0 && err->code == ECONNRESET)
            err->code = EIO;
        if (!again && (result >= 0 || err->code != EBUSY || clock_monotonic_ms() > deadline_ms))
            return MIN(result, 0);
        if (cancel_backoff(attempt, 2, MOST_PAUSE_MS, err) < 0)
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
        int changed = run(database, &work->statements[i], NULL, err);
        if (changed < 0)
            return -1;
        if (i == 0 && !changed) {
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
    if (settle_name(database, err) < 0 || execute(database, database->connection->begin, err) < 0)
        return -1;
    int result = run_and_commit(database, work, err);
    if (database->connection->in_transaction(database->connection))
        execute(database, "ROLLBACK", &(struct error){0});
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
    const struct connection *connection = database->connection;
    SCOPED(strings_free) struct strings tables = {0};
    if ((connection->prepare && execute(database, connection->prepare, err) < 0) ||
        run(database, &(struct statement){.sql = connection->list_tables}, &tables, err) < 0)
        return -1;
    if (!strings_contain(&tables, "iceberg_tables") && (tables.count || connection->read_only))
        return error_set(err, EINVAL, "%s is not a SQL catalog: it has no table iceberg_tables",
                         connection->name);
    for (size_t i = 0; i < COUNT_OF(create_tables); i++)
        if (!strings_contain(&tables, "iceberg_namespace_properties") &&
            run(database, &create_tables[i], NULL, err) < 0)
            return -1;
    return settle_name(database, err);
}

struct database *database_open(struct connection *connection, const char *catalog_name,
                               struct error *err)
{
    if (!connection)
        return NULL;
    struct database *database = NEW(struct database);
    database->connection = connection;
    database->name_was_asked = catalog_name != NULL;
    database->catalog_name = mem_strdup(catalog_name ? catalog_name : "default");
    pthread_mutex_init(&database->lock, NULL);
    if (work_when_free(database, &(struct work){.run = set_up}, err) == 0)
        return database;
    database_close(database);
    return NULL;
}

void database_close(struct database *database)
{
    if (!database)
        return;
    database->connection->close(database->connection);
    pthread_mutex_destroy(&database->lock);
    free(database->catalog_name);
    free(database);
}

bool database_is_read_only(const struct database *database)
{
    return database->connection->read_only;
}

char *database_catalog_name(struct database *database)
{
    HOLD(&database->lock);
    return mem_strdup(database->catalog_name);
}
