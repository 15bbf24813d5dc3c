#include "fs/commit/commit_name.h"

#include <strings.h>

static const char *const temporary_endings[] = {".tmp", ".part", NULL};
static const char *const row_endings[] = {".csv",     ".tsv", ".jsonl", ".ndjson",
                                          ".parquet", ".orc", ".avro",  NULL};
static const char *const packed_endings[] = {".gz", ".zst", NULL};

static const struct verb {
    const char *name;
    enum input_role role;
    enum row_action action;
    bool strict_only;
} verbs[] = {
    {"append", ROLE_ROWS, ROWS_APPEND, false},
    {"overwrite", ROLE_ROWS, ROWS_OVERWRITE, false},
    {"upsert", ROLE_ROWS, ROWS_UPSERT, false},
    {"delete", ROLE_ROWS, ROWS_DELETE, true},
    {"rollback", ROLE_ROLLBACK, ROWS_APPEND, false},
};

/* What people also try. */
static const char *const other_verbs[] = {"update", "merge", "replace", "truncate", "remove"};

static bool ends_with_any(const char *name, const char *const *endings)
{
    while (*endings && !text_ends_with(name, *endings))
        endings++;
    return *endings;
}

static const struct verb *find_verb(const char *name, bool strict)
{
    struct slice word = {name, strict ? strcspn(name, ".") : strlen(name)};
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (slice_is(word, verbs[i].name) && (strict || !verbs[i].strict_only))
            return &verbs[i];
    return NULL;
}

int commit_name_parse(const char *name, bool strict, struct input *out, struct error *err)
{
    out->role = ROLE_ROWS;
    out->action = ROWS_APPEND;
    out->since = NO_SNAPSHOT;
    if (text_starts_with(name, ONCE_PREFIX)) {
        if (utf8_valid_prefix(slice_of(name)) < strlen(name))
            return error_set(err, EINVAL, "a name under once/ is an id, so it must be UTF-8");
        return 0;
    }
    if (text_starts_with(name, "overwrite@")) {
        const char *id = strchr(name, '@') + 1;
        out->action = ROWS_OVERWRITE;
        if (!snapshot_id_parse(slice_of(id), &out->since) || out->since == NO_SNAPSHOT)
            return error_set(err, EINVAL, "'%s' after overwrite@ is not a snapshot id", id);
        return 0;
    }
    const struct verb *verb = find_verb(name, strict);
    bool is_json = text_ends_with(name, ".json");
    if (verb) {
        out->role = is_json && verb->role == ROLE_ROWS ? ROLE_UNDECIDED : verb->role;
        out->action = verb->action;
    } else if (!ends_with_any(name, row_endings)) {
        out->role = ROLE_UNDECIDED;
        if (strict && !is_json && !ends_with_any(name, packed_endings))
            return error_set(err, EPERM,
                             "'%s' means nothing here: use append, overwrite, upsert, delete, "
                             "rollback, a data file's name, or NAME.json for a document",
                             name);
    }
    return 0;
}

bool commit_name_depends_on_strictness(const char *name)
{
    struct input lax, strict;
    struct error err;
    return commit_name_parse(name, false, &lax, &err) == 0 &&
           (commit_name_parse(name, true, &strict, &err) < 0 || lax.role != strict.role ||
            lax.action != strict.action);
}

char *commit_name_warning(const char *name)
{
    size_t length = strcspn(name, ".@,:=");
    AUTO(free) char *word = mem_strndup(name, length);
    if (strcasecmp(word, "append") == 0)
        return name[length] && name[length] != '.'
                   ? mem_printf("the rows sent to '%s' were plainly appended; options go on the "
                                "directory, as in commit,branch=NAME/append",
                                name)
                   : NULL;
    bool is_verb = false;
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        is_verb |= strcasecmp(word, verbs[i].name) == 0;
    for (size_t i = 0; i < COUNT_OF(other_verbs); i++)
        is_verb |= strcasecmp(word, other_verbs[i]) == 0;
    return is_verb ? mem_printf("the rows sent to '%s' were appended, whatever that name suggests; "
                                "commit/help has the names that do something else",
                                name)
                   : NULL;
}

bool commit_name_is_temporary(const char *name)
{
    return name[0] == '.' || text_starts_with(name, "tmp_") ||
           ends_with_any(name, temporary_endings);
}
