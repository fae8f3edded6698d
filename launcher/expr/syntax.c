#include "expr/grammar.h"

#include "data/ascii.h"

#define TOO_DEEP "the expression is nested more than %d deep; compute a part of it in a field of its own"

typedef struct {
    const char *words;
    Binding binding;
    const char *name; // Of the call, where it differs from the words.
    bool negated;
} Operator;

// Longer phrases stand before their prefixes.
static const Operator operators[] = {
    {"or", BIND_OR, NULL, false},
    {"and", BIND_AND, NULL, false},
    {"is null", BIND_IS, NULL, false},
    {"isnull", BIND_IS, "is null", false},
    {"is not null", BIND_IS, NULL, false},
    {"notnull", BIND_IS, "is not null", false},
    {"is true", BIND_IS, NULL, false},
    {"is not true", BIND_IS, "is true", true},
    {"is false", BIND_IS, NULL, false},
    {"is not false", BIND_IS, "is false", true},
    {"is unknown", BIND_IS, "is null", false},
    {"is not unknown", BIND_IS, "is not null", false},
    {"is distinct from", BIND_IS, NULL, false},
    {"is not distinct from", BIND_IS, "is distinct from", true},
    {"=", BIND_COMPARISON, NULL, false},
    {"<>", BIND_COMPARISON, NULL, false},
    {"<", BIND_COMPARISON, NULL, false},
    {"<=", BIND_COMPARISON, NULL, false},
    {">", BIND_COMPARISON, NULL, false},
    {">=", BIND_COMPARISON, NULL, false},
    {"in", BIND_IN, NULL, false},
    {"not in", BIND_IN, "in", true},
    {"between", BIND_IN, NULL, false},
    {"not between", BIND_IN, "between", true},
    {"like", BIND_IN, NULL, false},
    {"not like", BIND_IN, "like", true},
    {"ilike", BIND_IN, NULL, false},
    {"not ilike", BIND_IN, "ilike", true},
    {"similar to", BIND_IN, NULL, false},
    {"not similar to", BIND_IN, "similar to", true},
    {"||", BIND_OTHER, NULL, false},
    {"->", BIND_OTHER, NULL, false},
    {"->>", BIND_OTHER, NULL, false},
    {"#>", BIND_OTHER, NULL, false},
    {"#>>", BIND_OTHER, NULL, false},
    {"~", BIND_OTHER, NULL, false},
    {"!~", BIND_OTHER, "~", true},
    {"~*", BIND_OTHER, NULL, false},
    {"!~*", BIND_OTHER, "~*", true},
    {"+", BIND_SUM, NULL, false},
    {"-", BIND_SUM, NULL, false},
    {"*", BIND_PRODUCT, NULL, false},
    {"/", BIND_PRODUCT, NULL, false},
    {"%", BIND_PRODUCT, NULL, false},
    {"^", BIND_POWER, NULL, false},
    {"at time zone", BIND_ZONE, NULL, false},
    {"::", BIND_CAST, NULL, false},
};

// How many lexemes the words take, or 0 if they do not come next.
static size_t span(const Grammar *grammar, const char *words) {
    size_t count = 0;
    for (Text rest = text_of(words), word; !grammar->fault && text_split(&rest, ' ', &word); count++) {
        const Lexeme *next = &grammar->next[count];
        if ((next->kind != LEXEME_WORD && next->kind != LEXEME_SIGN) || !ascii_is_word(word, next->text))
            return 0;
    }
    return count;
}

bool grammar_sees(const Grammar *grammar, const char *words) {
    return span(grammar, words) > 0;
}

bool grammar_take(Grammar *grammar, const char *words) {
    size_t count = span(grammar, words);
    grammar->next += count;
    return count > 0;
}

bool grammar_expect(Grammar *grammar, const char *words) {
    return grammar_take(grammar, words) || grammar_fail(grammar, "expected \"%s\"", words);
}

Syntax *grammar_fail(Grammar *grammar, const char *format, ...) {
    if (grammar->fault)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    lexer_complain(grammar->error, format, arguments);
    va_end(arguments);
    grammar->fault = grammar->next->source.bytes;
    return NULL;
}

Syntax *grammar_node(Grammar *grammar, SyntaxKind kind, const char *text, const Lexeme *start,
                     const Syntax *const *arguments, size_t count) {
    if (grammar->fault)
        return NULL;
    Text last = grammar->next[-1].source;
    Syntax *node = ARENA_NEW(grammar->arena, Syntax);
    *node = (Syntax){.kind = kind,
                     .source = {start->source.bytes, (size_t)(last.bytes + last.length - start->source.bytes)},
                     .text = text,
                     .arguments = ARENA_ARRAY(grammar->arena, const Syntax *, count),
                     .count = count};
    for (size_t i = 0; i < count; i++) {
        if (!arguments[i])
            return NULL;
        node->arguments[i] = arguments[i];
        node->depth = GREATER(node->depth, arguments[i]->depth + 1);
    }
    return node->depth > SYNTAX_MOST_DEPTH ? grammar_fail(grammar, TOO_DEEP, SYNTAX_MOST_DEPTH) : node;
}

const Syntax *grammar_call_list(Grammar *grammar, const char *name, const Lexeme *start, Buffer *arguments) {
    const Syntax *call = grammar_node(grammar, SYNTAX_CALL, name, start, BUFFER_ITEMS(arguments, const Syntax *),
                                      BUFFER_COUNT(arguments, const Syntax *));
    buffer_free(arguments);
    return call;
}

static bool push_above(Grammar *grammar, Binding above, Buffer *arguments) {
    const Syntax *argument = grammar_expression(grammar, above);
    BUFFER_PUSH(arguments, argument);
    return argument != NULL;
}

bool grammar_push(Grammar *grammar, Buffer *arguments) {
    return push_above(grammar, BIND_NONE, arguments);
}

void grammar_push_list(Grammar *grammar, Buffer *arguments) {
    while (grammar_push(grammar, arguments) && grammar_take(grammar, ","))
        ;
    grammar_expect(grammar, ")");
}

static const Syntax *read_between(Grammar *grammar, const Lexeme *start, const Syntax *subject) {
    bool symmetric = grammar_take(grammar, "symmetric");
    const Syntax *low = grammar_expression(grammar, BIND_IN);
    grammar_expect(grammar, "and");
    const Syntax *high = grammar_expression(grammar, BIND_IN);
    return GRAMMAR_CALL(grammar, symmetric ? "between symmetric" : "between", start, subject, low, high);
}

// Reads what follows an operator that was just taken.
static const Syntax *read_operation(Grammar *grammar, const Operator *sign, const Lexeme *start, const Syntax *left) {
    const char *name = sign->name ? sign->name : sign->words;
    if (sign->binding == BIND_CAST)
        return grammar_cast(grammar, start, left);
    if (sign->binding == BIND_IS && !strstr(name, "distinct"))
        return GRAMMAR_CALL(grammar, name, start, left);
    if (strcmp(name, "between") == 0)
        return read_between(grammar, start, left);
    Buffer arguments = {0};
    BUFFER_PUSH(&arguments, left);
    if (strcmp(name, "in") == 0) {
        grammar_expect(grammar, "(");
        grammar_push_list(grammar, &arguments);
    } else {
        // A chain of `and` or of `or` is one call, so that its length is not nesting.
        while (push_above(grammar, sign->binding, &arguments) && sign->binding <= BIND_AND &&
               grammar_take(grammar, name))
            ;
        if (strstr(name, "like") && grammar_take(grammar, "escape"))
            push_above(grammar, BIND_IN, &arguments);
    }
    return grammar_call_list(grammar, name, start, &arguments);
}

static const Syntax *read_prefixed(Grammar *grammar) {
    const Lexeme *start = grammar->next;
    bool logical = grammar_take(grammar, "not");
    if (!logical && !grammar_take(grammar, "-") && !grammar_take(grammar, "+"))
        return grammar_operand(grammar);
    const Syntax *operand = grammar_expression(grammar, logical ? BIND_NOT : BIND_SIGN);
    if (operand && operand->kind == SYNTAX_NUMBER && *start->text == '-') {
        // The sign is part of the literal, so that -2147483648 is an int.
        const char *text =
            *operand->text == '-' ? operand->text + 1 : arena_format(grammar->arena, "-%s", operand->text);
        return grammar_node(grammar, SYNTAX_NUMBER, text, start, NULL, 0);
    }
    return GRAMMAR_CALL(grammar, logical ? "not" : start->text, start, operand);
}

static const Operator *next_operator(const Grammar *grammar) {
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (grammar_sees(grammar, operators[i].words))
            return &operators[i];
    return NULL;
}

const Syntax *grammar_expression(Grammar *grammar, Binding above) {
    if (grammar->fault || grammar->nesting >= SYNTAX_MOST_DEPTH)
        return grammar_fail(grammar, TOO_DEEP, SYNTAX_MOST_DEPTH);
    grammar->nesting++;
    const Lexeme *start = grammar->next;
    const Syntax *left = read_prefixed(grammar);
    Binding previous = BIND_NONE;
    for (const Operator *sign; (sign = next_operator(grammar)) && sign->binding > above; previous = sign->binding) {
        if (sign->binding == BIND_COMPARISON && previous == BIND_COMPARISON)
            return grammar_fail(grammar, "comparisons cannot be chained; join them with and, or use between");
        grammar_take(grammar, sign->words);
        left = read_operation(grammar, sign, start, left);
        if (sign->negated)
            left = GRAMMAR_CALL(grammar, "not", start, left);
    }
    grammar->nesting--;
    return left;
}

bool syntax_parse(const char *source, Arena *arena, const Syntax **tree, Error *error) {
    Grammar grammar = {.arena = arena, .error = error};
    if (!lexer_split(source, arena, &grammar.next, error))
        return false;
    if (grammar.next->kind == LEXEME_END)
        return error_set(error, ERROR_USAGE, "the expression is empty; write null, or '' for empty text");
    *tree = grammar_expression(&grammar, BIND_NONE);
    if (grammar_sees(&grammar, "is"))
        grammar_fail(&grammar, "after \"is\" comes null, true, false or distinct from; compare values with =");
    if (grammar_sees(&grammar, ")"))
        grammar_fail(&grammar, "this ) closes nothing");
    if (grammar.next->kind != LEXEME_END)
        grammar_fail(&grammar, "expected an operator; text goes in 'single quotes', and a name with spaces in "
                               "\"double quotes\"");
    return !grammar.fault || lexer_blame(source, grammar.fault, error);
}
