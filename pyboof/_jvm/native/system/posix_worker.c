/* A worker process on Linux and macOS. */
#include "posix.h"

#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { OPEN_FOLDERS = 16 };

static struct {
    int requests, replies;
    pid_t parent;
    pthread_t main_thread;
} worker;

/* While a child held the pipes, Java would not notice that the worker has died. */
static void drop_pipes_in_child(void) {
    if (worker.requests >= 0) {
        int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
        dup2(nothing, worker.requests);
        dup2(nothing, worker.replies);
        close(nothing);
        worker.requests = -1; /* The child may reuse the numbers before it forks in turn. */
    }
}

/* The JVM's number is of no use here, since a wrapper may have put the worker in a container. */
bool become_worker(int requests, int replies, int64_t jvm_process) {
    worker.requests = requests;
    worker.replies = replies;
    worker.parent = getppid();
    worker.main_thread = pthread_self();
    setsid(); /* Ctrl-C on a terminal goes to a whole group of processes, and is Java's to handle. */
    return pthread_atfork(NULL, NULL, drop_pipes_in_child) == 0;
}

/* A new thread starts with its maker's mask. This one ends up with none, whatever it had from the JVM. */
bool start_thread_without_signals(Action *action) {
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    bool has_started = start_thread(action, NULL);
    sigemptyset(&signals);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    return has_started;
}

/* A fork of the JVM can keep the pipe open, so this looks at the parent too. */
bool jvm_ends_within(int millis) {
    struct pollfd pipe = {.fd = worker.requests, .events = POLLHUP}; /* macOS reports it only if asked. */
    sleep_millis(millis); /* On macOS a poll would not wait while the pipe holds bytes. */
    return (poll(&pipe, 1, 0) > 0 && pipe.revents & POLLHUP) || getppid() != worker.parent;
}

void interrupt_main_thread(void) { pthread_kill(worker.main_thread, SIGINT); }

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    remove(path);
    return 0;
}

void remove_folder(const char *path) { nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS); }

void kill_own_processes(void) { kill(0, SIGKILL); }
