// Connection URLs, beyond connection_parse_url.
#pragma once

#include "db/connection.h"

// False if the scheme is not one of a database that stint supports.
bool url_dialect(const char *url, Dialect *dialect);

// Whether the text is a number from 1 to 65535.
bool url_is_port(Text port);

// libpq's name for a TLS mode in any client's spelling, such as VERIFY_IDENTITY; NULL if it is none.
const char *tls_mode_find(const char *spelling);

// The mode that demands more. Either may be NULL, which ranks as `prefer`.
const char *tls_mode_stricter(const char *a, const char *b);

// Reads true, false and the other spellings that URLs and bindings use for them.
MUST_CHECK bool url_parse_switch(const char *text, bool *on);

typedef enum {
    URL_NATIVE,
    URL_JDBC,
    URL_JDBC_MARIADB, // Its driver verifies certificates unless told not to.
} UrlStyle;

// Applies decoded query parameters to settings whose dialect is set. Those that only tune another client are left out,
// but an unknown one that speaks of TLS is ERROR_USAGE.
MUST_CHECK bool url_apply_parameters(const ConnectionOption *parameters, size_t count, UrlStyle style, Arena *arena,
                                     ConnectionSettings *settings, Error *error);
