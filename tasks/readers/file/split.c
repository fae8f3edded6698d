// Divides a list of files into partitions: a file each, or ranges of about equal size.
#include "tasks/readers/file/reader.h"
#include "tasks/readers/file/walk.h"

#include <inttypes.h>

// A range ends at one of about this many places within its share of the file.
enum {
    MARKS_IN_RANGE = 64
};

typedef struct {
    uint64_t records, offset, line;
} Mark;

static void add_part(ListedFile file, uint64_t last_line, Arena *arena, Buffer *parts) {
    const char *name = file_shown_name(&file.entry, arena);
    Part part = {.key = name, .inputs = file_list_print((FileList){&file, 1}, arena), .file = file.entry.name};
    if (file.range.records) {
        part.from = arena_format(arena, "%" PRIu64, file.range.line);
        part.to = arena_format(arena, "%" PRIu64, last_line);
        part.key = arena_format(arena, "%s:%" PRIu64, name, file.range.first + 1);
    }
    BUFFER_PUSH(parts, part);
}

// Only a pass from the start can tell a line end within quotes from the end of a record.
static bool mark_records(FileWalk *walk, ListedFile *file, size_t step, Buffer *marks, Error *error) {
    if (!file_walk_start(walk, file, 0, error))
        return false;
    for (;;) {
        Mark mark = {walk->records, walk->input.offset, walk->input.line};
        BUFFER_PUSH(marks, mark);
        if (!file_walk_pass(walk, (BlockLimit){.bytes = step, .records = UINT64_MAX}, error))
            return false;
        if (walk->records == mark.records)
            break;
    }
    file->digest = file_input_final_digest(&walk->input);
    return true;
}

static void add_ranges(ListedFile file, const Mark *marks, size_t last, uint64_t count, Arena *arena, Buffer *parts) {
    size_t from = 0;
    for (uint64_t share = 1; from < last; share++) {
        size_t to = from + 1;
        while (to < last && (share >= count || marks[to].offset < marks[last].offset / count * share))
            to++;
        file.range = (FileRange){marks[from].records, marks[to].records - marks[from].records, marks[from].offset,
                                 marks[from].line, marks[last].records};
        add_part(file, GREATER(marks[to].line - 1, marks[from].line), arena, parts);
        from = to;
    }
}

static bool divide_file(FileWalk *walk, ListedFile file, uint64_t count, Arena *arena, Buffer *parts, Error *error) {
    Buffer marks = {0};
    size_t step = LESSER((uint64_t)file.entry.size / count / MARKS_IN_RANGE + 1, MIB);
    bool marked = mark_records(walk, &file, step, &marks, error);
    size_t last = BUFFER_COUNT(&marks, Mark) - 1;
    if (marked && last)
        add_ranges(file, BUFFER_ITEMS(&marks, Mark), last, count, arena, parts);
    else if (marked)
        add_part(file, 0, arena, parts);
    buffer_free(&marks);
    return marked;
}

static bool divide_list(FileWalk *walk, FileList list, uint64_t count, Arena *arena, Buffer *parts, Error *error) {
    double total = 1;
    for (size_t i = 0; i < list.count; i++)
        total += (double)GREATER(list.items[i].entry.size, 0);
    for (size_t i = 0; i < list.count; i++) {
        const PlaceEntry *entry = &list.items[i].entry;
        uint64_t share = (uint64_t)(((double)GREATER(entry->size, 0) + 1) / total * (double)count + 0.5);
        if (share < 2 || entry->stream || entry->size <= 0)
            add_part(list.items[i], 0, arena, parts);
        else if (!divide_file(walk, list.items[i], share, arena, parts, error))
            return false;
    }
    return true;
}

bool file_split(const FileFormat *format, const void *settings, const Host *host, Text inputs, Split split,
                Parts *parts, Error *error) {
    bool by_size = strcmp(split.by, "size") == 0;
    if (!by_size && strcmp(split.by, "file") != 0)
        return error_set(error, ERROR_USAGE, "files are partitioned by file or by size, not by \"%s\"", split.by);
    if (by_size && !format->divisible)
        return error_set(
            error, ERROR_USAGE,
            "a record here depends on what comes before it, so a file cannot be partitioned by size; use by: file");
    FileList list;
    FileWalk *walk;
    if (!file_list_parse(inputs, host->arena, &list, error) || !file_walk_create(format, settings, host, &walk, error))
        return false;
    Buffer items = {0};
    uint64_t count = split.count ? (uint64_t)split.count : host->threads;
    bool divided = divide_list(walk, list, by_size ? count : 0, host->arena, &items, error);
    file_walk_free(walk);
    parts->count = BUFFER_COUNT(&items, Part);
    parts->items = arena_adopt(host->arena, &items);
    return divided;
}
