// Letter case and Unicode forms.
#include "expr/functions/letters.h"

#include "data/ascii.h"
#include "data/utf8.h"
#include "expr/function.h"

#include <stdlib.h>
#include <utf8proc.h>

enum {
    SHARP_S = 0xDF
};

typedef uint8_t Bytes __attribute__((vector_size(16)));

// The sixteen bytes from index N have their first 16 - N set.
static const uint8_t leading_ones[32] = {255, 255, 255, 255, 255, 255, 255, 255,
                                         255, 255, 255, 255, 255, 255, 255, 255};

// Flips the case of the 26 letters from `first`, sixteen bytes at a time. False if the text is not ASCII.
INLINE bool flip_ascii(Text text, uint8_t first, char *out) {
    Bytes seen = {0}, bytes, wanted;
    for (size_t at = 0; at < text.length; at += sizeof bytes) {
        memcpy(&bytes, text.bytes + at, sizeof bytes);
        memcpy(&wanted, leading_ones + sizeof bytes - LESSER(text.length - at, sizeof bytes), sizeof bytes);
        seen |= bytes & wanted;
        bytes ^= (Bytes)((Bytes)(bytes - first) < 26) & 0x20;
        memcpy(out + at, &bytes, sizeof bytes);
    }
    uint64_t halves[2];
    memcpy(halves, &seen, sizeof seen);
    return !((halves[0] | halves[1]) & UINT64_C(0x8080808080808080));
}

static bool is_word_character(int32_t character) {
    utf8proc_category_t category = utf8proc_category(character);
    return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) || category == UTF8PROC_CATEGORY_ND ||
           category == UTF8PROC_CATEGORY_NL;
}

Text letters_change(Text text, LetterCase wanted, Arena *arena) {
    // No letter's other case is more than half as long again.
    uint8_t *out = arena_take(arena, text.length + text.length / 2 + 4);
    size_t length = 0;
    bool within_word = false;
    for (Text rest = text; rest.length;) {
        int32_t character = letters_take(&rest);
        bool upper = wanted == CASE_UPPER || (wanted == CASE_TITLE && !within_word);
        within_word = wanted == CASE_TITLE && is_word_character(character);
        // utf8proc gives the sharp s a capital, which Unicode's simple mapping does not.
        if (character != SHARP_S)
            character = upper ? utf8proc_toupper(character) : utf8proc_tolower(character);
        length += (size_t)utf8proc_encode_char(character, out + length);
    }
    return (Text){(char *)out, length};
}

// `variant` is the LetterCase, upper or lower.
ROW_FUNCTION(change_case, 1) {
    Text text = in[0]->text;
    char *changed = arena_take(frame->batch->arena, text.length);
    if (LIKELY(flip_ascii(text, variant == CASE_UPPER ? 'a' : 'A', changed)))
        return give_text(out, (Text){changed, text.length});
    return give_text(out, letters_change(text, (LetterCase)variant, frame->batch->arena));
}

ROW_FUNCTION(capitalise, 1) {
    return give_text(out, letters_change(in[0]->text, CASE_TITLE, frame->batch->arena));
}

static bool map_unicode(Frame *frame, Text text, utf8proc_option_t options, Value *out) {
    if (utf8_is_ascii(text))
        return give_text(out, text);
    uint8_t *mapped;
    utf8proc_ssize_t length =
        utf8proc_map((const uint8_t *)text.bytes, (utf8proc_ssize_t)text.length, &mapped, options);
    if (length < 0)
        return FAIL(frame, "%s", utf8proc_errmsg(length));
    out->text = arena_text(frame->batch->arena, (Text){(char *)mapped, (size_t)length});
    free(mapped);
    return true;
}

ROW_FUNCTION(normalize, 2) {
    static const char *const forms[] = {"nfc", "nfd", "nfkc", "nfkd"};
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (ascii_is_word(in[1]->text, forms[i]))
            return map_unicode(
                frame, in[0]->text,
                UTF8PROC_STABLE | (i & 1 ? UTF8PROC_DECOMPOSE : UTF8PROC_COMPOSE) | (i & 2 ? UTF8PROC_COMPAT : 0), out);
    return FAIL(frame, "the form must be NFC, NFD, NFKC or NFKD");
}

// Latin letters that Unicode does not take apart.
static const struct {
    int32_t letter;
    const char *plain;
} ligatures[] = {{0xC6, "AE"}, {0xD0, "D"},  {0xD8, "O"},   {0xDE, "TH"},  {0xDF, "ss"},  {0xE6, "ae"}, {0xF0, "d"},
                 {0xF8, "o"},  {0xFE, "th"}, {0x110, "D"},  {0x111, "d"},  {0x126, "H"},  {0x127, "h"}, {0x131, "i"},
                 {0x141, "L"}, {0x142, "l"}, {0x152, "OE"}, {0x153, "oe"}, {0x1E9E, "SS"}};

static bool is_accent(int32_t character) {
    return character >= 0x300 && character <= 0x36F;
}

// Marks that other scripts need, such as vowel signs, are not accents and stay.
static void append_unaccented(int32_t character, Buffer *out) {
    int32_t parts[4];
    utf8proc_ssize_t count = utf8proc_decompose_char(character, parts, COUNT_OF(parts), UTF8PROC_DECOMPOSE, NULL);
    if (count >= 2 && count <= (utf8proc_ssize_t)COUNT_OF(parts) && is_accent(parts[1]) && is_word_character(parts[0]))
        character = parts[0];
    for (size_t i = 0; character > 127 && i < COUNT_OF(ligatures); i++)
        if (ligatures[i].letter == character) {
            buffer_append(out, text_of(ligatures[i].plain));
            return;
        }
    if (!is_accent(character))
        letters_append(character, out);
}

ROW_FUNCTION(unaccent, 1) {
    if (utf8_is_ascii(in[0]->text))
        return give_text(out, in[0]->text);
    for (Text rest = in[0]->text; rest.length;)
        append_unaccented(letters_take(&rest), &frame->text);
    return frame_take_text(frame, out);
}

ROW_FUNCTION(first_code, 1) {
    Text text = in[0]->text;
    return give_integer(out, text.length ? letters_take(&text) : 0);
}

ROW_FUNCTION(character_of, 1) {
    if (in[0]->integer <= 0 || !utf8proc_codepoint_valid((int32_t)in[0]->integer))
        return FAIL(frame, "%d is not the code of a character", (int)in[0]->integer);
    letters_append((int32_t)in[0]->integer, &frame->text);
    return frame_take_text(frame, out);
}

int32_t letters_take(Text *text) {
    int32_t character = (uint8_t)*text->bytes;
    size_t width = letters_width(*text);
    if (width > 1)
        utf8proc_iterate((const uint8_t *)text->bytes, (utf8proc_ssize_t)width, &character);
    *text = (Text){text->bytes + width, text->length - width};
    return character;
}

void letters_append(int32_t character, Buffer *out) {
    out->length += (size_t)utf8proc_encode_char(character, (uint8_t *)buffer_reserve(out, 4));
}

const Function letter_functions[] = {
    {"upper", "text", TYPE_TEXT, change_case, .variant = CASE_UPPER},
    {"lower", "text", TYPE_TEXT, change_case, .variant = CASE_LOWER},
    {"initcap", "text", TYPE_TEXT, .evaluate = capitalise},
    {"normalize", "text, text='NFC'", TYPE_TEXT, .evaluate = normalize},
    {"unaccent", "text", TYPE_TEXT, .evaluate = unaccent},
    {"ascii", "text", TYPE_INT, .evaluate = first_code},
    {"chr", "int", TYPE_TEXT, .evaluate = character_of},
    {0},
};
