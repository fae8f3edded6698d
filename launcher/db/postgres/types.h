// PostgreSQL's built-in types and stint's.
#pragma once

#include "db/postgres/libpq.h"

#include "data/value.h"

enum {
    OID_BOOL = 16,
    OID_BYTEA = 17,
    OID_CHAR = 18,
    OID_NAME = 19,
    OID_INT8 = 20,
    OID_INT2 = 21,
    OID_INT4 = 23,
    OID_TEXT = 25,
    OID_JSON = 114,
    OID_FLOAT4 = 700,
    OID_FLOAT8 = 701,
    OID_MONEY = 790,
    OID_BPCHAR = 1042,
    OID_VARCHAR = 1043,
    OID_DATE = 1082,
    OID_TIME = 1083,
    OID_TIMESTAMP = 1114,
    OID_TIMESTAMPTZ = 1184,
    OID_INTERVAL = 1186,
    OID_TIMETZ = 1266,
    OID_NUMERIC = 1700,
    OID_UUID = 2950,
    OID_JSONB = 3802,
};

enum {
    MOST_FRACTION_DIGITS = 6 // Of a second.
};

// How a value is laid out in the server's binary format.
typedef enum {
    WIRE_TEXT,
    WIRE_BOOLEAN,
    WIRE_INT16,
    WIRE_INT32,
    WIRE_INT64, // Also a double, whose bits a Value holds in the same place.
    WIRE_FLOAT,
    WIRE_NUMERIC,
    WIRE_UUID,
    WIRE_INTERVAL,
    WIRE_JSONB,
} Wire;

typedef struct {
    const char *name;
    Oid oid;
    Oid array_oid;
    TypeKind kind;
    Wire wire;
} PostgresType;

// The type that stands for one of stint's.
const PostgresType *postgres_type_for(TypeKind kind);

// The type with this oid and modifier, and in `*type` what holds its values. NULL, with text, if stint has no such.
const PostgresType *postgres_type_find(Oid oid, int32_t modifier, Type *type);

// The scale in a numeric's modifier, which may be negative.
int postgres_numeric_scale(int32_t modifier);

// Appends the type's name in SQL.
void postgres_type_print(Type type, Buffer *sql);
