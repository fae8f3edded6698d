// Regular expressions: PostgreSQL's spelling and defaults, matched by PCRE2.
#include "base/memory.h"
#include "data/ascii.h"
#include "expr/function.h"
#include "expr/functions/letters.h"
#include "expr/prepared.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    MOST_STEPS = 10000000,
    MOST_HEAP_KIB = 16384,
    GROUPS = 10
};

// The `variant`s.
enum {
    PLAIN,
    CASELESS,
    SIMILAR
};

typedef struct {
    pcre2_code *code;
    pcre2_match_context *limits;
    uint32_t groups;
    bool global;
} Regex;

// The escapes that PCRE2 reads otherwise: outside brackets, and inside.
static const struct {
    char letter;
    const char *outside;
    const char *inside;
} escapes[] = {{'y', "\\b", "y"}, {'Y', "\\B", "Y"},     {'m', "\\b(?=\\w)", "m"}, {'M', "\\b(?<=\\w)", "M"},
               {'Z', "\\z", "Z"}, {'d', "[0-9]", "0-9"}, {'D', "[^0-9]", "\\D"}};

static void translate_escape(Text *rest, bool inside, Buffer *out) {
    for (size_t i = 0; i < COUNT_OF(escapes); i++)
        if (ascii_take_char(rest, escapes[i].letter)) {
            buffer_append(out, text_of(inside ? escapes[i].inside : escapes[i].outside));
            return;
        }
    buffer_append_char(out, '\\');
    buffer_append(out, ascii_take(rest, LESSER(rest->length, 1)));
}

// In `similar to`, % and _ are the wildcards, and . ^ $ stand for themselves.
static void translate(Text rest, bool similar, bool caseless, Buffer *out) {
    for (size_t brackets = 0; rest.length;) {
        char byte = *ascii_take(&rest, 1).bytes;
        if (byte == '\\') {
            translate_escape(&rest, brackets, out);
        } else if (caseless && brackets && byte == '[' &&
                   (ascii_take_prefix(&rest, ":upper:]") || ascii_take_prefix(&rest, ":lower:]"))) {
            buffer_append(out, TEXT("[:alpha:]"));
        } else if (similar && !brackets && (byte == '%' || byte == '_')) {
            buffer_append(out, byte == '%' ? TEXT(".*") : TEXT("."));
        } else {
            if (similar && !brackets && strchr(".^$", byte))
                buffer_append_char(out, '\\');
            buffer_append_char(out, byte);
            brackets += byte == '[' && (!brackets || text_starts_with(rest, TEXT(":")));
            brackets -= byte == ']' && brackets;
        }
    }
}

static bool read_flags(Text flags, Regex *regex, uint32_t *options, Error *error) {
    for (size_t i = 0; i < flags.length; i++) {
        char flag = flags.bytes[i];
        if (flag == 'g')
            regex->global = true;
        else if (flag == 'i' || flag == 'x')
            *options |= flag == 'i' ? PCRE2_CASELESS : PCRE2_EXTENDED;
        else if (flag == 'c')
            *options &= ~PCRE2_CASELESS;
        else if (flag == 'n' || flag == 'm')
            *options = (*options | PCRE2_MULTILINE) & ~PCRE2_DOTALL;
        else if (flag != 's')
            return error_set(error, ERROR_USAGE, "the flags of a regular expression are g, i, c, m, n, s and x");
    }
    return true;
}

static void free_regex(void *object) {
    Regex *regex = object;
    pcre2_code_free(regex->code);
    pcre2_match_context_free(regex->limits);
}

static bool prepare_regex(const Expr *expr, const Text texts[2], Arena *arena, const void **made, Error *error) {
    Regex *regex = ARENA_NEW(arena, Regex);
    *made = regex;
    arena_defer(arena, free_regex, regex);
    uint32_t options = PCRE2_UTF | PCRE2_UCP | PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY | PCRE2_NEVER_BACKSLASH_C;
    options |= expr->variant == CASELESS  ? PCRE2_CASELESS
               : expr->variant == SIMILAR ? PCRE2_ANCHORED | PCRE2_ENDANCHORED
                                          : 0;
    if (!read_flags(texts[1], regex, &options, error))
        return false;
    Buffer source = {0};
    translate(texts[0], expr->variant == SIMILAR, options & PCRE2_CASELESS, &source);
    int code;
    size_t offset;
    regex->code = pcre2_compile((PCRE2_SPTR)buffer_text(&source).bytes, source.length, options, &code, &offset, NULL);
    buffer_free(&source);
    if (!regex->code) {
        PCRE2_UCHAR cause[128];
        pcre2_get_error_message(code, cause, sizeof cause);
        return error_set(error, ERROR_USAGE, "bad regular expression: %s", (char *)cause);
    }
    // Machine code pays only for a pattern that many rows use. Where none can be made, PCRE2 interprets.
    if (!expr->arguments[1]->varies)
        pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE);
    pcre2_pattern_info(regex->code, PCRE2_INFO_CAPTURECOUNT, &regex->groups);
    regex->limits = pcre2_match_context_create(NULL);
    if (!regex->limits)
        memory_exhausted();
    pcre2_set_match_limit(regex->limits, MOST_STEPS);
    pcre2_set_heap_limit(regex->limits, MOST_HEAP_KIB);
    return true;
}

static void free_match(void *match) {
    pcre2_match_data_free(match);
}

// `*groups` gets how many groups are set, the whole match included, or 0 if there is no match.
static bool search(const Regex *regex, Frame *frame, Text text, size_t start, int *groups) {
    if (UNLIKELY(!frame->match)) {
        frame->match = pcre2_match_data_create(GROUPS, NULL);
        if (!frame->match)
            memory_exhausted();
        arena_defer(frame->batch->arena, free_match, frame->match);
    }
    PCRE2_SPTR subject = (PCRE2_SPTR)(text.length ? text.bytes : "");
    int found = pcre2_match(regex->code, subject, text.length, start, PCRE2_NO_UTF_CHECK, frame->match, regex->limits);
    // The machine code's stack is small; the interpreter uses the heap.
    if (found == PCRE2_ERROR_JIT_STACKLIMIT)
        found = pcre2_match(regex->code, subject, text.length, start, PCRE2_NO_UTF_CHECK | PCRE2_NO_JIT, frame->match,
                            regex->limits);
    *groups = found == 0 ? GROUPS : GREATER(found, 0);
    return found >= PCRE2_ERROR_NOMATCH ||
           FAIL(frame, "the regular expression takes too much work on this text; avoid nested repeats such as (a+)+");
}

// `bytes` is NULL if the group took no part in the last match.
static Text group(const Frame *frame, Text text, int groups, int number) {
    const size_t *bounds = pcre2_get_ovector_pointer(frame->match) + 2 * (size_t)number;
    if (number >= groups || bounds[0] == PCRE2_UNSET)
        return (Text){0};
    return (Text){text.bytes + bounds[0], bounds[1] - bounds[0]};
}

ROW_FUNCTION(matches, 3) {
    const Regex *regex = prepared(expr, frame, in);
    int groups;
    return regex && search(regex, frame, in[0]->text, 0, &groups) && give_integer(out, groups > 0);
}

// Gives the first group if there is one, as `substring` does.
ROW_FUNCTION(first_group, 2) {
    const Regex *regex = prepared(expr, frame, in);
    int groups;
    if (!regex || !search(regex, frame, in[0]->text, 0, &groups))
        return false;
    out->text = group(frame, in[0]->text, groups, regex->groups > 0);
    return out->text.bytes || give_null(out);
}

ROW_FUNCTION(whole_match, 2) {
    const Regex *regex = prepared(expr, frame, in);
    int groups;
    if (!regex || !search(regex, frame, in[0]->text, 0, &groups))
        return false;
    return groups ? give_text(out, group(frame, in[0]->text, groups, 0)) : give_null(out);
}

// Where to search after a match: an empty one would be found again.
static size_t after_match(Text text, Text match) {
    size_t end = (size_t)(match.bytes - text.bytes) + match.length;
    return end + (match.length ? 0 : end < text.length ? letters_width(letters_after(text, end)) : 1);
}

static void append_replacement(Frame *frame, Text replacement, Text text, int groups) {
    while (replacement.length) {
        char byte = *ascii_take(&replacement, 1).bytes;
        int next = replacement.length ? *replacement.bytes : 0;
        if (byte == '\\' && (next == '&' || (next >= '1' && next <= '9'))) {
            buffer_append(&frame->text, group(frame, text, groups, next == '&' ? 0 : next - '0'));
            ascii_take(&replacement, 1);
            continue;
        }
        buffer_append_char(&frame->text, byte);
        if (byte == '\\')
            ascii_take_char(&replacement, '\\');
    }
}

ROW_FUNCTION(replace_matches, 4) {
    const Regex *regex = prepared(expr, frame, in);
    Text text = in[0]->text;
    size_t copied = 0;
    for (size_t start = 0; regex && start <= text.length;) {
        int groups;
        if (!search(regex, frame, text, start, &groups) || !frame_check_length(frame, frame->text.length))
            return false;
        if (!groups)
            break;
        Text match = group(frame, text, groups, 0);
        buffer_append(&frame->text, (Text){text.bytes + copied, (size_t)(match.bytes - text.bytes) - copied});
        append_replacement(frame, in[2]->text, text, groups);
        copied = (size_t)(match.bytes - text.bytes) + match.length;
        start = regex->global ? after_match(text, match) : SIZE_MAX;
    }
    buffer_append(&frame->text, letters_after(text, copied));
    return regex && frame_take_text(frame, out);
}

ROW_FUNCTION(count_matches, 2) {
    const Regex *regex = prepared(expr, frame, in);
    Text text = in[0]->text;
    out->integer = 0;
    for (size_t start = 0; regex && start <= text.length; out->integer++) {
        int groups;
        if (!search(regex, frame, text, start, &groups))
            return false;
        if (!groups)
            break;
        start = after_match(text, group(frame, text, groups, 0));
    }
    return regex != NULL;
}

// The pattern is the second argument; the flags, if there are any, the last.
static const Expr *build_regex(Compiler *compiler, Expr call) {
    return prepared_call(compiler, call, prepare_regex, 1, call.count > 2 ? (int)call.count - 1 : NO_ARGUMENT);
}

const Function regex_functions[] = {
    {"~, regexp_like", "text, text, text=''", TYPE_BOOLEAN, matches, PLAIN, build_regex},
    {"~*", "text, text, text=''", TYPE_BOOLEAN, matches, CASELESS, build_regex},
    {"similar to", "text, text, text=''", TYPE_BOOLEAN, matches, SIMILAR, build_regex},
    {"substring", "text, text", TYPE_TEXT, first_group, PLAIN, build_regex},
    {"regexp_substr", "text, text", TYPE_TEXT, whole_match, PLAIN, build_regex},
    {"regexp_count", "text, text", TYPE_INT, count_matches, PLAIN, build_regex},
    {"regexp_replace", "text, text, text, text=''", TYPE_TEXT, replace_matches, PLAIN, build_regex},
    {0},
};
