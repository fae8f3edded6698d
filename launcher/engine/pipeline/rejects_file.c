#include "engine/pipeline/rejects_file.h"

#include "base/fault.h"
#include "commit/rejects.h"
#include "io/place.h"

typedef struct {
    const Host *host;
    const char *place;
    PlaceAccess access;
    Sink *sink;
    Buffer lines;
} RejectsFile;

static bool flush(RejectsFile *file, Error *error) {
    bool written = (file->sink || sink_open(file->place, &file->access, file->host->token, &file->sink, error)) &&
                   sink_write(file->sink, buffer_text(&file->lines), error);
    file->lines.length = 0;
    return written;
}

static bool add_line(void *context, const SkippedRecord *record, Error *error) {
    RejectsFile *file = context;
    rejects_print_json(record, &file->lines);
    return file->lines.length < 256 * KIB || flush(file, error);
}

static bool add_source(RejectsFile *file, const RejectSource *source, Error *error) {
    Db *db = NULL;
    bool fine = db_acquire(source->connection, &db, error);
    for (size_t i = 0; fine && i < source->checkpoints.count; i++)
        fine = rejects_visit(db, source->checkpoints.items[i], add_line, file, error);
    db_release(db);
    return fine;
}

static bool write_all(RejectsFile file, const RejectSource *sources, size_t count, Error *error) {
    bool fine = true;
    for (size_t i = 0; fine && i < count; i++)
        fine = add_source(&file, &sources[i], error);
    bool wanted = file.sink || file.lines.length;
    PlaceEntry old;
    if (fine && !wanted)
        fine = place_inspect(file.place, &file.access, file.host->arena, &old, &wanted, error);
    fault_point("rejects.before");
    fine = fine && (!wanted || (flush(&file, error) && sink_publish(file.sink, error)));
    if (file.sink)
        sink_close(file.sink);
    buffer_free(&file.lines);
    return fine;
}

bool rejects_file_write(const Host *host, const char *place, const RejectSource *sources, size_t count, Error *error) {
    RejectsFile file = {.host = host, .place = place, .access = {.services = host->services, .retry = host->retry}};
    for (Retry retry = {.policy = host->retry}; place && !write_all(file, sources, count, error);)
        if (!retry_again(&retry, error))
            return error_prefix(error, "cannot write the rejects");
    return true;
}
