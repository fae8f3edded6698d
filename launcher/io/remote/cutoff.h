// For SFTP, libcurl waits for the server inside its calls: with libssh in most, with libssh2 when a file is closed. A
// cutoff ends such a wait from another thread, by shutting the sockets down.
#pragma once

#include "io/remote/curl.h"

typedef struct Cutoff Cutoff;

MUST_CHECK bool cutoff_create(Cutoff **cutoff, Error *error);

// Covers the connections that the handle makes from now on, until it is reset.
void cutoff_attach(Cutoff *cutoff, CURL *easy);

// The calls below ignore NULL.

// Until cutoff_leave, the server may be silent for `patience`; with `heed_stop`, only briefly once a stop is requested.
void cutoff_enter(Cutoff *cutoff, int64_t patience, bool heed_stop);

// The server has been heard from.
void cutoff_renew(Cutoff *cutoff);

// Whether the connections were cut.
bool cutoff_leave(Cutoff *cutoff);

// After its connections are closed.
void cutoff_free(Cutoff *cutoff);
