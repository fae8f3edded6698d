#include "tasks/fixed_layout.h"

const char *const fixed_units[] = {"characters", "bytes", NULL};

const Option fixed_field_options[] = {
    {"at", OPTION_TEXT, offsetof(FixedField, at),
     .help = "The field's first and last position, counted from 1, such as `2-17`; or its only one."},
    {"width", OPTION_INTEGER, offsetof(FixedField, width), .least = 1,
     .help = "The field's width. Without `at`, it starts where the field before it ends."},
    {"align", OPTION_CHOICE, offsetof(FixedField, align), .fallback = "auto",
     .choices = (const char *const[]){"auto", "left", "right", NULL},
     .help = "The side that the value stands on. `auto` is right for numbers and left for the rest."},
    {"fill", OPTION_TEXT, offsetof(FixedField, fill),
     .help = "The character in the room that the value leaves. A space unless given."},
    {"sign", OPTION_CHOICE, offsetof(FixedField, sign), .fallback = "leading",
     .choices = (const char *const[]){"leading", "trailing", "overpunch", NULL},
     .help = "Where a number's sign is: `-12`, `12-`, or in the last digit as COBOL writes it (`1K`)."},
    {0},
};

// 0 if there is no number. One that is too large stays too large.
static int64_t take_position(const char **at) {
    int64_t position = 0;
    *at += strspn(*at, " ");
    for (; **at >= '0' && **at <= '9'; ++*at)
        position = LESSER(position * 10 + (**at - '0'), FIXED_MOST_WIDTH + 1);
    *at += strspn(*at, " ");
    return position;
}

bool fixed_span(const FixedField *field, uint32_t after, FixedSpan *span, Error *error) {
    if (field->fill && strlen(field->fill) != 1)
        return error_set(error, ERROR_USAGE, "fill: takes one ASCII character, not \"%s\"", field->fill);
    if (!field->at && !field->width)
        return error_set(error, ERROR_USAGE, "give it a place, such as at: 2-17 or width: 16");
    const char *at = field->at ? field->at : "";
    int64_t first = field->at ? take_position(&at) : (int64_t)after + 1;
    int64_t last = first + LESSER(GREATER(field->width, 1), FIXED_MOST_WIDTH + 1) - 1;
    if (*at == '-') {
        at++;
        last = take_position(&at);
    }
    if (*at || first < 1 || last < first)
        return error_set(error, ERROR_USAGE,
                         "at: takes the first and last position, counted from 1, such as 2-17; not \"%s\"", field->at);
    if (last > FIXED_MOST_WIDTH)
        return error_set(error, ERROR_USAGE, "a record is at most %d wide", FIXED_MOST_WIDTH);
    if (field->width && field->width != last - first + 1)
        return error_set(error, ERROR_USAGE, "at: %s and width: disagree; give only one", field->at);
    *span = (FixedSpan){(uint32_t)(first - 1), (uint32_t)(last - first + 1)};
    return true;
}

bool fixed_aligns_right(const FixedField *field, TypeKind kind) {
    if (field->align == FIXED_ALIGN_BY_TYPE)
        return type_is_number(kind);
    return field->align == FIXED_ALIGN_RIGHT;
}
