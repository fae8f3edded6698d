#include "tests/unit/io/files.h"

#include <stdlib.h>

static Error error;
static const PlaceAccess raw = {.raw = true};

static Text packed(const char *name, Text contents) {
    Text stored;
    ASSERT_OK(write_place(path_of(name), &plain_access, contents, &error));
    ASSERT_OK(read_place(path_of(name), &raw, &stored, &error));
    return stored;
}

static void shell(const char *command) {
    // NOLINTNEXTLINE(cert-env33-c): the system's own tools are the oracle.
    cr_assert_eq(system(arena_format(test_arena(), "cd %s && %s", test_folder(), command)), 0, "%s", command);
}

static void check_against_tool(const char *name, const char *tool) {
    static const size_t sizes[] = {0, 1, 700, 900000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        Text text = sample_contents(i, sizes[i]);
        test_file("plain", text);
        packed(name, text);
        shell(arena_format(test_arena(), "%s -dc <%s >back && cmp back plain && %s -c plain plain plain >%s", tool,
                           name, tool, name));
        assert_holds(path_of(name), &plain_access,
                     text_of(arena_format(test_arena(), "%s%s%s", text.bytes, text.bytes, text.bytes)));
    }
}

// Damage either fails or, in a byte that means nothing, changes nothing.
static void check_damage(const char *name) {
    Text text = sample_contents(7, 300), stored = packed(name, text), found;
    for (size_t at = 0; at < stored.length; at++) {
        if (read_place(test_file(name, (Text){stored.bytes, at}), &plain_access, &found, &error))
            cr_assert(strstr(name, ".zip") && text_equal(found, text), "%s cut at %zu", name, at);
        else
            cr_assert(error.kind == ERROR_DATA && text_starts_with(text, found), "%s", error.message);
        char *flipped = arena_string(test_arena(), stored);
        flipped[at] ^= 0x10;
        if (read_place(test_file(name, (Text){flipped, stored.length}), &plain_access, &found, &error))
            cr_assert(text_equal(found, text), "%s flipped at %zu", name, at);
    }
}

Test(compression, gzip_reads_every_member_and_agrees_with_the_tool) {
    check_against_tool("a.gz", "gzip");
    setenv("STINT_FAULT", "gzip.isal:0:fail", 1);
    check_against_tool("A.GZ", "gzip");
}

Test(compression, zstd_reads_every_frame_and_agrees_with_the_tool) {
    check_against_tool("a.zst", "zstd");
}

Test(compression, a_cut_or_damaged_stream_fails) {
    check_damage("a.gz");
    check_damage("a.zst");
    check_damage("a.zip");
    setenv("STINT_FAULT", "gzip.isal:0:fail", 1);
    check_damage("a.gz");
}

Test(compression, gzip_members_may_meet_a_read_at_any_byte) {
    test_file("a-long-member-name", TEXT("x"));
    shell("gzip a-long-member-name");
    Text member, found;
    ASSERT_OK(read_place(path_of("a-long-member-name.gz"), &raw, &member, &error));
    Buffer file = {0};
    for (size_t shift = 0; shift <= member.length; shift++) {
        file.length = 0;
        buffer_append(&file, member);
        size_t zeros = 128 * KIB - member.length - shift;
        memset(buffer_reserve(&file, zeros), 0, zeros);
        file.length += zeros;
        buffer_append(&file, member);
        buffer_append(&file, member);
        assert_holds(test_file("a.gz", buffer_text(&file)), &plain_access, TEXT("xxx"));
    }
    buffer_append(&file, TEXT("z"));
    ASSERT_FAILS(read_place(test_file("a.gz", buffer_text(&file)), &plain_access, &found, &error), ERROR_DATA, "gzip");
    buffer_free(&file);
}

Test(compression, a_zip_needs_a_member_only_if_it_holds_several) {
    Text found, text = sample_contents(1, 500000);
    packed("out.csv.zip", text);
    shell("python3 -m zipfile -e out.csv.zip d && mkdir __MACOSX && echo x >__MACOSX/._out.csv && printf b >b.txt && "
          "python3 -m zipfile -c one.zip d __MACOSX && python3 -m zipfile -c two.zip d b.txt");
    assert_holds(path_of("d/out.csv"), &plain_access, text);
    assert_holds(path_of("one.zip"), &plain_access, text);
    ASSERT_FAILS(read_place(path_of("two.zip"), &plain_access, &found, &error), ERROR_USAGE, "d/out.csv, b.txt");
    assert_holds(path_of("two.zip"), &(PlaceAccess){.member = "b.txt"}, TEXT("b"));
    assert_holds(path_of("two.zip"), &(PlaceAccess){.member = "*.csv"}, text);
}
