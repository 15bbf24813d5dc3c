#include "fs/commit/commit_name.h"

#include <fnmatch.h>

static const char *const temporary_patterns[] = {".*", "tmp_*", "*.tmp", "*.part"};

/* The first match counts. */
static const struct {
    const char *pattern;
    enum input_role role;
    enum row_action action;
} meanings[] = {
    {"append", ROLE_ROWS, ROWS_APPEND},         {"overwrite", ROLE_ROWS, ROWS_OVERWRITE},
    {"overwrite@*", ROLE_ROWS, ROWS_OVERWRITE}, {"upsert", ROLE_ROWS, ROWS_UPSERT},
    {"rollback", ROLE_ROLLBACK, ROWS_APPEND},   {ONCE_PREFIX "*", ROLE_ROWS, ROWS_APPEND},
    {"*.csv", ROLE_ROWS, ROWS_APPEND},          {"*.tsv", ROLE_ROWS, ROWS_APPEND},
    {"*.jsonl", ROLE_ROWS, ROWS_APPEND},        {"*.ndjson", ROLE_ROWS, ROWS_APPEND},
    {"*.parquet", ROLE_ROWS, ROWS_APPEND},
};

int commit_name_parse(const char *name, struct input *out, struct error *err)
{
    out->role = ROLE_UNDECIDED;
    out->action = ROWS_APPEND;
    out->since = NO_SNAPSHOT;
    for (size_t i = 0; i < COUNT_OF(meanings) && out->role == ROLE_UNDECIDED; i++) {
        if (fnmatch(meanings[i].pattern, name, 0) == 0) {
            out->role = meanings[i].role;
            out->action = meanings[i].action;
        }
    }
    if (text_starts_with(name, ONCE_PREFIX) && utf8_valid_prefix(slice_of(name)) < strlen(name))
        return error_set(err, EINVAL, "a name under once/ is an id, so it must be UTF-8");
    const char *at = out->action == ROWS_OVERWRITE ? strchr(name, '@') : NULL;
    if (at && (!snapshot_id_parse(slice_of(at + 1), &out->since) || out->since == NO_SNAPSHOT))
        return error_set(err, EINVAL, "'%s' after overwrite@ is not a snapshot id", at + 1);
    return 0;
}

bool commit_name_is_temporary(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(temporary_patterns); i++)
        if (fnmatch(temporary_patterns[i], name, 0) == 0)
            return true;
    return false;
}
