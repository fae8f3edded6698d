// Errors. A fallible function returns false and fills an Error that its caller owns.
#pragma once

#include "base/base.h"

// The kind decides between skip, retry and each exit code.
typedef enum {
    ERROR_NONE,
    ERROR_ENVIRONMENT, // Exit 1: disk, missing input, a command, a timeout.
    ERROR_TRANSIENT,   // Retried with back-off, then exit 1: lost connection, deadlock, HTTP 503.
    ERROR_USAGE,       // Exit 2: job file, parameter, credentials, a table that does not fit.
    ERROR_DATA,        // Exit 3: a bad record or value, a failed check, changed input.
    ERROR_BUSY,        // Exit 4: another launch holds the work.
    ERROR_STOPPED,     // A stop was requested; base/stop.h knows why.
} ErrorKind;

typedef struct {
    ErrorKind kind;
    char code[6];       // The SQLSTATE of a database error, else empty.
    char message[2048]; // Where, what and what to do. Valid UTF-8, free of registered secrets, with short paths.
} Error;

void error_format(Error *error, ErrorKind kind, const char *format, ...) FORMATS(3);
void error_format_errno(Error *error, const char *format, ...) FORMATS(2);
void error_format_prefix(Error *error, const char *format, ...) FORMATS(2);
void error_format_suffix(Error *error, const char *format, ...) FORMATS(2);

INLINE bool error_false(void) {
    return false;
}

// Each of these is false, so that `return error_set(...)` ends a failing function.

// Fills the error. The arguments may point into its old message.
#define error_set(...) (error_format(__VA_ARGS__), error_false())
// Fills it as ERROR_ENVIRONMENT and adds ": " and the text of errno.
#define error_set_errno(...) (error_format_errno(__VA_ARGS__), error_false())
// Puts context and ": " before the message.
#define error_prefix(...) (error_format_prefix(__VA_ARGS__), error_false())
// Puts "; " and advice after the message.
#define error_suffix(...) (error_format_suffix(__VA_ARGS__), error_false())
