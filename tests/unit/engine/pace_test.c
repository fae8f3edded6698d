#include "engine/pipeline/pace.h"

#include "base/clock.h"

#include <criterion/criterion.h>

enum {
    BLOCKS = 2000
};

// Of a made-up load, the share of blocks that are sent `wanted` at a time. A block takes `costs[N]` milliseconds when N
// are sent at a time.
static double share_sent_at(uint64_t wanted, Pace *pace, int64_t *now, const int *costs, uint64_t most) {
    size_t matches = 0;
    for (uint64_t block = 0, stride = 1; block < BLOCKS; block++) {
        *now += costs[stride] * MILLISECOND;
        stride = pace_count(pace, 1000, *now, most);
        cr_assert(stride >= 1 && stride <= most);
        matches += stride == wanted;
    }
    return (double)matches / BLOCKS;
}

Test(pace, settles_on_the_fastest_number_of_blocks) {
    static const int scaling[] = {0, 60, 30, 0, 15, 0, 10}, contended[] = {0, 60, 120, 0, 200, 0, 300},
                     peaked[] = {0, 60, 35, 0, 50, 0, 80};
    cr_expect_gt(share_sent_at(6, &(Pace){0}, &(int64_t){0}, scaling, 6), 0.9);
    cr_expect_gt(share_sent_at(1, &(Pace){0}, &(int64_t){0}, contended, 6), 0.85);
    cr_expect_gt(share_sent_at(2, &(Pace){0}, &(int64_t){0}, peaked, 6), 0.85);
    cr_expect_eq(share_sent_at(1, &(Pace){0}, &(int64_t){0}, scaling, 1), 1);
}

Test(pace, soon_tries_again_what_was_hardly_slower) {
    static const int even[] = {0, 60, 62}, scaling[] = {0, 60, 30};
    Pace pace = {0};
    int64_t now = 0;
    cr_expect_gt(share_sent_at(2, &pace, &now, even, 2), 0.2);
    cr_expect_gt(share_sent_at(2, &pace, &now, scaling, 2), 0.93);
}

Test(pace, tries_a_slow_level_again_between_trips_to_a_close_one) {
    static const int before[] = {0, 62, 60, 0, 90}, after[] = {0, 62, 60, 0, 25};
    Pace pace = {0};
    int64_t now = 0;
    cr_expect_lt(share_sent_at(4, &pace, &now, before, 4), 0.15);
    cr_expect_gt(share_sent_at(4, &pace, &now, after, 4), 0.8);
}

Test(pace, follows_a_server_whose_behaviour_changes) {
    static const int scaling[] = {0, 60, 30}, contended[] = {0, 60, 120};
    Pace pace = {0};
    int64_t now = 0;
    cr_expect_gt(share_sent_at(1, &pace, &now, contended, 2), 0.85);
    cr_expect_gt(share_sent_at(2, &pace, &now, scaling, 2), 0.85);
    cr_expect_gt(share_sent_at(1, &pace, &now, contended, 2), 0.85);
}
