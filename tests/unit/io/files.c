#include "tests/unit/io/files.h"

const PlaceAccess plain_access;

const char *path_of(const char *name) {
    return arena_format(test_arena(), "%s/%s", test_folder(), name);
}

static size_t piece_size(void) {
    static uint64_t seed = 1;
    return 1 + test_random(&seed, test_random(&seed, 2) ? 8 : 200000);
}

bool read_place(const char *place, const PlaceAccess *access, Text *contents, Error *error) {
    Source *source = NULL;
    Buffer all = {0};
    bool ok = source_open(place, access, &source, error);
    for (size_t length = 1; ok && length;) {
        size_t capacity = piece_size();
        ok = source_read(source, buffer_reserve(&all, capacity), capacity, &length, error);
        all.length += ok ? length : 0;
    }
    source_close(source);
    contents->length = all.length;
    contents->bytes = arena_adopt(test_arena(), &all);
    return ok;
}

bool write_place(const char *place, const PlaceAccess *access, Text contents, Error *error) {
    Sink *sink = NULL;
    bool ok = sink_open(place, access, "token", &sink, error);
    for (size_t at = 0, length; ok && at < contents.length; at += length) {
        length = piece_size();
        length = LESSER(length, contents.length - at);
        ok = sink_write(sink, (Text){contents.bytes + at, length}, error);
    }
    ok = ok && sink_publish(sink, error);
    sink_close(sink);
    return ok;
}

void assert_holds(const char *place, const PlaceAccess *access, Text contents) {
    Error error;
    Text found;
    ASSERT_OK(read_place(place, access, &found, &error));
    cr_assert(text_equal(found, contents), "%s holds %zu bytes, not the %zu expected", place, found.length,
              contents.length);
}

const char *listed(const char *pattern) {
    Error error;
    PlaceList list;
    ASSERT_OK(place_list(path_of(pattern), &plain_access, test_arena(), &list, &error));
    Buffer names = {0};
    for (size_t i = 0; i < list.count; i++)
        buffer_format(&names, "%s ", list.items[i].name + strlen(test_folder()) + 1);
    return arena_adopt(test_arena(), &names);
}

Text sample_contents(uint64_t seed, size_t size) {
    static const char *const words[] = {"Zürich,", "12.50,", "naïve\n", "€", "plain ", "Ångström\n", "0", "7", "x"};
    Buffer text = {0};
    while (text.length < size)
        buffer_append(&text, text_of(words[test_random(&seed, COUNT_OF(words))]));
    size_t length = text.length;
    return (Text){arena_adopt(test_arena(), &text), length};
}
