// Certificates and keys for client libraries that read them from files only.
#pragma once

#include "base/arena.h"
#include "base/error.h"

// Replaces PEM text with the path of a file in memory that ends with the arena, since no disk may be writable. A path
// or NULL stays as it is.
MUST_CHECK bool certificate_as_file(const char **certificate, Arena *arena, Error *error);

// The file of the system's authorities. They sign for anyone, so whoever trusts them must check the host name too.
const char *certificate_system_file(void);
