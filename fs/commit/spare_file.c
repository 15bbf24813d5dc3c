#include "fs/commit/spare_file.h"

#include "base/lock.h"
#include "fs/proc/program.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for the two below */
static struct node *spare;
static pid_t closer;

void spare_file_offer(struct node *file, pid_t thread)
{
    HOLD(&lock);
    spare = file;
    closer = thread;
}

void spare_file_withdraw(const struct node *file)
{
    HOLD(&lock);
    if (spare == file)
        spare = NULL;
}

static struct node *take_offer(const struct node *directory, const char *name, pid_t thread)
{
    HOLD(&lock);
    if (!spare || closer != thread || spare->parent != directory || !text_equal(spare->name, name))
        return NULL;
    return node_try_ref(TAKE(spare));
}

/*
 * The kernel refuses O_EXCL, mkdir and the like by itself if the name has an inode. These shells
 * try none of them but O_EXCL, and that only after a stat, which uses up the offer.
 */
static bool never_creates_unasked(pid_t thread)
{
    struct program_name program = program_of(thread);
    return text_equal(program.text, "bash") || text_equal(program.text, "dash");
}

struct node *spare_file_take(const struct node *directory, const char *name, pid_t thread)
{
    AUTO(node_unref) struct node *file = take_offer(directory, name, thread);
    if (!file || !never_creates_unasked(thread))
        return NULL;
    file->is_provisional = true;
    return TAKE(file);
}
