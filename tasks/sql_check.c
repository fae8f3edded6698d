#include "tasks/sql_check.h"

bool sql_check(const char *source, SqlChecker *checker, const void *context, const Host *host, Error *error) {
    static const Dialect dialects[] = {DIALECT_POSTGRES, DIALECT_SQLITE, DIALECT_MYSQL};
    for (size_t i = 0; i < COUNT_OF(dialects); i++) {
        SqlScript script;
        Error later, *fault = i ? &later : error;
        if (sql_parse_script(dialects[i], source, host->arena, &script, fault) &&
            (script.count || error_set(fault, ERROR_USAGE, "the SQL holds no statement")) &&
            checker(&script, context, host, fault))
            return true;
    }
    return false;
}
