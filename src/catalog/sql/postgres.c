/* A connection to PostgreSQL. No call blocks, so that a server that hangs can be left. */
#include "catalog/sql/connection.h"

#ifdef HAVE_LIBPQ

#include <libpq-fe.h>

#include "base/clock.h"
#include "base/library.h"
#include "catalog/socket_wait.h"

#define TEXT_OID 25
#define HAS_TYPE_COLUMN                                                                            \
    "SELECT 1 FROM pg_attribute WHERE attrelid = 'iceberg_tables'::regclass AND attname = "        \
    "'iceberg_type'"

// clang-format off
#define LIBPQ_FUNCTIONS(EACH) \
    EACH(PQclear) EACH(PQcmdTuples) EACH(PQconnectPoll) \
    EACH(PQconnectStartParams) EACH(PQconnectionNeedsPassword) EACH(PQconnectionUsedPassword) \
    EACH(PQconninfoFree) EACH(PQconninfoParse) EACH(PQconsumeInput) \
    EACH(PQerrorMessage) EACH(PQfinish) EACH(PQgetResult) \
    EACH(PQgetvalue) EACH(PQisBusy) EACH(PQnfields) \
    EACH(PQntuples) EACH(PQresultErrorField) EACH(PQresultErrorMessage) \
    EACH(PQresultStatus) EACH(PQsendQueryParams) EACH(PQsetNoticeProcessor) \
    EACH(PQsocket) EACH(PQstatus) EACH(PQtransactionStatus)
// clang-format on

/* Loaded by parse_uri, with which all work begins. */
static struct {
    LIBPQ_FUNCTIONS(LIBRARY_POINTER)
} libpq;

struct postgres_connection {
    struct connection connection;
    struct strings keywords, values; /* each ends with NULL */
    PGconn *handle;                  /* NULL while there is no connection */
    bool has_type_column;
};

static void conninfo_free(PQconninfoOption *options)
{
    libpq.PQconninfoFree(options);
}
DEFINE_AUTO(conninfo_free)

static void result_free(PGresult *result)
{
    libpq.PQclear(result);
}
DEFINE_AUTO(result_free)

/* libpq's own complaint would repeat the URI, with its password. */
static PQconninfoOption *parse_uri(const char *uri, struct error *err)
{
    static const char *const names[] = {LIBPQ_FUNCTIONS(LIBRARY_NAME) NULL};
    static struct library library = {.file = "libpq.so.5", .names = names, .functions = &libpq};
    if (library_load(&library, err) < 0)
        return NULL;
    const char *rest = text_starts_with(uri, "postgres") ? strstr(uri, "://") : NULL;
    AUTO(free) char *without_driver = rest ? mem_printf("postgresql%s", rest) : NULL;
    PQconninfoOption *options = rest ? libpq.PQconninfoParse(without_driver, NULL) : NULL;
    if (!options)
        error_fill(err, EINVAL,
                   "a PostgreSQL URI has the form postgresql://user@host:port/database, with only "
                   "libpq's parameters after a ?");
    return options;
}

static const char *option_of(const PQconninfoOption *options, const char *keyword,
                             const char *fallback)
{
    for (; options->keyword; options++)
        if (text_equal(options->keyword, keyword) && options->val)
            return options->val;
    return fallback;
}

char *postgres_identity(const char *uri, struct error *err)
{
    AUTO(conninfo_free) PQconninfoOption *options = parse_uri(uri, err);
    return options ? mem_printf("postgresql://%s@%s:%s/%s", option_of(options, "user", ""),
                                option_of(options, "host", ""), option_of(options, "port", "5432"),
                                option_of(options, "dbname", ""))
                   : NULL;
}

static int fail(const struct postgres_connection *postgres, int code, const char *words,
                struct error *err)
{
    return error_set(err, code, "the SQL catalog %s: %.*s", postgres->connection.name,
                     (int)strcspn(words, "\n"), words);
}

/* Closing the connection rolls back whatever it had begun. `words` is NULL after a failed wait. */
static int hang_up(struct postgres_connection *postgres, int code, const char *words,
                   struct error *err)
{
    const struct error waited = *err;
    fail(postgres,
         words                  ? code
         : waited.code == EINTR ? EINTR
                                : EIO,
         words ? words : waited.message, err);
    libpq.PQfinish(TAKE(postgres->handle));
    return -1;
}

static void ignore_notice(void *context, const char *message)
{
    (void)context, (void)message;
}

static int connect_to_server(struct postgres_connection *postgres, struct error *err)
{
    int64_t deadline_ms = clock_monotonic_ms() + CONNECT_PATIENCE_MS;
    PGconn *handle = postgres->handle =
        libpq.PQconnectStartParams((const char *const *)postgres->keywords.items,
                                   (const char *const *)postgres->values.items, 0);
    PostgresPollingStatusType state =
        libpq.PQstatus(handle) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
    for (; state != PGRES_POLLING_OK; state = libpq.PQconnectPoll(handle)) {
        if (state == PGRES_POLLING_FAILED)
            return hang_up(postgres,
                           libpq.PQconnectionUsedPassword(handle) ||
                                   libpq.PQconnectionNeedsPassword(handle)
                               ? EACCES
                               : EIO,
                           libpq.PQerrorMessage(handle), err);
        if (socket_wait(libpq.PQsocket(handle), state == PGRES_POLLING_READING ? POLLIN : POLLOUT,
                        deadline_ms, err) < 0)
            return hang_up(postgres, 0, NULL, err);
    }
    libpq.PQsetNoticeProcessor(handle, ignore_notice, NULL);
    return 0;
}

static int code_of_state(const char *state)
{
    static const struct {
        const char *prefix;
        int code;
    } codes[] = {
        {"40001", EBUSY},  {"40P01", EBUSY},   {"55P03", EBUSY},
        {"42501", EACCES}, {"25006", EROFS},   {"53100", ENOSPC},
        {"22", EINVAL},    {"08", ECONNRESET}, {"57P", ECONNRESET},
    };
    for (size_t i = 0; state && i < COUNT_OF(codes); i++)
        if (text_starts_with(state, codes[i].prefix))
            return codes[i].code;
    return state ? EIO : ECONNRESET;
}

/* The one result of the statement that was sent. */
static PGresult *receive(struct postgres_connection *postgres, struct error *err)
{
    int64_t deadline_ms = clock_monotonic_ms() + ANSWER_PATIENCE_MS;
    AUTO(result_free) PGresult *first = NULL;
    for (;;) {
        while (libpq.PQisBusy(postgres->handle)) {
            bool is_ready =
                socket_wait(libpq.PQsocket(postgres->handle), POLLIN, deadline_ms, err) == 0;
            if (!is_ready || !libpq.PQconsumeInput(postgres->handle)) {
                hang_up(postgres, ECONNRESET,
                        is_ready ? libpq.PQerrorMessage(postgres->handle) : NULL, err);
                return NULL;
            }
        }
        PGresult *result = libpq.PQgetResult(postgres->handle);
        if (!result)
            return TAKE(first);
        libpq.PQclear(first);
        first = result;
    }
}

static int run_sql(struct postgres_connection *postgres, const char *sql, const char *const *values,
                   int count, struct strings *cells, struct error *err)
{
    static const Oid types[] = {TEXT_OID, TEXT_OID, TEXT_OID, TEXT_OID, TEXT_OID};
    AUTO(free) char *text = mem_strdup(sql);
    for (char *mark = text; (mark = strchr(mark, '?'));)
        *mark = '$';
    if (!postgres->handle && connect_to_server(postgres, err) < 0)
        return -1;
    if (!libpq.PQsendQueryParams(postgres->handle, text, count, types, values, NULL, NULL, 0))
        return hang_up(postgres, ECONNRESET, libpq.PQerrorMessage(postgres->handle), err);
    AUTO(result_free) PGresult *result = receive(postgres, err);
    if (!result)
        return -1;
    if (libpq.PQresultStatus(result) != PGRES_COMMAND_OK &&
        libpq.PQresultStatus(result) != PGRES_TUPLES_OK) {
        int code = code_of_state(libpq.PQresultErrorField(result, PG_DIAG_SQLSTATE));
        return (code == ECONNRESET
                    ? hang_up(postgres, code, libpq.PQresultErrorMessage(result), err)
                    : fail(postgres, code, libpq.PQresultErrorMessage(result), err));
    }
    for (int row = 0; row < libpq.PQntuples(result); row++)
        for (int column = 0; column < libpq.PQnfields(result); column++)
            strings_add(cells, libpq.PQgetvalue(result, row, column));
    return (int)strtol(libpq.PQcmdTuples(result), NULL, 10);
}

static int postgres_run(struct connection *connection, const struct statement *statement,
                        const char *catalog_name, struct strings *cells, struct error *err)
{
    struct postgres_connection *postgres = (struct postgres_connection *)connection;
    /* Java may add the column at any moment, and a statement that fails would end the transaction.
     */
    if (statement->typed_sql && !postgres->has_type_column) {
        SCOPED(strings_free) struct strings found = {0};
        if (run_sql(postgres, HAS_TYPE_COLUMN, NULL, 0, &found, err) < 0)
            return -1;
        postgres->has_type_column = found.count;
    }
    const char *sql =
        statement->typed_sql && postgres->has_type_column ? statement->typed_sql : statement->sql;
    const char *values[1 + COUNT_OF(statement->arguments)] = {catalog_name};
    for (size_t i = 0; i < COUNT_OF(statement->arguments); i++) {
        const char *value = values[i + 1] = statement->arguments[i];
        if (value && utf8_valid_prefix(slice_of(value)) < strlen(value))
            return fail(postgres, ENOENT, "a name must be UTF-8", err);
    }
    return run_sql(postgres, sql, values, strchr(sql, '?') ? COUNT_OF(values) : 0, cells, err);
}

static bool postgres_in_transaction(struct connection *connection)
{
    PGconn *handle = ((struct postgres_connection *)connection)->handle;
    return handle && libpq.PQtransactionStatus(handle) != PQTRANS_IDLE;
}

static void postgres_close(struct connection *connection)
{
    struct postgres_connection *postgres = (struct postgres_connection *)connection;
    if (postgres->handle)
        libpq.PQfinish(postgres->handle);
    strings_free(&postgres->keywords);
    strings_free(&postgres->values);
    free(connection->name);
    free(connection);
}
DEFINE_AUTO(postgres_close)

/* Of two values for one keyword, libpq takes the later. */
static int add_options(struct postgres_connection *postgres, const char *uri, struct error *err)
{
    AUTO(conninfo_free) PQconninfoOption *options = parse_uri(uri, err);
    for (const PQconninfoOption *option = options; option && option->keyword; option++) {
        if (option->val) {
            strings_add(&postgres->keywords, option->keyword);
            strings_add(&postgres->values, option->val);
        }
    }
    return options ? 0 : -1;
}

struct connection *postgres_connect(const char *settings_uri, const char *uri, bool read_only,
                                    struct error *err)
{
    struct postgres_connection *postgres = NEW(struct postgres_connection);
    AUTO(postgres_close) struct connection *connection = &postgres->connection;
    *connection = (struct connection){
        .run = postgres_run,
        .in_transaction = postgres_in_transaction,
        .close = postgres_close,
        .begin = "BEGIN",
        /* Unlike a file, a database is often shared with other programs' tables. */
        .list_tables = "SELECT relname::text FROM pg_class WHERE relname IN ('iceberg_tables', "
                       "'iceberg_namespace_properties') AND pg_table_is_visible(oid)",
        .name = postgres_identity(uri, err),
    };
    if (!connection->name ||
        add_options(postgres, "postgresql://?client_encoding=UTF8&fallback_application_name=bergfs",
                    err) < 0 ||
        (settings_uri && add_options(postgres, settings_uri, err) < 0) ||
        add_options(postgres, uri, err) < 0)
        return NULL;
    strings_add_owned(&postgres->keywords, NULL);
    strings_add_owned(&postgres->values, NULL);
    SCOPED(strings_free) struct strings cells = {0};
    if (run_sql(postgres, "SHOW transaction_read_only", NULL, 0, &cells, err) < 0)
        return NULL;
    connection->read_only = read_only || strings_contain(&cells, "on");
    return TAKE(connection);
}

#else

char *postgres_identity(const char *uri, struct error *err)
{
    (void)uri;
    error_fill(err, ENOTSUP, "this bergfs was built without libpq, so it cannot reach PostgreSQL");
    return NULL;
}

struct connection *postgres_connect(const char *settings_uri, const char *uri, bool read_only,
                                    struct error *err)
{
    (void)settings_uri, (void)read_only;
    postgres_identity(uri, err);
    return NULL;
}

#endif
