#include "data/type.h"

#include "data/ascii.h"

enum {
    MOST_TEXT_LENGTH = 10485760,
    MOST_FRACTION_DIGITS = 6
};

// The first name of each kind, in the kinds' order, is the one that messages use.
static const struct {
    const char *name;
    TypeKind kind;
} names[] = {
    {"text", TYPE_TEXT},
    {"smallint", TYPE_SMALLINT},
    {"int", TYPE_INT},
    {"bigint", TYPE_BIGINT},
    {"decimal", TYPE_DECIMAL},
    {"double", TYPE_DOUBLE},
    {"boolean", TYPE_BOOLEAN},
    {"date", TYPE_DATE},
    {"time", TYPE_TIME},
    {"timestamp", TYPE_TIMESTAMP},
    {"timestamptz", TYPE_TIMESTAMPTZ},
    {"uuid", TYPE_UUID},
    {"json", TYPE_JSON},
    {"interval", TYPE_INTERVAL},
    {"bytes", TYPE_BYTES},
    {"varchar", TYPE_TEXT},
    {"character varying", TYPE_TEXT},
    {"character", TYPE_TEXT},
    {"char", TYPE_TEXT},
    {"string", TYPE_TEXT},
    {"int2", TYPE_SMALLINT},
    {"integer", TYPE_INT},
    {"int4", TYPE_INT},
    {"int8", TYPE_BIGINT},
    {"long", TYPE_BIGINT},
    {"numeric", TYPE_DECIMAL},
    {"double precision", TYPE_DOUBLE},
    {"float", TYPE_DOUBLE},
    {"float8", TYPE_DOUBLE},
    {"real", TYPE_DOUBLE},
    {"bool", TYPE_BOOLEAN},
    {"time without time zone", TYPE_TIME},
    {"timestamp without time zone", TYPE_TIMESTAMP},
    {"datetime", TYPE_TIMESTAMP},
    {"timestamp with time zone", TYPE_TIMESTAMPTZ},
    {"jsonb", TYPE_JSON},
    {"bytea", TYPE_BYTES},
};

// A type as it is written: `timestamp(3) with time zone` has four words and one size.
typedef struct {
    char words[48];
    int sizes[2];
    size_t size_count;
} Written;

const char *type_kind_name(TypeKind kind) {
    return names[kind].name;
}

static bool take_sizes(Text *rest, Written *written) {
    do {
        ascii_take_spaces(rest);
        Text digits = ascii_take_digits(rest, 9);
        if (!digits.length || written->size_count == COUNT_OF(written->sizes))
            return false;
        written->sizes[written->size_count++] = ascii_number(digits);
        ascii_take_spaces(rest);
    } while (ascii_take_char(rest, ','));
    return ascii_take_char(rest, ')');
}

static bool take_apart(Text rest, Written *written) {
    size_t length = 0;
    while (rest.length && length + 1 < sizeof written->words) {
        char byte = ascii_take(&rest, 1).bytes[0];
        if (byte == '(' && (written->size_count || !take_sizes(&rest, written)))
            return false;
        if (byte != '(' && (uint8_t)byte > ' ')
            written->words[length++] = (char)(ascii_is_letter(byte) ? byte | 0x20 : byte);
        else if (length && written->words[length - 1] != ' ')
            written->words[length++] = ' ';
    }
    if (length && written->words[length - 1] == ' ')
        written->words[length - 1] = '\0';
    return true;
}

static bool apply_sizes(const Written *written, Type *type, Error *error) {
    int size = written->sizes[0];
    if (type->kind == TYPE_DECIMAL) {
        if (size < 1 || size > DECIMAL_DIGITS || written->sizes[1] > size)
            return error_set(error, ERROR_USAGE, "decimal(p,s) takes 1 to %d digits, of which s are after the point",
                             DECIMAL_DIGITS);
        type->precision = (uint8_t)size;
        type->scale = (uint8_t)written->sizes[1];
    } else if (type->kind == TYPE_TEXT) {
        if (written->size_count > 1 || size < 1 || size > MOST_TEXT_LENGTH)
            return error_set(error, ERROR_USAGE, "%s takes one length, from 1 to %d", written->words, MOST_TEXT_LENGTH);
        type->length = (uint32_t)size;
    } else if (type_has_seconds(type->kind)) {
        if (written->size_count > 1 || size > MOST_FRACTION_DIGITS)
            return error_set(error, ERROR_USAGE, "%s takes 0 to %d digits of a second", written->words,
                             MOST_FRACTION_DIGITS);
        type->length = (uint32_t)size + 1;
    } else {
        return error_set(error, ERROR_USAGE, "the type %s takes no size", written->words);
    }
    return true;
}

bool type_parse(Text name, Type *type, Error *error) {
    Written written = {0};
    if (!take_apart(name, &written))
        return error_set(error, ERROR_USAGE, "\"%.*s\" is not a type; write sizes as in decimal(10,2)",
                         TEXT_ARGUMENTS(name));
    Nearest nearest = {.wanted = written.words};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(names[i].name, written.words) == 0) {
            *type = (Type){.kind = names[i].kind};
            return !written.size_count || apply_sizes(&written, type, error);
        }
        nearest_offer(&nearest, names[i].name);
    }
    error_set(error, ERROR_USAGE, "unknown type \"%.*s\"", TEXT_ARGUMENTS(name));
    if (nearest.best)
        return error_suffix(error, "did you mean \"%s\"?", nearest.best);
    return error_suffix(error, "the types are text, smallint, int, bigint, decimal(p,s), double, boolean, date, time, "
                               "timestamp, timestamptz, uuid and json");
}

void type_print(Type type, Buffer *out) {
    if (type.kind == TYPE_TEXT && type.length)
        buffer_format(out, "varchar(%u)", type.length);
    else if (type.kind == TYPE_DECIMAL && type.precision)
        buffer_format(out, "decimal(%d,%d)", type.precision, type.scale);
    else if (type_has_seconds(type.kind) && type.length)
        buffer_format(out, "%s(%u)", type_kind_name(type.kind), type.length - 1);
    else
        buffer_append(out, text_of(type_kind_name(type.kind)));
}
