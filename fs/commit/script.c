#include "fs/commit/script.h"

#include "fs/commit/script_protocol.h"

void script_free(struct script *script)
{
    result_line_unref(script->line);
    json_free(script->options);
    free(script->name);
    *script = (struct script){0};
}

bool script_knows(unsigned command)
{
    return command == SCRIPT_BEGIN || command == SCRIPT_NEXT_FILE || command == SCRIPT_COMMIT ||
           command == SCRIPT_CANCEL;
}

static int check_name(struct commit_area *area, const char *name, struct error *err)
{
    const char *prefix = text_starts_with(name, ONCE_PREFIX) ? ONCE_PREFIX : "";
    const char *base = name + strlen(prefix);
    if (!*base || strchr(base, '/') || commit_name_is_temporary(base))
        return error_set(err, EPERM, "'%.300s' names no transaction", name);
    AUTO(free)
    char *checked = place_transaction_name(&(struct place){area, .prefix = prefix}, base, err);
    return checked ? 0 : -1;
}

static int read_address(struct script *script, struct commit_area *area, const char *options,
                        struct address *out, struct error *err)
{
    SCOPED(transaction_options_free) struct transaction_options checked = {0};
    if (check_name(area, script->name, err) < 0 ||
        (*options && !(script->options = transaction_options_parse(options, err))) ||
        transaction_options_add(&checked, script->options, err) < 0)
        return -1;
    *out = area_address(area, script->name, script->options);
    /* No script of 1.0.0 comes this way, so `delete` may mean what it says. */
    out->strict |= commit_name_parse(script->name, true, &(struct input){0}, err) == 0;
    return 0;
}

static int begin(struct script *script, struct commit_area *area, struct submission *submission,
                 const struct script_message *message, struct error *err)
{
    if (script->line || submission_is_pending(submission) || submission_has_ended(submission))
        return error_set(err, EINVAL, "this transaction has begun already");
    script->name = mem_strdup(message->name);
    struct address address = {.name = script->name};
    int result = read_address(script, area, message->text, &address, err);
    script->line = submission_hold(submission, &address);
    if (result == 0)
        return submission_prepare(submission, err);
    submission_abandon(submission, err, false);
    return -1;
}

static int obey(struct script *script, struct commit_area *area, struct submission *submission,
                unsigned command, const struct script_message *message, struct error *err)
{
    if (command == SCRIPT_BEGIN)
        return begin(script, area, submission, message, err);
    if (!script->line)
        return error_set(err, EINVAL, "this transaction has not begun");
    if (command == SCRIPT_NEXT_FILE)
        return submission_next_file(submission, message->name, err);
    if (command == SCRIPT_COMMIT)
        return submission_close(submission, err);
    error_fill(err, ECANCELED, "%s", message->text);
    submission_abandon(submission, err, false);
    return 0;
}

int script_obey(struct script *script, struct commit_area *area, struct submission *submission,
                unsigned command, struct slice message, struct error *err)
{
    const struct script_message *fields = (const void *)message.data;
    if (message.size != sizeof(*fields) || !memchr(fields->name, 0, sizeof(fields->name)) ||
        !memchr(fields->text, 0, sizeof(fields->text)))
        return error_set(err, EINVAL, "the message is cut short");
    if (area_enter(area, WORK_FINISHING, err) < 0) {
        submission_abandon(submission, err, false);
        return -1;
    }
    int result = obey(script, area, submission, command, fields, err);
    area_leave(area);
    mounted_table_touch(area->table);
    return result;
}

void script_read(struct script *script, int64_t offset, size_t size, struct buffer *out)
{
    SCOPED(buffer_free) struct buffer line = {0};
    result_line_write(script->line, &line);
    if ((size_t)offset < line.size)
        buffer_add(out, line.data + offset, MIN(size, line.size - (size_t)offset));
}
