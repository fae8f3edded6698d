#include "db/mysql/library.h"

MariaCalls maria;

static void initialise(void) {
    maria.mysql_server_init(0, NULL, NULL);
}

bool maria_load_library(Error *error) {
    static const char *const names[] = {MARIA_CALLS(LIBRARY_NAME) NULL};
    static Library library = {.file = "libmariadb.so.3",
                              .package = "libmariadb3",
                              .names = names,
                              .pointers = &maria,
                              .initialise = initialise};
    return library_load(&library, error);
}
