#include "base/clock.h"
#include "config/environment.h"
#include "tests/support/support.h"

#include <stdlib.h>
#include <sys/stat.h>

static void put(const char *name, const char *contents) {
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++)
        mkdir(arena_format(test_arena(), "%s/%.*s", test_folder(), (int)(slash - name), name), 0700);
    test_file(name, text_of(contents));
}

Test(environment, takes_the_tightest_limits_of_a_unified_group_and_its_ancestors) {
    put("proc/self/cgroup", "0::/pod/app\n");
    put("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
    put("sys/fs/cgroup/pod/cpu.max", "50000 100000\n");
    put("sys/fs/cgroup/pod/app/memory.max", "67108864\n");
    put("sys/fs/cgroup/pod/memory.max", "max\n");
    Resources resources = environment_resources(test_folder());
    cr_assert(resources.threads == 1 && resources.memory == 64 * MIB);
}

Test(environment, reads_version_1_groups_that_are_mounted_at_the_top) {
    put("proc/self/cgroup", "5:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n0::/\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "20000\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "134217728\n");
    Resources resources = environment_resources(test_folder());
    cr_assert(resources.threads == 1 && resources.memory == 128 * MIB);
}

Test(environment, starts_no_more_threads_than_the_memory_limit_carries) {
    put("proc/self/cgroup", "0::/\n");
    put("sys/fs/cgroup/memory.max", "3000000\n");
    cr_assert_eq(environment_resources(test_folder()).threads, 1);
}

Test(environment, knows_how_version_1_spells_no_limit) {
    unsigned cpus = environment_resources(test_folder()).threads;
    put("proc/self/cgroup", "5:memory:/\n3:cpu:/\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    Resources resources = environment_resources(test_folder());
    cr_assert(resources.threads == cpus && resources.memory == 0);
}

static int64_t scheduled(const char *text) {
    Error error;
    int64_t instant;
    setenv("STINT_SCHEDULED_FOR", text, 1);
    ASSERT_OK(environment_scheduled(test_arena(), &instant, &error));
    return instant;
}

Test(environment, reads_the_scheduled_time_from_a_timestamp_or_a_job_name) {
    cr_assert_eq(scheduled("2000-01-02T00:00:00Z"), DAY);
    cr_assert_eq(scheduled("nightly-28487520"), scheduled("2024-03-01T00:00:00Z"));
    cr_assert_eq(scheduled("nightly-20240301"), 0);
    cr_assert_eq(scheduled("nightly-99999999"), 0);
    cr_assert_eq(scheduled("nightly-manual-x7k2p"), 0);
}
