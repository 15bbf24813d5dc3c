/* The files that another process has open. */
#include "fs/proc/process.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "fs/proc/proc_file.h"

static struct reused_file reused_descriptors = REUSED_FILE("fd");
/* What a shell has open around a redirection: the standard three, saved copies, and its script. */
static struct reused_file reused_links[] = {REUSED_FILE("fd/0"),  REUSED_FILE("fd/1"),
                                            REUSED_FILE("fd/2"),  REUSED_FILE("fd/10"),
                                            REUSED_FILE("fd/11"), REUSED_FILE("fd/255")};

ssize_t process_read_standard_error(pid_t thread, char *path, size_t room)
{
    return reused_read_link(&reused_links[STDERR_FILENO], thread, path, room);
}

/* For one file, or with `found` for all. */
struct search {
    const struct held_file *file;
    struct inode_list *found;
    pid_t repeated;      /* the thread, if the last search was of it too */
    unsigned links_read; /* a bit for each of `reused_links` */
};

static ssize_t read_link(int directory, const char *number, struct search *search,
                         char path[static PATH_MAX])
{
    for (size_t i = 0; search->repeated && i < COUNT_OF(reused_links); i++) {
        if (text_equal(path_base_name(reused_links[i].name), number)) {
            search->links_read |= 1U << i;
            return reused_read_link(&reused_links[i], search->repeated, path, PATH_MAX);
        }
    }
    return readlinkat(directory, number, path, PATH_MAX);
}

static bool may_be_wanted(const struct search *search, struct slice path)
{
    if (search->file)
        return memmem(path.data, path.size, search->file->name, strlen(search->file->name));
    return path.data[0] == '/' && !slice_is(path, "/dev/null") &&
           !slice_starts_with(path, SLICE("/dev/pts/"));
}

/* The link is far cheaper to read than fdinfo, and rules out most other files. */
static enum holding examine_descriptor(int directory, const char *number, struct search *search)
{
    char path[PATH_MAX];
    ssize_t size = read_link(directory, number, search, path);
    if (size > 0 && !may_be_wanted(search, (struct slice){path, size}))
        return HOLDING_NO;
    snprintf(path, sizeof(path), "../fdinfo/%s", number);
    struct proc_text info;
    errno = ENOENT;
    if (!proc_read_at(directory, path, &info) && errno != ENOENT)
        return HOLDING_UNKNOWN;
    uint64_t inode = proc_number_after(&info, "\nino:");
    if (search->file)
        return inode == search->file->inode ? HOLDING_YES : HOLDING_NO;
    if (search->found)
        VECTOR_PUSH(&search->found->inodes, inode);
    return HOLDING_NO;
}

static enum holding search_directory(int directory, struct search *search)
{
    if (directory < 0 || lseek(directory, 0, SEEK_SET) < 0)
        return HOLDING_UNKNOWN;
    /* On a 64-bit machine the C library's entry is the kernel's. */
    _Alignas(struct dirent) char entries[4096];
    for (ssize_t size;
         (size = syscall(SYS_getdents64, directory, entries, sizeof(entries))) != 0;) {
        if (size < 0)
            return HOLDING_UNKNOWN;
        const struct dirent *entry;
        for (ssize_t at = 0; at < size; at += entry->d_reclen) {
            entry = (const void *)(entries + at);
            if (entry->d_name[0] == '.')
                continue;
            enum holding holding = examine_descriptor(directory, entry->d_name, search);
            if (holding != HOLDING_NO)
                return holding;
        }
    }
    return HOLDING_NO;
}

static enum holding search_process(pid_t thread, struct search *search)
{
    int directory = reused_take(&reused_descriptors, thread);
    search->repeated = directory < 0 ? 0 : thread;
    enum holding holding = search_directory(directory, search);
    if (holding == HOLDING_UNKNOWN) {
        file_close(&directory);
        directory = proc_open(thread, reused_descriptors.name);
        if (directory < 0 && errno == EACCES) /* the right to trace opens only this one */
            directory = proc_open(thread, "fdinfo");
        holding = search_directory(directory, search);
    }
    reused_put_back(&reused_descriptors, thread, directory);
    if (holding == HOLDING_UNKNOWN &&
        (process_phase(thread) == PROCESS_EXITING || (kill(thread, 0) < 0 && errno == ESRCH)))
        return HOLDING_NO;
    return holding;
}

enum holding process_holds(pid_t thread, const struct held_file *file)
{
    return search_process(thread, &(struct search){.file = file});
}

/* Since Linux 6.2 it is the size of the directory. 0 if it cannot be told. */
static off_t count_descriptors(pid_t thread)
{
    int directory = reused_take(&reused_descriptors, thread);
    struct stat status;
    off_t count = directory >= 0 && fstat(directory, &status) == 0 ? status.st_size : 0;
    reused_put_back(&reused_descriptors, thread, directory);
    return count;
}

/* Whether these of `reused_links` are all that it has open, and none can be the file. */
static bool has_only_others(pid_t thread, unsigned links, const struct search *search)
{
    if (!links || count_descriptors(thread) != __builtin_popcount(links))
        return false;
    for (; links; links &= links - 1) {
        char path[PATH_MAX];
        ssize_t size =
            reused_read_link(&reused_links[__builtin_ctz(links)], thread, path, sizeof(path));
        if (size <= 0 || may_be_wanted(search, (struct slice){path, size}))
            return false;
    }
    return true;
}

enum holding process_at_rest_holds(pid_t process, const struct held_file *file)
{
    static atomic_uint likely_links;
    struct search search = {.file = file};
    if (has_only_others(process, likely_links, &search))
        return HOLDING_NO;
    enum holding holding = search_process(process, &search);
    if (holding == HOLDING_NO)
        likely_links = search.links_read;
    return holding;
}

bool process_list_files(pid_t process, struct inode_list *out)
{
    return search_process(process, &(struct search){.found = out}) != HOLDING_UNKNOWN;
}
