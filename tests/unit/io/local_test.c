#include "base/stop.h"
#include "tests/unit/io/files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static Error error;

static void make_files(const char *names) {
    Text rest = text_of(names), name;
    while (text_split(&rest, ' ', &name))
        ASSERT_OK(write_place(path_of(arena_string(test_arena(), name)), &plain_access, name, &error));
}

Test(local, a_glob_lists_visible_files_in_order) {
    make_files("in/b.csv in/a.csv in/.c.csv in/d.txt in/e.csv/f.csv in/x/y/g.csv");
    cr_assert_str_eq(listed("in/*.csv"), "in/a.csv in/b.csv ");
    cr_assert_str_eq(listed("in/[b-d].???"), "in/b.csv in/d.txt ");
    cr_assert_str_eq(listed("*/*/f.csv"), "in/e.csv/f.csv ");
    cr_assert_str_eq(listed("in/**/*.csv"), "in/a.csv in/b.csv in/e.csv/f.csv in/x/y/g.csv ");
    cr_assert_str_eq(listed("missing/*.csv"), "");
}

Test(local, a_name_that_exists_as_written_is_no_wildcard) {
    make_files("a[1]/x.csv a1/y.csv r[1].csv r1.csv s/*.csv s/t.csv b\\c.csv");
    cr_assert_str_eq(listed("a[1]/*.csv"), "a[1]/x.csv ");
    cr_assert_str_eq(listed("a[1]/y.csv"), "");
    cr_assert_str_eq(listed("r[1].csv"), "r[1].csv ");
    cr_assert_str_eq(listed("s/*.csv"), "s/*.csv s/t.csv ");
    cr_assert_str_eq(listed("b\\*"), "b\\c.csv ");
}

Test(local, a_file_shows_only_once_it_is_published) {
    const char *place = test_file("out.csv", TEXT("old"));
    Sink *sink;
    ASSERT_OK(sink_open(place, &plain_access, "abc", &sink, &error));
    ASSERT_OK(sink_write(sink, TEXT("new"), &error));
    assert_holds(place, &plain_access, TEXT("old"));
    cr_assert_str_eq(listed("*"), "out.csv ");
    cr_assert_not_null(strstr(listed(".*"), "abc"));
    sink_close(sink);
    assert_holds(place, &plain_access, TEXT("old"));
    cr_assert_str_eq(listed(".*"), "");
}

Test(local, replacing_keeps_the_mode_and_writes_through_a_link) {
    const char *real = test_file("real.csv", TEXT("old")), *link = path_of("link.csv");
    cr_assert(chmod(real, 0440) == 0 && symlink("real.csv", link) == 0);
    ASSERT_OK(write_place(link, &plain_access, TEXT("new"), &error));
    struct stat status;
    cr_assert(stat(real, &status) == 0 && (status.st_mode & 0777) == 0440);
    assert_holds(real, &plain_access, TEXT("new"));
}

Test(local, a_moved_link_still_has_its_contents) {
    test_file("real.csv", TEXT("data"));
    cr_assert_eq(symlink("real.csv", path_of("link.csv")), 0);
    ASSERT_OK(place_move(path_of("link.csv"), path_of("done/"), &plain_access, &error));
    assert_holds(path_of("done/link.csv"), &plain_access, TEXT("data"));
    cr_assert_str_eq(listed("*"), "real.csv ");
}

Test(local, two_sinks_of_one_step_cannot_share_a_file) {
    Sink *first, *second;
    ASSERT_OK(sink_open(path_of("a"), &plain_access, "t", &first, &error));
    ASSERT_FAILS(sink_open(path_of("a"), &plain_access, "t", &second, &error), ERROR_USAGE, "written twice");
    ASSERT_OK(sink_publish(first, &error));
    sink_close(first);
}

Test(local, many_open_sinks_need_few_descriptors) {
    static const char *const extensions[] = {"csv", "gz", "zst", "zip"};
    Sink *sinks[400];
    const char *places[COUNT_OF(sinks)];
    cr_assert_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){128, 128}), 0);
    for (size_t i = 0; i < COUNT_OF(sinks); i++) {
        places[i] = arena_format(test_arena(), "%s/%zu.%s", test_folder(), i, extensions[i % 2 ? 0 : i / 2 % 4]);
        ASSERT_OK(sink_open(places[i], &plain_access, "t", &sinks[i], &error));
    }
    for (size_t i = 0; i < 2 * COUNT_OF(sinks); i++)
        ASSERT_OK(sink_write(sinks[i % COUNT_OF(sinks)], text_of(places[i % COUNT_OF(sinks)]), &error));
    ASSERT_OK(sink_publish_all(sinks, COUNT_OF(sinks), &error));
    for (size_t i = 0; i < COUNT_OF(sinks); i++) {
        sink_close(sinks[i]);
        assert_holds(places[i], &plain_access, text_of(arena_format(test_arena(), "%s%s", places[i], places[i])));
    }
}

Test(local, a_full_disk_and_a_closed_pipe_are_named) {
    ASSERT_FAILS(write_place("/dev/full", &plain_access, TEXT("x"), &error), ERROR_ENVIRONMENT, "the disk is full");
    int ends[2];
    cr_assert(pipe(ends) == 0 && close(ends[0]) == 0);
    const char *place = arena_format(test_arena(), "/dev/fd/%d", ends[1]);
    ASSERT_FAILS(write_place(place, &plain_access, TEXT("x"), &error), ERROR_ENVIRONMENT, "closed the pipe");
}

Test(local, a_fifo_is_written_in_place) {
    const char *fifo = path_of("fifo");
    Source *source;
    cr_assert_eq(mkfifo(fifo, 0600), 0);
    ASSERT_OK(source_open(fifo, &plain_access, &source, &error));
    ASSERT_OK(write_place(fifo, &plain_access, TEXT("abc"), &error));
    char bytes[8];
    size_t length;
    ASSERT_OK(source_read(source, bytes, sizeof bytes, &length, &error));
    cr_assert(text_equal((Text){bytes, length}, TEXT("abc")));
    source_close(source);
    PlaceEntry entry;
    bool found;
    ASSERT_OK(place_inspect(fifo, &plain_access, test_arena(), &entry, &found, &error));
    cr_assert(found && entry.stream && entry.size == -1);
}

Test(local, a_silent_fifo_holds_up_neither_a_close_nor_a_stop) {
    const char *fifo = path_of("fifo.gz");
    Source *source;
    cr_assert_eq(mkfifo(fifo, 0600), 0);
    ASSERT_OK(source_open(fifo, &plain_access, &source, &error));
    source_close(source);
    stop_request(STOP_TERMINATE);
    ASSERT_FAILS(write_place(fifo, &plain_access, TEXT("x"), &error), ERROR_STOPPED, "stop");
}

Test(local, a_move_to_another_disk_copies_and_deletes) {
    setenv("STINT_FAULT", "place.rename:0:fail", 1);
    ASSERT_OK(place_move(test_file("a.gz", TEXT("as stored")), path_of("done/"), &plain_access, &error));
    assert_holds(path_of("done/a.gz"), &(PlaceAccess){.raw = true}, TEXT("as stored"));
    cr_assert_str_eq(listed("*"), "");
}
