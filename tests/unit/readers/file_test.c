// The layer that all formats share: lists, positions, receipts and partitions.
#include "tests/unit/readers/reading.h"

#include <sys/stat.h>
#include <unistd.h>

static const BlockLimit whole = {.bytes = MIB};

static const char *position_after(const char *options, size_t records) {
    Reading reading;
    Error error;
    bool last;
    ASSERT_OK(reading_prepare(&reading, options, &error) && reading_open(&reading, &error));
    for (size_t i = 0; i < records; i++)
        ASSERT_OK(reading_step(&reading, (BlockLimit){.bytes = MIB, .records = 1, .exact = true}, &last, &error));
    const char *position = arena_string(test_arena(), BUFFER_ITEMS(&reading.positions, Mark)[records - 1].position);
    reading_free(&reading);
    return position;
}

// Opens what was surveyed and reads from a position, or gives the error, which must be about the data.
static const char *resume(Reading *reading, const char *position) {
    Error error;
    bool resumed = reading_open(reading, &error) && reading->class->seek(reading->reader, text_of(position), &error);
    cr_assert(resumed || error.kind == ERROR_DATA, "%s", error.message);
    const char *transcript =
        resumed ? reading_finish(reading, whole) : arena_string(test_arena(), text_of(error.message));
    reading_free(reading);
    return transcript;
}

static const char *resume_with(const char *name, const char *contents, const char *position) {
    Reading reading;
    Error error;
    ASSERT_OK(reading_prepare(&reading, "csv: '*.csv'", &error));
    const char *path = test_file(name, text_of(contents));
    if (!contents)
        unlink(path);
    return resume(&reading, position);
}

Test(read_file, each_file_has_its_own_header) {
    test_file("0.csv", TEXT(""));
    test_file("1.csv", TEXT("id,name\n1,a\n\n"));
    test_file("2.csv", TEXT("Name;ID\r\nb;2\r\nc;3"));
    test_file("3.csv", TEXT("id,name\n"));
    test_file("4\xFF\t%.csv", TEXT("id,name\n4,d\n"));
    EXPECT_TRANSCRIPT(read_every_way("csv: '*.csv'"), "id|name\n2: 1|a\n2: 2|b\n3: 3|c\n2: 4|d\n");
}

Test(read_file, a_column_that_only_some_files_have_must_be_declared) {
    test_file("1.csv", TEXT("id\n1\n"));
    test_file("2.csv", TEXT("note,id\nx,2\n"));
    EXPECT_TRANSCRIPT(read_every_way("csv: '*.csv'"),
                      "id\n2: 1\nerror: 2.csv:1: the header has a column \"note\", which an earlier file lacks*\n");
    EXPECT_TRANSCRIPT(read_every_way("{csv: '*.csv', fields: {note: {if_missing: ok}}}"), "id|note\n2: 1|~\n2: 2|x\n");
    test_file("0.csv", TEXT("id,note\n0,y\n"));
    EXPECT_TRANSCRIPT(read_every_way("csv: '*.csv'"),
                      "id|note\n2: 0|y\nerror: 1.csv:1: the header has no column \"note\"*\n");
}

Test(read_file, no_file_is_an_error_unless_it_is_expected) {
    Reading reading;
    Error error;
    test_file("young.csv", TEXT("a\n1\n"));
    ASSERT_FAILS(reading_prepare(&reading, "csv: '*.txt'", &error), ERROR_ENVIRONMENT, "no such file");
    reading_free(&reading);
    EXPECT_TRANSCRIPT(read_every_way("{csv: '*.csv', min_age: 1h}"), "error: *no file is as old as min_age:*\n");
    ASSERT_OK(reading_prepare(&reading, "{csv: '*.csv', min_age: 1h, if_none: ok}", &error) &&
              reading_open(&reading, &error));
    cr_assert(reading.traits.empty);
    reading_free(&reading);
}

Test(read_file, input_after_the_position_may_be_mended_and_input_before_it_may_not) {
    test_file("1.csv", TEXT("a,b\n1,1\n"));
    test_file("2.csv", TEXT("a,b\n2,2\nbad\n"));
    const char *position = position_after("csv: '*.csv'", 2);
    EXPECT_TRANSCRIPT(resume_with("2.csv", "a,b\n2,2\n3,mended\n", position), "a|b\n3: 3|mended\n");
    EXPECT_TRANSCRIPT(resume_with("2.csv", "a,b\n2,9\n3,3\n", position),
                      "*2.csv has changed within the first 1 record *");
    EXPECT_TRANSCRIPT(resume_with("2.csv", "b,a\n2,2\n3,3\n", position), "*2.csv has changed*");
    EXPECT_TRANSCRIPT(resume_with("2.csv", "a,b\n", position), "*2.csv has changed*");
    EXPECT_TRANSCRIPT(resume_with("2.csv", NULL, position), "*2.csv was there when this instance began, and is gone*");
    test_file("2.csv", TEXT("a,b\n2,2\n"));
    EXPECT_TRANSCRIPT(resume_with("1.csv", "a,b\n1,1\n9,9\n", position), "*1.csv has changed since it was read*");
    EXPECT_TRANSCRIPT(resume_with("1.csv", NULL, position), "*1.csv was there*");
}

Test(read_file, a_last_line_without_an_end_may_get_one_but_may_not_grow) {
    test_file("1.csv", TEXT("a,b\n1,12"));
    const char *position = position_after("csv: '*.csv'", 1);
    EXPECT_TRANSCRIPT(resume_with("1.csv", "a,b\n1,12\r\n2,3", position), "a|b\n3: 2|3\n");
    EXPECT_TRANSCRIPT(resume_with("1.csv", "a,b\n1,122,3\n", position), "*has changed*");
}

Test(read_file, an_open_reader_seeks_in_either_direction) {
    Reading reading;
    Error error;
    test_file("1.csv", TEXT("a\n1\n2\n"));
    test_file("2.csv", TEXT("a\n3\n4\n"));
    static const struct {
        size_t records;
        const char *rest;
    } stops[] = {
        {3, "3: 4\n"}, {1, "3: 2\n2: 3\n3: 4\n"}, {4, ""}, {0, "2: 1\n3: 2\n2: 3\n3: 4\n"}, {2, "2: 3\n3: 4\n"}};
    ASSERT_OK(reading_prepare(&reading, "csv: '*.csv'", &error) && reading_open(&reading, &error));
    for (size_t i = 0; i < COUNT_OF(stops); i++) {
        reading.transcript.length = 0;
        const char *position = stops[i].records ? position_after("csv: '*.csv'", stops[i].records) : "";
        ASSERT_OK(reading.class->seek(reading.reader, text_of(position), &error));
        EXPECT_TRANSCRIPT(reading_finish(&reading, whole), stops[i].rest);
    }
    reading_free(&reading);
}

Test(read_file, exact_blocks_are_short_only_at_the_end_of_a_file) {
    Reading reading;
    Error error;
    test_file("1.csv", TEXT("a,b\n1,1\n\n\n2,2\n3,3\n4,4\n"));
    test_file("2.csv", TEXT("a,b\n5,5\n6,6\n7,7\n"));
    ASSERT_OK(reading_prepare(&reading, "csv: '*.csv'", &error) && reading_open(&reading, &error));
    reading_finish(&reading, (BlockLimit){.bytes = 2, .records = 3, .exact = true});
    const Mark *marks = BUFFER_ITEMS(&reading.positions, Mark);
    cr_assert(BUFFER_COUNT(&reading.positions, Mark) == 3 && marks[0].records == 3 && marks[1].records == 4 &&
              marks[2].records == 7);
    reading_free(&reading);
}

static InputState compared(Reading *reading, const char *name) {
    InputState state;
    const char *what = "";
    Error error;
    ASSERT_OK(reading->class->compare(reading->settings, &reading->host, &reading->receipt, 1, &state, &what, &error));
    cr_assert(strstr(what, name), "%s", what);
    return state;
}

Test(read_file, a_receipt_tells_the_same_contents_from_new_and_changed_ones) {
    Reading reading;
    Error error;
    const char *gone = test_file("1.csv", TEXT("a\n1\n"));
    test_file("2.csv", TEXT("a\r\n2\r\n"));
    ASSERT_OK(reading_prepare(&reading, "csv: '*.csv'", &error) && reading_open(&reading, &error));
    reading_finish(&reading, whole);
    unlink(gone);
    const char *touched = test_file("2.csv", TEXT("a\r\n2\r\n"));
    cr_assert_eq(utimensat(0, touched, (struct timespec[]){{1, 0}, {1, 0}}, 0), 0);
    cr_assert_eq(compared(&reading, ""), INPUT_SAME);
    test_file("0.csv", TEXT("a\n0\n"));
    cr_assert_eq(compared(&reading, "0.csv is new"), INPUT_MORE);
    test_file("2.csv", TEXT("a\r\n33\r\n"));
    cr_assert_eq(compared(&reading, "2.csv has changed"), INPUT_CHANGED);
    reading_free(&reading);
}

static Text numbered_records(int count, int mended) {
    Buffer file = {0};
    buffer_append(&file, TEXT("n,note\r\n"));
    for (int i = 1; i <= count; i++)
        buffer_format(&file,
                      i == mended ? "%d,longer than it was\r\n"
                      : i % 3     ? "%d,\"a\n1,b\"\r\n"
                                  : "%d,5\" pipe\r\n",
                      i);
    return text_of(arena_adopt(test_arena(), &file));
}

static const char *read_parts(Parts parts) {
    Buffer all = {0};
    for (size_t i = 0; i < parts.count; i++) {
        Reading reading;
        Error error;
        ASSERT_OK(reading_prepare(&reading, "csv: in", &error));
        reading.inputs = parts.items[i].inputs;
        const char *transcript = resume(&reading, "");
        buffer_append(&all, text_of(i && strchr(transcript, '\n') ? strchr(transcript, '\n') + 1 : transcript));
    }
    return arena_adopt(test_arena(), &all);
}

Test(read_file, ranges_by_size_hold_each_record_once_with_its_true_line) {
    Reading reading;
    Error error;
    Parts parts;
    test_file("in", numbered_records(9000, 0));
    ASSERT_OK(reading_prepare(&reading, "csv: in", &error));
    ASSERT_OK(
        reading.class->split(reading.settings, &reading.host, reading.inputs, (Split){"size", 5}, &parts, &error));
    cr_assert_eq(parts.count, 5);
    cr_assert_str_eq(parts.items[0].from, "2");
    cr_assert_str_eq(parts.items[4].to, "15001");
    cr_assert(strcmp(read_parts(parts), read_once("csv: in", whole)) == 0);

    test_file("in", numbered_records(9000, 2000));
    cr_assert(strcmp(read_parts(parts), read_once("csv: in", whole)) == 0, "a mended record moves the later ranges");
    test_file("in", numbered_records(9001, 0));
    cr_assert(strstr(read_parts(parts), "had 9000 records when it was split into partitions and has 9001 now"));
    ASSERT_FAILS(
        reading.class->split(reading.settings, &reading.host, reading.inputs, (Split){"id", 2}, &parts, &error),
        ERROR_USAGE, "by file or by size");
    reading_free(&reading);
}
