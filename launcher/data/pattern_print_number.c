#include "data/pattern_items.h"

#include "data/put.h"

#include <math.h>

// The places that a pattern has for digits, counted from 0 without its point.
typedef struct {
    size_t whole;      // How many come before the point.
    size_t count;      // Of all.
    size_t first_zero; // The first 0 before the point, else `whole`.
    size_t zeros_end;  // Past the last 0.
    bool sign_first;   // An S comes before the last whole digit, or with a point anywhere before it.
} Places;

// A number rounded to those places.
typedef struct {
    bool negative;
    bool fits;
    Buffer digits; // One for each place.
    size_t first;  // The places from `first` to `end` are shown.
    size_t end;
} Digits;

static Places find_places(const Pattern *pattern) {
    Places places = {.first_zero = SIZE_MAX};
    size_t before_sign = SIZE_MAX;
    bool after_point = false;
    for (const Item *item = pattern->items; item < pattern->items + pattern->count; item++) {
        after_point |= item->kind == ITEM_POINT;
        if (item->kind == ITEM_SIGN && !after_point)
            before_sign = places.count;
        if (item->kind == ITEM_ZERO) {
            places.first_zero = LESSER(places.first_zero, places.count);
            places.zeros_end = places.count + 1;
        }
        places.count += item->kind == ITEM_ZERO || item->kind == ITEM_NINE;
        places.whole = after_point ? places.whole : places.count;
    }
    places.first_zero = LESSER(places.first_zero, places.whole);
    places.sign_first = before_sign < places.whole;
    return places;
}

// Appends the magnitude with `scale` digits after its point, or fewer if the rest are zeros. False if it has no digits.
static bool print_rounded(TypeKind kind, const Value *value, size_t scale, Buffer *text, bool *negative) {
    if (kind == TYPE_DOUBLE) {
        // Like PostgreSQL, this shows no more than the fifteen digits that every double has.
        int whole = value->real == 0 || !isfinite(value->real) ? 1 : (int)fmax(log10(fabs(value->real)) + 1, 1);
        *negative = value->real < 0;
        buffer_format(text, "%.*f", (int)LESSER(scale, (size_t)GREATER(15 - whole, 0)), fabs(value->real));
        return isfinite(value->real);
    }
    Value rounded = kind == TYPE_DECIMAL ? *value : (Value){.units = value->integer};
    if (rounded.scale > scale && !decimal_round(&rounded, (int64_t)scale, ROUND_HALF_AWAY, &rounded))
        return false;
    *negative = rounded.units < 0;
    rounded.units = (Int128)decimal_magnitude(rounded.units);
    value_print(TYPE(DECIMAL), &rounded, PRINT_SQL, NULL, text);
    return true;
}

static Digits find_digits(const Pattern *pattern, const Places *places, const Value *value) {
    Digits found = {.end = places->count};
    Buffer text = {0};
    found.fits = print_rounded(pattern->kind, value, places->count - places->whole, &text, &found.negative);
    Text fraction = buffer_text(&text), whole = fraction;
    text_split(&fraction, '.', &whole);
    found.fits = found.fits && whole.length <= places->whole;
    char *digits = memset(buffer_reserve(&found.digits, places->count), found.fits ? '0' : '#', places->count);
    if (found.fits) {
        memcpy(digits + places->whole - whole.length, whole.bytes, whole.length);
        memcpy(digits + places->whole, fraction.bytes, fraction.length);
        while (pattern->fill && found.end > GREATER(places->whole, places->zeros_end) && digits[found.end - 1] == '0')
            found.end--;
        // The 0 before a point is shown only if no digit follows.
        bool lone_zero = text_equal(whole, TEXT("0")) && found.end > places->whole;
        found.first = LESSER(places->whole - whole.length + lone_zero, places->first_zero);
    }
    buffer_free(&text);
    return found;
}

// Adds one of two characters, by the number's sign. FM leaves spaces out.
static void print_either(const Pattern *pattern, const char *choice, bool negative, Buffer *out) {
    if (choice[negative] != ' ' || !pattern->fill)
        buffer_append_char(out, choice[negative]);
}

static void print_leading_sign(const Pattern *pattern, const Places *places, bool negative, Buffer *out) {
    const size_t *uses = pattern->uses;
    if (uses[ITEM_SIGN] ? places->sign_first : !uses[ITEM_MINUS] && !uses[ITEM_EITHER])
        print_either(pattern, uses[ITEM_SIGN] ? "+-" : uses[ITEM_BRACKETS] ? " <" : " -", negative, out);
}

static void print_trailing_sign(const Pattern *pattern, const Places *places, bool negative, Buffer *out) {
    if (pattern->uses[ITEM_SIGN] ? !places->sign_first : pattern->uses[ITEM_BRACKETS] != 0)
        print_either(pattern, pattern->uses[ITEM_SIGN] ? "+-" : " >", negative, out);
}

bool pattern_print_number(const Pattern *pattern, const Value *value, Buffer *out) {
    Places places = find_places(pattern);
    Digits digits = find_digits(pattern, &places, value);
    size_t place = 0, left = places.count + (places.count > places.whole);
    bool started = false;
    for (const Item *item = pattern->items; item < pattern->items + pattern->count; item++) {
        if (item->kind == ITEM_NINE || item->kind == ITEM_ZERO || (item->kind == ITEM_POINT && left)) {
            if (!started && place >= digits.first)
                print_leading_sign(pattern, &places, digits.negative, out);
            started = place >= digits.first;
            if (item->kind == ITEM_POINT)
                buffer_append_char(out, '.');
            else if (place++ < digits.end)
                print_either(pattern, (char[]){' ', digits.digits.bytes[place - 1]}, started, out);
            if (--left == 0)
                print_trailing_sign(pattern, &places, digits.negative, out);
        } else if (item->kind == ITEM_GROUP) {
            print_either(pattern, " ,", started, out);
        } else if (item->kind >= ITEM_MINUS && item->kind <= ITEM_EITHER) {
            const char *choice = item->kind == ITEM_MINUS ? " -" : item->kind == ITEM_PLUS ? "+ " : "+-";
            print_either(pattern, choice, digits.negative, out);
        } else if (item->kind == ITEM_LITERAL || item->kind == ITEM_CURRENCY) {
            buffer_append(out, item->kind == ITEM_LITERAL ? item->text : TEXT(" "));
        }
    }
    buffer_free(&digits.digits);
    return digits.fits;
}
