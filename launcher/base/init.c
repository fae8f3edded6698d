#include "base/init.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static bool reap(pid_t child, int *exit_code) {
    int status;
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (ended == child) {
            *exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
            return true;
        }
    }
    return false;
}

bool init_supervise(int *exit_code) {
    if (getpid() != 1)
        return false;
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    pid_t child = fork();
    if (child <= 0) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        return false;
    }
    for (siginfo_t signal; !reap(child, exit_code);) {
        // What the terminal sends reaches the whole group, and must not arrive twice.
        if (sigwaitinfo(&all, &signal) > 0 && signal.si_signo != SIGCHLD && signal.si_code != SI_KERNEL)
            kill(child, signal.si_signo);
    }
    return true;
}
