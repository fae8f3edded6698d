#include "tests/unit/readers/reading.h"

#define EXPECT_CSV(...) EXPECT_READ("csv", __VA_ARGS__)

Test(read_csv, a_bad_record_leaves_its_neighbours_alone) {
    EXPECT_CSV("fields: {b: int}", "a,b\n1\n2,2\n3,3,3\n\"4\"x,4\n5,five\n\xFF,6\n7,\"7\" \n8,8",
               "a|b\n2! too few fields (1, expected 2) in \"1\"; with pad: true*\n3: 2|2\n4! too many fields (3, "
               "expected 2)*\n"
               "5! a: text after a closing quote in \"4\"x;*quote: none*\n6! b: *five*\n7! a: \"\\xFF\" is invalid "
               "UTF-8;*encoding:*\n"
               "8! b: text after a closing quote*trim: true\n9: 8|8\n");
}

Test(read_csv, a_malformed_record_of_several_lines_fails_the_step) {
    EXPECT_CSV("", "a,b\n1,2\n3,\"x\n4,5\n6,\"y\"\n",
               "a|b\n2: 1|2\nerror: in:3: field \"b\": text after a closing quote*\n4,5\n*cannot be skipped\n");
    EXPECT_CSV("", "a,b\n1,2\n\n3,\"x\n4,5\n", "a|b\n2: 1|2\nerror: in:4: unclosed quote*\n");
    EXPECT_CSV("fields: {a: int}", "a,b\nx,\"1\n2\"\n3,4\n", "a|b\n2! a: *\n4: 3|4\n");
}

Test(read_csv, lines_of_only_delimiters_or_blanks_are_filtered) {
    EXPECT_CSV("", ",\n\na,b\n,\n\n  \n1,2\n,,,\n\x1A", "a|b\n7: 1|2\nfiltered 4\n");
}

Test(read_csv, pad_makes_missing_fields_null) {
    EXPECT_CSV("pad: true", "a,b,c\n1\n\"2\",\"\"\n3,4,5,6", "a|b|c\n2: 1|~|~\n3: 2||~\n4! too many*\n");
}

Test(read_csv, header_names_match_fields_loosely_and_keep_their_order) {
    EXPECT_CSV("fields: {unit_price: int, id: {column: No.}, late: {if_missing: ok, default: x}}",
               "Note, \"Unit Price\" ,No.\nn,5,1\n", "Note|unit_price|id|late\n2: n|5|1|x\n");
    EXPECT_CSV("fields: {b: text, c: {column: b, type: int}}, others: ignore", "a,a,b\n\xFF,2,03\n", "b|c\n2: 03|3\n");
    EXPECT_CSV("fields: [a, b]", "b,a\n2,1\n", "a|b\n2: 1|2\n");
    EXPECT_CSV("fields: [id, amount]", "id,amont\n1,2\n",
               "error: in:1: no column \"amount\" in the header \"id,amont\"; if it is \"amont\"*\n");
    EXPECT_CSV("fields: [id]", "1,2\n", "error: in:1: no column \"id\"*header: false*\n");
}

Test(read_csv, title_lines_are_passed_over_when_the_fields_show_the_header) {
    EXPECT_CSV("fields: {qty: int}", "Stock, north, east\n\"Monday\n;\nitem;qty\nbolt;4\n", "item|qty\n5: bolt|4\n");
    EXPECT_CSV("fields: [b]", "Name, Town;b\nx, y;2\n", "Name, Town|b\n2: x, y|2\n");
}

Test(read_csv, a_title_that_cannot_be_told_from_a_header_is_never_read_as_one) {
    EXPECT_CSV("", "Stock\n\nitem;qty\nbolt;4\n",
               "error: in:1: \"Stock\" looks like a title*2 more lines with skip_lines:*\n");
    EXPECT_CSV("", "Stock,,\nDay,1,\nitem,qty,bin\nbolt,4,\n", "error: in:1: *title*2 more lines*\n");
    EXPECT_CSV("", "Stock\nitem,qty\n", "Stock\n2! too many fields*skip_lines:\n");
    EXPECT_CSV("", "Stock,\nitem,qty\n", "Stock\n2! column 2 has the value \"qty\" but no name*skip_lines:\n");
    EXPECT_CSV("delimiter: ','", "tags\na;b\nc;d\n", "tags\n2: a;b\n3: c;d\n");
}

Test(read_csv, a_sep_line_gives_the_delimiter) {
    EXPECT_CSV("", "\xEF\xBB\xBFsep=;\r\na,b,c;d\r\n1,5;2\r\n", "a,b,c|d\n3: 1,5|2\n");
    EXPECT_CSV("header: false, fields: [a, b]", "\"sep=|\"\n1|2\n", "a|b\n2: 1|2\n");
}

Test(read_csv, empty_columns_without_a_name_are_ignored) {
    EXPECT_CSV("", ",a,b,,\n,1,2,,\n,3,4\n,5,6,7,\n",
               "a|b\n2: 1|2\n3: 3|4\n4! column 4 has the value \"7\" but no name*\n");
    EXPECT_CSV("header: false, fields: [a, b]", "1;2;;\n3;;;\n", "a|b\n1: 1|2\n2: 3|~\n");
}

Test(read_csv, an_empty_last_field_does_not_hide_a_shifted_record) {
    EXPECT_CSV("", "total,note\n90,\n1,250,\n", "total|note\n2: 90|~\n3! too many*\n");
    EXPECT_CSV("header: false, fields: [total, note]", "1,250,\n90,\n", "total|note\n1! too many*\n2: 90|~\n");
}

Test(read_csv, without_a_header_the_number_of_fields_picks_the_delimiter) {
    EXPECT_CSV("header: false, fields: [a, b]", "1,5;2,5\n3;4\n", "a|b\n1: 1,5|2,5\n2: 3|4\n");
    EXPECT_CSV("header: false, fields: [a]", "x;y\n\nz\n", "a\n1: x;y\n2: ~\n3: z\n");
    EXPECT_CSV("header: false, fields: [a], others: ignore", "1\t2\t3\n4\n", "a\n1: 1\n2: 4\n");
    EXPECT_CSV("header: false", "1\n", "error: with header: false, fields: must name the columns*\n");
}

Test(read_csv, numbers_follow_the_spelling_of_the_reader_or_the_field) {
    EXPECT_CSV("decimal: ',', thousands: ., fields: {a: decimal, b: {type: decimal, decimal: .}}",
               "a;b\n1.234,50;1.234\n", "a|b\n2: 1234.50|1.234\n");
    EXPECT_CSV("fields: {a: decimal}", "a;b\n1.234;x\n12,5;y\n", "a|b\n2! a: *decimal:*\n3: 12.5|y\n");
}

Test(read_csv, a_text_field_keeps_its_spelling_for_whatever_types_it) {
    Reading reading;
    Error error;
    test_file("in", TEXT("a,b\n"));
    ASSERT_OK(reading_prepare(&reading, "{csv: in, decimal: ',', fields: {a: {format: DD/MM/YYYY}}}", &error));
    ASSERT_OK(reading_open(&reading, &error));
    cr_assert_str_eq(reading.traits.schema.fields[0].spelling->format, "DD/MM/YYYY");
    cr_assert_str_eq(reading.traits.schema.fields[1].spelling->decimal, ",");
    reading_free(&reading);
}

Test(read_csv, nulls_defaults_and_required_fields) {
    EXPECT_CSV("nulls: [NA]", "a,b\nNA,\"NA\"\nNA,\"x\"\"\"\n\"\",NA", "a|b\n2: ~|NA\n3: ~|x\"\n4: |~\n");
    EXPECT_CSV("nulls: ['']", "a,b\n\"\",\"1\"\n", "a|b\n2: ~|1\n");
    EXPECT_CSV("fields: {a: {type: date, nulls: '0000', default: 2000-01-01}, b: {type: int, required: true}}",
               "a,b\n0000,1\n,\"\"\n", "a|b\n2: 2000-01-01|1\n3! b: *required\n");
    EXPECT_CSV("fields: {a: {type: int, default: x}}", "a\n", "error: job:1:*field \"a\": default: *\n");
}

Test(read_csv, rarer_dialects) {
    EXPECT_CSV("delimiter: '~|~'", "a~|~b\n\"1~|~\"~|~~2|\n", "a|b\n2: 1~|~|~2|\n");
    EXPECT_CSV("delimiter: §", "a§b\n¦§\n", "a|b\n2: ¦|~\n");
    EXPECT_CSV("delimiter: tab, quote: none", "a\tb\n\"1\t2\"\n", "a|b\n2: \"1|2\"\n");
    EXPECT_CSV("escape: \\, nulls: [\\N]", "a,b\n1\\,5,C:\\data\\\\\n\\N,x\\\ny\n3,4",
               "a|b\n2: 1,5|C:\\data\\\n3: ~|x\ny\n5: 3|4\n");
    EXPECT_CSV("comment: //", "// a,\"\na,b\n/1,2\n// ,\"\n3,\"\n// x\"\n//", "a|b\n3: /1|2\n5: 3|\n// x\n");
    EXPECT_CSV("trim: true", "a,b\n \" 1,\" , 2\t\n , \n", "a|b\n2:  1,|2\nfiltered 1\n");
    EXPECT_CSV("quote: ab", "", "error: quote: takes one ASCII character*\n");
}

Test(read_csv, files_that_are_not_utf8_text_are_named_for_what_they_are) {
    EXPECT_CSV("", "PK\x03\x04\x14\0", "error: in is not text but an Excel workbook (.xlsx)*\n");
    EXPECT_CSV("", "\xD0\xCF\x11\xE0\xA1", "error: in is not text but an Excel workbook (.xls)*\n");
    EXPECT_CSV("",
               "\xFF\xFE"
               "a\0\n\0",
               "error: in is in UTF-16, not UTF-8; add encoding: UTF-16\n");
    EXPECT_CSV("", "a\0,\0b\0\n\0", "error: *add encoding: UTF-16LE\n");
    EXPECT_CSV("encoding: UTF-16",
               "\xFF\xFE"
               "a\0\n\0\xE9\0",
               "a\n2: é\n");
}

Test(read_csv, a_record_past_the_size_limit_fails_whatever_the_blocks) {
    EXPECT_CSV("max_record_size: 10B", "a,b\n1,23456789\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n2,\"3456789012345\"\n",
               "a|b\n2: 1|23456789\nerror: in:17: the record is longer than 10 bytes*unclosed quote*\n");
}

Test(read_csv, of_two_faults_that_cannot_be_skipped_the_first_is_named) {
    const char *transcript = read_text("csv", "", TEXT("id,\n1,\"a\nb\"\n\"\xCF\n2\" p\n"));
    EXPECT_TRANSCRIPT(transcript, "id\nerror: in:2: column 2 has the value \"a\nb\" but no name*\n");
}
