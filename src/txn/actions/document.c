/* From what a writer sends to the steps of an intent. */
#include "base/file.h"
#include "base/limits.h"
#include "model/value_text.h"
#include "txn/actions/actions.h"

/* Steps that no document can name. */
static const struct action overwrite = {"overwrite", action_overwrite,
                                        .flags = ACTION_ON_BRANCH | ACTION_CREATES};
static const struct action delete_keys = {"delete", action_delete_keys, .flags = ACTION_ON_BRANCH};
static const struct action append_written = {"append", action_append_written,
                                             .flags = ACTION_ON_BRANCH};
static const struct action add_described = {"add-files", action_add_described,
                                            .flags = ACTION_ON_BRANCH};

static int refuse_key(const char *name, const struct key *keys, struct error *err)
{
    SCOPED(strings_free) struct strings known = {0};
    for (size_t i = 0; i < MOST_KEYS && keys[i].name; i++)
        strings_add(&known, keys[i].name);
    AUTO(free) char *list = strings_join(&known, ", ");
    return error_set(err, EINVAL, "unknown key %s; %s%s", excerpt_of(slice_of(name)).text,
                     known.count ? "the keys here are " : "there are no keys here", list);
}

static int check_value(const struct key *key, const struct json *value, struct error *err)
{
    if (!(key->kind & 1U << json_kind(value))) {
        SCOPED(strings_free) struct strings kinds = {0};
        for (enum json_kind kind = JSON_BOOL; kind <= JSON_OBJECT; kind++)
            if (key->kind & 1U << kind)
                strings_add(&kinds, json_kind_name(kind));
        AUTO(free) char *list = strings_join(&kinds, " or ");
        return error_set(err, EINVAL, "\"%s\" must be %s, not %s", key->name, list,
                         json_kind_name(json_kind(value)));
    }
    JSON_EACH (item, key->kind & KEY_OF_STRINGS ? value : NULL)
        if (!json_string(item))
            return error_set(err, EINVAL, "\"%s\" must hold strings, not %s", key->name,
                             json_kind_name(json_kind(item)));
    return 0;
}

int keys_check(const struct json *object, const struct key keys[MOST_KEYS], const char *also_known,
               struct error *err)
{
    if (json_kind(object) != JSON_OBJECT)
        return error_set(err, EINVAL, "expected an object, not %s",
                         json_kind_name(json_kind(object)));
    JSON_EACH (member, object) {
        size_t i = 0;
        while (i < MOST_KEYS && !text_equal(keys[i].name, json_key(member)))
            i++;
        if (i == MOST_KEYS && !text_equal(also_known, json_key(member)))
            return refuse_key(json_key(member), keys, err);
        if (i < MOST_KEYS && check_value(&keys[i], member, err) < 0)
            return -1;
    }
    for (size_t i = 0; i < MOST_KEYS; i++)
        if ((keys[i].kind & KEY_NEEDED) && !json_get(object, keys[i].name))
            return error_set(err, EINVAL, "\"%s\" is missing", keys[i].name);
    return 0;
}

static int check_action(const struct json *arguments, size_t number, struct error *err)
{
    const char *name = json_string(json_get(arguments, "action"));
    if (!name)
        return error_set(err, EINVAL, "action %zu must be an object whose \"action\" is a string",
                         number);
    const struct action *action = action_find(name);
    if (!action)
        return error_set(err, EINVAL, "action %zu: there is no action %s; commit/help lists them",
                         number, excerpt_of(slice_of(name)).text);
    if (keys_check(arguments, action->keys, "action", err) < 0)
        return error_wrap(err, "action %zu (%s)", number, name);
    JSON_EACH (row, json_get(arguments, "rows"))
        if (json_kind(row) != JSON_OBJECT)
            return error_set(err, EINVAL, "action %zu (%s): a row must be an object, not %s",
                             number, name, json_kind_name(json_kind(row)));
    return 0;
}

int document_check(const struct json *document, struct error *err)
{
    SCOPED(transaction_options_free) struct transaction_options options = {0};
    if (json_kind(document) != JSON_OBJECT)
        return error_set(err, EINVAL, "expected an object, not %s",
                         json_kind_name(json_kind(document)));
    if (transaction_options_add_document(&options, document, err) < 0 ||
        !json_need(document, "actions", JSON_ARRAY, err))
        return -1;
    size_t count = 0;
    JSON_EACH (action, json_get(document, "actions"))
        if (check_action(action, ++count, err) < 0)
            return -1;
    if (count > LIMIT_ACTIONS)
        return error_set(err, EFBIG, "more than the limit of %d actions", LIMIT_ACTIONS);
    return count ? 0 : error_set(err, EINVAL, "\"actions\" is empty");
}

struct spool *document_rows(const struct json *action, struct error *err)
{
    SCOPED(buffer_free) struct buffer text = {0};
    JSON_EACH (row, json_get(action, "rows")) {
        json_write(&text, row, JSON_COMPACT);
        buffer_add_char(&text, '\n');
    }
    AUTO(spool_unref) struct spool *spool = spool_new();
    if (text.size && spool_write(spool, 0, buffer_slice(&text), err) < 0)
        return NULL;
    return TAKE(spool);
}

/* Takes over the document. */
static int add_document(struct intent *intent, struct json *document, struct bad_row_keeper keeper,
                        struct error *err)
{
    VECTOR_PUSH(&intent->inputs, (struct input){.document = document});
    if (document_check(document, err) < 0 ||
        transaction_options_add_document(&intent->options, document, err) < 0)
        return -1;
    JSON_EACH (arguments, json_get(document, "actions")) {
        struct step step = {.action = action_find(json_string(json_get(arguments, "action"))),
                            .arguments = arguments};
        if (json_get(arguments, "rows")) {
            step.rows.spool = document_rows(arguments, err);
            if (!step.rows.spool)
                return -1;
            step.rows.name = mem_strdup(DOCUMENT_ROWS_NAME);
            step.rows.role = ROLE_DOCUMENT;
            step.rows.action = text_equal(step.action->name, "upsert") ? ROWS_UPSERT : ROWS_APPEND;
            step.rows.keeper = keeper;
        }
        VECTOR_PUSH(&intent->steps, step);
    }
    return 0;
}

static void add_rows(struct intent *intent, struct input *input)
{
    struct step step = {.action = &overwrite, .rows = *input};
    if (input->action == ROWS_DELETE)
        step.action = &delete_keys;
    else if (input->action != ROWS_OVERWRITE)
        step.action = action_find(row_action_name(input->action));
    step.rows.spool = spool_ref(input->spool);
    step.rows.name = input->name ? mem_strdup(path_base_name(input->name)) : NULL;
    input->ingest = NULL;
    VECTOR_PUSH(&intent->steps, step);
    VECTOR_PUSH(&intent->inputs, (struct input){.spool = spool_ref(input->spool)});
}

static int add_rollback(struct intent *intent, const struct spool *input, struct error *err)
{
    char text[LIMIT_ROLLBACK_BYTES];
    size_t size = MIN(spool_size(input), LIMIT_ROLLBACK_BYTES);
    if (spool_read(input, 0, text, size, err) < 0)
        return -1;
    struct slice line = slice_trim((struct slice){text, size});
    if (spool_size(input) > LIMIT_ROLLBACK_BYTES || memchr(line.data, '\n', line.size))
        return error_set(err, EINVAL, "rollback takes one line: a snapshot id, a ref or a time");
    struct json *document = rollback_document(line, err);
    return document ? add_document(intent, document, (struct bad_row_keeper){0}, err) : -1;
}

int intent_add_input(struct intent *intent, struct input *input, struct error *err)
{
    if (input->role == ROLE_DOCUMENT)
        return add_document(intent, json_copy(input->document), input->keeper, err);
    if (input->role == ROLE_ROLLBACK)
        return add_rollback(intent, input->spool, err);
    add_rows(intent, input);
    return 0;
}

void intent_add_files(struct intent *intent, const struct new_files *files,
                      const struct schema *schema, bool described)
{
    struct step step = {.action = described ? &add_described : &append_written};
    lent_files_attach(&step, files, schema);
    strings_add_all(&intent->lent_files, &files->written);
    VECTOR_PUSH(&intent->steps, step);
}

struct json *rollback_document(struct slice line, struct error *err)
{
    line = slice_trim(line);
    if (!line.size || line.size > LIMIT_NAME_BYTES || memchr(line.data, '\n', line.size) ||
        memchr(line.data, '\0', line.size) || utf8_valid_prefix(line) != line.size) {
        error_fill(err, EINVAL, "rollback takes one line: a snapshot id, a ref or a past time");
        return NULL;
    }
    AUTO(free) char *target = mem_strndup(line.data, line.size);
    struct json *document = json_new_object();
    struct json *action =
        json_push(json_set(document, "actions", json_new_array()), json_new_object());
    json_set_string(action, "action", "rollback");
    json_set_string(action, "snapshot", target);
    return document;
}
