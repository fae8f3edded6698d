// What the parts of the SFTP kind of place share.
#pragma once

#include "io/kind.h"
#include "io/remote/transfer.h"

// One thing to do at a place. Unless it is an upload or has a `limit`, nothing is transferred.
typedef struct {
    const char *place;
    const PlaceAccess *access;
    const char *label;   // For errors; by default the place.
    Strings commands;    // As CURLOPT_QUOTE takes them. One that starts with `*` may fail.
    const Spool *upload; // Makes missing folders.
    long mode;           // Of the file that the upload makes, before the server's umask.
    size_t limit;        // Lists the folder, in so many bytes at most.
    bool names_only;
    bool may_be_missing;
    bool hurried; // One short attempt, which also serves while the launch is stopping.
} SftpTask;

// A transfer of the place that is set to log in and to check the server's key.
MUST_CHECK bool sftp_connect(const char *place, const PlaceAccess *access, Transfer **transfer, Error *error);

// Adds advice to the error of a failed transfer, and settles whether it is transient. Always false.
bool sftp_explain(const Transfer *transfer, Error *error);

// Does the task, with retries. If `finished` is given, the caller releases it; it is NULL if the place is missing.
MUST_CHECK bool sftp_run(SftpTask task, Transfer **finished, Error *error);

// The place's path, quoted for a command.
const char *sftp_quote(Text place, Arena *arena);

#define SFTP_LISTING_LIMIT (16 * MIB)

// The permissions of a file, with at least those that its owner needs to upload it. Negative if they are not to be had,
// as in a drop folder that may not be listed.
long sftp_mode(const char *place, const PlaceAccess *access);
