// like and ilike.
#include "expr/function.h"
#include "expr/functions/letters.h"

// The length of the pattern's leading characters that stand for themselves.
static size_t plain_length(Text pattern, Text escape) {
    size_t length = 0;
    while (length < pattern.length && pattern.bytes[length] != '%' && pattern.bytes[length] != '_' &&
           !(escape.length && pattern.bytes[length] == *escape.bytes &&
             text_starts_with(letters_after(pattern, length), escape)))
        length++;
    return length;
}

INLINE bool take_escape(Text *pattern, Text escape) {
    if (!escape.length || *pattern->bytes != *escape.bytes || !text_starts_with(*pattern, escape))
        return false;
    *pattern = letters_after(*pattern, escape.length);
    return true;
}

// Only the latest % ever needs to take more, so nothing else is remembered and the work is at most text times pattern.
static bool match(Frame *frame, Text text, Text pattern, Text escape, Value *out) {
    Text resumed_text = {0}, resumed_pattern = {0};
    while (pattern.length || text.length) {
        bool escaped = pattern.length && take_escape(&pattern, escape);
        if (escaped && !pattern.length)
            return FAIL(frame, "the pattern ends with its escape character");
        if (pattern.length && !escaped && *pattern.bytes == '%') {
            resumed_pattern = pattern = letters_after(pattern, 1);
            resumed_text = text;
            if (!pattern.length)
                break;
            continue;
        }
        size_t width = pattern.length ? letters_width(pattern) : 0;
        if (width && text.length &&
            ((!escaped && *pattern.bytes == '_') ||
             (*text.bytes == *pattern.bytes && (width == 1 || text_starts_with(text, (Text){pattern.bytes, width}))))) {
            text = letters_after(text, letters_width(text));
            pattern = letters_after(pattern, width);
        } else if (resumed_text.length && text.length) {
            text = resumed_text = letters_after(resumed_text, letters_width(resumed_text));
            pattern = resumed_pattern;
        } else {
            return give_integer(out, false);
        }
    }
    return give_integer(out, true);
}

ROW_FUNCTION(like, 3) {
    Text escape = in[2]->text;
    if (escape.length && letters_width(escape) != escape.length)
        return FAIL(frame, "the escape must be one character, or empty");
    return match(frame, in[0]->text, in[1]->text, escape, out);
}

enum {
    OPEN_START = 1,
    OPEN_END = 2
};

// For constant patterns that are plain text with % at one end or both, which `variant` says.
ROW_FUNCTION(like_plain, 2) {
    Text text = in[0]->text, part = in[1]->text;
    if (variant == OPEN_START)
        return give_integer(out, text_ends_with(text, part));
    if (variant == OPEN_END)
        return give_integer(out, text_starts_with(text, part));
    return give_integer(out, text.length >= part.length && memmem(text.bytes, text.length, part.bytes, part.length));
}

static const Expr *build_like(Compiler *compiler, Expr call) {
    const Value *pattern = expr_known(call.arguments[1]), *escape = expr_known(call.arguments[2]);
    if (!pattern || !escape || !text_equal(escape->text, TEXT("\\")))
        return compiler_call(compiler, call);
    bool open_start = text_starts_with(pattern->text, TEXT("%"));
    Text part = letters_after(pattern->text, open_start);
    bool open_end = text_ends_with(part, TEXT("%"));
    part.length -= open_end;
    if ((open_start || open_end) && part.length && plain_length(part, escape->text) == part.length) {
        call.evaluate = like_plain;
        call.variant = open_start * OPEN_START | open_end * OPEN_END;
        call.scoped = call.arguments[1]->scoped;
        call.arguments[1] = compiler_constant(compiler, TYPE(TEXT), (Value){.text = part});
    }
    return compiler_call(compiler, call);
}

static const Expr *build_ilike(Compiler *compiler, Expr call) {
    for (size_t i = 0; i < call.count; i++)
        if (!(call.arguments[i] = FUNCTION_CALL(compiler, "lower", call.arguments[i])))
            return NULL;
    return build_like(compiler, call);
}

const Function like_functions[] = {
    {"like", "text, text, text='\\'", TYPE_BOOLEAN, like, .build = build_like},
    {"ilike", "text, text, text='\\'", TYPE_BOOLEAN, like, .build = build_ilike},
    {0},
};
