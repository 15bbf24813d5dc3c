#include "catalog/open/open.h"

#include <strings.h>
#include <sys/stat.h>

#include "catalog/glue/glue.h"
#include "catalog/hive/hive.h"
#include "catalog/path/path.h"
#include "catalog/rest/rest.h"
#include "catalog/sql/sql.h"

#define NAMED_PREFIX "catalog:"

/* The first match counts. */
static const struct catalog_kind {
    const char *prefix;
    const char *type; /* in PyIceberg's settings */
    struct catalog *(*open)(const struct catalog_source *, struct error *);
} kinds[] = {
    {"sqlite:", "sql", sql_catalog_open},       {"sqlite+", "sql", sql_catalog_open},
    {"postgresql://", "sql", sql_catalog_open}, {"postgresql+", "sql", sql_catalog_open},
    {"postgres://", "sql", sql_catalog_open},   {"http://", "rest", rest_catalog_open},
    {"https://", "rest", rest_catalog_open},    {"thrift://", "hive", hive_catalog_open},
    {"glue:", "glue", glue_catalog_open},       {"", NULL, path_catalog_open},
};

static const struct catalog_kind *kind_of(const char *uri)
{
    const struct catalog_kind *kind = kinds;
    while (!text_starts_with(uri, kind->prefix))
        kind++;
    return kind;
}

/* A database's user and an Azure container stand before an @ too, and are no secrets. */
static bool shows_secret(const char *source)
{
    const char *authority = strstr(source, "://");
    if (!authority || text_starts_with(source, "file:") || text_starts_with(source, "sqlite"))
        return false;
    authority += strlen("://");
    size_t length = strcspn(authority, "/");
    const char *at = memchr(authority, '@', length);
    if (text_starts_with(source, "postgres") && strstr(authority, "password="))
        return true;
    if (at && (text_starts_with(source, "postgres") || text_starts_with(source, "abfs") ||
               text_starts_with(source, "wasb")))
        return memchr(authority, ':', (size_t)(at - authority));
    /* A password may hold a slash, so a colon before it counts as well. */
    return at || (memchr(authority, ':', length) && strchr(authority, '@'));
}

static struct catalog *open_named(const char *entry, const struct path_policy *policy,
                                  struct error *err)
{
    SCOPED(settings_free) struct settings settings;
    if (settings_load(&settings, entry, NULL, NULL, err) < 0)
        return NULL;
    const char *uri = settings_get(&settings, "uri"), *type = settings_get(&settings, "type");
    const struct catalog_kind *kind = kind_of(uri ? uri : "");
    if (kind->type && (!type || strcasecmp(type, kind->type) == 0))
        return kind->open(&(struct catalog_source){uri, entry, policy}, err);
    error_fill(err, ENOTSUP,
               "the catalog %s needs the type glue, or a `uri` of REST (http, https), Hive "
               "(thrift) or SQL (sqlite, postgresql) that fits its type; it has the type %s and %s",
               entry, type ? type : "unset", uri ? "another kind of `uri`" : "no `uri`");
    return NULL;
}

struct catalog *catalog_open(const char *source, const struct path_policy *policy,
                             struct error *err)
{
    struct stat status;
    const struct catalog_source direct = {source, NULL, policy};
    if (stat(source, &status) == 0 && S_ISDIR(status.st_mode))
        return path_catalog_open(&direct, err);
    if (text_starts_with(source, NAMED_PREFIX))
        return open_named(source + strlen(NAMED_PREFIX), policy, err);
    if (!shows_secret(source))
        return kind_of(source)->open(&direct, err);
    error_fill(err, EINVAL,
               "the source URL holds a user name or a password, which anyone could see: give "
               "secrets in the environment or a settings file");
    return NULL;
}
