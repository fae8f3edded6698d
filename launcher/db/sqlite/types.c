#include "db/sqlite/types.h"

#include <stdlib.h>
#include <strings.h>

// Up to this precision a decimal column holds numbers, which every client sums and compares. A wider one holds text,
// since its values would seldom fit, under the collation that the sqlite3 shell also has.
enum {
    WIDEST_NUMBER_COLUMN = 18
};

static bool mentions(const char *declared, const char *const *parts) {
    while (*parts && !strcasestr(declared, *parts))
        parts++;
    return *parts != NULL;
}

#define MENTIONS(declared, ...) mentions(declared, (const char *const[]){__VA_ARGS__, NULL})

Affinity sqlite_affinity(const char *declared) {
    if (MENTIONS(declared, "int"))
        return AFFINITY_NUMBER;
    if (MENTIONS(declared, "char", "clob", "text"))
        return AFFINITY_TEXT;
    return !*declared || MENTIONS(declared, "blob") ? AFFINITY_NONE : AFFINITY_NUMBER;
}

static Type decimal_type(const char *declared) {
    const char *open = strchr(declared, '('), *comma = strchr(declared, ',');
    long precision = open ? strtol(open + 1, NULL, 10) : 0, scale = comma ? strtol(comma + 1, NULL, 10) : 0;
    if (precision < 1 || precision > DECIMAL_DIGITS || scale < 0 || scale > precision)
        return TYPE(DECIMAL);
    return (Type){.kind = TYPE_DECIMAL, .precision = (uint8_t)precision, .scale = (uint8_t)scale};
}

bool sqlite_type_of(const char *declared, Type *type) {
    // The first that the declaration holds. SQLite's integers all have 64 bits, and its texts have no limit.
    static const struct {
        const char *part;
        TypeKind kind;
    } kinds[] = {
        {"timestamptz", TYPE_TIMESTAMPTZ},
        {"timestamp with time", TYPE_TIMESTAMPTZ},
        {"timestamp", TYPE_TIMESTAMP},
        {"datetime", TYPE_TIMESTAMP},
        {"date", TYPE_DATE},
        {"time", TYPE_TIME},
        {"interval", TYPE_INTERVAL},
        {"bool", TYPE_BOOLEAN},
        {"uuid", TYPE_UUID},
        {"json", TYPE_JSON},
        {"decimal", TYPE_DECIMAL},
        {"numeric", TYPE_DECIMAL},
        {"number", TYPE_DECIMAL},
        {"money", TYPE_DECIMAL},
        {"int", TYPE_BIGINT},
        {"serial", TYPE_BIGINT},
        {"char", TYPE_TEXT},
        {"clob", TYPE_TEXT},
        {"text", TYPE_TEXT},
        {"blob", TYPE_BYTES},
        {"bytea", TYPE_BYTES},
        {"real", TYPE_DOUBLE},
        {"floa", TYPE_DOUBLE},
        {"doub", TYPE_DOUBLE},
    };
    *type = TYPE(TEXT);
    for (size_t i = 0; declared && i < COUNT_OF(kinds); i++) {
        if (strcasestr(declared, kinds[i].part)) {
            *type = kinds[i].kind == TYPE_DECIMAL ? decimal_type(declared) : (Type){.kind = kinds[i].kind};
            return true;
        }
    }
    return false;
}

void sqlite_declare(Type type, Buffer *sql) {
    static const char *const names[TYPE_KIND_COUNT] = {
        [TYPE_TEXT] = "TEXT",
        [TYPE_SMALLINT] = "INTEGER",
        [TYPE_INT] = "INTEGER",
        [TYPE_BIGINT] = "INTEGER",
        [TYPE_DECIMAL] = "DECIMAL",
        [TYPE_DOUBLE] = "REAL",
        [TYPE_BOOLEAN] = "BOOLEAN",
        [TYPE_DATE] = "DATE",
        [TYPE_TIME] = "TIME",
        [TYPE_TIMESTAMP] = "TIMESTAMP",
        [TYPE_TIMESTAMPTZ] = "TIMESTAMPTZ",
        [TYPE_UUID] = "UUID",
        [TYPE_JSON] = "JSON_TEXT", // Plain JSON would turn 1.10 into a double.
        [TYPE_INTERVAL] = "INTERVAL",
        [TYPE_BYTES] = "BLOB",
    };
    buffer_append(sql, text_of(names[type.kind]));
    if (type.kind == TYPE_DECIMAL && type.precision)
        buffer_format(sql, type.precision > WIDEST_NUMBER_COLUMN ? "_TEXT(%d,%d) COLLATE decimal" : "(%d,%d)",
                      type.precision, type.scale);
}
