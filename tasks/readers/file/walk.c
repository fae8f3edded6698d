#include "tasks/readers/file/walk.h"

#include <inttypes.h>

// Origins count in 32 bits.
#define MOST_BLOCK_SIZE (1024 * MIB)
#define PASSING_SIZE (256 * KIB)

bool file_walk_create(const FileFormat *format, const void *settings, const Host *host, FileWalk **created,
                      Error *error) {
    FileWalk *walk = *created = ARENA_NEW(host->arena, FileWalk);
    walk->settings = settings;
    walk->format = format;
    walk->access = place_access(&walk->settings->place, host);
    arena_defer(host->arena, file_walk_free, walk);
    return format->create(settings, host, &walk->state, error);
}

void file_walk_free(void *object) {
    FileWalk *walk = object;
    file_input_free(&walk->input);
    arena_free(&walk->arena);
}

static bool start_whole(FileWalk *walk, const ListedFile *file, size_t index, Error *error) {
    walk->records = 0;
    walk->most = UINT64_MAX;
    walk->damage.kind = ERROR_NONE;
    return file_input_open(&walk->input, file->entry.name, &walk->access, error) &&
           file_input_check_kind(&walk->input, walk->format->reads_utf16, error) &&
           walk->format->begin(walk->state, &walk->input, index, error);
}

// Mending a record moves the ranges after it, so they are found again by counting records.
static bool locate_range(FileWalk *walk, ListedFile *file, size_t index, Error *error) {
    FileRange *range = &file->range;
    if (!start_whole(walk, file, index, error) ||
        !file_walk_pass(walk, (BlockLimit){.bytes = PASSING_SIZE, .records = range->first, .exact = true}, error))
        return false;
    range->offset = walk->input.offset;
    range->line = walk->input.line;
    if (!file_walk_pass_all(walk, error))
        return false;
    if (walk->records != range->records_in_file)
        return error_set(error, ERROR_DATA,
                         "%s had %" PRIu64 " record%s when it was split into partitions and has %" PRIu64
                         " now; mend records without adding or removing any",
                         file->entry.name, COUNTED(range->records_in_file), walk->records);
    file->digest = file_input_final_digest(&walk->input);
    return true;
}

bool file_walk_start(FileWalk *walk, ListedFile *file, size_t index, Error *error) {
    if (!file->range.records)
        return start_whole(walk, file, index, error);
    PlaceEntry now;
    bool found;
    if (!place_inspect(file->entry.name, &walk->access, &walk->arena, &now, &found, error) ||
        (found && !file_untouched(&file->entry, &now) && !locate_range(walk, file, index, error)) ||
        !start_whole(walk, file, index, error))
        return false;
    walk->most = file->range.records;
    return file_input_skip(&walk->input, file->range.offset, file->range.line, error);
}

// The room for one record, with its line end and the byte that shows where that ends.
static size_t record_room(const FileWalk *walk) {
    return LESSER((size_t)walk->settings->max_record_size, MOST_BLOCK_SIZE) + 2;
}

static bool refuse_long_record(const FileWalk *walk, uint64_t line, Error *error) {
    error_format(error, ERROR_DATA,
                 "the record is longer than %zu bytes; look for %s, or raise max_record_size:", record_room(walk) - 2,
                 walk->format->endless);
    return file_blame(walk->input.name, line, error);
}

// Offers the format `look` bytes after those that the block has. With `lazy` it reads nothing while some are at hand.
static bool cut_more(FileWalk *walk, Uncut *uncut, size_t look, bool lazy, Cut *cut, Error *error) {
    FileInput *input = &walk->input;
    Text text = file_input_text(input);
    if (!lazy || text.length == uncut->offset)
        text = file_input_fill(input, uncut->offset + look);
    size_t left = text.length - uncut->offset;
    uncut->text = (Text){text.bytes + uncut->offset, LESSER(left, look)};
    uncut->at_end = input->ended && left <= look;
    *cut = (Cut){0};
    return walk->format->cut(walk->state, uncut, cut, error);
}

// Adds to `total` until the block is full or the file ends.
static bool gather(FileWalk *walk, BlockLimit limit, Block *block, Cut *total, Error *error) {
    FileInput *input = &walk->input;
    uint64_t most = LESSER(limit.records ? limit.records : UINT64_MAX, walk->most - walk->records);
    size_t room = record_room(walk), usual = LESSER(GREATER(limit.bytes, 1), room), look = usual;
    size_t enough = limit.exact ? MOST_BLOCK_SIZE : GREATER(limit.bytes, 1);
    // Small chunks would otherwise shift the whole window for each.
    bool lazy = limit.records != 0;
    while (total->records < most) {
        Uncut uncut = {.most = most - total->records,
                       .file = input->name,
                       .line = input->line + total->lines,
                       .block = block,
                       .offset = total->length};
        Cut cut;
        bool sound = cut_more(walk, &uncut, look, lazy, &cut, error);
        if (cut.records)
            *total = (Cut){total->length + cut.length, total->records + cut.records, total->lines + cut.lines};
        else if (!total->records) {
            file_input_take(input, cut.length, cut.lines, NULL);
            block->state = NULL;
        }
        if (!sound)
            return false;
        if (uncut.at_end || (total->records && uncut.offset + uncut.text.length >= enough))
            return true;
        if (cut.length) {
            look = LESSER(usual, enough - total->length);
        } else if (uncut.text.length < look) {
            if (!lazy && !file_input_sound(input, error))
                return false;
        } else if (look == room) {
            return total->records || refuse_long_record(walk, uncut.line, error);
        } else {
            look = LESSER(2 * look, room);
        }
        lazy = false;
    }
    return true;
}

bool file_walk_next(FileWalk *walk, BlockLimit limit, Block *block, Error *error) {
    FileInput *input = &walk->input;
    Cut total = {0};
    block->state = NULL;
    if (walk->damage.kind != ERROR_NONE) {
        *error = walk->damage;
        return false;
    }
    if (!gather(walk, limit, block, &total, error)) {
        walk->damage = *error;
        if (!total.records || error->kind == ERROR_TRANSIENT || error->kind == ERROR_STOPPED)
            return false;
    }
    block->records = total.records;
    block->first_line = input->line;
    file_input_take(input, total.length, total.lines, &block->bytes);
    walk->records += total.records;
    return total.records || !walk->format->end || walk->format->end(walk->state, input, error);
}

bool file_walk_pass(FileWalk *walk, BlockLimit limit, Error *error) {
    Arena arena = {0};
    Block block = {.arena = &arena, .records = 1};
    bool sound = true;
    for (uint64_t left = limit.records; sound && left && block.records; left = limit.exact ? left - block.records : 0) {
        block.bytes.length = 0;
        arena_reset(&arena);
        sound = file_walk_next(walk, (BlockLimit){.bytes = limit.bytes, .records = left}, &block, error);
    }
    buffer_free(&block.bytes);
    arena_free(&arena);
    return sound;
}

bool file_walk_pass_all(FileWalk *walk, Error *error) {
    return file_walk_pass(walk, (BlockLimit){.bytes = PASSING_SIZE, .records = UINT64_MAX, .exact = true}, error);
}

bool file_walk_exhausted(const FileWalk *walk) {
    return walk->damage.kind == ERROR_NONE &&
           (walk->records == walk->most || (walk->input.ended && !file_input_text(&walk->input).length));
}
