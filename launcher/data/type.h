// The types of fields, parameters and expressions. Each behaves as PostgreSQL's of the same name.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef enum {
    TYPE_TEXT,
    TYPE_SMALLINT,
    TYPE_INT,
    TYPE_BIGINT,
    TYPE_DECIMAL,
    TYPE_DOUBLE,
    TYPE_BOOLEAN,
    TYPE_DATE,
    TYPE_TIME,
    TYPE_TIMESTAMP,
    TYPE_TIMESTAMPTZ,
    TYPE_UUID,
    TYPE_JSON,
    TYPE_INTERVAL,
    TYPE_BYTES,
} TypeKind;

enum {
    TYPE_KIND_COUNT = TYPE_BYTES + 1,
    DECIMAL_DIGITS = 38
};

typedef struct {
    TypeKind kind;
    uint8_t precision; // decimal(p,s); 0 lets each value keep its own scale.
    uint8_t scale;
    // The most characters of a text; for times, timestamps and intervals, one more than the most digits of a second's
    // fraction. 0 is no limit.
    uint32_t length;
} Type;

#define TYPE(kind_name) ((Type){.kind = TYPE_##kind_name})

// Reads `decimal(10,2)`, `int`, and PostgreSQL's other names for these types. ERROR_USAGE names the nearest.
MUST_CHECK bool type_parse(Text name, Type *type, Error *error);

// Appends the name that a job file uses.
void type_print(Type type, Buffer *out);

const char *type_kind_name(TypeKind kind);

INLINE bool type_is_integer(TypeKind kind) {
    return kind >= TYPE_SMALLINT && kind <= TYPE_BIGINT;
}

INLINE bool type_is_number(TypeKind kind) {
    return kind >= TYPE_SMALLINT && kind <= TYPE_DOUBLE;
}

INLINE bool type_has_date(TypeKind kind) {
    return kind == TYPE_DATE || kind == TYPE_TIMESTAMP || kind == TYPE_TIMESTAMPTZ;
}

INLINE bool type_has_seconds(TypeKind kind) {
    return kind == TYPE_TIME || kind == TYPE_TIMESTAMP || kind == TYPE_TIMESTAMPTZ || kind == TYPE_INTERVAL;
}
