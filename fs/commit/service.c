/* The life of a mount's commit side: recovery, the areas of its tables, and shutdown. */
#include "fs/commit/area.h"

#include <pwd.h>

#include "base/descriptors.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/lock.h"
#include "base/log.h"
#include "fs/commit/job.h"
#include "fs/commit/listed_ids.h"
#include "fs/commit/open_writers.h"
#include "fs/commit/staging.h"
#include "fs/render/cache.h"

#define SETTLE_RETRY_MS 2000
#define MOST_RESTED 2 /* journals, for each one that wakes */
#define PREDECESSOR_PATIENCE_MS 5000

enum service_phase { SERVICE_OPEN, SERVICE_DRAINING, SERVICE_DRAINED };

struct user {
    uid_t uid;
    char *name;
};

struct commit_service {
    struct writer_settings settings;
    struct quota quota;
    struct ballast *ballast;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t went_idle;
    enum service_phase phase;
    int closing_fd; /* tells the next mount to wait for this one */
    size_t busy;
    VECTOR(struct commit_area *) areas;
    size_t next_to_rest;
    VECTOR(struct user) users;
};

static void report_rejection(void *results, const char *name, const struct error *reason,
                             const char *entry)
{
    struct commit_result result = {.status = COMMIT_FAILED, .snapshot = NO_SNAPSHOT};
    result_line_end(results_begin(results, name, NULL, 0), &result, reason, entry);
}

struct commit_area *area_of(struct mounted_table *table)
{
    if (table->commits)
        return table->commits;
    for (struct mounted_table *at = table; at; at = mounted_parent(at))
        at->leads_to_commits = true;
    struct commit_service *service = table->mount->commits;
    HOLD(&service->lock);
    if (!table->commits) {
        struct commit_area *area = NEW(struct commit_area);
        area->service = service;
        area->table = table;
        area->quota = &service->quota;
        area->ballast = service->ballast;
        area->results = results_new();
        area->writer =
            table_writer_new(table->table, &service->settings, report_rejection, area->results);
        area->settle = background_job_new(job_settle_unknown, area, SETTLE_RETRY_MS);
        pthread_mutex_init(&area->unsettled_lock, NULL);
        area->listed_ids = listed_ids_new();
        area->open_writers = open_writers_new();
        pthread_mutex_init(&area->staging_lock, NULL);
        VECTOR_PUSH(&service->areas, area);
        table->commits = area;
    }
    return table->commits;
}

static void area_free(struct commit_area *area)
{
    staging_clear(area, &area->staged);
    staging_clear(area, &area->staged_once);
    background_job_cancel(area->settle);
    background_job_free(area->settle);
    area->settle = NULL;
    job_give_up_unknown(area);
    table_writer_free(area->writer);
    results_free(area->results);
    pthread_mutex_destroy(&area->unsettled_lock);
    listed_ids_free(area->listed_ids);
    open_writers_free(area->open_writers);
    pthread_mutex_destroy(&area->staging_lock);
    area->table->commits = NULL;
    free(area->refusal);
    free(area);
}

int area_enter(struct commit_area *area, enum work work, struct error *err)
{
    struct commit_service *service = area->service;
    HOLD(&service->lock);
    if (service->phase >= (work == WORK_BEGINNING ? SERVICE_DRAINING : SERVICE_DRAINED))
        return error_set(err, EROFS, "the mount ended before the writer had finished");
    if (area->is_paused && work == WORK_BEGINNING)
        return error_set(err, EBUSY, "the table is being renamed");
    area->entered++;
    service->busy++;
    return 0;
}

void area_leave(struct commit_area *area)
{
    struct commit_service *service = area->service;
    HOLD(&service->lock);
    area->entered--;
    if (!--service->busy)
        pthread_cond_broadcast(&service->went_idle);
}

static bool set_paused(struct commit_area *area, bool paused)
{
    HOLD(&area->service->lock);
    return area->is_paused = paused && area->entered == 1;
}

int area_pause(struct commit_area *area, struct error *err)
{
    if (area_enter(area, WORK_BEGINNING, err) < 0)
        return -1;
    if (set_paused(area, true))
        return 0;
    area_leave(area);
    return error_set(err, EBUSY, "a transaction is running in it");
}

void area_resume(struct commit_area *area)
{
    set_paused(area, false);
    area_leave(area);
}

/* In turn, so that as a rule it is the one that woke first. */
static struct journal *next_awake_journal(struct commit_service *service)
{
    HOLD(&service->lock);
    for (size_t left = service->areas.count; left; left--) {
        struct journal *journal =
            service->areas.items[service->next_to_rest++ % service->areas.count]->writer->journal;
        if (journal && journal_is_awake(journal))
            return journal;
    }
    return NULL;
}

void area_free_descriptors(struct commit_area *area)
{
    render_cache_free_descriptors();
    if (area->writer->journal && journal_is_awake(area->writer->journal))
        return;
    struct journal *journal;
    for (int rested = 0; rested < MOST_RESTED && descriptors_are_scarce() &&
                         (journal = next_awake_journal(area->service));
         rested++)
        journal_rest(journal);
}

static const char *known_user(struct commit_service *service, uid_t uid)
{
    HOLD(&service->lock);
    for (size_t i = 0; i < service->users.count; i++)
        if (service->users.items[i].uid == uid)
            return service->users.items[i].name;
    return NULL;
}

static const char *learn_user(struct commit_service *service, uid_t uid)
{
    struct passwd entry, *found = NULL;
    char strings[4096];
    getpwuid_r(uid, &entry, strings, sizeof(strings), &found);
    struct user user = {uid, found ? mem_strdup(found->pw_name) : mem_printf("%u", uid)};
    HOLD(&service->lock);
    VECTOR_PUSH(&service->users, user);
    return user.name;
}

struct author area_author(struct commit_area *area, const struct request *request)
{
    const char *user = known_user(area->service, request->uid);
    return (struct author){process_of_thread(request->pid),
                           user ? user : learn_user(area->service, request->uid), request->pid,
                           request->uid};
}

static void recover_table(void *context, const struct strings *name, const char *journal)
{
    struct mount *mount = context;
    if (!journal_directory_has_records(journal))
        return;
    struct mounted_table *table = mount_table(mount, name);
    struct error err;
    if (mount->options->read_only)
        log_warning("%s: rows wait in the journal %s; a mount that may write will publish them",
                    table->path, journal);
    else if (table_writer_recover(area_of(table)->writer, &err) < 0)
        log_failure(table->path, &err);
}

int commit_start(struct mount *mount, struct error *err)
{
    const struct options *options = mount->options;
    if (options->journal && !options->read_only && !options->state_dir)
        return error_set(err, EINVAL, "the journal needs a place: give -o state_dir=DIR");
    struct commit_service *service = NEW(struct commit_service);
    service->settings = (struct writer_settings){.state_dir = options->state_dir,
                                                 .journal = options->journal,
                                                 .timeout_ms = options->commit_timeout_ms,
                                                 .refresh_ms = options->refresh_ms,
                                                 .checkpoint_ms = options->checkpoint_ms,
                                                 .kept_bytes = LIMIT_FAILED_BYTES};
    quota_init(&service->quota);
    service->ballast = ballast_new(options->state_dir);
    pthread_mutex_init(&service->lock, NULL);
    pthread_cond_init(&service->went_idle, NULL);
    service->closing_fd = -1;
    mount->commits = service;
    mount->settle_commits = commit_settle;
    mount->commits_are_idle = commit_is_idle;
    state_folder_await_closings(options->state_dir, catalog_identity(mount->catalog),
                                PREDECESSOR_PATIENCE_MS);
    state_folder_each_journal(options->state_dir, catalog_identity(mount->catalog), recover_table,
                              mount);
    return 0;
}

void commit_drain(struct mount *mount)
{
    struct commit_service *service = mount->commits;
    HOLD(&service->lock);
    if (service->phase == SERVICE_OPEN) {
        service->phase = SERVICE_DRAINING;
        if (service->settings.journal)
            service->closing_fd = state_folder_announce_closing(service->settings.state_dir,
                                                                catalog_identity(mount->catalog));
    }
    for (size_t i = 0; i < service->areas.count; i++) {
        struct open_writers *open_writers = service->areas.items[i]->open_writers;
        pthread_mutex_unlock(&service->lock);
        open_writers_await_closes(open_writers);
        pthread_mutex_lock(&service->lock);
    }
    while (service->busy)
        pthread_cond_wait(&service->went_idle, &service->lock);
    service->phase = SERVICE_DRAINED;
}

void commit_stop(struct mount *mount)
{
    struct commit_service *service = TAKE(mount->commits);
    if (!service)
        return;
    for (size_t i = 0; i < service->areas.count; i++)
        area_free(service->areas.items[i]);
    ballast_free(service->ballast);
    file_close(&service->closing_fd);
    for (size_t i = 0; i < service->users.count; i++)
        free(service->users.items[i].name);
    free(service->areas.items);
    free(service->users.items);
    pthread_mutex_destroy(&service->lock);
    pthread_cond_destroy(&service->went_idle);
    free(service);
}

void commit_settle(struct mounted_table *table)
{
    struct commit_area *area = table->commits;
    if (!area)
        return;
    open_writers_await_closes(area->open_writers);
    if (area->writer->journal)
        journal_checkpoint_for_read(area->writer->journal);
}

int commit_make_tag(struct mounted_table *table, const struct request *request, const char *name,
                    snapshot_id snapshot, struct error *err)
{
    AUTO(json_free) struct json *document = json_new_object();
    struct json *action =
        json_push(json_set(document, "actions", json_new_array()), json_new_object());
    json_set_string(action, "action", "set-ref");
    json_set_string(action, "name", name);
    json_set_string(action, "type", "tag");
    json_set(action, "snapshot", snapshot_id_to_json(snapshot));
    json_set(action, "replace", json_new_bool(false));

    struct commit_area *area = area_of(table);
    struct author author = area_author(area, request);
    AUTO(free) char *shown = mem_printf("refs/%s", name);
    if (area_enter(area, WORK_BEGINNING, err) < 0)
        return -1;
    int result = job_run_document(area, shown, document, &author, err);
    area_leave(area);
    return result;
}

bool commit_is_idle(struct mounted_table *table)
{
    struct commit_area *area = table->commits;
    if (!area)
        return true;
    if (!open_writers_is_empty(area->open_writers) || job_any_unknown(area) ||
        table_writer_has_records(area->writer))
        return false;
    HOLD(&area->staging_lock);
    return !area->staged.count && !area->staged_once.count;
}
