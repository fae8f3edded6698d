// What the first lines of a delimited file show about it.
#pragma once

#include "tasks/readers/csv/dialect.h"

// A line of the sample that has something in it: more than blanks and delimiters, and no comment.
typedef struct {
    Text rest;     // The sample from this line on; empty if there is no such line.
    bool at_end;   // The file ends with the sample.
    size_t offset; // Of the line in the sample, in bytes and in lines.
    uint64_t lines;
    Text text; // After csv_sample_extend: the record that starts here, and its length with its line end.
    size_t length;
} CsvLine;

// Finds the first such line, and takes nothing from the input.
MUST_CHECK bool csv_sample_start(const ScanDialect *dialect, const FileSettings *settings, FileInput *input,
                                 CsvLine *line, Error *error);

// False if the sample does not hold the end of the line's record.
bool csv_sample_extend(const ScanDialect *dialect, CsvLine *line);

// Goes to the next line after this one, or after its record if it was extended. False if there is none.
bool csv_sample_advance(const ScanDialect *dialect, CsvLine *line);

// The usual delimiter that most often gives records `count` fields, or with `or_more` at least that many.
char csv_sample_delimiter(const ScanDialect *given, CsvLine first, size_t count, bool or_more, Arena *arena);

// How many empty fields every record has after its first `count`.
size_t csv_sample_empty_columns(const ScanDialect *dialect, CsvLine line, size_t count, Arena *arena);

// A title passes for the header of a file of one column. ERROR_DATA if a table follows this one.
MUST_CHECK bool csv_sample_check_title(const ScanDialect *given, CsvLine header, Arena *arena, Error *error);

// Whether the next `records` have as many fields as this line, and no value beyond its last. Never of a line with one.
bool csv_sample_fits_header(const ScanDialect *dialect, CsvLine header, size_t records, Arena *arena);
