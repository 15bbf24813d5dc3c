/* libcurl, which a table on local disk does not need. */
#ifndef BERGFS_STORE_LIBCURL_H
#define BERGFS_STORE_LIBCURL_H

#define CURL_DISABLE_TYPECHECK /* its macros cannot follow a dot */
#include <curl/curl.h>

#include "base/library.h"

// clang-format off
#define LIBCURL_FUNCTIONS(EACH) \
    EACH(curl_easy_cleanup) EACH(curl_easy_getinfo) EACH(curl_easy_init) \
    EACH(curl_easy_perform) EACH(curl_easy_recv) EACH(curl_easy_reset) \
    EACH(curl_easy_send) EACH(curl_easy_setopt) EACH(curl_easy_strerror) \
    EACH(curl_easy_unescape) EACH(curl_free) EACH(curl_global_init) \
    EACH(curl_multi_add_handle) EACH(curl_multi_cleanup) EACH(curl_multi_info_read) \
    EACH(curl_multi_init) EACH(curl_multi_perform) EACH(curl_multi_poll) \
    EACH(curl_multi_remove_handle) EACH(curl_multi_strerror) EACH(curl_slist_append) \
    EACH(curl_slist_free_all)
// clang-format on

/* For use once libcurl_load has succeeded. */
extern struct libcurl {
    LIBCURL_FUNCTIONS(LIBRARY_POINTER)
} libcurl;

int libcurl_load(struct error *err);

#endif
