#include "data/print.h"

#include "data/json.h"
#include "data/pattern.h"
#include "data/put.h"

#include <math.h>

void value_print(Type type, const Value *value, PrintStyle style, const Zone *zone, Buffer *out) {
    if (value->null)
        return;
    if (type.kind == TYPE_BYTES) {
        buffer_append(out, TEXT("\\x"));
        buffer_append_hex(out, value->text);
    } else if (type_holds_text(type.kind)) {
        buffer_append(out, value->text);
    } else {
        char *start = buffer_reserve(out, PUT_MOST_BYTES);
        out->length += (size_t)(put_value(start, type.kind, value, style, zone) - start);
    }
}

void value_print_json(Type type, const Value *value, const Zone *zone, Buffer *out) {
    if (value->null) {
        buffer_append(out, TEXT("null"));
    } else if (type.kind == TYPE_TEXT) {
        json_print_string(value->text, out);
    } else if (type.kind == TYPE_JSON) {
        json_print_compact(value->text, out);
    } else if (type.kind == TYPE_DOUBLE ? isfinite(value->real) : type.kind <= TYPE_BOOLEAN) {
        value_print(type, value, PRINT_ISO, zone, out);
    } else {
        buffer_append(out, type.kind == TYPE_BYTES ? TEXT("\"\\") : TEXT("\""));
        value_print(type, value, PRINT_ISO, zone, out);
        buffer_append_char(out, '"');
    }
}

bool value_print_pattern(Type type, const Value *value, Text pattern, const Zone *zone, Buffer *out, Error *error) {
    Arena arena = {0};
    const Pattern *compiled;
    bool fits = pattern_compile(type.kind, pattern, &arena, &compiled, error);
    if (fits)
        pattern_print(compiled, value, zone, out);
    arena_free(&arena);
    return fits;
}

void json_print_string(Text text, Buffer *out) {
    static const char characters[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    buffer_append_char(out, '"');
    for (const char *at = text.bytes, *end = at + text.length; at < end;) {
        const char *special = json_find_special(at, end);
        buffer_append_bytes(out, at, (size_t)(special - at));
        if (special == end)
            break;
        const char *known = memchr(characters, *special, sizeof characters - 1);
        if (known)
            buffer_append_bytes(out, (char[]){'\\', letters[known - characters]}, 2);
        else
            buffer_format(out, "\\u%04x", *special);
        at = special + 1;
    }
    buffer_append_char(out, '"');
}

Value *value_print_column(Type type, const Value *column, size_t count, PrintStyle style, const Zone *zone,
                          Arena *arena) {
    Value *texts = arena_take(arena, count * sizeof(Value));
    char *out = NULL, *end = NULL;
    Buffer long_text = {0};
    for (size_t row = 0; row < count; row++) {
        texts[row] = column[row];
        if (column[row].null || type.kind == TYPE_TEXT || type.kind == TYPE_JSON)
            continue;
        if (type.kind == TYPE_BYTES) {
            long_text.length = 0;
            value_print(type, &column[row], style, zone, &long_text);
            texts[row].text = arena_text(arena, buffer_text(&long_text));
            continue;
        }
        if (!out || end - out < PUT_MOST_BYTES) {
            out = arena_take(arena, 4 * KIB);
            end = out + 4 * KIB;
        }
        texts[row].text = (Text){out, (size_t)(put_value(out, type.kind, &column[row], style, zone) - out)};
        out += texts[row].text.length;
    }
    buffer_free(&long_text);
    return texts;
}
