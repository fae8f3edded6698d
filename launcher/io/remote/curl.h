// libcurl, loaded when first needed.
#pragma once

#include "base/library.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

// clang-format off
#define CURL_CALLS(X) \
    X(curl_global_init) X(curl_easy_init) X(curl_easy_reset) X(curl_easy_cleanup) X(curl_easy_setopt) \
    X(curl_easy_getinfo) X(curl_easy_pause) X(curl_easy_strerror) X(curl_multi_init) X(curl_multi_cleanup) \
    X(curl_multi_add_handle) X(curl_multi_remove_handle) X(curl_multi_perform) X(curl_multi_poll) \
    X(curl_multi_info_read) X(curl_getdate) X(curl_url) X(curl_url_set) X(curl_url_get) X(curl_url_cleanup) \
    X(curl_free) X(curl_version_info)
// clang-format on

// The header defines these names as macros too.
#undef curl_easy_setopt
#undef curl_easy_getinfo

typedef struct {
    CURL_CALLS(LIBRARY_POINTER)
} Curl;

extern Curl libcurl;

MUST_CHECK bool curl_load(Error *error);
