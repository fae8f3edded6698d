#include "base/log.h"
#include "base/path.h"
#include "cli/grid.h"
#include "cli/listing.h"
#include "cli/reject_search.h"

#include <inttypes.h>

enum {
    TABLE_ROWS = 100,
    MOST_TABLE_ROWS = 100000,
    WIDEST_RAW = 60,
};

typedef struct {
    Desk *desk;
    const char *step;
    int64_t shown, limit;
    Grid grid;
} Printer;

static bool print_json(Printer *printer, const SkippedRecord *record, Error *error) {
    Buffer *out = &printer->desk->out;
    json_t *object = json_pack("{s:s, s:s, s:I, s:s, s:s?, s:s, s:s}", "step", printer->step, "file", record->file,
                               "line", (json_int_t)record->line, "phase", record->phase, "field", record->field,
                               "cause", record->cause, "raw", record->raw);
    listing_append_element(object, (size_t)printer->shown, out);
    return out->length < 64 * KIB || command_write(out, error);
}

static void print_row(Printer *printer, const SkippedRecord *record) {
    Text raw = text_of(record->raw), start = text_clip(raw, WIDEST_RAW);
    grid_cell(&printer->grid, text_of(printer->step));
    grid_cell(&printer->grid, text_of(path_shown(record->file)));
    grid_format(&printer->grid, "%" PRId64, record->line);
    grid_cell(&printer->grid, text_of(record->field));
    grid_cell(&printer->grid, text_of(record->cause));
    grid_format(&printer->grid, "%.*s%s", TEXT_ARGUMENTS(start), start.length < raw.length ? "…" : "");
}

// Ends the visit at the limit, which is no error.
static bool print(void *context, const SkippedRecord *record, Error *error) {
    Printer *printer = context;
    if (!printer->desk->json)
        print_row(printer, record);
    else if (!print_json(printer, record, error))
        return false;
    return ++printer->shown < printer->limit;
}

static bool print_all(Printer *printer, const RejectSearch *search, Error *error) {
    static const char *const titles[] = {"STEP", "FILE", "LINE", "FIELD", "CAUSE", "RECORD"};
    Desk *desk = printer->desk;
    for (size_t i = 0; search->count && !desk->json && i < COUNT_OF(titles); i++)
        grid_column(&printer->grid, titles[i], i == 2 ? GRID_RIGHT : GRID_LEFT);
    bool done = true;
    for (size_t i = 0; done && i < search->count && printer->shown < printer->limit; i++) {
        printer->step = search->items[i].source.step;
        done = rejects_visit(search->items[i].db, search->items[i].source.checkpoint, print, printer, error) ||
               printer->shown == printer->limit;
    }
    grid_print(&printer->grid, &desk->out);
    if (desk->json)
        listing_end_array((size_t)printer->shown, &desk->out);
    else if (printer->shown < search->total)
        buffer_format(&desk->out, "\nThe first %" PRId64 " of %" PRId64 "; --limit shows more, and --json all.\n",
                      printer->shown, search->total);
    return done;
}

// An empty list must not pass for a run that skipped nothing.
static bool check_found(Desk *desk, const Run *run, const RejectSearch *search, Error *error) {
    int64_t skipped;
    if (!run_count_instance_skips(desk->store, run, &skipped, error))
        return false;
    if (skipped <= search->total) {
        if (!search->total)
            log_info("the instance of execution %" PRId64 " skipped no record", run->id);
        return true;
    }
    error_format(error, ERROR_ENVIRONMENT,
                 "%" PRId64 " record%s skipped, %" PRId64 " found; the others were pruned, or are in a "
                 "database that neither the job file (--file) nor a STINT_CONNECTION_ variable names here",
                 COUNTED(skipped), search->total);
    if (search->total)
        log_warn("%s", error->message);
    return search->total > 0;
}

static bool list(Desk *desk, Error *error) {
    Printer printer = {.desk = desk, .limit = desk->json ? INT64_MAX : TABLE_ROWS, .grid = {.widest = 200}};
    Run *run;
    RejectSearch search;
    if (!invocation_number(desk->invocation, "limit", OPTION_INTEGER, &printer.limit, error) ||
        !desk_find_run(desk, &run, error))
        return false;
    if (!desk->json && printer.limit > MOST_TABLE_ROWS)
        return error_set(error, ERROR_USAGE, "a table has at most %d rows; --json has no limit", MOST_TABLE_ROWS);
    if (!run->token)
        return error_set(error, ERROR_USAGE, "%s is %s, and has no rejects", desk->invocation->words.items[0],
                         run->is_task ? "a task" : "a run of Spring Batch");
    return reject_search(targets_open(desk), (Strings){&run->token, 1}, desk->arena, &search, error) &&
           check_found(desk, run, &search, error) && print_all(&printer, &search, error);
}

static int run(const Invocation *invocation) {
    return desk_run(invocation, list);
}

const Command rejects_command = {
    .name = "rejects",
    .usage = "ID [--limit N] [--json]",
    .summary = "Lists the records that an execution's instance has skipped, with their causes.",
    .flags = (const Flag[]){{"limit", "N", "How many records; 100 by default, and all with --json."}, JSON_FLAG, {0}},
    .least_words = 1,
    .most_words = 1,
    .uses_database = true,
    .run = run,
};
