#include "cli/report/charts.h"

#include "base/clock.h"
#include "cli/report/html.h"
#include "cli/wording.h"

#include <inttypes.h>
#include <stdlib.h>

#define STRETCHED "viewBox='0 0 100 100' preserveAspectRatio='none'"

enum {
    MOST_BARS = 100,
    FEWEST_PLACES = 12, // So that a few runs do not make a few huge bars.
    MOST_STEPS = 30,
    MOST_PARTITIONS = 12, // Of those that completed, and as many of the others.
};

typedef struct {
    double x, y, width, height;
} Box;

static void draw_box(Box box, Tone tone, const char *title, Buffer *out) {
    buffer_format(out, "<rect x='%.2f' y='%.1f' width='%.2f' height='%.1f' ", box.x, box.y, box.width, box.height);
    html(out, "class='{}'><title>{}</title></rect>", html_class(tone), title);
}

void charts_outcomes(Runs runs, Arena *arena, Buffer *out) {
    static const char *const words[TONE_COUNT] = {"completed", "with skips", "failed",
                                                  "stopped",   "running",    "abandoned or unknown"};
    int64_t counts[TONE_COUNT] = {0};
    for (size_t i = 0; i < runs.count; i++)
        counts[html_run_tone(&runs.items[i])]++;
    Buffer legend = {0};
    html(out, "<svg class='outcomes' aria-hidden='true' " STRETCHED ">");
    Box box = {.height = 100};
    for (Tone tone = 0; tone < TONE_COUNT; tone++) {
        if (!counts[tone])
            continue;
        const char *label = arena_format(arena, "%s %s", wording_count(counts[tone], arena), words[tone]);
        box.x += box.width;
        box.width = 100 * (double)counts[tone] / (double)runs.count;
        draw_box(box, tone, label, out);
        html(&legend, "<span class='{}'>{}</span>", html_class(tone), label);
    }
    buffer_format(out, "</svg>\n<p class='legend quiet'>%s</p>\n", buffer_string(&legend));
    buffer_free(&legend);
}

// One value for each run, or -1.
typedef struct {
    Runs runs;
    int64_t values[MOST_BARS];
    int64_t median, most;
    size_t known;
    const char *(*say)(int64_t value, Arena *arena);
} Series;

static int compare_values(const void *a, const void *b) {
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static void measure(Series *series, int64_t (*value_of)(const Run *run)) {
    int64_t sorted[MOST_BARS];
    for (size_t i = 0; i < series->runs.count; i++) {
        series->values[i] = value_of(&series->runs.items[i]);
        if (series->values[i] >= 0)
            sorted[series->known++] = series->values[i];
    }
    if (!series->known)
        return;
    qsort(sorted, series->known, sizeof *sorted, compare_values);
    series->median = sorted[series->known / 2];
    series->most = sorted[series->known - 1];
}

static int64_t duration_of(const Run *run) {
    return wording_elapsed(run, run->started, run->ended);
}

static int64_t throughput_of(const Run *run) {
    int64_t elapsed = duration_of(run);
    if (elapsed <= 0 || run->counts.read <= 0 || run->status != STATUS_COMPLETED)
        return -1;
    double rate = (double)run->counts.read * SECOND / (double)elapsed;
    return (int64_t)LESSER(rate + 0.5, 1e15);
}

static const char *say_throughput(int64_t value, Arena *arena) {
    return arena_format(arena, "%s/s", wording_count(value, arena));
}

// The place of a run, with the newest on the right.
static Box place_of(const Series *series, size_t index) {
    double width = 100.0 / (double)GREATER(series->runs.count, FEWEST_PLACES);
    double height = 100 * (double)series->values[index] / (double)GREATER(series->most, 1);
    height = GREATER(height, 4);
    return (Box){100 - width * (double)(index + 1), 100 - height, width * 0.78, height};
}

static void draw_bars(const Series *series, Arena *arena, Buffer *out) {
    for (size_t i = 0; i < series->runs.count; i++) {
        const Run *run = &series->runs.items[i];
        const char *title =
            arena_format(arena, "%s %s, %s: %s", wording_id(run, arena), wording_status(run->status, run->dead),
                         wording_time(run->started, arena), series->say(series->values[i], arena));
        draw_box(place_of(series, i), html_run_tone(run), title, out);
    }
}

static void draw_line(const Series *series, UNUSED Arena *arena, Buffer *out) {
    Box newest = {0};
    html(out, "<path d='");
    for (size_t i = 0, drawn = 0; i < series->runs.count; i++) {
        if (series->values[i] < 0)
            continue;
        Box place = place_of(series, i);
        buffer_format(out, "%c%.2f %.1f", drawn ? 'L' : 'M', place.x + place.width / 2, place.y);
        if (!drawn++)
            newest = place;
    }
    buffer_format(out, "'/><path class='point' d='M%.2f %.1fh0'/>", newest.x + newest.width / 2, newest.y);
}

static void draw_figure(const char *title, const Series *series, void (*draw)(const Series *, Arena *, Buffer *),
                        Arena *arena, Buffer *out) {
    if (!series->known)
        return;
    html(out, "<figure><figcaption>{}, median <b>{}</b></figcaption><p class='scale'>{}</p>", title,
         series->say(series->median, arena), series->say(series->most, arena));
    html(out, "<svg role='img' aria-label='{} of each run' " STRETCHED ">", title);
    draw(series, arena, out);
    const Run *newest = series->runs.items, *oldest = newest + series->runs.count - 1;
    int length = newest->started - oldest->started > 3 * DAY ? 10 : 16;
    html(out, "</svg><p class='span'><span>{}</span><span>{}</span></p></figure>\n",
         oldest == newest ? "" : arena_format(arena, "%.*s", length, wording_time(oldest->started, arena)),
         arena_format(arena, "%.*s", length, wording_time(newest->started, arena)));
}

void charts_trends(Runs runs, Arena *arena, Buffer *out) {
    runs.count = LESSER(runs.count, MOST_BARS);
    Series durations = {.runs = runs, .say = wording_duration}, rates = {.runs = runs, .say = say_throughput};
    measure(&durations, duration_of);
    measure(&rates, throughput_of);
    html(out, "<div class='trends'>\n");
    draw_figure("Duration", &durations, draw_bars, arena, out);
    draw_figure("Throughput", &rates, draw_line, arena, out);
    html(out, "</div>\n");
}

typedef struct {
    const Run *run;
    int64_t start, end;
} Timeline;

static Timeline timeline_of(const Run *run) {
    Timeline timeline = {run, INT64_MAX, INT64_MIN};
    for (const RunStep *step = run->steps; step < run->steps + run->step_count; step++) {
        int64_t elapsed = wording_elapsed(run, step->started, step->ended);
        if (step->started) {
            timeline.start = LESSER(timeline.start, step->started);
            timeline.end = GREATER(timeline.end, step->started + GREATER(elapsed, 1));
        }
    }
    return timeline;
}

static void draw_step(const Timeline *timeline, const RunStep *step, Arena *arena, Buffer *out) {
    const Run *run = timeline->run;
    int64_t elapsed = wording_elapsed(run, step->started, step->ended);
    const char *name = step->part_key && *step->part_key ? step->part_key : step->name;
    const char *status = wording_status(step->status, run->dead), *slash = step->part_key ? strrchr(name, '/') : NULL;
    html(out, "<span class='name{}' title='{}'>{}</span><svg role='img' aria-label='{}' " STRETCHED ">",
         step->partition ? " part" : "", name, slash && slash[1] ? slash + 1 : name, status);
    if (step->started) {
        double scale = 100 / ((double)timeline->end - (double)timeline->start);
        double width = GREATER((double)elapsed * scale, 1), x = (double)(step->started - timeline->start) * scale;
        const char *title =
            arena_format(arena, "%s: %s read, %s written", status, wording_count(step->counts.read, arena),
                         wording_count(step->counts.written, arena));
        draw_box((Box){LESSER(x, 100 - width), 0, width, 100}, html_tone(step->status, run->dead, &step->counts), title,
                 out);
    }
    html(out, "</svg><span class='number'>{}</span>\n", elapsed < 0 ? status : wording_duration(elapsed, arena));
}

void charts_timeline(const Run *run, Arena *arena, Buffer *out) {
    if (!run->step_count)
        return;
    Timeline timeline = timeline_of(run);
    size_t steps = 0, completed = 0, others = 0;
    int64_t left_out = 0;
    html(out, "<h4>Steps of run {}</h4>\n<div class='timeline'>\n", wording_id(run, arena));
    for (const RunStep *step = run->steps; step < run->steps + run->step_count; step++) {
        size_t *drawn = !step->partition ? &steps : step->status == STATUS_COMPLETED ? &completed : &others;
        if (++*drawn <= (step->partition ? MOST_PARTITIONS : MOST_STEPS))
            draw_step(&timeline, step, arena, out);
        else
            left_out++;
    }
    if (left_out)
        html(out, "<span class='more quiet'>and {} more, which <code>stint show {}</code> lists</span>\n",
             wording_count(left_out, arena), wording_id(run, arena));
    html(out, "</div>\n");
}
