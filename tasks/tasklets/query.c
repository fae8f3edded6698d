#include "tasks/tasklets/query.h"

#include "db/sql_text.h"

enum {
    MOST_ROWS = 100000
};

bool query_look(const char *source, const char *connection, const Host *host, Arena *arena, Rows *rows,
                Dialect *dialect, Error *error) {
    Connection *found;
    if (!host_connection(host, connection, &found, error))
        return false;
    *dialect = connection_dialect(found);
    Statement statement;
    if (!sql_prepare(*dialect, source, host->scope, arena, &statement, error))
        return false;
    statement.most_rows = MOST_ROWS;
    Db *db = NULL;
    bool ran = db_acquire(found, &db, error) &&
               db_begin(db, (Transaction){.read_only = true, .zone = host->zone}, error) &&
               db_run(db, statement, arena, rows, error);
    db_release(db);
    return ran;
}
