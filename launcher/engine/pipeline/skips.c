#include "engine/pipeline/pipeline.h"

#include "base/log.h"
#include "base/secret.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

enum {
    SKIPS_TO_WARN_OF = 10
};

static const char *const phase_names[] = {[PHASE_READ] = "read", [PHASE_PROCESS] = "process", [PHASE_WRITE] = "write"};

static void mark_refused(Lane *lane, uint32_t record) {
    BUFFER_PUSH(&lane->refused, record);
    uint32_t *refused = BUFFER_ITEMS(&lane->refused, uint32_t);
    size_t at = BUFFER_COUNT(&lane->refused, uint32_t) - 1;
    for (; at && refused[at - 1] > record; at--)
        refused[at] = refused[at - 1];
    refused[at] = record;
}

void skips_refuse(Lane *lane, uint32_t record, const char *cause) {
    lane->verdicts.phase = PHASE_WRITE;
    verdicts_reject(&lane->verdicts, BUFFER_ITEMS(&lane->origins, Origin)[record], NULL, cause);
    mark_refused(lane, record);
}

static const char *stored_text(Text text, Arena *arena) {
    Buffer valid = {0};
    buffer_append_valid(&valid, text);
    secret_redact(&valid);
    return arena_adopt(arena, &valid);
}

static SkippedRecord describe(const Lane *lane, const Reject *reject, Arena *arena) {
    const Stages *stages = &lane->pipeline->stages;
    const Block *block = &lane->block;
    Buffer described = {0};
    if (stages->reader_class->describe)
        stages->reader_class->describe(stages->reader, block, reject->origin, &described);
    else
        buffer_append_bytes(&described, block->bytes.bytes + reject->origin.start, reject->origin.length);
    SkippedRecord record = {stored_text(text_of(block->file), arena),
                            (int64_t)(block->first_line + reject->origin.line),
                            phase_names[reject->phase],
                            reject->field,
                            stored_text(text_of(reject->cause), arena),
                            stored_text(buffer_text(&described), arena)};
    buffer_free(&described);
    return record;
}

static int compare_rejects(const void *a, const void *b) {
    uint32_t left = ((const Reject *)a)->origin.start, right = ((const Reject *)b)->origin.start;
    return (left > right) - (left < right);
}

// A copy, since ship_abandon relies on the order in which they were found.
static const Reject *sorted_rejects(Lane *lane) {
    Reject *rejects = (void *)arena_string(&lane->block_arena, buffer_text(&lane->verdicts.rejects));
    qsort(rejects, lane_rejects(lane), sizeof *rejects, compare_rejects);
    return rejects;
}

SkippedRecord *skips_describe(Lane *lane) {
    const Reject *rejects = sorted_rejects(lane);
    SkippedRecord *records = ARENA_ARRAY(&lane->block_arena, SkippedRecord, lane_rejects(lane));
    for (size_t i = 0; i < lane_rejects(lane); i++)
        records[i] = describe(lane, &rejects[i], &lane->block_arena);
    return records;
}

int64_t skips_share(Pipeline *pipeline, int64_t own) {
    int64_t more = own - pipeline->skips_shared;
    pipeline->skips_shared = own;
    _Atomic int64_t *shared = pipeline->work->skips_elsewhere;
    return shared ? atomic_fetch_add(shared, more) + more : own;
}

static const char *summarise_reject(Lane *lane, size_t index, Arena *arena) {
    SkippedRecord record = describe(lane, &sorted_rejects(lane)[index], &lane->block_arena);
    Buffer text = {0};
    rejects_print_text(&record, &text);
    return arena_adopt(arena, &text);
}

static int64_t new_skips(const Lane *lane) {
    return lane_feeds(lane, 0) ? (int64_t)lane_rejects(lane) : 0;
}

// `total` includes the block's own.
static bool judge_total(Lane *lane, int64_t total, Error *error) {
    const SkipPolicy *policy = &lane->pipeline->work->settings->skip;
    if (policy->percent > 0 || total <= policy->limit)
        return true;
    int64_t allowed = GREATER(new_skips(lane) - (total - policy->limit), 0);
    error_set(error, ERROR_DATA, "%s", summarise_reject(lane, (size_t)allowed, &lane->block_arena));
    return policy->limit && error_suffix(error, "that is one more than the skip limit of %" PRId64, policy->limit);
}

bool skips_judge(Lane *lane, Error *error) {
    return !new_skips(lane) || judge_total(lane, lane->pipeline->skipped + new_skips(lane), error);
}

static void remember_first(Lane *lane) {
    Pipeline *pipeline = lane->pipeline;
    if (pipeline->work->settings->skip.percent > 0 && !pipeline->first_skip)
        pipeline->first_skip = summarise_reject(lane, 0, pipeline->targets.host.arena);
}

bool skips_admit(Lane *lane, Error *error) {
    if (!new_skips(lane))
        return true;
    remember_first(lane);
    return judge_total(lane, skips_share(lane->pipeline, lane->pipeline->skipped + new_skips(lane)), error);
}

bool skips_judge_share(const Pipeline *pipeline, const Counts *counts, Error *error) {
    double percent = pipeline->work->settings->skip.percent;
    int64_t skipped = counts_skipped(counts), all = counts->read + counts->read_skips;
    if (percent <= 0 || (double)skipped * 100 <= percent * (double)all)
        return true;
    return error_set(error, ERROR_DATA,
                     "%" PRId64 " of %" PRId64 " records are bad, which is over the skip limit of %g%%, so nothing was "
                     "written; the first is %s",
                     skipped, all, percent, pipeline->first_skip ? pipeline->first_skip : "among the rejects");
}

bool skips_announce(void *context, const SkippedRecord *record, Error *error) {
    Pipeline *pipeline = context;
    Buffer text = {0};
    rejects_print_text(record, &text);
    pipeline->skips_logged++;
    log_write(pipeline->skips_logged <= SKIPS_TO_WARN_OF ? LOG_WARN : LOG_DEBUG, NULL, "skipped %s",
              buffer_string(&text));
    if (pipeline->skips_logged == SKIPS_TO_WARN_OF + 1)
        log_warn("more records are skipped; `stint rejects` lists them all");
    buffer_free(&text);
    const WorkObserver *observer = &pipeline->work->observer;
    return !observer->skipped || observer->skipped(observer->context, record, error);
}

static uint64_t fingerprint(const SkippedRecord *record) {
    uint64_t place = XXH3_64bits_withSeed(record->file, strlen(record->file), (uint64_t)record->line);
    return XXH3_64bits_withSeed(record->raw, strlen(record->raw), place);
}

static int compare_fingerprints(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static bool recall_one(void *fingerprints, const SkippedRecord *record, UNUSED Error *error) {
    uint64_t print = fingerprint(record);
    if (strcmp(record->phase, phase_names[PHASE_WRITE]) == 0)
        BUFFER_PUSH((Buffer *)fingerprints, print);
    return true;
}

static bool recall_all(Targets *targets, Db *db, void *fingerprints, Error *error) {
    return rejects_visit(db, targets->items[0].checkpoint.id.text, recall_one, fingerprints, error);
}

bool skips_recall(Pipeline *pipeline, Error *error) {
    Buffer *fingerprints = &pipeline->refused_before;
    const Progress *primary = &pipeline->targets.items[0].claimed;
    fingerprints->length = 0;
    if (primary->records <= pipeline->frontier.records || !primary->counts.write_skips)
        return true;
    if (!targets_with_primary(&pipeline->targets, recall_all, fingerprints, error))
        return false;
    if (fingerprints->length)
        qsort(fingerprints->bytes, BUFFER_COUNT(fingerprints, uint64_t), sizeof(uint64_t), compare_fingerprints);
    return true;
}

void skips_replay(Lane *lane) {
    const Buffer *fingerprints = &lane->pipeline->refused_before;
    for (uint32_t i = 0; fingerprints->length && !lane_feeds(lane, 0) && i < lane_records(lane); i++) {
        arena_reset(&lane->batch_arena);
        SkippedRecord record =
            describe(lane, &(Reject){.origin = BUFFER_ITEMS(&lane->origins, Origin)[i]}, &lane->batch_arena);
        uint64_t print = fingerprint(&record);
        if (bsearch(&print, fingerprints->bytes, BUFFER_COUNT(fingerprints, uint64_t), sizeof print,
                    compare_fingerprints))
            mark_refused(lane, i);
    }
}
