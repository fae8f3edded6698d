#include "cli/grid.h"

#include <utf8proc.h>

typedef struct {
    GridAlignment alignment;
    size_t width;
} Column;

typedef struct {
    Text text;
    size_t width;
} Cell;

static Cell make_cell(Grid *grid, Text text) {
    Buffer printable = {0}, shown = {0};
    buffer_append_printable(&printable, text);
    size_t width = 0, fitting_length = 0, fitting_width = 0;
    for (size_t at = 0, length; at < printable.length && (!grid->widest || width <= grid->widest); at += length) {
        utf8proc_int32_t character;
        length = (size_t)GREATER(1, utf8proc_iterate((const uint8_t *)printable.bytes + at,
                                                     (utf8proc_ssize_t)(printable.length - at), &character));
        if (utf8proc_category(character) == UTF8PROC_CATEGORY_CC) {
            size_t before = shown.length;
            buffer_format(&shown,
                          character == '\n'   ? "\\n"
                          : character == '\t' ? "\\t"
                                              : "\\u%04X",
                          (unsigned)character);
            width += shown.length - before;
        } else {
            buffer_append_bytes(&shown, printable.bytes + at, length);
            width += (size_t)utf8proc_charwidth(character);
        }
        if (width < grid->widest) {
            fitting_length = shown.length;
            fitting_width = width;
        }
    }
    if (grid->widest && width > grid->widest) {
        shown.length = fitting_length;
        buffer_append(&shown, TEXT("…"));
        width = fitting_width + 1;
    }
    Cell cell = {arena_text(&grid->arena, buffer_text(&shown)), width};
    buffer_free(&printable);
    buffer_free(&shown);
    return cell;
}

void grid_append_line(Buffer *out, const char *text) {
    Grid unbounded = {0};
    buffer_append(out, make_cell(&unbounded, text_of(text)).text);
    buffer_append_char(out, '\n');
    arena_free(&unbounded.arena);
}

void grid_column(Grid *grid, const char *title, GridAlignment alignment) {
    Column column = {alignment, 0};
    BUFFER_PUSH(&grid->columns, column);
    grid_cell(grid, text_of(title));
}

void grid_cell(Grid *grid, Text text) {
    Cell cell = make_cell(grid, text);
    size_t index = BUFFER_COUNT(&grid->cells, Cell) % BUFFER_COUNT(&grid->columns, Column);
    Column *column = &BUFFER_ITEMS(&grid->columns, Column)[index];
    column->width = GREATER(column->width, cell.width);
    BUFFER_PUSH(&grid->cells, cell);
}

void grid_format(Grid *grid, const char *format, ...) {
    Buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&text, format, arguments);
    va_end(arguments);
    grid_cell(grid, buffer_text(&text));
    buffer_free(&text);
}

static void repeat(Buffer *out, char byte, size_t count) {
    memset(buffer_reserve(out, count), byte, count);
    out->length += count;
}

// Without cells, the rule.
static void print_row(const Column *columns, size_t count, const Cell *cells, Buffer *out) {
    size_t start = out->length;
    for (size_t i = 0; i < count; i++) {
        size_t room = columns[i].width - (cells ? cells[i].width : 0);
        size_t before = columns[i].alignment == GRID_RIGHT || !cells ? room : 0;
        repeat(out, cells ? ' ' : '-', before);
        buffer_append(out, cells ? cells[i].text : TEXT(""));
        repeat(out, ' ', room - before + 2);
    }
    while (out->length > start && out->bytes[out->length - 1] == ' ')
        out->length--;
    buffer_append_char(out, '\n');
}

void grid_print(Grid *grid, Buffer *out) {
    const Column *columns = BUFFER_ITEMS(&grid->columns, Column);
    size_t count = BUFFER_COUNT(&grid->columns, Column);
    for (size_t at = 0; count && at + count <= BUFFER_COUNT(&grid->cells, Cell); at += count) {
        print_row(columns, count, BUFFER_ITEMS(&grid->cells, Cell) + at, out);
        if (!at)
            print_row(columns, count, NULL, out);
    }
    buffer_free(&grid->columns);
    buffer_free(&grid->cells);
    arena_free(&grid->arena);
    *grid = (Grid){0};
}
