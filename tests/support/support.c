#include "tests/support/support.h"

#include "base/random.h"

#include <ftw.h>
#include <libpq-fe.h>
#include <stdio.h>
#include <stdlib.h>

static Arena arena;
static char folder[] = "/tmp/stint-test-XXXXXX";
static bool folder_made;

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind, UNUSED struct FTW *walk) {
    return remove(path);
}

__attribute__((destructor)) static void clean_up(void) {
    arena_free(&arena);
    if (folder_made)
        nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

Arena *test_arena(void) {
    return &arena;
}

const char *test_folder(void) {
    if (!folder_made)
        cr_assert_not_null(mkdtemp(folder));
    folder_made = true;
    return folder;
}

const char *test_file(const char *name, Text contents) {
    const char *path = arena_format(&arena, "%s/%s", test_folder(), name);
    FILE *file = fopen(path, "wb");
    cr_assert_not_null(file);
    cr_assert_eq(fwrite(contents.bytes, 1, contents.length, file), contents.length);
    cr_assert_eq(fclose(file), 0);
    return path;
}

const char *test_postgres_url(void) {
    const char *server = getenv("STINT_TEST_POSTGRES");
    cr_assert_not_null(server, "no PostgreSQL server; run the tests with make test-unit");
    Token name = random_token();
    PGconn *connection = PQconnectdb(server);
    PGresult *result = PQexec(connection, arena_format(&arena, "create database test_%s", name.text));
    cr_assert_eq(PQresultStatus(result), PGRES_COMMAND_OK, "%s", PQerrorMessage(connection));
    PQclear(result);
    PQfinish(connection);
    Text url = text_of(server);
    url.length -= strlen("postgres");
    return arena_format(&arena, "%.*stest_%s", TEXT_ARGUMENTS(url), name.text);
}

// splitmix64
uint64_t test_random(uint64_t *state, uint64_t bound) {
    uint64_t mixed = *state += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB;
    return (mixed ^ (mixed >> 31)) % bound;
}
