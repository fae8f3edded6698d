#include "io/remote/curl.h"

#include <signal.h>

Curl libcurl;

// With CURLOPT_NOSIGNAL, which threads need, a peer that hangs up would otherwise end the process.
static void initialise(void) {
    signal(SIGPIPE, SIG_IGN);
    libcurl.curl_global_init(CURL_GLOBAL_DEFAULT);
}

bool curl_load(Error *error) {
    static const char *const names[] = {CURL_CALLS(LIBRARY_NAME) NULL};
    static Library library = {"libcurl.so.4", "libcurl4", names, &libcurl, .initialise = initialise};
    return library_load(&library, error);
}
