// Measuring, cutting and searching text. Positions count characters from 1.
#include "data/utf8.h"
#include "expr/function.h"
#include "expr/functions/letters.h"

enum {
    LEFT = 1,
    RIGHT = 2
};

static Text first_characters(Text text, int64_t count) {
    return (Text){text.bytes, utf8_offset(text, (size_t)GREATER(count, 0))};
}

static Text after_characters(Text text, int64_t count) {
    return letters_after(text, first_characters(text, count).length);
}

// The offset of the first occurrence, else the text's length. `part` is not empty.
static size_t find(Text text, Text part) {
    if (text.length < part.length)
        return text.length;
    const char *found = part.length == 1 ? memchr(text.bytes, *part.bytes, text.length)
                                         : memmem(text.bytes, text.length, part.bytes, part.length);
    return found ? (size_t)(found - text.bytes) : text.length;
}

ROW_FUNCTION(count_characters, 1) {
    return give_integer(out, (int64_t)utf8_count(in[0]->text));
}

ROW_FUNCTION(count_bytes, 1) {
    return give_integer(out, (int64_t)in[0]->text.length);
}

ROW_FUNCTION(substring_from, 2) {
    return give_text(out, after_characters(in[0]->text, in[1]->integer - 1));
}

ROW_FUNCTION(substring_for, 3) {
    int64_t skipped = in[1]->integer - 1, count = in[2]->integer;
    if (count < 0)
        return FAIL(frame, "a substring's length cannot be negative");
    return give_text(out, first_characters(after_characters(in[0]->text, skipped), count + LESSER(skipped, 0)));
}

// A negative count leaves out that many at the other end.
ROW_FUNCTION(take_side, 2) {
    Text text = in[0]->text;
    int64_t count = in[1]->integer;
    if (variant == LEFT)
        return give_text(out, first_characters(text, count < 0 ? (int64_t)utf8_count(text) + count : count));
    return give_text(out, after_characters(text, count < 0 ? -count : (int64_t)utf8_count(text) - count));
}

INLINE bool is_among(Text character, Text set) {
    if (character.length == 1 && set.length == 1)
        return *character.bytes == *set.bytes;
    return find(set, character) < set.length;
}

static Text last_character(Text text) {
    size_t start = text.length - 1;
    while (start && text_continues(text.bytes[start]))
        start--;
    return letters_after(text, start);
}

ROW_FUNCTION(trim_sides, 2) {
    Text text = in[0]->text, set = in[1]->text;
    while ((variant & LEFT) && text.length && is_among((Text){text.bytes, letters_width(text)}, set))
        text = letters_after(text, letters_width(text));
    while ((variant & RIGHT) && text.length && is_among(last_character(text), set))
        text.length -= last_character(text).length;
    return give_text(out, text);
}

static bool append_repeated(Frame *frame, Text text, size_t times) {
    if (!frame_check_length(frame, text.length * times))
        return false;
    for (size_t i = 0; i < times && text.length; i++)
        buffer_append(&frame->text, text);
    return true;
}

ROW_FUNCTION(pad_side, 3) {
    Text text = first_characters(in[0]->text, in[1]->integer), filler = in[2]->text;
    int64_t missing = in[1]->integer - (int64_t)utf8_count(text), each = (int64_t)utf8_count(filler);
    if (missing <= 0 || !each)
        return give_text(out, text);
    if (variant == RIGHT)
        buffer_append(&frame->text, text);
    if (!append_repeated(frame, filler, (size_t)(missing / each)))
        return false;
    buffer_append(&frame->text, first_characters(filler, missing % each));
    if (variant == LEFT)
        buffer_append(&frame->text, text);
    return frame_take_text(frame, out);
}

ROW_FUNCTION(repeat, 2) {
    return append_repeated(frame, in[0]->text, (size_t)GREATER(in[1]->integer, 0)) && frame_take_text(frame, out);
}

ROW_FUNCTION(reverse, 1) {
    for (Text rest = in[0]->text; rest.length; rest.length -= last_character(rest).length)
        buffer_append(&frame->text, last_character(rest));
    return frame_take_text(frame, out);
}

ROW_FUNCTION(position, 2) {
    Text text = in[0]->text;
    if (!in[1]->text.length)
        return give_integer(out, 1);
    size_t offset = find(text, in[1]->text);
    return give_integer(out, offset < text.length ? (int64_t)utf8_count((Text){text.bytes, offset}) + 1 : 0);
}

ROW_FUNCTION(starts_with, 2) {
    return give_integer(out, text_starts_with(in[0]->text, in[1]->text));
}

// Takes the part before the next separator off `rest`. False if that was the last part.
static bool take_part(Text *rest, Text separator, Text *part) {
    *part = (Text){rest->bytes, separator.length ? find(*rest, separator) : rest->length};
    if (part->length == rest->length)
        return false;
    *rest = letters_after(*rest, part->length + separator.length);
    return true;
}

ROW_FUNCTION(replace, 3) {
    Text rest = in[0]->text, part;
    while (take_part(&rest, in[1]->text, &part) && frame->text.length <= EXPR_MOST_TEXT) {
        buffer_append(&frame->text, part);
        buffer_append(&frame->text, in[2]->text);
    }
    if (!frame->text.length)
        return give_text(out, part);
    buffer_append(&frame->text, part);
    return frame_take_text(frame, out);
}

ROW_FUNCTION(split_part, 3) {
    Text rest = in[0]->text, part;
    int64_t wanted = in[2]->integer;
    if (!wanted)
        return FAIL(frame, "parts count from 1, or from -1 at the end");
    if (wanted < 0)
        for (wanted += 2; take_part(&rest, in[1]->text, &part);)
            wanted++;
    rest = in[0]->text;
    int64_t number = 1;
    while (take_part(&rest, in[1]->text, &part) && number < wanted)
        number++;
    return give_text(out, (Text){part.bytes, number == wanted ? part.length : 0});
}

ROW_FUNCTION(translate, 3) {
    Text from = in[1]->text;
    for (Text rest = in[0]->text; rest.length; rest = letters_after(rest, letters_width(rest))) {
        Text character = {rest.bytes, letters_width(rest)};
        size_t offset = find(from, character);
        if (offset < from.length)
            character =
                first_characters(after_characters(in[2]->text, (int64_t)utf8_count((Text){from.bytes, offset})), 1);
        buffer_append(&frame->text, character);
    }
    return frame_take_text(frame, out);
}

static bool overlay(Frame *frame, const Value *const *in, int64_t count, Value *out) {
    int64_t before = in[2]->integer - 1;
    if (before < 0)
        return FAIL(frame, "positions count from 1");
    buffer_append(&frame->text, first_characters(in[0]->text, before));
    buffer_append(&frame->text, in[1]->text);
    buffer_append(&frame->text, after_characters(in[0]->text, before + count));
    return frame_take_text(frame, out);
}

ROW_FUNCTION(overlay_from, 3) {
    return overlay(frame, in, (int64_t)utf8_count(in[1]->text), out);
}

ROW_FUNCTION(overlay_for, 4) {
    return overlay(frame, in, in[3]->integer, out);
}

const Function text_functions[] = {
    {"length, char_length, character_length", "text", TYPE_INT, .evaluate = count_characters},
    {"octet_length", "text", TYPE_INT, .evaluate = count_bytes},
    {"length, octet_length", "bytes", TYPE_INT, .evaluate = count_bytes},
    {"substring, substr", "text, int", TYPE_TEXT, .evaluate = substring_from},
    {"substring, substr", "text, int, int", TYPE_TEXT, .evaluate = substring_for},
    {"left", "text, int", TYPE_TEXT, take_side, .variant = LEFT},
    {"right", "text, int", TYPE_TEXT, take_side, .variant = RIGHT},
    {"btrim", "text, text=' '", TYPE_TEXT, trim_sides, .variant = LEFT | RIGHT},
    {"ltrim", "text, text=' '", TYPE_TEXT, trim_sides, .variant = LEFT},
    {"rtrim", "text, text=' '", TYPE_TEXT, trim_sides, .variant = RIGHT},
    {"lpad", "text, int, text=' '", TYPE_TEXT, pad_side, .variant = LEFT},
    {"rpad", "text, int, text=' '", TYPE_TEXT, pad_side, .variant = RIGHT},
    {"repeat", "text, int", TYPE_TEXT, .evaluate = repeat},
    {"reverse", "text", TYPE_TEXT, .evaluate = reverse},
    {"strpos", "text, text", TYPE_INT, .evaluate = position},
    {"starts_with", "text, text", TYPE_BOOLEAN, .evaluate = starts_with},
    {"replace", "text, text, text", TYPE_TEXT, .evaluate = replace},
    {"split_part", "text, text, int", TYPE_TEXT, .evaluate = split_part},
    {"translate", "text, text, text", TYPE_TEXT, .evaluate = translate},
    {"overlay", "text, text, int", TYPE_TEXT, .evaluate = overlay_from},
    {"overlay", "text, text, int, int", TYPE_TEXT, .evaluate = overlay_for},
    {0},
};
