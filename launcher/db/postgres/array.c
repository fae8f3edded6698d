#include "db/postgres/array.h"

#include "data/json.h"

static void spell_element(Text text, Buffer *out) {
    buffer_append_char(out, '"');
    for (size_t i = 0; i < text.length; i++) {
        if (text.bytes[i] == '"' || text.bytes[i] == '\\')
            buffer_append_char(out, '\\');
        buffer_append_char(out, text.bytes[i]);
    }
    buffer_append_char(out, '"');
}

// An inner array is a further dimension, unless the elements are themselves JSON.
// NOLINTNEXTLINE(misc-no-recursion): JSON_MOST_DEPTH bounds it.
static void spell(Text array, bool of_json, Arena *arena, Buffer *out) {
    JsonCursor cursor = json_cursor(array);
    JsonValue element;
    buffer_append_char(out, '{');
    bool entered = json_enter(&cursor, '[');
    for (size_t i = 0; entered && json_next_element(&cursor) && json_take_value(&cursor, &element); i++) {
        buffer_append(out, i ? TEXT(",") : TEXT(""));
        if (element.kind == JSON_KIND_NULL)
            buffer_append(out, TEXT("NULL"));
        else if (element.kind == JSON_KIND_ARRAY && !of_json)
            spell(element.text, false, arena, out);
        else
            spell_element(of_json ? element.text : json_unquote(&element, arena), out);
    }
    buffer_append_char(out, '}');
}

// The server's own [1:2]={3,4} is not one.
static bool is_json_array(Text text) {
    JsonCursor cursor = json_cursor(text);
    JsonValue value;
    return json_skip_space(&cursor) && *cursor.at == '[' && json_take_value(&cursor, &value) &&
           !json_skip_space(&cursor);
}

Value *postgres_spell_arrays(const PostgresColumn *column, Value *texts, const Batch *batch) {
    if (column->type || !strstr(column->type_name, "[]"))
        return texts;
    bool of_json = strcmp(column->type_name, "json[]") == 0 || strcmp(column->type_name, "jsonb[]") == 0;
    Value *values = batch_new_column(batch);
    Buffer spelled = {0};
    for (size_t row = 0; row < batch->count; row++) {
        values[row] = texts[row];
        if (texts[row].null || !is_json_array(texts[row].text))
            continue;
        spelled.length = 0;
        spell(texts[row].text, of_json, batch->arena, &spelled);
        values[row].text = arena_text(batch->arena, buffer_text(&spelled));
    }
    buffer_free(&spelled);
    return values;
}
