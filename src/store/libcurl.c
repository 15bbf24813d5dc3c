#include "store/libcurl.h"

#include <pthread.h>

struct libcurl libcurl;

static void start_libcurl(void)
{
    libcurl.curl_global_init(CURL_GLOBAL_DEFAULT);
}

int libcurl_load(struct error *err)
{
    static const char *const names[] = {LIBCURL_FUNCTIONS(LIBRARY_NAME) NULL};
    static struct library library = {.file = "libcurl.so.4", .names = names, .functions = &libcurl};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (library_load(&library, err) < 0)
        return -1;
    pthread_once(&once, start_libcurl);
    return 0;
}
