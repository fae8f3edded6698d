#include "db/sql_lexer.h"

#include <ctype.h>
#include <strings.h>

static bool starts_name(char byte) {
    return isalpha((unsigned char)byte) || byte == '_' || (byte & 0x80);
}

static bool continues_name(char byte) {
    return starts_name(byte) || isdigit((unsigned char)byte);
}

static const char *skip_name(const char *at) {
    while (continues_name(*at))
        at++;
    return at;
}

// Each skip_ function below returns the end of what starts at `at`, or NULL if that is not closed.
static const char *skip_quoted(const char *at, bool backslashes) {
    char quote = *at++;
    for (; *at; at++) {
        if ((backslashes && *at == '\\' && at[1]) || (*at == quote && at[1] == quote))
            at++;
        else if (*at == quote)
            return at + 1;
    }
    return NULL;
}

static const char *skip_block_comment(const char *at, bool nests) {
    size_t depth = 1;
    for (at += 2; *at; at++) {
        if (at[0] == '*' && at[1] == '/') {
            at++;
            if (!--depth)
                return at + 1;
        } else if (nests && at[0] == '/' && at[1] == '*') {
            at++;
            depth++;
        }
    }
    return NULL;
}

static const char *skip_past(const char *at, Text closing) {
    for (; (at = strchr(at, closing.bytes[0])); at++)
        if (strncmp(at, closing.bytes, closing.length) == 0)
            return at + closing.length;
    return NULL;
}

static const char *skip_placeholder_name(const char *at) {
    if (*at == '"')
        return skip_quoted(at, false);
    do
        at = skip_name(at + 1);
    while (*at == '.' && continues_name(at[1]));
    return at;
}

static bool starts_line_comment(Dialect dialect, const char *at) {
    if (dialect == DIALECT_MYSQL) // There, 1--1 is a subtraction.
        return at[0] == '#' || (at[0] == '-' && at[1] == '-' && (unsigned char)at[2] <= ' ');
    return at[0] == '-' && at[1] == '-';
}

static SqlTokenKind read_space(Dialect dialect, const char *at, const char **end) {
    if (isspace((unsigned char)*at)) {
        *end = at + strspn(at, " \t\n\v\f\r");
    } else if (starts_line_comment(dialect, at)) {
        *end = at + strcspn(at, "\r\n");
    } else if (at[0] == '/' && at[1] == '*') {
        // MySQL runs what stands in /*!40101 ... */, so that is read as SQL.
        if (dialect == DIALECT_MYSQL && (at[2] == '!' || (at[2] == 'M' && at[3] == '!'))) {
            *end = at + 3 + (at[2] == 'M');
            *end += strspn(*end, "0123456789");
            return SQL_TOKEN_SYMBOL;
        }
        *end = skip_block_comment(at, dialect == DIALECT_POSTGRES);
    } else {
        return SQL_TOKEN_END;
    }
    return SQL_TOKEN_SPACE;
}

static bool read_quoted(Dialect dialect, const char *at, const char **end) {
    bool postgres = dialect == DIALECT_POSTGRES;
    if (*at == '\'' || *at == '"')
        *end = skip_quoted(at, dialect == DIALECT_MYSQL);
    else if (*at == '`' && !postgres)
        *end = skip_quoted(at, false);
    else if (*at == '[' && dialect == DIALECT_SQLITE)
        *end = skip_past(at, TEXT("]"));
    else if (postgres && (*at == 'e' || *at == 'E') && at[1] == '\'')
        *end = skip_quoted(at + 1, true);
    else if (postgres && *at == '$' && !isdigit((unsigned char)at[1]) && *skip_name(at + 1) == '$')
        *end = skip_past(skip_name(at + 1) + 1, (Text){at, (size_t)(skip_name(at + 1) + 1 - at)});
    else
        return false;
    return true;
}

static SqlTokenKind read_token(const SqlLexer *lexer, const char **end) {
    const char *at = lexer->at;
    Dialect dialect = lexer->dialect;
    SqlTokenKind kind = read_space(dialect, at, end);
    if (kind != SQL_TOKEN_END)
        return kind;
    if (read_quoted(dialect, at, end))
        return SQL_TOKEN_QUOTED;
    if (continues_name(*at)) {
        for (*end = skip_name(at); **end == '$';)
            *end = skip_name(*end + 1);
        return SQL_TOKEN_WORD;
    }
    // A colon that touches a word is a slice, a[1:n], or a label.
    if (*at == ':' && !lexer->after_word && (starts_name(at[1]) || at[1] == '"')) {
        *end = skip_placeholder_name(at + 1);
        return SQL_TOKEN_NAMED;
    }
    if (*at == '$' && isdigit((unsigned char)at[1])) {
        *end = at + 1 + strspn(at + 1, "0123456789");
        return SQL_TOKEN_NUMBERED;
    }
    if ((*at == '?' && dialect != DIALECT_POSTGRES) || (dialect == DIALECT_SQLITE && (*at == '@' || *at == '$'))) {
        *end = skip_name(at + 1);
        return SQL_TOKEN_FOREIGN;
    }
    *end = at + 1 + (at[0] == ':' && at[1] == ':');
    return SQL_TOKEN_SYMBOL;
}

SqlToken sql_next_token(SqlLexer *lexer) {
    const char *start = lexer->at, *end = start;
    SqlTokenKind kind = *start ? read_token(lexer, &end) : SQL_TOKEN_END;
    if (!end) {
        kind = SQL_TOKEN_UNCLOSED;
        end = start + strlen(start);
    }
    lexer->at = end;
    lexer->after_word = kind == SQL_TOKEN_WORD;
    return (SqlToken){kind, {start, (size_t)(end - start)}};
}

SqlToken sql_next_solid_token(SqlLexer *lexer) {
    SqlToken token;
    do
        token = sql_next_token(lexer);
    while (token.kind == SQL_TOKEN_SPACE);
    return token;
}

bool sql_token_is(SqlToken token, const char *words) {
    if (token.kind != SQL_TOKEN_WORD)
        return false;
    for (Text rest = text_of(words), word; text_split(&rest, ' ', &word);)
        if (word.length == token.text.length && strncasecmp(word.bytes, token.text.bytes, word.length) == 0)
            return true;
    return false;
}
