#include "expr/lexer.h"

#include <ctype.h>
#include <stdlib.h>
#include <utf8proc.h>

#define MOST_SOURCE MIB

typedef struct {
    const char *next;
    Buffer text;
    Error *error;
} Lexer;

// Longer signs stand before their prefixes.
static const char *const signs[] = {"!~*", "->>", "#>>", "::", "<=", ">=", "<>", "!=", "||", "->", "#>", "!~", "~*",
                                    "~",   "+",   "-",   "*",  "/",  "%",  "^",  "=",  "<",  ">",  "(",  ")",  ","};

static const struct {
    const char *start;
    const char *advice;
} mistakes[] = {
    {"==", "equality is written ="},
    {"&&", "write and"},
    {"${", "${...} is not filled in here; write :name for a parameter"},
    {"`", "a name is quoted with \"double quotes\""},
    {"[", "there are no arrays; a list is written in (...), and a name is quoted with \"double quotes\""},
    {"\u2018", "this is a typographic quote; write '"},
    {"\u2019", "this is a typographic quote; write '"},
    {"\u201C", "this is a typographic quote; write \" around a name or ' around text"},
    {"\u201D", "this is a typographic quote; write \" around a name or ' around text"},
    {"\u2013", "this is a typographic dash; write -"},
    {"\u2212", "this is a typographic minus; write -"},
};

void lexer_complain(Error *error, const char *format, va_list arguments) {
    Buffer message = {0};
    buffer_format_list(&message, format, arguments);
    error_format(error, ERROR_USAGE, "%s", buffer_string(&message));
    buffer_free(&message);
}

static bool add_position(const char *source, const char *position, Error *error) {
    if (!*position)
        return error_set(error, ERROR_USAGE, "%s (at the end of the expression)", error->message);
    size_t character = 1;
    for (const char *byte = source; byte < position; byte++)
        character += !text_continues(*byte);
    Text near = text_clip((Text){position, strcspn(position, "\n")}, 40);
    return error_set(error, ERROR_USAGE, "%s (at character %zu of the expression: %.*s)", error->message, character,
                     TEXT_ARGUMENTS(near));
}

bool lexer_blame(const char *source, const char *position, Error *error) {
    char code[sizeof error->code];
    memcpy(code, error->code, sizeof code);
    add_position(source, position, error);
    memcpy(error->code, code, sizeof code);
    return false;
}

static bool take(Lexer *lexer, const char *start) {
    size_t length = strlen(start);
    if (strncmp(lexer->next, start, length) != 0)
        return false;
    lexer->next += length;
    return true;
}

static bool pass_space(Lexer *lexer) {
    for (;;) {
        if (isspace((unsigned char)*lexer->next)) {
            lexer->next++;
        } else if (take(lexer, "--")) {
            lexer->next += strcspn(lexer->next, "\n");
        } else if (take(lexer, "/*")) {
            const char *end = strstr(lexer->next, "*/");
            if (!end)
                return error_set(lexer->error, ERROR_USAGE, "this comment has no closing */");
            lexer->next = end + 2;
        } else if (!take(lexer, "\u00A0")) {
            return true;
        }
    }
}

static bool starts_name(const char *next) {
    return isalpha((unsigned char)*next) || *next == '_' || ((*next & 0x80) && strncmp(next, "\u00A0", 2) != 0);
}

static unsigned take_digits(Lexer *lexer, size_t most, int base) {
    char digits[9] = {0};
    size_t count = LESSER(strspn(lexer->next, base == 8 ? "01234567" : "0123456789abcdefABCDEF"), most);
    memcpy(digits, lexer->next, count);
    lexer->next += count;
    return (unsigned)strtoul(digits, NULL, base);
}

static bool read_escape(Lexer *lexer) {
    static const char letters[] = "bfnrt", controls[] = "\b\f\n\r\t";
    char letter = *lexer->next;
    bool octal = letter >= '0' && letter <= '7';
    lexer->next += !octal;
    if (!octal && !strchr("xuU", letter)) {
        const char *known = strchr(letters, letter);
        buffer_append_bytes(&lexer->text, known ? &controls[known - letters] : &letter, 1);
        return true;
    }
    unsigned code = octal ? take_digits(lexer, 3, 8)
                          : take_digits(lexer,
                                        letter == 'x'   ? 2
                                        : letter == 'u' ? 4
                                                        : 8,
                                        16);
    if (!code || !utf8proc_codepoint_valid((int32_t)code) || (code > 127 && (octal || letter == 'x')))
        return error_set(lexer->error, ERROR_USAGE, "an escape here names no character; write \\uXXXX");
    lexer->text.length += (size_t)utf8proc_encode_char((int32_t)code, (uint8_t *)buffer_reserve(&lexer->text, 4));
    return true;
}

static bool read_quoted(Lexer *lexer, bool escapes) {
    char quote = *lexer->next++;
    for (;;) {
        char byte = *lexer->next;
        if (!byte)
            return error_set(lexer->error, ERROR_USAGE, "this %c has no closing %c", quote, quote);
        lexer->next++;
        if (escapes && byte == '\\' && *lexer->next) {
            if (!read_escape(lexer))
                return false;
            continue;
        }
        if (byte == quote && *lexer->next != quote)
            return true;
        lexer->next += byte == quote;
        buffer_append_char(&lexer->text, byte);
    }
}

static bool read_name(Lexer *lexer, LexemeKind *kind) {
    for (;;) {
        if (*lexer->next == '"') {
            *kind = *kind == LEXEME_WORD ? LEXEME_QUOTED : *kind;
            if (!read_quoted(lexer, false))
                return false;
        } else {
            while (starts_name(lexer->next) || isdigit((unsigned char)*lexer->next))
                buffer_append_char(&lexer->text, *lexer->next++);
        }
        if (*lexer->next != '.' || !(starts_name(lexer->next + 1) || lexer->next[1] == '"'))
            return true;
        buffer_append_char(&lexer->text, *lexer->next++);
    }
}

static bool read_number(Lexer *lexer) {
    static const char digits[] = "0123456789";
    const char *start = lexer->next, *end = start + strspn(start, digits);
    if (*end == '.')
        end += 1 + strspn(end + 1, digits);
    if (*end == 'e' || *end == 'E') {
        const char *exponent = end + 1 + (end[1] == '+' || end[1] == '-');
        if (isdigit((unsigned char)*exponent))
            end = exponent + strspn(exponent, digits);
    }
    if (starts_name(end))
        return error_set(lexer->error, ERROR_USAGE,
                         "a number runs into a word; put \"double quotes\" around a name that starts with a digit");
    buffer_append_bytes(&lexer->text, start, (size_t)(end - start));
    lexer->next = end;
    return true;
}

static bool read_sign(Lexer *lexer) {
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (take(lexer, signs[i])) {
            buffer_append(&lexer->text, text_of(strcmp(signs[i], "!=") == 0 ? "<>" : signs[i]));
            return true;
        }
    return error_set(lexer->error, ERROR_USAGE, "unexpected %c%s", *lexer->next,
                     *lexer->next == '!' ? "; write not" : "");
}

static bool read_lexeme(Lexer *lexer, LexemeKind *kind) {
    const char *next = lexer->next;
    for (size_t i = 0; i < COUNT_OF(mistakes); i++)
        if (take(lexer, mistakes[i].start))
            return error_set(lexer->error, ERROR_USAGE, "%s", mistakes[i].advice);
    bool escapes = take(lexer, "e'") || take(lexer, "E'");
    lexer->next -= escapes;
    if (*lexer->next == '\'') {
        *kind = LEXEME_STRING;
        return read_quoted(lexer, escapes);
    }
    if (isdigit((unsigned char)next[*next == '.'])) {
        *kind = LEXEME_NUMBER;
        return read_number(lexer);
    }
    bool parameter = *next == ':';
    if (starts_name(next + parameter) || next[parameter] == '"') {
        lexer->next += parameter;
        *kind = parameter ? LEXEME_PARAMETER : LEXEME_WORD;
        return read_name(lexer, kind);
    }
    *kind = *next ? LEXEME_SIGN : LEXEME_END;
    return !*next || read_sign(lexer);
}

bool lexer_split(const char *source, Arena *arena, const Lexeme **lexemes, Error *error) {
    if (strlen(source) > MOST_SOURCE)
        return error_set(error, ERROR_USAGE, "the expression is longer than 1 MiB; use a lookup for long lists");
    Lexer lexer = {.next = source, .error = error};
    Buffer found = {0};
    Lexeme lexeme = {0};
    bool good;
    do {
        lexer.text.length = 0;
        good = pass_space(&lexer);
        const char *start = lexer.next;
        good = (good && read_lexeme(&lexer, &lexeme.kind)) || lexer_blame(source, start, error);
        lexeme.source = (Text){start, (size_t)(lexer.next - start)};
        lexeme.text = arena_string(arena, buffer_text(&lexer.text));
        BUFFER_PUSH(&found, lexeme);
    } while (good && lexeme.kind != LEXEME_END);
    buffer_free(&lexer.text);
    *lexemes = arena_adopt(arena, &found);
    return good;
}
