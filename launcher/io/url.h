// URLs: their parts, their escapes and their secrets.
#pragma once

#include "base/arena.h"
#include "base/error.h"

// Views into the URL, still escaped. `path` runs to its end, so it holds the query too.
typedef struct {
    Text scheme;
    Text user;
    Text password;
    Text host; // With the port.
    Text path;
} Url;

// False if the text does not start with `scheme://`.
bool url_split(const char *text, Url *url);

// Whether the text is an http or https URL.
bool url_is_http(const char *text);

// Whether two URLs have the same scheme, host and port.
bool url_same_origin(const char *a, const char *b);

// Appends the text with all but unreserved characters, and those in `kept`, percent-encoded.
void url_encode(Text text, const char *kept, Buffer *out);

// A `%` that starts no escape, or that of NUL, stands for itself.
char *url_decode(Text text, Arena *arena);

// Registers the URL's password as a secret, and returns the URL without any registered secret.
const char *url_conceal(const char *text, Arena *arena);

// Undoes url_conceal, also for other paths on an SFTP or S3 server that it has seen.
const char *url_reveal(const char *text, Arena *arena);
