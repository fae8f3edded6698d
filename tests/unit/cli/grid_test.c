#include "cli/grid.h"
#include "tests/support/support.h"

Test(grid, aligns_by_display_width_cuts_long_cells_and_shows_control_characters) {
    Grid grid = {.widest = 8};
    grid_column(&grid, "name", GRID_LEFT);
    grid_column(&grid, "n", GRID_RIGHT);
    const char *names[] = {"東京", "a\n\033", "much too long"};
    for (int i = 0; i < 3; i++) {
        grid_cell(&grid, text_of(names[i]));
        grid_format(&grid, "%d", i * 50);
    }
    Buffer out = {0};
    grid_print(&grid, &out);
    cr_assert_str_eq(buffer_string(&out), "name        n\n"
                                          "--------  ---\n"
                                          "東京        0\n"
                                          "a\\n\\x1B    50\n"
                                          "much to…  100\n");
    buffer_free(&out);
}
