#include "expr/function.h"

#include <ctype.h>

enum {
    MOST_PARAMETERS = 7
};

typedef struct {
    size_t count;
    size_t required;
    bool repeats;
    bool any[MOST_PARAMETERS];
    TypeKind kinds[MOST_PARAMETERS];
    Text defaults[MOST_PARAMETERS];
} Signature;

static const Function *const tables[] = {
    arithmetic_functions, comparison_functions, choice_functions, text_functions, letter_functions,
    join_functions,       like_functions,       regex_functions,  math_functions, time_functions,
    time_part_functions,  format_functions,     json_functions,   bytes_functions};

// What other dialects call things.
static const struct {
    const char *names;
    const char *advice;
} foreign[] = {
    {"count, sum, min, max, avg", "it totals many records, which only expect: and a writer's trailer can do; for the "
                                  "values of one record there are least and greatest"},
    {"ifnull, nvl, isnull", "write coalesce"},
    {"if, iif", "write case when ... then ... else ... end"},
    {"len", "write length"},
    {"instr, charindex, locate", "write strpos"},
    {"year, month, day, hour", "write extract(year from ...)"},
    {"dateadd, datediff, date_add", "write + and -, as in shipped + interval '1 month'"},
    {"getdate, sysdate, today", "write now() or current_date"},
    {"strftime, date_format", "write to_char"},
};

static bool is_listed(const char *names, Text name) {
    for (Text rest = text_of(names), each; text_split(&rest, ',', &each);)
        if (text_equal(text_trim(each), name))
            return true;
    return false;
}

// Goes through all tables. Start from a zeroed Search.
typedef struct {
    size_t table;
    const Function *function;
} Search;

static const Function *next_function(Search *search, const char *name) {
    for (; search->table < COUNT_OF(tables); search->table++, search->function = NULL) {
        const Function *function = search->function ? search->function + 1 : tables[search->table];
        for (; function->names; function++)
            if (!name || (strstr(function->names, name) && is_listed(function->names, text_of(name))))
                return search->function = function;
    }
    return NULL;
}

bool function_require(const char *name, Error *error) {
    Search search = {0};
    if (next_function(&search, name))
        return true;
    error_format(error, ERROR_USAGE, "unknown function \"%s\"", name);
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        if (is_listed(foreign[i].names, text_of(name)))
            return error_suffix(error, "%s", foreign[i].advice);
    Arena arena = {0};
    Nearest nearest = {.wanted = name};
    for (search = (Search){0}; next_function(&search, NULL);)
        for (Text rest = text_of(search.function->names), each; text_split(&rest, ',', &each);)
            if (isalpha((unsigned char)*text_trim(each).bytes))
                nearest_offer(&nearest, arena_string(&arena, text_trim(each)));
    if (nearest.best)
        error_format_suffix(error, "did you mean \"%s\"?", nearest.best);
    arena_free(&arena);
    return false;
}

static Signature read_signature(const Function *function) {
    Signature signature = {0};
    for (Text rest = text_of(function->parameters), each; text_split(&rest, ',', &each) && each.length;) {
        Text name;
        text_split(&each, '=', &name);
        name = text_trim(name);
        if (text_equal(name, TEXT("..."))) {
            signature.repeats = true;
            break;
        }
        size_t index = signature.count++;
        signature.any[index] = text_equal(name, TEXT("any"));
        for (TypeKind kind = 0; kind <= TYPE_BYTES; kind++)
            if (text_equal(name, text_of(type_kind_name(kind))))
                signature.kinds[index] = kind;
        signature.defaults[index] = each;
        signature.required += !each.length;
    }
    return signature;
}

static bool is_preferred(TypeKind kind) {
    return kind == TYPE_DOUBLE || kind == TYPE_TIMESTAMPTZ || kind == TYPE_INTERVAL;
}

// How well the arguments fit; negative if they do not. In order of weight: exact types; conversions to a preferred
// type; an operator's untyped literal that takes the other operand's type; literals as text; literals as preferred.
static int rate(const Signature *signature, const Expr *const *arguments, size_t count, bool is_operator) {
    if (count < signature->required || (count > signature->count && !signature->repeats))
        return -1;
    int rating = 0;
    for (size_t i = 0; i < LESSER(count, signature->count); i++) {
        TypeKind given = arguments[i]->type.kind, wanted = signature->kinds[i];
        if (signature->any[i])
            continue;
        if (arguments[i]->untyped) {
            const Expr *other = is_operator && count == 2 ? arguments[1 - i] : arguments[i];
            bool alike = !other->untyped && other->type.kind == wanted;
            rating += alike ? 100 : wanted == TYPE_TEXT ? 10 : is_preferred(wanted);
        } else if (given == wanted) {
            rating += 10000;
        } else if (cast_is_implicit(given, wanted)) {
            rating += is_preferred(wanted) ? 1000 : 0;
        } else {
            return -1;
        }
    }
    return rating;
}

static const Expr *refuse(Compiler *compiler, const char *name, const Expr *const *arguments, size_t count) {
    Buffer message = {0};
    bool named = isalpha((unsigned char)*name);
    buffer_format(&message, named ? "%s does not take (" : "there is no %s for (", name);
    for (size_t i = 0; i < LESSER(count, 10); i++)
        buffer_format(&message, "%s%s", i ? ", " : "", type_kind_name(arguments[i]->type.kind));
    buffer_append_char(&message, ')');
    bool wants_text = true;
    const char *joint = "; it takes";
    for (Search search = {0}; next_function(&search, name); joint = " or") {
        if (named)
            buffer_format(&message, "%s (%s)", joint, search.function->parameters);
        wants_text &= read_signature(search.function).kinds[0] == TYPE_TEXT;
    }
    error_format(compiler->error, ERROR_USAGE, "%s", buffer_string(&message));
    buffer_free(&message);
    if (!wants_text || !count)
        return cast_advise(compiler, arguments, count);
    if (arguments[0]->type.kind != TYPE_TEXT)
        error_format_suffix(compiler->error, "cast the first to text with ::text");
    return arguments[0]->type.kind == TYPE_TEXT ? cast_advise(compiler, arguments + 1, count - 1)
                                                : compiler_blame(compiler);
}

static const Expr *compile_default(Compiler *compiler, Text source) {
    const Syntax *syntax;
    if (!syntax_parse(arena_string(compiler->arena, source), compiler->arena, &syntax, compiler->error))
        return compiler_blame(compiler);
    return compiler_node(compiler, syntax);
}

static const Expr *build(Compiler *compiler, const Function *function, const Expr *const *given, size_t count) {
    Signature signature = read_signature(function);
    Expr call = {.type = {.kind = function->result},
                 .evaluate = function->evaluate,
                 .variant = function->variant,
                 .count = GREATER(count, signature.count)};
    call.arguments = ARENA_ARRAY(compiler->arena, const Expr *, call.count);
    for (size_t i = 0; i < call.count; i++) {
        size_t index = LESSER(i, signature.count - 1);
        const Expr *argument = i < count ? given[i] : compile_default(compiler, signature.defaults[i]);
        call.arguments[i] = signature.any[index] ? argument : cast_implicit(compiler, argument, signature.kinds[index]);
        if (!call.arguments[i])
            return NULL;
    }
    return function->build ? function->build(compiler, call) : compiler_call(compiler, call);
}

const Expr *function_call(Compiler *compiler, const char *name, const Expr *const *arguments, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!arguments[i])
            return NULL;
    const Function *best = NULL;
    int best_rating = -1;
    for (Search search = {0}; next_function(&search, name);) {
        Signature signature = read_signature(search.function);
        int rating = rate(&signature, arguments, count, !isalpha((unsigned char)*name));
        if (rating > best_rating) {
            best = search.function;
            best_rating = rating;
        }
    }
    return best ? build(compiler, best, arguments, count) : refuse(compiler, name, arguments, count);
}

const Expr *function_build_cast(Compiler *compiler, Expr call) {
    return cast_explicit(compiler, call.arguments[0], call.type);
}
