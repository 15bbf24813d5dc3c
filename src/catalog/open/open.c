#include "catalog/open/open.h"

#include "catalog/path/path.h"
#include "catalog/rest/rest.h"
#include "catalog/sql/sql.h"

static const struct {
    const char *prefix;
    struct catalog *(*open)(const char *source, const struct path_policy *, struct error *);
} kinds[] = {
    {"sqlite:", sql_catalog_open},
    {"http://", rest_catalog_open},
    {"https://", rest_catalog_open},
    {"", path_catalog_open},
};

static bool has_user_info(const char *source)
{
    const char *authority = strstr(source, "://");
    if (!authority || text_starts_with(source, "file:") || text_starts_with(source, "sqlite:"))
        return false;
    /* A password may hold a slash, so a colon before it counts as well. */
    authority += strlen("://");
    size_t length = strcspn(authority, "/");
    return memchr(authority, '@', length) ||
           (memchr(authority, ':', length) && strchr(authority, '@'));
}

struct catalog *catalog_open(const char *source, const struct path_policy *policy,
                             struct error *err)
{
    if (has_user_info(source)) {
        error_fill(err, EINVAL,
                   "the source URL holds a user name or a password, which anyone could see: give "
                   "secrets in the environment or a settings file");
        return NULL;
    }
    size_t kind = 0;
    while (!text_starts_with(source, kinds[kind].prefix))
        kind++;
    return kinds[kind].open(source, policy, err);
}
