#include "db/postgres/types.h"

// The first of each kind stands for it.
static const PostgresType types[] = {
    {"text", OID_TEXT, 1009, TYPE_TEXT, WIRE_TEXT},
    {"varchar", OID_VARCHAR, 1015, TYPE_TEXT, WIRE_TEXT},
    {"bpchar", OID_BPCHAR, 1014, TYPE_TEXT, WIRE_TEXT},
    {"smallint", OID_INT2, 1005, TYPE_SMALLINT, WIRE_INT16},
    {"integer", OID_INT4, 1007, TYPE_INT, WIRE_INT32},
    {"bigint", OID_INT8, 1016, TYPE_BIGINT, WIRE_INT64},
    {"numeric", OID_NUMERIC, 1231, TYPE_DECIMAL, WIRE_NUMERIC},
    {"float8", OID_FLOAT8, 1022, TYPE_DOUBLE, WIRE_INT64},
    {"float4", OID_FLOAT4, 1021, TYPE_DOUBLE, WIRE_FLOAT},
    {"boolean", OID_BOOL, 1000, TYPE_BOOLEAN, WIRE_BOOLEAN},
    {"date", OID_DATE, 1182, TYPE_DATE, WIRE_INT32},
    {"time", OID_TIME, 1183, TYPE_TIME, WIRE_INT64},
    {"timestamp", OID_TIMESTAMP, 1115, TYPE_TIMESTAMP, WIRE_INT64},
    {"timestamptz", OID_TIMESTAMPTZ, 1185, TYPE_TIMESTAMPTZ, WIRE_INT64},
    {"uuid", OID_UUID, 2951, TYPE_UUID, WIRE_UUID},
    {"jsonb", OID_JSONB, 3807, TYPE_JSON, WIRE_JSONB},
    {"json", OID_JSON, 199, TYPE_JSON, WIRE_TEXT},
    {"interval", OID_INTERVAL, 1187, TYPE_INTERVAL, WIRE_INTERVAL},
    {"bytea", OID_BYTEA, 1001, TYPE_BYTES, WIRE_TEXT},
};

// The modifiers of character types and numerics count the header of a variable-length value.
enum {
    MODIFIER_HEADER = 4
};

const PostgresType *postgres_type_for(TypeKind kind) {
    const PostgresType *type = types;
    while (type->kind != kind)
        type++;
    return type;
}

int postgres_numeric_scale(int32_t modifier) {
    return (((modifier - MODIFIER_HEADER) & 0x7FF) ^ 0x400) - 0x400;
}

static bool modify(Type *type, int32_t modifier) {
    if (type->kind == TYPE_DECIMAL) {
        int precision = (modifier - MODIFIER_HEADER) >> 16, scale = postgres_numeric_scale(modifier);
        type->precision = (uint8_t)precision;
        type->scale = (uint8_t)scale;
        return precision <= DECIMAL_DIGITS && scale >= 0 && scale <= precision;
    }
    if (type->kind == TYPE_TEXT)
        type->length = (uint32_t)(modifier - MODIFIER_HEADER);
    else if ((modifier & 0xFFFF) < MOST_FRACTION_DIGITS)
        type->length = (uint32_t)(modifier & 0xFFFF) + 1;
    return true;
}

const PostgresType *postgres_type_find(Oid oid, int32_t modifier, Type *type) {
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        *type = (Type){.kind = types[i].kind};
        if (types[i].oid == oid && (modifier < 0 || modify(type, modifier)))
            return &types[i];
    }
    *type = TYPE(TEXT);
    return NULL;
}

void postgres_type_print(Type type, Buffer *sql) {
    const char *name = postgres_type_for(type.kind)->name;
    if (type.kind == TYPE_DECIMAL && type.precision)
        buffer_format(sql, "%s(%d,%d)", name, type.precision, type.scale);
    else if (type.kind == TYPE_TEXT && type.length)
        buffer_format(sql, "varchar(%u)", type.length);
    else if (type.length)
        buffer_format(sql, "%s(%u)", name, type.length - 1);
    else
        buffer_append(sql, text_of(name));
}
