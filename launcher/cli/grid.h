// Text in aligned columns, for a terminal. A zeroed Grid is empty and ready: add the columns, then cells row by row.
#pragma once

#include "base/arena.h"

typedef enum {
    GRID_LEFT,
    GRID_RIGHT,
} GridAlignment;

typedef struct {
    size_t widest; // Longer cells are cut, with an ellipsis. 0 is no limit.
    Buffer columns;
    Buffer cells;
    Arena arena;
} Grid;

void grid_column(Grid *grid, const char *title, GridAlignment alignment);

// Any bytes: line breaks and control characters are shown as escapes, so data cannot steer the terminal.
void grid_cell(Grid *grid, Text text);
void grid_format(Grid *grid, const char *format, ...) FORMATS(2);

// Appends text outside any grid, escaped as a cell is, and a line end.
void grid_append_line(Buffer *out, const char *text);

// Appends the titles, a rule and the rows, and leaves the grid empty.
void grid_print(Grid *grid, Buffer *out);
