// What the components that hold SQL share while a job file is checked.
#pragma once

#include "component/component.h"
#include "db/sql_text.h"

// Checks one reading of a script.
typedef bool SqlChecker(const SqlScript *script, const void *context, const Host *host, Error *error);

// The database may be another when the job runs, so SQL passes if any dialect's reading of it does.
MUST_CHECK bool sql_check(const char *source, SqlChecker *checker, const void *context, const Host *host, Error *error);
