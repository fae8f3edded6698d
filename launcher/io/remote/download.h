// Files that are fetched by HTTP, from a web server or an object store. The request is a GET without headers.
#pragma once

#include "io/remote/http.h"

// Fills in what the reply's headers tell of the file.
void download_describe(const HttpReply *reply, Arena *arena, PlaceEntry *entry);

// After a lost connection it goes on where it was, provided that the file is still the same. The input takes `arena`
// over, also on failure.
MUST_CHECK bool download_open(HttpRequest request, Arena arena, Input **input, Error *error);
