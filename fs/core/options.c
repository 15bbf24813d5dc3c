#include "fs/core/options.h"

#include <getopt.h>
#include <math.h>
#include <pwd.h>
#include <unistd.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/moment.h"
#include "store/location.h"
#include "store/open/open.h"

#define LONGEST_SECONDS 1e9

struct option_row {
    const char *name;
    const char *value_name; /* NULL for a flag */
    int (*parse)(void *field, const char *value, struct error *err);
    size_t offset;
    const char *help; /* NULL for one of libfuse's */
};

static int parse_flag(void *field, const char *value, struct error *err)
{
    (void)value, (void)err;
    *(bool *)field = true;
    return 0;
}

static int parse_flag_off(void *field, const char *value, struct error *err)
{
    (void)value, (void)err;
    *(bool *)field = false;
    return 0;
}

static int parse_text(void *field, const char *value, struct error *err)
{
    (void)err;
    free(*(char **)field);
    *(char **)field = mem_strdup(value);
    return 0;
}

/* The daemon leaves the directory that it was started in. */
static char *absolute_path(const char *path)
{
    AUTO(free) char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);
    AUTO(free) char *whole = here ? path_join(here, path) : mem_strdup(path);
    return location_normalise(whole);
}

static int parse_directory(void *field, const char *value, struct error *err)
{
    if (value[0] == '~') /* No shell expands it after a comma, and not all do after `=`. */
        return error_set(err, EINVAL, "~ is not expanded here; write $HOME");
    AUTO(free) char *path = absolute_path(value);
    return parse_text(field, path, err);
}

static int parse_prefix(void *field, const char *value, struct error *err)
{
    char *prefix = location_normalise(value);
    strings_add_owned(field, prefix);
    if (!location_is_local(prefix) && !store_knows_remote(prefix))
        return error_set(err, EINVAL,
                         "expected an absolute path or a URL such as s3://bucket/prefix");
    return 0;
}

static int parse_seconds(void *field, const char *value, struct error *err)
{
    char *end;
    double seconds = strtod(value, &end);
    if (*end || value[strspn(value, "0123456789.")] || seconds > LONGEST_SECONDS)
        return error_set(err, EINVAL, "expected seconds, such as 5 or 0.25");
    *(int64_t *)field = (int64_t)ceil(seconds * 1000);
    return 0;
}

static int parse_size(void *field, const char *value, struct error *err)
{
    static const char *const units[][3] = {
        {"", "B", "B"},     {"K", "KB", "KiB"}, {"M", "MB", "MiB"},
        {"G", "GB", "GiB"}, {"T", "TB", "TiB"},
    };
    struct slice digits = {value, strspn(value, "0123456789")};
    int64_t count;
    if (slice_to_int64(digits, &count))
        for (size_t power = 0; power < COUNT_OF(units); power++)
            for (size_t i = 0; i < COUNT_OF(units[0]); i++)
                if (strcasecmp(value + digits.size, units[power][i]) == 0 &&
                    !__builtin_mul_overflow(count, (int64_t)1 << 10 * power, (int64_t *)field))
                    return 0;
    return error_set(err, EINVAL, "expected a size, such as 512M or 20G");
}

static int parse_number(void *field, const char *value, struct error *err)
{
    int64_t *number = field;
    if (!slice_to_int64(slice_of(value), number) || *number < 0 || *number >= UINT32_MAX)
        return error_set(err, EINVAL, "expected a number");
    return 0;
}

static int parse_umask(void *field, const char *value, struct error *err)
{
    *(int64_t *)field = strtol(value, NULL, 8);
    if (value[strspn(value, "01234567")] || *(int64_t *)field > 0777)
        return error_set(err, EINVAL, "expected octal digits, such as 022");
    return 0;
}

static int parse_size_rule(void *field, const char *value, struct error *err)
{
    static const char *const uses[] = {
        [SIZE_IGNORED] = ":stream", [SIZE_LISTED] = ":list", [SIZE_ACTED_ON] = ":exact"};
    const char *colon = strrchr(value, ':');
    for (enum size_use use = SIZE_IGNORED; use <= SIZE_ACTED_ON; use++) {
        if (colon != value && text_equal(colon, uses[use]) && !strchr(value, '/')) {
            VECTOR_PUSH((struct size_rules *)field,
                        (struct size_rule){mem_strndup(value, (size_t)(colon - value)), use});
            return 0;
        }
    }
    return error_set(err, EINVAL, "expected a program's name, and then :stream, :list or :exact");
}

#define AT(field) offsetof(struct options, field)

static const struct option_row rows[] = {
    {"table", "NS.NAME", parse_text, AT(table), "mount one table of a warehouse or catalog"},
    {"snapshot", "ID", parse_text, AT(snapshot), "pin a table to a snapshot"},
    {"ref", "NAME", parse_text, AT(ref), "pin every table to a branch or tag"},
    {"at", "TIME", parse_text, AT(at), "pin every table to a time"},
    {"digest", "HEX", parse_text, AT(digest), "pin, and fail unless current/digest is this"},
    {"ro", NULL, parse_flag, AT(read_only), "mount read-only"},
    {"exact_sizes", NULL, parse_flag, AT(exact_sizes), "render a file to tell its size"},
    {"sizes", "PROGRAM:KIND", parse_size_rule, AT(size_rules),
     "which sizes it gets: stream, list or exact; repeatable"},
    {"csv_guard", NULL, parse_flag, AT(csv_guard),
     "put ' before CSV text that looks like a formula"},
    {"refresh", "SECONDS", parse_seconds, AT(refresh_ms),
     "how long another writer's commit may stay unseen (1)"},
    {"commit_timeout", "SECONDS", parse_seconds, AT(commit_timeout_ms),
     "how long a transaction keeps retrying (60)"},
    {"journal", NULL, parse_flag, AT(journal), "append to a local log, and publish at checkpoints"},
    {"checkpoint", "SECONDS", parse_seconds, AT(checkpoint_ms), "time between checkpoints (5)"},
    {"state_dir", "DIR", parse_directory, AT(state_dir),
     "journals and kept inputs ($XDG_STATE_HOME/bergfs)"},
    {"cache_dir", "DIR", parse_directory, AT(cache_dir),
     "remote and rendered files ($XDG_CACHE_HOME/bergfs)"},
    {"cache_size", "SIZE", parse_size, AT(cache_bytes), "disk space for those (16G)"},
    {"memory", "SIZE", parse_size, AT(memory_bytes),
     "memory for idle metadata, and for renderings (256M)"},
    {"allow_prefix", "PREFIX", parse_prefix, AT(allowed_prefixes),
     "also follow recorded paths under PREFIX; repeatable"},
    {"uid", "N", parse_number, AT(uid), "the owner of every file (the mounting user)"},
    {"gid", "N", parse_number, AT(gid), "the group of every file"},
    {"umask", "OCTAL", parse_umask, AT(umask), "permissions to withhold (022)"},
    {"syslog", NULL, parse_flag, AT(syslog), "log to syslog also with -f"},
    {"quiet", NULL, parse_flag, AT(quiet), "write no cause of a failure to a caller's terminal"},
    {"no_passthrough", NULL, parse_flag, AT(no_passthrough), "read local files through the daemon"},
    {"no_pruning", NULL, parse_flag, AT(no_pruning), "believe no statistics; test every row"},
    {"rw", NULL, parse_flag_off, AT(read_only), NULL},
    {"noatime", NULL, parse_flag, AT(no_atime), NULL},
    {"atime", NULL, parse_flag_off, AT(no_atime), NULL}, /* which libfuse 3.17 refuses */
    {"clone_fd", NULL, parse_flag, AT(clone_fd), NULL},
    {"max_threads", "N", parse_number, AT(max_threads), NULL},
    {"max_idle_threads", "N", parse_number, AT(max_idle_threads), NULL},
    {"max_read", "N", parse_number, AT(max_read), NULL},
};

/* In these two lists, a name that ends in `=` or `-` is a prefix. */
static const char *const for_libfuse[] = {
    "allow_other", "allow_root", "auto_unmount", "default_permissions",
    "debug",       "suid",       "nosuid",       "dev",
    "nodev",       "exec",       "noexec",       "async",
    "sync",        "dirsync",    "fsname=",      "subtype=",
    "context=",    "fscontext=", "defcontext=",  "rootcontext=",
    NULL,
};

/* mount(8) has acted on these, or they mean nothing here. */
static const char *const ignored[] = {
    "defaults",   "auto",     "noauto",     "user",       "user=",       "nouser",
    "users",      "owner",    "group",      "_netdev",    "nofail",      "comment=",
    "x-",         "X-",       "relatime",   "norelatime", "strictatime", "diratime",
    "nodiratime", "lazytime", "nolazytime", "nonempty",   NULL,
};

static bool is_among(const char *option, const char *const *names)
{
    for (; *names; names++) {
        bool is_prefix = text_ends_with(*names, "=") || text_ends_with(*names, "-");
        if (is_prefix ? text_starts_with(option, *names) : text_equal(option, *names))
            return true;
    }
    return false;
}

static int apply_row(struct options *options, const struct option_row *row, const char *value,
                     struct error *err)
{
    if (!row->value_name && value)
        return error_set(err, EINVAL, "option %s takes no value", row->name);
    if (row->value_name && (!value || !*value))
        return error_set(err, EINVAL, "option %s needs a value: %s=%s", row->name, row->name,
                         row->value_name);
    if (row->parse((char *)options + row->offset, value, err) < 0)
        return error_wrap(err, "option %s=%s", row->name, value);
    return 0;
}

static int apply_option(struct options *options, const char *option, struct error *err)
{
    struct slice name = {option, strcspn(option, "=")};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (slice_is(name, rows[i].name))
            return apply_row(options, &rows[i], option[name.size] ? option + name.size + 1 : NULL,
                             err);
    if (is_among(option, for_libfuse))
        strings_add(&options->fuse, option);
    else if (!is_among(option, ignored)) /* Its value may be a secret, so that is not shown. */
        return error_set(err, EINVAL, "unknown option %.*s", SLICE_ARGS(name));
    return 0;
}

/* Commas separate options; a backslash takes the next character as it is. */
static int apply_options(struct options *options, const char *list, struct error *err)
{
    SCOPED(buffer_free) struct buffer option = {0};
    for (const char *at = list;; at++) {
        if (*at == '\\' && at[1]) {
            buffer_add_char(&option, *++at);
        } else if (*at && *at != ',') {
            buffer_add_char(&option, *at);
        } else {
            if (option.size && apply_option(options, buffer_text(&option), err) < 0)
                return -1;
            if (!*at)
                return 0;
            option.size = 0;
        }
    }
}

static char *default_directory(const char *variable, const char *below_home)
{
    const char *base = getenv(variable), *home = getenv("HOME");
    if (base && base[0] == '/')
        return path_join(base, "bergfs");
    if (home && home[0] == '/')
        return mem_printf("%s/%s/bergfs", home, below_home);
    /* mount(8) and systemd start a helper with no home. */
    const struct passwd *user = getpwuid(geteuid());
    return user ? mem_printf("%s/%s/bergfs", user->pw_dir, below_home) : NULL;
}

static int derive_settings(struct options *options, struct error *err)
{
    if (!!options->snapshot + !!options->ref + !!options->at > 1)
        return error_set(err, EINVAL, "give only one of snapshot=, ref= and at=");
    if (options->at && time_parse(slice_of(options->at), clock_now_ms(), &options->at_ms, err) < 0)
        return error_wrap(err, "option at");
    if (options->max_threads < 2)
        return error_set(err, EINVAL, "option max_threads must be at least 2");
    options->pinned = options->snapshot || options->ref || options->at || options->digest;
    options->read_only |= options->pinned || text_ends_with(options->source, ".metadata.json");
    options->shared = strings_contain(&options->fuse, "allow_other") ||
                      strings_contain(&options->fuse, "allow_root");
    if (!options->state_dir)
        options->state_dir = default_directory("XDG_STATE_HOME", ".local/state");
    if (!options->cache_dir)
        options->cache_dir = default_directory("XDG_CACHE_HOME", ".cache");
    return 0;
}

static int apply_flag(struct options *options, int flag, const char *word, struct error *err)
{
    switch (flag) {
    case 'o':
        return apply_options(options, optarg, err);
    case 'd':
        options->foreground = true;
        return apply_option(options, "debug", err);
    case 'f':
        return parse_flag(&options->foreground, NULL, err);
    case 'h':
        return parse_flag(&options->show_help, NULL, err);
    case 'V':
        return parse_flag(&options->show_version, NULL, err);
    case ':':
        return error_set(err, EINVAL, "-o needs a list of options");
    default:
        if (optopt)
            return error_set(err, EINVAL, "unknown flag -%c", optopt);
        return error_set(err, EINVAL, "unknown flag %.*s", (int)strcspn(word, "="), word);
    }
}

int options_parse(struct options *options, int argc, char **argv, struct error *err)
{
    static const struct option long_flags[] = {
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {"foreground", no_argument, NULL, 'f'},
        {0},
    };
    *options = (struct options){
        .max_threads = LIMIT_OPEN_TRANSACTIONS + 256, /* each may block in its commit */
        .max_idle_threads = 32,
        .commit_timeout_ms = 60000,
        .refresh_ms = 1000,
        .checkpoint_ms = 5000,
        .cache_bytes = 16 * GIB,
        .memory_bytes = 256 * MIB,
        .uid = getuid(),
        .gid = getgid(),
        .umask = 022,
    };
    /* The leading dash keeps the order, whatever POSIXLY_CORRECT says: mount(8) puts -o last. */
    SCOPED(strings_free) struct strings words = {0};
    for (int flag; (flag = getopt_long(argc, argv, "-:o:dfhV", long_flags, NULL)) != -1;) {
        if (flag == 1)
            strings_add(&words, optarg);
        else if (apply_flag(options, flag, argv[optind - 1], err) < 0)
            return -1;
    }
    while (optind < argc)
        strings_add(&words, argv[optind++]);
    if (options->show_help || options->show_version)
        return 0;
    if (words.count != 2 || !words.items[0][0] || !words.items[1][0])
        return error_set(err, EINVAL, "expected a source and a mount point");
    options->source = mem_strdup(words.items[0]);
    options->mount_point = mem_strdup(words.items[1]);
    return derive_settings(options, err);
}

void options_free(struct options *options)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].parse == parse_text || rows[i].parse == parse_directory)
            free(*(char **)((char *)options + rows[i].offset));
    free(options->source);
    free(options->mount_point);
    strings_free(&options->fuse);
    strings_free(&options->allowed_prefixes);
    for (size_t i = 0; i < options->size_rules.count; i++)
        free(options->size_rules.items[i].program);
    free(options->size_rules.items);
}

void options_print_help(FILE *out)
{
    fputs("Usage: bergfs [-f] [-o OPTION,...] SOURCE MOUNTPOINT\n"
          "Mounts Apache Iceberg tables as directories. `fusermount3 -u MOUNTPOINT` unmounts.\n"
          "\n"
          "SOURCE is a table or a warehouse (a directory, s3://, gs:// or abfss://), one\n"
          "*.metadata.json file, or a catalog: sqlite:FILE, postgresql://..., glue:,\n"
          "thrift://HOST:PORT, a REST catalog's URL, or catalog:NAME from .pyiceberg.yaml.\n"
          "\n"
          "  -f, --foreground        stay in the foreground and log to standard error\n"
          "  -d                      the same, and trace FUSE requests\n"
          "  -h, --help              show this text\n"
          "  -V, --version           show the version\n"
          "\n"
          "Options:\n",
          out);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct option_row *row = &rows[i];
        if (!row->help)
            continue;
        int width = fprintf(out, "  %s%s%s", row->name, row->value_name ? "=" : "",
                            row->value_name ? row->value_name : "");
        fprintf(out, "%*s%s\n", 26 - width, "", row->help);
    }
    fputs("and those of libfuse and mount(8), such as allow_other and auto_unmount.\n"
          "See bergfs(1).\n",
          out);
}
