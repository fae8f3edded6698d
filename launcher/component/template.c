#include "component/template.h"

#include "base/secret.h"
#include "component/credentials.h"
#include "data/print.h"

#include <ctype.h>
#include <stdlib.h>

// Two columns that no schema lists.
#define COLUMN_FILE (SIZE_MAX - 2)
#define COLUMN_LINE (SIZE_MAX - 3)

// Fixed text, then a value of the record.
typedef struct {
    Text before;
    const char *name;
    size_t column;
    Type type;
    Text format;
} Piece;

struct Template {
    const Piece *pieces;
    size_t count;
    Text last;
    Escape escape; // ESCAPE_URL for a place that is one.
    const Zone *zone;
    const char *null_name; // Of the first null value of the scope.
};

typedef struct {
    Template *template;
    const Scope *scope;
    const Schema *schema;
    Arena *arena;
    Buffer fixed; // Since the last piece.
    Buffer pieces;
    bool begun;
} Compiler;

static bool is_dots(Text text) {
    size_t dots = 0;
    while (dots < text.length && text.bytes[dots] == '.')
        dots++;
    return dots == text.length;
}

// A record's `%` is escaped too, so that two values never name one file.
static bool needs_escape(unsigned char byte, Escape escape, bool of_record) {
    if (escape == ESCAPE_URL)
        return !isalnum(byte) && byte != '-' && byte != '_' && byte != '.' && byte != '~';
    return byte < ' ' || byte == '/' || byte == '\\' || byte == '*' || byte == '?' || (of_record && byte == '%');
}

static void encode_percent(Buffer *out, size_t start, Escape escape, bool of_record) {
    Text value = {out->bytes + start, out->length - start};
    bool all = is_dots(value) || (escape == ESCAPE_PLACE && !start && text_equal(value, TEXT("-")));
    size_t escaped = 0;
    for (size_t i = 0; i < value.length; i++)
        escaped += all || needs_escape((unsigned char)value.bytes[i], escape, of_record);
    if (!escaped)
        return;
    buffer_reserve(out, 2 * escaped);
    size_t from = out->length, to = out->length += 2 * escaped;
    while (from > start) {
        unsigned char byte = (unsigned char)out->bytes[--from];
        if (all || needs_escape(byte, escape, of_record)) {
            out->bytes[--to] = "0123456789ABCDEF"[byte & 15];
            out->bytes[--to] = "0123456789ABCDEF"[byte >> 4];
            byte = '%';
        }
        out->bytes[--to] = (char)byte;
    }
}

// Escapes what was appended from `start` on. Returns why the value cannot stand there, or NULL.
static const char *escape_value(Buffer *out, size_t start, Escape escape, bool of_record) {
    Text value = {buffer_text(out).bytes + start, out->length - start};
    if (escape == ESCAPE_NONE || !value.length)
        return NULL;
    if (escape == ESCAPE_HEADER)
        return memchr(value.bytes, '\n', value.length) || memchr(value.bytes, '\r', value.length)
                   ? "holds a line break, which a header cannot"
                   : NULL;
    // Servers resolve "%2E%2E" as they do "..".
    if (escape == ESCAPE_URL && value.length <= 2 && is_dots(value) && !memchr(out->bytes, '?', start))
        return "is \".\" or \"..\", which would lead out of the URL's path";
    encode_percent(out, start, escape, of_record);
    return NULL;
}

static bool print(Datum datum, Text format, const Zone *zone, Buffer *out, Error *error) {
    if (datum.value.null)
        return true;
    if (format.bytes)
        return value_print_pattern(datum.type, &datum.value, format, zone, out, error);
    if (datum.type.kind == TYPE_TEXT)
        buffer_append(out, datum.value.text);
    else
        value_print(datum.type, &datum.value, PRINT_ISO, zone, out);
    return true;
}

static bool is_url(Text text) {
    size_t scheme = 0;
    while (scheme < text.length && isalnum((unsigned char)text.bytes[scheme]))
        scheme++;
    return scheme && text_starts_with((Text){text.bytes + scheme, text.length - scheme}, TEXT("://"));
}

// A webhook's secret is its path, so that is hidden too where a variable gives a request's whole URL.
static void hide_variable(const Compiler *compiler, Text name, Text value) {
    Escape escape = compiler->template->escape;
    Text before = buffer_text(&compiler->fixed);
    bool in_query = escape == ESCAPE_URL && memchr(before.bytes, '?', before.length);
    if (credentials_named(name) || ((escape == ESCAPE_HEADER || in_query) && value.length >= CREDENTIALS_SHORTEST))
        credentials_hide(value);
    credentials_hide_in_url(value);
    if (escape == ESCAPE_URL && !compiler->begun && is_url(value)) {
        const char *path = strchr(strstr(value.bytes, "://") + 3, '/');
        if (path && strlen(path) > 2 * CREDENTIALS_SHORTEST)
            credentials_hide(text_of(path + 1));
    }
}

static bool find_value(const Compiler *compiler, const char *name, Text *format, Datum *datum, Error *error) {
    if (!text_starts_with(text_of(name), TEXT("env.")))
        return scope_require(compiler->scope, name, datum, error);
    const char *value = getenv(name + 4);
    if (format->bytes && !text_starts_with(*format, TEXT("-")))
        return error_set(error, ERROR_USAGE, "a variable takes no format; a fallback is written ${%s:-VALUE}", name);
    if (format->bytes && (!value || !*value)) {
        *datum = datum_text((Text){format->bytes + 1, format->length - 1});
    } else if (value) {
        hide_variable(compiler, text_of(name + 4), text_of(value));
        *datum = datum_string(value);
    } else if (!scope_find(compiler->scope, name, datum)) {
        return error_set(error, ERROR_USAGE, "the environment variable %s is not set", name + 4);
    }
    *format = (Text){0};
    return true;
}

// Whether an empty value here would be a whole part of a path, as in tmp/${folder}/old.
static bool leaves_gap(const Compiler *compiler, Text rest) {
    Escape escape = compiler->template->escape;
    Text before = buffer_text(&compiler->fixed);
    if ((escape != ESCAPE_PLACE && escape != ESCAPE_URL) ||
        (escape == ESCAPE_URL && memchr(before.bytes, '?', before.length)))
        return false;
    if (!compiler->begun)
        return text_starts_with(rest, TEXT("/"));
    return text_ends_with(before, TEXT("/")) && (!rest.length || rest.bytes[0] == '/');
}

static bool add_value(Compiler *compiler, const char *name, Text format, Text rest, Error *error) {
    Template *template = compiler->template;
    Buffer *out = &compiler->fixed;
    size_t start = out->length;
    Datum datum;
    if (!find_value(compiler, name, &format, &datum, error))
        return false;
    if (!print(datum, format, template->zone, out, error))
        return error_prefix(error, "${%s}", name);
    if (datum.value.null) {
        template->null_name = template->null_name ? template->null_name : name;
        return true;
    }
    if (out->length == start && leaves_gap(compiler, rest))
        return error_set(error, ERROR_USAGE, "${%s} is empty, so the path would name %s", name,
                         compiler->begun ? "the folder above" : "a folder at the root");
    bool of_record = text_starts_with(text_of(name), TEXT("skip.")) && strcmp(name, "skip.file") != 0;
    if (!compiler->begun && !of_record && template->escape != ESCAPE_HEADER)
        return true;
    bool secret = secret_shows_in((Text){buffer_text(out).bytes + start, out->length - start});
    const char *refusal = escape_value(out, start, template->escape, of_record);
    if (secret)
        credentials_hide((Text){out->bytes + start, out->length - start});
    return !refusal || error_set(error, ERROR_USAGE, "${%s} %s", name, refusal);
}

static bool add_field(Compiler *compiler, const char *name, Text format, Error *error) {
    const Schema *schema = compiler->schema;
    if (!schema)
        return error_set(error, ERROR_USAGE, "${record.%s} cannot be used here, where there is no record", name);
    Piece piece = {.name = name, .column = schema_find(schema, name), .type = TYPE(TEXT), .format = format};
    bool absent = piece.column == SCHEMA_NO_FIELD;
    if (absent && strcmp(name, "file") == 0) {
        piece.column = COLUMN_FILE;
    } else if (absent && strcmp(name, "line") == 0) {
        piece.column = COLUMN_LINE;
        piece.type = TYPE(BIGINT);
    } else if (!absent || !schema->open) {
        if (!schema_require(schema, name, &piece.column, error))
            return false;
        piece.type = schema->fields[piece.column].type;
    }
    piece.before = arena_text(compiler->arena, buffer_text(&compiler->fixed));
    compiler->fixed.length = 0;
    BUFFER_PUSH(&compiler->pieces, piece);
    return true;
}

// Moves the text before the next `${` into `fixed`, if that is given, and takes what stands in its braces.
static bool next_reference(Text *rest, Buffer *fixed, Text *name, Text *after) {
    for (const char *open; (open = memmem(rest->bytes, rest->length, "${", 2));) {
        size_t before = (size_t)(open - rest->bytes);
        bool literal = before && open[-1] == '$';
        const char *close = literal ? open + 1 : memchr(open, '}', rest->length - before);
        if (fixed)
            buffer_append_bytes(fixed, rest->bytes, before);
        if (!close) {
            *rest = (Text){open, rest->length - before};
            return false;
        }
        *rest = (Text){close + 1, rest->length - (size_t)(close + 1 - rest->bytes)};
        if (literal) {
            if (fixed)
                buffer_append_char(fixed, '{');
            continue;
        }
        const char *colon = memchr(open, ':', (size_t)(close - open));
        *name = text_trim((Text){open + 2, (size_t)((colon ? colon : close) - open - 2)});
        *after = colon ? (Text){colon + 1, (size_t)(close - colon - 1)} : (Text){0};
        return true;
    }
    return false;
}

bool template_next_name(Text *rest, Text *name, Text *after) {
    return next_reference(rest, NULL, name, after);
}

bool template_is_reference(const char *source, Text *name) {
    Text rest = text_of(source), after;
    return text_starts_with(rest, TEXT("${")) && template_next_name(&rest, name, &after) && !rest.length &&
           !after.bytes;
}

static bool compile(Compiler *compiler, Text rest, Error *error) {
    Template *template = compiler->template;
    for (Text name, format; next_reference(&rest, &compiler->fixed, &name, &format); compiler->begun = true) {
        compiler->begun |= compiler->fixed.length > 0;
        if (template->escape == ESCAPE_PLACE && !compiler->pieces.length && is_url(buffer_text(&compiler->fixed)))
            template->escape = ESCAPE_URL;
        const char *whole = arena_string(compiler->arena, name);
        if (!(text_starts_with(name, TEXT("record.")) ? add_field(compiler, whole + 7, format, error)
                                                      : add_value(compiler, whole, format, rest, error)))
            return false;
    }
    if (text_starts_with(rest, TEXT("${")))
        return error_set(error, ERROR_USAGE, "\"${\" has no closing \"}\"; write $${ for the characters themselves");
    buffer_append(&compiler->fixed, rest);
    return true;
}

bool template_compile(const char *source, Escape escape, const Scope *scope, const Schema *schema, const Zone *zone,
                      Arena *arena, const Template **template, Error *error) {
    Template *made = ARENA_NEW(arena, Template);
    *made = (Template){.escape = escape, .zone = zone};
    Compiler compiler = {.template = made, .scope = scope, .schema = schema, .arena = arena};
    bool compiled = compile(&compiler, arena_text(arena, text_of(source)), error);
    made->count = BUFFER_COUNT(&compiler.pieces, Piece);
    made->pieces = arena_adopt(arena, &compiler.pieces);
    made->last = arena_adopt_text(arena, &compiler.fixed);
    if (escape == ESCAPE_PLACE || escape == ESCAPE_URL)
        credentials_hide_in_url(made->count ? made->pieces[0].before : made->last);
    *template = made;
    return compiled;
}

bool template_uses_record(const Template *template) {
    return template->count > 0;
}

bool template_uses_null(const Template *template) {
    return template->null_name != NULL;
}

static Datum field_value(const Piece *piece, const Batch *batch, size_t row) {
    if (piece->column == COLUMN_FILE)
        return datum_string(batch->file);
    if (piece->column == COLUMN_LINE)
        return datum_integer((int64_t)(batch->first_line + batch->origins[row].line));
    return (Datum){piece->type, batch->columns[piece->column][row]};
}

// An empty value would name the folder or collection above, as in /orders/${record.id}. A query may hold one.
static bool needs_value(const Template *template, const Buffer *out, size_t start) {
    return template->escape == ESCAPE_PLACE ||
           (template->escape == ESCAPE_URL && !memchr(buffer_text(out).bytes + start, '?', out->length - start));
}

bool template_render(const Template *template, const Batch *batch, size_t row, Buffer *out, Error *error) {
    if (template->null_name && (template->escape == ESCAPE_PLACE || template->escape == ESCAPE_URL))
        return error_set(error, ERROR_USAGE, "${%s} has no value, so it cannot be part of a path or URL",
                         template->null_name);
    size_t first = out->length;
    for (const Piece *piece = template->pieces; batch && piece < template->pieces + template->count; piece++) {
        buffer_append(out, piece->before);
        size_t start = out->length;
        if (!print(field_value(piece, batch, row), piece->format, template->zone, out, error))
            return error_prefix(error, "${record.%s}", piece->name);
        const char *refusal = out->length == start && needs_value(template, out, first)
                                  ? "is empty, so it cannot be part of a path; give it a value with coalesce in set:"
                                  : escape_value(out, start, template->escape, true);
        if (refusal)
            return error_set(error, ERROR_DATA, "field \"%s\" %s", piece->name, refusal);
    }
    buffer_append(out, template->last);
    return true;
}

bool template_fill(const char *source, Escape escape, const Scope *scope, const Zone *zone, Arena *arena,
                   const char **text, Error *error) {
    const Template *template;
    Buffer out = {0};
    bool filled = template_compile(source, escape, scope, NULL, zone, arena, &template, error) &&
                  template_render(template, NULL, 0, &out, error);
    *text = arena_adopt(arena, &out);
    return filled;
}
