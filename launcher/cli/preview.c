#include "base/log.h"
#include "base/path.h"
#include "base/secret.h"
#include "cli/grid.h"
#include "cli/rehearsal.h"
#include "cli/setup.h"
#include "data/print.h"
#include "engine/work.h"

#include <inttypes.h>

enum {
    USUAL_RECORDS = 10,
    MOST_RECORDS = 10000,
    WIDEST_CELL = 40
};

typedef struct {
    int64_t records;
    bool connect;
    Buffer out;
    // Of the present step.
    const Host *host;
    Grid rows, rejects;
} Viewer;

static void start_rows(Grid *grid, const Schema *schema) {
    for (size_t i = 0; i < schema->count; i++) {
        TypeKind kind = schema->fields[i].type.kind;
        grid_column(grid, schema->fields[i].name, type_is_number(kind) ? GRID_RIGHT : GRID_LEFT);
    }
}

static void add_rows(void *context, UNUSED size_t thread, const Schema *schema, const Batch *batch) {
    Viewer *viewer = context;
    if (!viewer->rows.columns.length)
        start_rows(&viewer->rows, schema);
    Buffer cell = {0};
    for (size_t row = 0; row < batch->count; row++) {
        for (size_t i = 0; i < schema->count; i++) {
            cell.length = 0;
            value_print(schema->fields[i].type, &batch->columns[i][row], PRINT_ISO, viewer->host->zone, &cell);
            secret_redact(&cell);
            grid_cell(&viewer->rows, batch->columns[i][row].null ? TEXT("(null)") : buffer_text(&cell));
        }
    }
    buffer_free(&cell);
}

static void add_reject(void *context, const SkippedRecord *record) {
    Viewer *viewer = context;
    Grid *grid = &viewer->rejects;
    if (!grid->columns.length) {
        grid_column(grid, "rejected", GRID_LEFT);
        grid_column(grid, "field", GRID_LEFT);
        grid_column(grid, "cause", GRID_LEFT);
    }
    grid_format(grid, "%s:%" PRId64, path_shown(record->file), record->line);
    grid_cell(grid, text_of(record->field));
    grid_cell(grid, text_of(record->cause));
}

static bool show_step(void *context, const JobPlan *job, const StepPlan *step, const Host *host, Error *error) {
    Viewer *viewer = context;
    viewer->host = host;
    viewer->rows.widest = WIDEST_CELL;
    Preview preview = {(uint64_t)viewer->records, viewer->connect, viewer, add_rows, add_reject};
    bool shown = work_preview(step, host, &preview, error);
    bool has_rows = viewer->rows.columns.length, has_rejects = viewer->rejects.columns.length;
    if (shown || has_rows || has_rejects)
        buffer_format(&viewer->out, "%s%s/%s\n\n%s", viewer->out.length ? "\n" : "", job->name, step->name,
                      has_rows ? "" : "(no records)\n");
    grid_print(&viewer->rows, &viewer->out);
    buffer_append(&viewer->out, text_of(has_rejects ? "\n" : ""));
    grid_print(&viewer->rejects, &viewer->out);
    return shown;
}

static void offer_steps(const StepPlan *steps, size_t count, Nearest *nearest) {
    for (size_t i = 0; i < count; i++) {
        if (steps[i].kind == STEP_CHUNK)
            nearest_offer(nearest, steps[i].name);
        offer_steps(steps[i].branches, steps[i].branch_count, nearest);
    }
}

static int refuse_nothing(const Launch *launch, const char *step) {
    Nearest nearest = {.wanted = step};
    for (size_t i = 0; step && i < launch->job_count; i++)
        offer_steps(launch->jobs[i]->steps, launch->jobs[i]->step_count, &nearest);
    if (step)
        return command_unknown("step", &nearest, "only one with read: has records to show");
    log_error("there is nothing to preview: no step has read:");
    return EXIT_USAGE;
}

static int run(const Invocation *invocation) {
    Viewer viewer = {.records = USUAL_RECORDS, .connect = invocation_flag(invocation, "connect")};
    Error error;
    if (!invocation_number(invocation, "limit", OPTION_INTEGER, &viewer.records, &error) ||
        (viewer.records > MOST_RECORDS && !error_set(&error, ERROR_USAGE, "--limit is at most %d", MOST_RECORDS)))
        return command_fail(&error);
    Plan plan;
    Launch launch;
    if (!setup_jobs(invocation, SETUP_LAUNCH, &plan, &launch))
        return EXIT_USAGE;
    Rehearsal rehearsal = {.step = invocation_flag(invocation, "step"), .context = &viewer, .visit = show_step};
    size_t visited;
    int code = rehearsal_run(&launch, &rehearsal, invocation->arena, &visited);
    int printed = command_print(&viewer.out);
    return code ? code : visited ? printed : refuse_nothing(&launch, rehearsal.step);
}

const Command preview_command = {
    .name = "preview",
    .usage = "[FILE|FOLDER] [--job NAME]... [--step NAME] [name=value]...",
    .summary = "Shows the first records of each step after processing, and those that would be rejected.",
    .flags =
        (const Flag[]){
            {"job", "NAME", "A job to show; may be repeated."},
            {"step", "NAME", "The one step to show."},
            {"limit", "N", "How many records of the input to take; 10 by default."},
            {"connect", NULL, "Also checks the values against the columns of the target tables."},
            {0},
        },
    .most_words = 1,
    .takes_parameters = true,
    .uses_database = true,
    .run = run,
};
