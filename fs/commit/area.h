/* The state behind one table's commit/, and what its kinds of node share. */
#ifndef BERGFS_FS_COMMIT_AREA_H
#define BERGFS_FS_COMMIT_AREA_H

#include "base/map.h"
#include "fs/commit/commit.h"
#include "fs/commit/commit_name.h"
#include "fs/commit/quota.h"
#include "fs/commit/results.h"
#include "fs/core/content.h"
#include "table_writer/ballast.h"
#include "table_writer/table_writer.h"

/* It lasts until commit_stop, since a table's results do. */
struct commit_area {
    struct commit_service *service;
    struct mounted_table *table;
    struct table_writer *writer;
    struct quota *quota; /* the mount's, as is the next */
    struct ballast *ballast;
    struct results *results;
    struct open_writers *open_writers;
    struct listed_ids *listed_ids;
    _Atomic int64_t journaled; /* counts the appends sent to the journal */

    size_t entered; /* see area_enter; these two are under the service's lock */
    bool is_paused;

    pthread_mutex_t unsettled_lock;
    VECTOR(struct job *) unsettled; /* only `settle` removes any */
    _Atomic int64_t unkept;         /* those among them whose input is still to be kept */
    struct background_job *settle;

    pthread_mutex_t staging_lock;   /* for every map of staged names */
    struct map staged, staged_once; /* in commit/ and in once/ */
    struct refusal *refusal;        /* of the last rename; under the staging lock */
};

/* Makes the table's area on first use. */
struct commit_area *area_of(struct mounted_table *table);

enum work { WORK_BEGINNING, WORK_FINISHING };

/*
 * Brackets whatever may run a transaction, so that commit_drain can wait for it. Once the mount is
 * ending nothing may begin, and once it has drained nothing may finish either: EROFS.
 */
int area_enter(struct commit_area *area, enum work work, struct error *err);
void area_leave(struct commit_area *area);
/* As area_enter, but EBUSY if any work is under way, and none begins until area_resume. */
int area_pause(struct commit_area *area, struct error *err);
void area_resume(struct commit_area *area);

/* If descriptors are scarce, has finished renderings and other tables' journals give some back. */
void area_free_descriptors(struct commit_area *area);

struct author {
    int64_t pid;
    const char *user; /* or NULL */
    pid_t thread;     /* whose terminal hears of the outcome, if it is `uid`'s; or 0 */
    uid_t uid;
};

/* The user's name lasts until commit_stop. */
struct author area_author(struct commit_area *area, const struct request *request);

/* Where an input was sent. Borrows its members. */
struct address {
    const char *name;           /* relative to commit/, and not temporary */
    const struct json *options; /* or NULL */
    bool strict;                /* how the name is read */
};

/* A directory that takes files: commit/, once/ or a staged one. */
struct place {
    struct commit_area *area;
    struct map *staged;
    const char *prefix;         /* of its names, relative to commit/; NULL in a staged directory */
    const struct json *options; /* of commit,OPTION/; NULL under plain commit/ */
};

/* False if the node is no such directory. */
bool place_of(struct node *directory, struct place *out);
/* The name relative to commit/, allocated. Fails for the names that commit/ itself has. */
char *place_transaction_name(const struct place *place, const char *name, struct error *err);
/* For such a name. It may load the table, whose property can make plain commit/ strict. */
struct address area_address(struct commit_area *area, const char *name, const struct json *options);
/* Accepts, and drops, the modes and times that `rsync -a` and `cp -a` give a directory. */
int place_setattr(struct node *node, const struct request *request, struct handle *handle,
                  int64_t size, struct error *err);

/* For `read` handlers. */
int reply_from_spool(const struct spool *spool, int64_t offset, size_t size,
                     struct read_reply *reply, struct error *err);

#endif
