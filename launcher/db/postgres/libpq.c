#include "db/postgres/libpq.h"

Libpq pq;

bool libpq_load(Error *error) {
    static const char *const names[] = {LIBPQ_CALLS(LIBRARY_NAME) NULL};
    static Library library = {.file = "libpq.so.5", .package = "libpq5", .names = names, .pointers = &pq};
    return library_load(&library, error);
}
