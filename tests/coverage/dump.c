// gcov writes its counts at exit, which a launch that is ended by a signal of its own or runs out of memory never
// reaches. The coverage build links these in place of raise and _exit.
#include <signal.h>

void dump_counts(void) __asm__("__gcov_dump");
int real_raise(int signal) __asm__("__real_raise");
int dump_and_raise(int signal) __asm__("__wrap_raise");
_Noreturn void real_exit(int code) __asm__("__real__exit");
_Noreturn void dump_and_exit(int code) __asm__("__wrap__exit");

int dump_and_raise(int signal) {
    if (signal != SIGSTOP)
        dump_counts();
    return real_raise(signal);
}

void dump_and_exit(int code) {
    dump_counts();
    real_exit(code);
}
