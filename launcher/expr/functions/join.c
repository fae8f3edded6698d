// Putting texts together: ||, concat, concat_ws and format.
#include "expr/function.h"

// `variant` is whether one null makes the result null; otherwise nulls are passed over.
static void join(const Expr *expr, Frame *frame, Selection selection, Value *out) {
    const Operand *parts = frame_arguments(frame, expr, selection);
    size_t count = expr->count;
    for (size_t at = 0; at < selection.count; at++) {
        size_t row = selection.rows[at], length = 0;
        bool null = false;
        for (size_t i = 0; i < count; i++) {
            const Value *part = operand_at(parts[i], row);
            null |= part->null;
            length += part->null ? 0 : part->text.length;
        }
        out[row].null = null && expr->variant;
        if (!out[row].null && UNLIKELY(length > EXPR_MOST_TEXT) && !frame_check_length(frame, length))
            frame_fail(frame, row, &out[row]);
        if (out[row].null)
            continue;
        // Parts are copied in whole vectors, which may run past the end.
        char *next = arena_take(frame->batch->arena, length + 16);
        out[row].text = (Text){next, length};
        for (size_t i = 0; i < count; i++) {
            const Value *part = operand_at(parts[i], row);
            Text text = part->null ? (Text){0} : part->text;
            for (size_t copied = 0; copied < text.length; copied += 16)
                memcpy(next + copied, text.bytes + copied, 16);
            next += text.length;
        }
    }
}

static bool join_separated(Frame *frame, const Operand *parts, size_t count, size_t row) {
    bool first = true;
    for (size_t i = 1; i < count; i++) {
        const Value *part = operand_at(parts[i], row);
        if (part->null)
            continue;
        if (!first)
            buffer_append(&frame->text, operand_at(parts[0], row)->text);
        buffer_append(&frame->text, part->text);
        first = false;
    }
    return frame_check_length(frame, frame->text.length);
}

static bool fill_format(Frame *frame, const Operand *parts, size_t count, size_t row) {
    Text format = operand_at(parts[0], row)->text;
    size_t next = 1;
    for (size_t at = 0; at < format.length; at++) {
        if (format.bytes[at] != '%' || (++at < format.length && format.bytes[at] == '%')) {
            buffer_append_char(&frame->text, format.bytes[at]);
            continue;
        }
        if (at == format.length || format.bytes[at] != 's')
            return FAIL(frame, "format knows %%s and %%%%; for widths and numbers use lpad, rpad and to_char");
        if (next == count)
            return FAIL(frame, "format has more %%s than values");
        const Value *part = operand_at(parts[next++], row);
        if (!part->null)
            buffer_append(&frame->text, part->text);
    }
    return true;
}

// The first argument is a separator or, if `variant` is set, a format.
static void join_by_first(const Expr *expr, Frame *frame, Selection selection, Value *out) {
    const Operand *parts = frame_arguments(frame, expr, selection);
    for (size_t at = 0; at < selection.count; at++) {
        size_t row = selection.rows[at];
        out[row].null = operand_at(parts[0], row)->null;
        if (out[row].null)
            continue;
        bool joined = expr->variant ? fill_format(frame, parts, expr->count, row)
                                    : join_separated(frame, parts, expr->count, row);
        if (!joined || !frame_take_text(frame, &out[row]))
            frame_fail(frame, row, &out[row]);
    }
}

// These functions write a boolean as t or f, though a cast spells it out.
static const Expr *build_printed(Compiler *compiler, Expr call) {
    for (size_t i = 0; i < call.count; i++) {
        const Expr *text = cast_explicit(compiler, call.arguments[i], TYPE(TEXT));
        if (call.arguments[i]->type.kind == TYPE_BOOLEAN)
            text = FUNCTION_CALL(compiler, "left", text, compiler_constant(compiler, TYPE(INT), (Value){.integer = 1}));
        call.arguments[i] = text;
    }
    return compiler_call(compiler, call);
}

// A chain of || becomes one call, which copies each part once.
static const Expr *build_chain(Compiler *compiler, Expr call) {
    const Expr *left = call.arguments[0], *right = call.arguments[1];
    bool bytes = (left->type.kind == TYPE_BYTES || left->untyped) && (right->type.kind == TYPE_BYTES || right->untyped);
    if (bytes && !(left->untyped && right->untyped))
        call.type = TYPE(BYTES);
    else if (left->type.kind != TYPE_TEXT && right->type.kind != TYPE_TEXT)
        return compiler_fail(compiler, "|| needs text on one side, not %s and %s; cast one with ::text",
                             type_kind_name(left->type.kind), type_kind_name(right->type.kind));
    left = cast_explicit(compiler, left, call.type);
    if (!left)
        return NULL;
    size_t before = left->kind == EXPR_CALL && left->evaluate == join && left->variant ? left->count : 0;
    call.count = GREATER(before, 1) + 1;
    call.arguments = ARENA_ARRAY(compiler->arena, const Expr *, call.count);
    memcpy((void *)call.arguments, before ? left->arguments : &left, (call.count - 1) * sizeof *call.arguments);
    call.arguments[call.count - 1] = cast_explicit(compiler, right, call.type);
    return compiler_call(compiler, call);
}

const Function join_functions[] = {
    {"||", "any, any", TYPE_TEXT, join, true, build_chain},
    {"concat", "any, ...", TYPE_TEXT, join, false, build_printed},
    {"concat_ws", "text, any, ...", TYPE_TEXT, join_by_first, false, build_printed},
    {"format", "any, ...", TYPE_TEXT, join_by_first, true, build_printed},
    {0},
};
