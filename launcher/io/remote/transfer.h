// One libcurl transfer, driven by the thread that waits for it. Connections are kept for later transfers.
#pragma once

#include "io/place.h"
#include "io/remote/cutoff.h"
#include "io/spool.h"

typedef struct Transfer {
    CURL *easy;
    Arena arena;       // Lasts until the release.
    const char *label; // For errors.
    int64_t deadline;  // On the steady clock; 0 is none.
    bool ignore_stop;
    size_t limit;    // If set, the whole body is gathered in `received`, and may be this long.
    Buffer received; // Otherwise, what no read has taken yet.
    Buffer headers;  // Of the last HTTP reply.
    CURLcode result;
    bool done;

    // The rest is private.
    CURLM *multi;
    Cutoff *cutoff;
    uint64_t identity;
    int64_t idle_timeout;
    bool started, paused, moved, too_long;
    char *out;
    size_t room, taken;
    Text body;
    size_t body_sent;
    SpoolCursor spooled;
    char detail[CURL_ERROR_SIZE];
} Transfer;

#define TRANSFER_SET(transfer, option, value) libcurl.curl_easy_setopt((transfer)->easy, CURLOPT_##option, value)
#define TRANSFER_GET(transfer, info, pointer) libcurl.curl_easy_getinfo((transfer)->easy, CURLINFO_##info, pointer)

// A connection is reused only for the same `identity`, which names the server and all that it was checked against.
MUST_CHECK bool transfer_acquire(const char *identity, const char *label, const PlaceAccess *access,
                                 Transfer **transfer, Error *error);

// For a protocol whose calls may block: makes the idle timeout, the deadline and a stop request end those too.
MUST_CHECK bool transfer_guard(Transfer *transfer, Error *error);

// Sends the spool if there is one, else the text. Either must outlive the transfer.
void transfer_send(Transfer *transfer, Text body, const Spool *spool);

// Adds to a list that lasts until the release.
void transfer_list_add(Transfer *transfer, struct curl_slist **list, const char *line);

// Runs until the body starts; with a `limit`, until it ends.
MUST_CHECK bool transfer_run(Transfer *transfer, Error *error);

// As source_read.
MUST_CHECK bool transfer_read(Transfer *transfer, char *bytes, size_t capacity, size_t *length, Error *error);

// NULL is ignored.
void transfer_release(Transfer *transfer);
