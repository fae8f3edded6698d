#include "base/init.h"
#include "base/memory.h"
#include "cli/cli.h"
#include "tasks/registry.h"

#include <stdio.h>
#include <unistd.h>

// Nothing can be recorded without memory. The next launch finds this one dead and resumes it.
static void leave_without_memory(void) {
    fputs("stint: out of memory; give it more, or set fewer STINT_THREADS, and run the same command again\n", stderr);
    _exit(1);
}

int main(int count, char **arguments) {
    int exit_code;
    if (init_supervise(&exit_code))
        return exit_code;
    memory_on_exhaustion(leave_without_memory);
    return cli_main(registry, count, arguments);
}
