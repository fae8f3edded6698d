#include "tasks/writers/file/lines.h"

// Makes a batch of one record from the results of a line's expressions, of which `first` is the first among the
// sources.
static bool compute(const Lines *lines, const OptionList *fields, size_t first, const Totals *totals, Schema *schema,
                    Batch *batch, Error *error) {
    *schema = (Schema){.fields = ARENA_ARRAY(batch->arena, Field, fields->count), .count = fields->count};
    batch_start(batch, fields->count, 1);
    batch->count = 1;
    batch->origins[0] = (Origin){0};
    for (size_t i = 0; i < fields->count; i++) {
        Datum result;
        if (!totals_compute(totals, first + i, lines->host->scope, batch->arena, &result, NULL, error))
            return node_blame(fields->nodes[i], error);
        schema->fields[i] = (Field){.name = fields->names[i], .type = result.type};
        batch->columns[i][0] = value_copy(result.type, result.value, batch->arena);
    }
    return true;
}

static bool encode(const Layout *layout, Batch *batch, Buffer *out, Error *error) {
    Value **columns = ARENA_ARRAY(batch->arena, Value *, layout->count);
    output_layout_convert(layout, batch, columns);
    if (batch->dropped_count) {
        const Reject *reject = BUFFER_ITEMS(&batch->verdicts->rejects, Reject);
        return error_set(error, ERROR_DATA, "field \"%s\": %s", reject->field, reject->cause);
    }
    size_t end;
    layout->format->encode(layout, columns, 1, out, &end);
    return true;
}

static bool print_line(const Lines *lines, bool trailer, const Totals *totals, Buffer *out, Error *error) {
    const Layout *records = lines->records;
    const OptionList *header = &records->settings->header_line;
    const OptionList *fields = trailer ? &records->settings->trailer_line : header;
    if (!fields->count)
        return true;
    Arena arena = {0};
    Verdicts verdicts = {.arena = &arena};
    Batch batch = {.arena = &arena, .verdicts = &verdicts};
    Layout layout = {records->format, records->settings, records->zone, .records = records};
    Schema schema;
    bool printed = compute(lines, fields, trailer ? header->count : 0, totals, &schema, &batch, error) &&
                   output_layout_create(&layout, &schema, fields, &arena, error) && encode(&layout, &batch, out, error);
    buffer_free(&verdicts.rejects);
    arena_free(&arena);
    return printed || error_prefix(error, trailer ? "trailer_line" : "header_line");
}

bool lines_print_start(const Lines *lines, const Totals *totals, Buffer *out, Error *error) {
    buffer_append(out, lines->records->mark);
    if (!print_line(lines, false, totals, out, error))
        return false;
    buffer_append(out, lines->records->opening);
    return true;
}

bool lines_print_end(const Lines *lines, const Totals *totals, Buffer *out, Error *error) {
    buffer_append(out, lines->records->closing);
    return print_line(lines, true, totals, out, error);
}

static void add_sources(Lines *lines, const OptionList *fields) {
    for (size_t i = 0; i < fields->count; i++)
        lines->sources.items[lines->sources.count++] = ((const OutputField *)fields->items)[i].expr.text;
}

bool lines_create(Lines *lines, const Host *host, const Schema *schema, const Layout *records, Error *error) {
    const OptionList *header = &records->settings->header_line, *trailer = &records->settings->trailer_line;
    *lines = (Lines){.host = host, .schema = schema, .records = records};
    lines->sources.items = ARENA_ARRAY(host->arena, const char *, header->count + trailer->count);
    add_sources(lines, header);
    add_sources(lines, trailer);
    // What has no value yet has one once the records are in.
    ExprContext context = host_expr_context(host, NULL);
    Datum value;
    for (size_t i = 0; i < header->count; i++)
        lines->header_has_totals |= !expr_compute(lines->sources.items[i], &context, host->arena, &value, error);
    context.schema = schema;
    return !lines->sources.count || totals_create(lines->sources, &context, host->arena, &lines->gatherer, error) ||
           node_blame(records->settings->name.node, error);
}
