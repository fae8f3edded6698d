// to_char, to_date and to_timestamp.
#include "data/pattern.h"
#include "expr/function.h"
#include "expr/prepared.h"

// `variant` is the kind that the pattern describes.
static bool prepare_pattern(const Expr *expr, const Text texts[2], Arena *arena, const void **made, Error *error) {
    const Pattern *pattern;
    if (!pattern_compile((TypeKind)expr->variant, texts[0], arena, &pattern, error))
        return false;
    *made = pattern;
    return true;
}

ROW_FUNCTION(to_char, 2) {
    const Pattern *pattern = prepared(expr, frame, in);
    if (!pattern)
        return false;
    pattern_print(pattern, in[0], expr->zone, &frame->text);
    return !frame->text.length && !type_is_number((TypeKind)variant) ? give_null(out) : frame_take_text(frame, out);
}

// Blank text is null, as it is in a cast.
ROW_FUNCTION(from_char, 2) {
    const Pattern *pattern = prepared(expr, frame, in);
    if (pattern && !text_trim(in[0]->text).length)
        return give_null(out);
    return pattern && pattern_parse(pattern, in[0]->text, expr->zone, out, &frame->error);
}

static const Expr *build_pattern(Compiler *compiler, Expr call) {
    call.variant = (int)(call.evaluate == to_char ? call.arguments[0]->type.kind : call.type.kind);
    return prepared_call(compiler, call, prepare_pattern, 1, NO_ARGUMENT);
}

const Function format_functions[] = {
    {"to_char", "int, text", TYPE_TEXT, to_char, .build = build_pattern},
    {"to_char", "bigint, text", TYPE_TEXT, to_char, .build = build_pattern},
    {"to_char", "decimal, text", TYPE_TEXT, to_char, .build = build_pattern},
    {"to_char", "double, text", TYPE_TEXT, to_char, .build = build_pattern},
    {"to_char", "date, text", TYPE_TEXT, to_char, .build = build_pattern},
    {"to_char", "time, text", TYPE_TEXT, to_char, .build = build_pattern},
    {"to_char", "timestamp, text", TYPE_TEXT, to_char, .build = build_pattern},
    {"to_char", "timestamptz, text", TYPE_TEXT, to_char, .build = build_pattern},
    {"to_char", "interval, text", TYPE_TEXT, to_char, .build = build_pattern},
    {"to_date", "text, text", TYPE_DATE, from_char, .build = build_pattern},
    {"to_timestamp", "text, text", TYPE_TIMESTAMPTZ, from_char, .build = build_pattern},
    {0},
};
