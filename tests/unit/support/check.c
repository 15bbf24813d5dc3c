#include "tests/unit/support/check.h"

#include <stdlib.h>
#include <string.h>

void check_failed(const char *file, int line, const char *what, const char *message)
{
    print_error("%s: %s\n", what, message);
    _fail(file, line);
    abort();
}

void check_error(const char *file, int line, const struct error *err, int code, const char *words)
{
    if (err->code != code)
        check_failed(file, line, strerror(err->code), err->message);
    if (!strstr(err->message, words))
        check_failed(file, line, words, err->message);
}

uint64_t next_random(uint64_t *state)
{
    uint64_t mixed = *state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
}
