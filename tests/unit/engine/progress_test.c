#include "base/clock.h"
#include "engine/progress.h"
#include "tests/support/support.h"

#include <criterion/redirect.h>
#include <stdio.h>

static void assert_logged(const char *wanted) {
    char line[200] = "";
    cr_assert_not_null(fgets(line, sizeof line, cr_get_redirected_stderr()));
    cr_assert_not_null(strstr(line, wanted), "%s", line);
}

Test(progress, a_step_without_records_says_how_long_it_has_run, .init = cr_redirect_stderr) {
    ProgressMeter progress;
    progress_start(&progress);
    progress.began = progress.shown -= 2 * HOUR + 3 * MINUTE;
    progress_tick(&progress);
    assert_logged("running for 2:03:");
}

Test(progress, a_line_comes_only_when_it_is_due, .init = cr_redirect_stderr) {
    ProgressMeter progress;
    progress_start(&progress);
    progress.shown += HOUR;
    progress_report(&progress, 10, 1, 4);
    progress.shown -= 2 * HOUR;
    progress_report(&progress, 20, 2, 4);
    assert_logged("50%, 20 records");
}
