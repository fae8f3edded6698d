#include "tasks/readers/file/input.h"

#include "base/fault.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/stop.h"

#include <inttypes.h>
#include <xxhash.h>

#define READ_SIZE (256 * KIB)

bool file_input_open(FileInput *input, const char *name, const PlaceAccess *access, Error *error) {
    file_input_close(input);
    if (!input->hash && !(input->hash = XXH3_createState()))
        memory_exhausted();
    XXH3_64bits_reset(input->hash);
    input->name = path_shown(name);
    input->window.length = input->start = input->line_end_length = 0;
    input->offset = input->hashed = 0;
    input->line = 1;
    input->ended = false;
    input->failure.kind = ERROR_NONE;
    Source *source;
    if (!source_open(name, access, &source, error))
        return false;
    input->source = source;
    Text mark = TEXT("\xEF\xBB\xBF");
    if (text_starts_with(file_input_fill(input, 4 * KIB), mark))
        input->start = mark.length;
    return true;
}

void file_input_close(FileInput *input) {
    source_close(input->source);
    input->source = NULL;
}

void file_input_free(FileInput *input) {
    file_input_close(input);
    buffer_free(&input->window);
    XXH3_freeState(input->hash);
    input->hash = NULL;
}

static bool read_some(FileInput *input, size_t most, Error *error) {
    size_t length;
    if (fault_point("file_reader.read"))
        return error_set(error, ERROR_TRANSIENT, "%s: the connection was lost", input->name);
    if (!stop_check(error) || !source_read(input->source, buffer_reserve(&input->window, most), most, &length, error))
        return false;
    input->window.length += length;
    input->ended = length == 0;
    return true;
}

Text file_input_fill(FileInput *input, size_t wanted) {
    Buffer *window = &input->window;
    while (window->length - input->start < wanted && !input->ended && input->failure.kind == ERROR_NONE) {
        if (input->start) {
            window->length -= input->start;
            memmove(window->bytes, window->bytes + input->start, window->length);
            input->start = 0;
        }
        if (read_some(input, GREATER(wanted - window->length, 4 * KIB), &input->failure))
            input->failure.kind = ERROR_NONE;
    }
    return file_input_text(input);
}

bool file_input_sound(const FileInput *input, Error *error) {
    if (input->failure.kind == ERROR_NONE)
        return true;
    *error = input->failure;
    return false;
}

bool file_input_sample(FileInput *input, size_t size, Text *sample, bool *at_end, Error *error) {
    Text text = file_input_fill(input, size + 1);
    *sample = (Text){text.bytes, LESSER(text.length, size)};
    *at_end = input->ended && text.length <= size;
    return text.length >= size || input->failure.kind == ERROR_DATA || file_input_sound(input, error);
}

static void hash_line_end(FileInput *input) {
    XXH3_64bits_update(input->hash, input->line_end, input->line_end_length);
    input->hashed += input->line_end_length;
    input->line_end_length = 0;
}

static void hash(FileInput *input, Text text) {
    hash_line_end(input);
    size_t body = text.length;
    body -= body && text.bytes[body - 1] == '\n';
    body -= body && text.bytes[body - 1] == '\r';
    XXH3_64bits_update(input->hash, text.bytes, body);
    input->hashed += body;
    input->line_end_length = text.length - body;
    memcpy(input->line_end, text.bytes + body, input->line_end_length);
}

void file_input_take(FileInput *input, size_t length, uint64_t lines, Buffer *into) {
    Text text = file_input_text(input);
    if (length)
        hash(input, (Text){text.bytes, length});
    input->offset += length;
    input->line += lines;
    if (into && input->start == 0 && length > text.length / 2) {
        // Trading buffers copies only the part that stays behind.
        Buffer spare = *into;
        *into = input->window;
        into->length = length;
        input->window = spare;
        buffer_reserve(&input->window, 0);
        buffer_append_bytes(&input->window, text.bytes + length, text.length - length);
        return;
    }
    if (into)
        buffer_append_bytes(into, text.bytes, length);
    input->start += length;
}

bool file_input_skip(FileInput *input, uint64_t offset, uint64_t line, Error *error) {
    uint64_t distance = offset - input->offset, at_hand = LESSER(distance, file_input_text(input).length);
    input->start += at_hand;
    if (at_hand < distance &&
        !(file_input_sound(input, error) && source_skip(input->source, (int64_t)(distance - at_hand), error)))
        return false;
    input->offset = offset;
    input->line = line;
    return true;
}

uint64_t file_input_digest(const FileInput *input) {
    return XXH3_64bits_digest(input->hash);
}

uint64_t file_input_final_digest(FileInput *input) {
    hash_line_end(input);
    return file_input_digest(input);
}

bool file_digest(const char *name, const PlaceAccess *access, uint64_t *digest, Error *error) {
    FileInput input = {0};
    bool opened = file_input_open(&input, name, access, error);
    while (opened && file_input_fill(&input, READ_SIZE).length)
        file_input_take(&input, file_input_text(&input).length, 0, NULL);
    bool read = opened && file_input_sound(&input, error);
    *digest = file_input_final_digest(&input);
    file_input_free(&input);
    return read;
}

static const char *utf16_kind(Text start) {
    if (text_starts_with(start, TEXT("\xFF\xFE")) || text_starts_with(start, TEXT("\xFE\xFF")))
        return "UTF-16";
    const char *bytes = start.bytes;
    if (start.length < 6 || !bytes[0] == !bytes[1] || !bytes[0] != !bytes[2] || !bytes[1] != !bytes[3] ||
        !bytes[0] != !bytes[4])
        return NULL;
    return bytes[0] ? "UTF-16LE" : "UTF-16BE";
}

bool file_input_check_kind(FileInput *input, bool allow_utf16, Error *error) {
    static const struct {
        const char *signature, *meaning;
    } kinds[] = {
        {"PK\x03\x04",
         "an Excel workbook (.xlsx) or another zip archive; save a workbook as CSV, or name an archive .zip"},
        {"\xD0\xCF\x11\xE0", "an Excel workbook (.xls); save it as CSV"},
        {"\x1F\x8B", "compressed with gzip; its name must end in .gz"},
        {"\x28\xB5\x2F\xFD", "compressed with zstd; its name must end in .zst"},
        {"PAR1\x15", "a Parquet file; export it as CSV or JSON Lines"},
        {"%PDF-", "a PDF document"},
    };
    Text start = file_input_text(input);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_starts_with(start, text_of(kinds[i].signature)))
            return error_set(error, ERROR_DATA, "%s is not text but %s", input->name, kinds[i].meaning);
    const char *encoding = allow_utf16 ? NULL : utf16_kind(start);
    return !encoding ||
           error_set(error, ERROR_DATA, "%s is in UTF-16, not UTF-8; add encoding: %s", input->name, encoding);
}

bool file_blame(const char *file, uint64_t line, Error *error) {
    return error_prefix(error, "%s:%" PRIu64, path_shown(file), line);
}
