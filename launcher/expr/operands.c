// What stands between operators: literals, names, casts, `case` and calls.
#include "expr/grammar.h"

#include <ctype.h>

static const char *const reserved[] = {"and",  "or",   "in",  "is",   "like", "ilike",    "between", "when",
                                       "then", "else", "end", "from", "as",   "distinct", "select"};

// Keywords that call a function without parentheses.
static const char *const clock_words[] = {"current_date", "current_timestamp", "localtimestamp", "localtime"};

static const char *const interval_units[] = {"year", "month", "day", "hour", "minute", "second"};

static const char *seen_among(const Grammar *grammar, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (grammar_sees(grammar, words[i]))
            return words[i];
    return NULL;
}

#define SEEN_AMONG(grammar, words) seen_among(grammar, words, COUNT_OF(words))

static const char *lower_case(Grammar *grammar, const char *word) {
    char *copy = arena_string(grammar->arena, text_of(word));
    for (char *letter = copy; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return copy;
}

// Takes the next lexeme as a node.
static const Syntax *read_leaf(Grammar *grammar, SyntaxKind kind, const char *text) {
    const Lexeme *start = grammar->next++;
    return grammar_node(grammar, kind, text, start, NULL, 0);
}

// Takes what has the form of a type's name.
static Text take_type_name(Grammar *grammar) {
    const char *start = grammar->next->source.bytes;
    grammar->next++;
    if (!grammar_take(grammar, "precision"))
        grammar_take(grammar, "varying");
    if (grammar_take(grammar, "(")) {
        while (grammar->next->kind == LEXEME_NUMBER || grammar_sees(grammar, ","))
            grammar->next++;
        grammar_take(grammar, ")");
    }
    if (!grammar_take(grammar, "with time zone"))
        grammar_take(grammar, "without time zone");
    Text last = grammar->next[-1].source;
    return (Text){start, (size_t)(last.bytes + last.length - start)};
}

static const Syntax *cast_node(Grammar *grammar, const Lexeme *start, const Syntax *operand, const Lexeme *type_start,
                               Text type_name) {
    Syntax *cast = grammar_node(grammar, SYNTAX_CAST, NULL, start, &operand, 1);
    if (!cast || type_parse(type_name, &cast->type, grammar->error))
        return cast;
    grammar->fault = type_start->source.bytes;
    return NULL;
}

const Syntax *grammar_cast(Grammar *grammar, const Lexeme *start, const Syntax *operand) {
    const Lexeme *type_start = grammar->next;
    if (type_start->kind != LEXEME_WORD)
        return grammar_fail(grammar, "expected a type, such as int, decimal(10,2) or date");
    Text name = take_type_name(grammar);
    return cast_node(grammar, start, operand, type_start, name);
}

static bool sees_typed_literal(const Grammar *grammar) {
    Grammar ahead = *grammar;
    // A call whose first argument is a string stops at its open parenthesis or at a comma.
    Text name = take_type_name(&ahead);
    bool closed = !memchr(name.bytes, '(', name.length) || memchr(name.bytes, ')', name.length);
    return closed && ahead.next->kind == LEXEME_STRING;
}

// As in: date '2024-03-01', interval '3' day.
static const Syntax *read_typed_literal(Grammar *grammar) {
    const Lexeme *start = grammar->next;
    bool interval = grammar_sees(grammar, "interval");
    Text name = take_type_name(grammar);
    const char *text = grammar->next++->text;
    const char *unit = interval ? SEEN_AMONG(grammar, interval_units) : NULL;
    if (unit) {
        grammar->next++;
        text = arena_format(grammar->arena, "%s %s", text, unit);
    }
    return cast_node(grammar, start, grammar_node(grammar, SYNTAX_STRING, text, start, NULL, 0), start, name);
}

static const Syntax *read_case(Grammar *grammar, const Lexeme *start) {
    Buffer arguments = {0};
    bool searched = grammar_sees(grammar, "when");
    if (!searched)
        grammar_push(grammar, &arguments);
    grammar_expect(grammar, "when");
    while (grammar_push(grammar, &arguments) && grammar_expect(grammar, "then") && grammar_push(grammar, &arguments) &&
           grammar_take(grammar, "when"))
        ;
    const Syntax *otherwise = grammar_take(grammar, "else") ? grammar_expression(grammar, BIND_NONE)
                                                            : grammar_node(grammar, SYNTAX_NULL, NULL, start, NULL, 0);
    BUFFER_PUSH(&arguments, otherwise);
    grammar_expect(grammar, "end");
    return grammar_call_list(grammar, searched ? "case" : "case of", start, &arguments);
}

static const Syntax *read_extract(Grammar *grammar, const Lexeme *start) {
    if (grammar->next->kind != LEXEME_WORD && grammar->next->kind != LEXEME_STRING)
        return grammar_fail(grammar, "expected a part such as year, as in extract(year from shipped)");
    const Syntax *part = read_leaf(grammar, SYNTAX_STRING, grammar->next->text);
    grammar_expect(grammar, "from");
    const Syntax *moment = grammar_expression(grammar, BIND_NONE);
    grammar_expect(grammar, ")");
    return GRAMMAR_CALL(grammar, "extract", start, part, moment);
}

static const Syntax *read_position(Grammar *grammar, const Lexeme *start) {
    const Syntax *part = grammar_expression(grammar, BIND_IN);
    grammar_expect(grammar, "in");
    const Syntax *whole = grammar_expression(grammar, BIND_NONE);
    grammar_expect(grammar, ")");
    return GRAMMAR_CALL(grammar, "strpos", start, whole, part);
}

static const Syntax *read_trim(Grammar *grammar, const Lexeme *start) {
    const char *name = grammar_take(grammar, "leading")    ? "ltrim"
                       : grammar_take(grammar, "trailing") ? "rtrim"
                                                           : "btrim";
    grammar_take(grammar, "both");
    grammar_take(grammar, "from");
    const Syntax *first = grammar_expression(grammar, BIND_NONE);
    bool reversed = grammar_take(grammar, "from");
    const Syntax *second = reversed || grammar_take(grammar, ",") ? grammar_expression(grammar, BIND_NONE) : NULL;
    grammar_expect(grammar, ")");
    if (!second)
        return GRAMMAR_CALL(grammar, name, start, first);
    return GRAMMAR_CALL(grammar, name, start, reversed ? second : first, reversed ? first : second);
}

// `sum(x) filter (where c)` is `sum(case when c then x end)`.
static void read_aggregate_filter(Grammar *grammar, const Lexeme *start, Buffer *arguments) {
    const Syntax *condition = grammar_expression(grammar, BIND_NONE);
    if (!grammar_expect(grammar, ")") || !arguments->length)
        return;
    const Syntax **argument = BUFFER_ITEMS(arguments, const Syntax *);
    *argument = GRAMMAR_CALL(grammar, "case", start, condition, *argument,
                             grammar_node(grammar, SYNTAX_NULL, NULL, start, NULL, 0));
}

// Besides commas, `substring` and `overlay` take keywords between their arguments.
static void read_arguments(Grammar *grammar, const char *name, Buffer *arguments) {
    bool keywords = strcmp(name, "substring") == 0 || strcmp(name, "overlay") == 0;
    while (grammar_push(grammar, arguments)) {
        if (keywords && BUFFER_COUNT(arguments, const Syntax *) == 1 && grammar_sees(grammar, "for")) {
            const Syntax *first = read_leaf(grammar, SYNTAX_NUMBER, "1");
            BUFFER_PUSH(arguments, first);
        } else if (!grammar_take(grammar, ",") &&
                   !(keywords && (grammar_take(grammar, "placing") || grammar_take(grammar, "from") ||
                                  grammar_take(grammar, "for")))) {
            break;
        }
    }
}

static const Syntax *read_call(Grammar *grammar) {
    const Lexeme *start = grammar->next;
    const char *name = lower_case(grammar, start->text);
    grammar->next += 2;
    if (strcmp(name, "extract") == 0)
        return read_extract(grammar, start);
    if (strcmp(name, "position") == 0)
        return read_position(grammar, start);
    if (strcmp(name, "trim") == 0)
        return read_trim(grammar, start);
    if (grammar_sees(grammar, "distinct"))
        return grammar_fail(grammar, "totals cannot use distinct; check the table afterwards with an assert step");
    Buffer arguments = {0};
    if (strcmp(name, "count") == 0 && grammar_sees(grammar, "*")) {
        const Syntax *every_row = read_leaf(grammar, SYNTAX_NUMBER, "1");
        BUFFER_PUSH(&arguments, every_row);
    } else if (!grammar_sees(grammar, ")")) {
        read_arguments(grammar, name, &arguments);
    }
    grammar_expect(grammar, ")");
    if (grammar_take(grammar, "filter ( where"))
        read_aggregate_filter(grammar, start, &arguments);
    return grammar_call_list(grammar, name, start, &arguments);
}

static const Syntax *read_word(Grammar *grammar) {
    const Lexeme *start = grammar->next;
    if (SEEN_AMONG(grammar, reserved))
        return grammar_fail(grammar, "expected a value before the keyword; a field of this name is written \"%s\"",
                            start->text);
    if (grammar_sees(grammar, "null"))
        return read_leaf(grammar, SYNTAX_NULL, NULL);
    if (grammar_sees(grammar, "true") || grammar_sees(grammar, "false"))
        return read_leaf(grammar, SYNTAX_BOOLEAN, lower_case(grammar, start->text));
    if (SEEN_AMONG(grammar, clock_words) && !(start[1].kind == LEXEME_SIGN && *start[1].text == '('))
        return read_leaf(grammar, SYNTAX_CALL, lower_case(grammar, start->text));
    if (grammar_take(grammar, "case"))
        return read_case(grammar, start);
    if (grammar_take(grammar, "cast (")) {
        const Syntax *operand = grammar_expression(grammar, BIND_NONE);
        grammar_expect(grammar, "as");
        const Syntax *cast = grammar_cast(grammar, start, operand);
        return grammar_expect(grammar, ")") ? cast : NULL;
    }
    if (sees_typed_literal(grammar))
        return read_typed_literal(grammar);
    if (start[1].kind == LEXEME_SIGN && *start[1].text == '(')
        return read_call(grammar);
    return read_leaf(grammar, SYNTAX_NAME, start->text);
}

const Syntax *grammar_operand(Grammar *grammar) {
    const Lexeme *next = grammar->next;
    switch (next->kind) {
    case LEXEME_WORD:
        return read_word(grammar);
    case LEXEME_QUOTED:
        if (!*next->text)
            return grammar_fail(grammar, "a name cannot be empty; empty text is written ''");
        return read_leaf(grammar, SYNTAX_NAME, next->text);
    case LEXEME_PARAMETER:
        return read_leaf(grammar, SYNTAX_PARAMETER, next->text);
    case LEXEME_NUMBER:
        return read_leaf(grammar, SYNTAX_NUMBER, next->text);
    case LEXEME_STRING:
        return read_leaf(grammar, SYNTAX_STRING, next->text);
    default:
        if (!grammar_take(grammar, "("))
            return grammar_fail(grammar, "expected a value");
        const Syntax *inner = grammar_expression(grammar, BIND_NONE);
        return grammar_expect(grammar, ")") ? inner : NULL;
    }
}
