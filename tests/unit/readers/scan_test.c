// The scanner against libcsv and against records of known values, at every alignment to its 64 bytes.
#include "tasks/readers/csv/dialect.h"
#include "tests/unit/readers/reading.h"

#include <csv.h>

static Text random_text(uint64_t *seed, const char *const *pieces, size_t count, size_t length, Arena *arena) {
    Buffer text = {0};
    while (text.length < length)
        buffer_append(&text, text_of(pieces[test_random(seed, count)]));
    length = text.length;
    return (Text){arena_adopt(arena, &text), length};
}

// Each field and a |, each record and a ¶; or "bad" for any malformed text.
static const char *scanned(const ScanDialect *dialect, Text text, Arena *arena) {
    Buffer out = {0};
    Cut cut;
    bool sound = scan_cut(dialect, text, true, UINT64_MAX, &cut);
    uint64_t records = 0;
    text.length = cut.length;
    for (ScanCursor cursor = {0}; sound && cursor.offset < text.length;) {
        Origin origins[3];
        size_t count = scan_records(dialect, text, &cursor, COUNT_OF(origins), arena, origins);
        for (size_t i = 0; i < count; i++, records++) {
            CsvFields fields = csv_split(dialect, (Text){text.bytes + origins[i].start, origins[i].length}, arena);
            for (size_t field = 0; field < fields.count; field++) {
                Value value;
                Error error;
                sound &= csv_decode(dialect, &(OptionList){0}, fields.items[field], arena, &value, &error);
                buffer_format(&out, "%.*s|", TEXT_ARGUMENTS(value.text));
            }
            buffer_append(&out, TEXT("¶"));
        }
    }
    if (sound && (records != cut.records || cut.lines != scan_count_lines(text)))
        cr_assert_fail("the cut and the index disagree on %s", text.bytes);
    const char *fields = arena_adopt(arena, &out);
    return sound ? fields : "bad";
}

static void on_field(void *bytes, size_t length, void *out) {
    buffer_format(out, "%.*s|", (int)length, length ? (const char *)bytes : "");
}

static void on_record(UNUSED int end, void *out) {
    buffer_append(out, TEXT("¶"));
}

static int never(UNUSED unsigned char byte) {
    return 0;
}

static const char *by_libcsv(Text text, unsigned char options, Arena *arena) {
    struct csv_parser parser;
    Buffer out = {0};
    csv_init(&parser, options);
    csv_set_space_func(&parser, never);
    bool sound = csv_parse(&parser, text.bytes, text.length, on_field, on_record, &out) == text.length &&
                 csv_fini(&parser, on_field, on_record, &out) == 0;
    csv_free(&parser);
    const char *fields = arena_adopt(arena, &out);
    return sound ? fields : "bad";
}

Test(read_scan, both_forms_agree_with_libcsv) {
    static const char *const pieces[] = {
        ",", ",", "\n", "\r\n", "\r", "a", "word", ",\"\",", ",\"x,\n\"\"y\",", "\n\"\"\"\"\n", "5\" ", "é", "8\"\""};
    uint64_t seed = 1;
    size_t compared = 0;
    Arena arena = {0};
    for (int round = 0; round < 3000; round++, arena_reset(&arena)) {
        Text text = random_text(&seed, pieces, COUNT_OF(pieces), test_random(&seed, 300), &arena);
        const char *ours = scanned(&(ScanDialect){",", 1, .quote = '"'}, text, &arena);
        const char *portable = scanned(&(ScanDialect){",", 1, .quote = '"', .portable = true}, text, &arena);
        // Its strict form refuses stray quotes, which its lenient form reads as data.
        if (strcmp(ours, portable) != 0 || strcmp(ours, by_libcsv(text, 0, &arena)) != 0)
            cr_assert_fail("%s\ngives\n%s", text.bytes, ours);
        compared += text.length > 128;
    }
    cr_assert_gt(compared, 1000);
    arena_free(&arena);
}

Test(read_scan, what_strict_libcsv_accepts_is_read_alike_and_nothing_malformed_is) {
    static const char *const pieces[] = {",", "\n", "\r", "\"", "\"", "\"\"", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "b"};
    uint64_t seed = 2;
    size_t accepted = 0, refused = 0;
    Arena arena = {0};
    for (int round = 0; round < 6000; round++, arena_reset(&arena)) {
        Text text = random_text(&seed, pieces, COUNT_OF(pieces), test_random(&seed, 90), &arena);
        const char *ours = scanned(&(ScanDialect){",", 1, .quote = '"', .portable = round % 2}, text, &arena);
        const char *strict = by_libcsv(text, CSV_STRICT | CSV_STRICT_FINI, &arena);
        bool accepts = strcmp(strict, "bad") != 0, bad = strcmp(ours, "bad") == 0;
        if ((accepts || !bad) && strcmp(ours, accepts ? strict : by_libcsv(text, 0, &arena)) != 0)
            cr_assert_fail("%s\ngives\n%s", text.bytes, ours);
        accepted += accepts;
        refused += bad;
    }
    cr_assert(accepted > 300 && refused > 300);
    arena_free(&arena);
}

typedef struct {
    const char *delimiter;
    bool escape, comment, trim;
} Style;

static void write_field(Text value, Style style, uint64_t *seed, Buffer *file) {
    bool plain = value.length && !strpbrk(value.bytes, ",~|\r\n\\#") && *value.bytes != '"' &&
                 !(style.trim && strchr(value.bytes, ' '));
    bool quoted = !plain || test_random(seed, 4) == 0;
    buffer_format(file, "%*s%s", style.trim ? (int)test_random(seed, 70) : 0, "", quoted ? "\"" : "");
    for (size_t i = 0; i < value.length; i++) {
        if (quoted && (value.bytes[i] == '"' || (style.escape && value.bytes[i] == '\\')))
            buffer_append_char(file, style.escape ? '\\' : '"');
        buffer_append_char(file, value.bytes[i]);
    }
    buffer_format(file, "%s%s", quoted ? "\"" : "", style.trim ? " " : "");
}

static void write_records(Style style, size_t width, uint64_t *seed, Buffer *file, Buffer *expected) {
    static const char *const pieces[] = {
        "a",  "text", "é😀",   " ",  "\"", "5\" pipe", ",",
        "~|", "\n",   "\r\n", "\r", "\\", "#",        "0123456789012345678901234567890"};
    static const char *const ends[] = {"\n", "\r\n", "\r", "\n\n", "\n# \"a,\" ,\"\\\n"};
    for (size_t record = test_random(seed, 12); record; record--) {
        buffer_format(expected, "%d: ", (int)scan_count_lines(buffer_text(file)) + 1);
        for (size_t i = 0; i < width; i++) {
            bool null = i && test_random(seed, 6) == 0;
            Text value = random_text(seed, pieces, test_random(seed, 2) ? 6 : COUNT_OF(pieces), test_random(seed, 9),
                                     test_arena());
            buffer_append(file, text_of(i ? style.delimiter : ""));
            buffer_format(expected, "%s%s", i ? "|" : "", null ? "~" : value.bytes);
            if (!null)
                write_field(value, style, seed, file);
        }
        buffer_append_char(expected, '\n');
        if (record > 1 || test_random(seed, 2))
            buffer_append(file, text_of(ends[test_random(seed, style.comment ? 5 : 4)]));
    }
}

Test(read_scan, records_read_back_with_their_lines_in_every_dialect_and_block_size) {
    uint64_t seed = 3;
    for (int round = 0; round < 96; round++) {
        Style style = {round & 1 ? "~|~" : ",", round & 2, round & 4, round & 8};
        Buffer file = {0}, expected = {0};
        buffer_append(&expected, TEXT("a|b|c\n"));
        write_records(style, 3, &seed, &file, &expected);
        const char *options = arena_format(
            test_arena(), "header: false, fields: [a, b, c], delimiter: '%s', trim: %s%s%s", style.delimiter,
            style.trim ? "true" : "false", style.escape ? ", escape: \\" : "", style.comment ? ", comment: '#'" : "");
        cr_assert_str_eq(read_text("csv", options, buffer_text(&file)), buffer_string(&expected), "%s:\n%s", options,
                         buffer_string(&file));
        buffer_free(&file);
        buffer_free(&expected);
    }
}

Test(read_scan, any_bytes_give_the_same_outcome_in_every_block_size) {
    static const char *const pieces[] = {
        ",", ",", "\n", "\n", "\r", "\"", "1", "22", "\\", "#", " ", "\xC3", "xxxxxxxxxxxxxxxxxxxx"};
    static const char *const options[] = {"", "pad: true, nulls: ['1']", "escape: \\, comment: '#'", "trim: true"};
    uint64_t seed = 4;
    for (size_t round = 0; round < 80; round++) {
        Text body = random_text(&seed, pieces, COUNT_OF(pieces), 200, test_arena());
        const char *file = arena_format(test_arena(), "%s\n%s", round & 4 ? "a,b" : "a", body.bytes);
        test_file("in", text_of(file));
        const char *read = arena_format(test_arena(), "{csv: in, %s}", options[round % 4]);
        const char *whole = read_once(read, (BlockLimit){.bytes = MIB}),
                   *small = read_once(read, (BlockLimit){.bytes = 1});
        const char *error = strstr(whole, "error: ");
        cr_assert_str_eq(error ? error : whole, error ? text_of(strstr(small, "error: ")).bytes : small, "%s", file);
    }
}

Test(read_scan, a_field_of_many_stretches_is_unescaped_and_its_lines_counted) {
    Buffer field = {0}, value = {0};
    for (int i = 0; i < 90; i++) {
        buffer_append(&field, TEXT("x\"\"\n"));
        buffer_append(&value, TEXT("x\"\n"));
    }
    const char *file = arena_format(test_arena(), "a,b\n\"%s\",\"%200s\"\"\"\n1,2", buffer_string(&field), "");
    EXPECT_TRANSCRIPT(read_text("csv", "", text_of(file)),
                      arena_format(test_arena(), "a|b\n2: %s|%200s\"\n93: 1|2\n", buffer_string(&value), ""));
    buffer_free(&field);
    buffer_free(&value);
}

Test(read_scan, a_block_of_many_batches_loses_no_record) {
    Buffer file = {0}, expected = {0};
    buffer_append(&file, TEXT("a,b\r\n"));
    buffer_append(&expected, TEXT("a|b\n"));
    for (int i = 0; i < 5000; i++) {
        buffer_format(&file, i % 3 ? "%d,x\"\r\n" : "%d,\"x\"\"\"\r\n", i);
        buffer_format(&expected, "%d: %d|x\"\n", i + 2, i);
    }
    test_file("in", buffer_text(&file));
    cr_assert(strcmp(read_once("csv: in", (BlockLimit){.bytes = MIB}), buffer_string(&expected)) == 0);
    buffer_free(&file);
    buffer_free(&expected);
}
