#include "table_writer/state_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/json.h"
#include "base/limits.h"
#include "base/log.h"

#define LAYOUT_VERSION "v1"
#define DESCRIPTION_FILE "table.json"
#define JOURNAL_FOLDER "journal"
#define CLOSING_POLL_MS 5

static char *source_directory(const char *state_dir, const char *source)
{
    return mem_printf("%s/" LAYOUT_VERSION "/%.32s", state_dir, sha256_of(slice_of(source)).text);
}

void state_folder_init(struct state_folder *state, const char *state_dir, const char *source,
                       const struct strings *name)
{
    *state = (struct state_folder){0};
    if (!state_dir)
        return;
    AUTO(json_free) struct json *description = json_new_object();
    json_set_string(description, "source", source);
    struct json *levels = json_set(description, "name", json_new_array());
    SCOPED(buffer_free) struct buffer key = {0};
    for (size_t i = 0; i < name->count; i++) {
        json_push(levels, json_new_string(name->items[i]));
        buffer_add(&key, name->items[i], strlen(name->items[i]) + 1);
    }
    AUTO(free) char *parent = source_directory(state_dir, source);
    state->directory = mem_printf("%s/%.32s", parent, sha256_of(buffer_slice(&key)).text);
    state->journal = path_join(state->directory, JOURNAL_FOLDER);
    state->failed = path_join(state->directory, "failed");
    state->description = json_to_text(description);
}

void state_folder_free(struct state_folder *state)
{
    free(state->directory);
    free(state->journal);
    free(state->failed);
    free(state->description);
}

int state_folder_create(const struct state_folder *state, struct error *err)
{
    if (!state->directory)
        return error_set(err, EACCES, "the mount has no state directory: give it -o state_dir=DIR");
    AUTO(free) char *path = path_join(state->directory, DESCRIPTION_FILE);
    if (access(path, F_OK) == 0)
        return 0;
    if (file_make_dirs(state->directory, 0700, err) < 0)
        return -1;
    return file_replace(path, slice_of(state->description), err);
}

bool state_folder_has_journal(const struct state_folder *state)
{
    return state->journal && access(state->journal, F_OK) == 0;
}

static int read_name(const char *directory, struct strings *name, struct error *err)
{
    AUTO(free) char *path = path_join(directory, DESCRIPTION_FILE);
    SCOPED(buffer_free) struct buffer text = {0};
    if (file_read_all(path, MIB, &text, err) < 0)
        return -1;
    AUTO(json_free) struct json *description = json_parse(buffer_slice(&text), err);
    const struct json *levels =
        description ? json_need(description, "name", JSON_ARRAY, err) : NULL;
    if (!levels)
        return error_wrap(err, "%s", path);
    JSON_EACH (level, levels) {
        if (!json_string(level))
            return error_set(err, EIO, "%s: a level of the name is not a string", path);
        strings_add(name, json_string(level));
    }
    return 0;
}

/* JSON cannot hold a name that is not UTF-8, and a folder may have been copied by hand. */
static int check_name(const char *state_dir, const char *source, const struct strings *name,
                      const char *directory, struct error *err)
{
    SCOPED(state_folder_free) struct state_folder state;
    state_folder_init(&state, state_dir, source, name);
    if (text_equal(state.directory, directory))
        return 0;
    return error_set(err, EIO, "its " DESCRIPTION_FILE " names another table");
}

void state_folder_each_journal(const char *state_dir, const char *source,
                               void (*visit)(void *context, const struct strings *name,
                                             const char *journal),
                               void *context)
{
    if (!state_dir)
        return;
    AUTO(free) char *parent = source_directory(state_dir, source);
    SCOPED(strings_free) struct strings folders = {0};
    struct error err;
    if (file_list_dir(parent, &folders, &err) < 0 && err.code != ENOENT && err.code != ENOTDIR)
        log_warning("cannot look for journals: %s", err.message);
    for (size_t i = 0; i < folders.count; i++) {
        AUTO(free) char *directory = path_join(parent, folders.items[i]);
        AUTO(free) char *journal = path_join(directory, JOURNAL_FOLDER);
        SCOPED(strings_free) struct strings name = {0};
        if (access(journal, F_OK) < 0)
            continue;
        if (read_name(directory, &name, &err) < 0 ||
            check_name(state_dir, source, &name, directory, &err) < 0)
            log_warning("cannot tell whose journal %s is: %s", journal, err.message);
        else
            visit(context, &name, journal);
    }
}

static int open_source_directory(const char *state_dir, const char *source)
{
    AUTO(free) char *path = state_dir ? source_directory(state_dir, source) : NULL;
    return path ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
}

int state_folder_announce_closing(const char *state_dir, const char *source)
{
    int fd = open_source_directory(state_dir, source);
    if (fd >= 0)
        flock(fd, LOCK_SH);
    return fd;
}

void state_folder_await_closings(const char *state_dir, const char *source, int64_t patience_ms)
{
    SCOPED(file_close) int fd = open_source_directory(state_dir, source);
    int64_t deadline_ms = clock_monotonic_ms() + patience_ms;
    while (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK &&
           clock_monotonic_ms() < deadline_ms)
        usleep(CLOSING_POLL_MS * 1000);
}
