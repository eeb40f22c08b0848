/* Signals on Linux and macOS. */
#include "posix.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum { CHECK_MILLIS = 50, DELIVERY_MILLIS = 1000 };

static const int KEPT[] = {SIGINT, SIGTERM, SIGHUP};
static struct sigaction kept[sizeof KEPT / sizeof *KEPT];
static sigset_t kept_mask;

void save_signals(void) {
    for (size_t i = 0; i < sizeof KEPT / sizeof *KEPT; i++) {
        sigaction(KEPT[i], NULL, &kept[i]);
    }
    pthread_sigmask(SIG_SETMASK, NULL, &kept_mask);
}

void restore_signals(void) {
    for (size_t i = 0; i < sizeof KEPT / sizeof *KEPT; i++) {
        sigaction(KEPT[i], &kept[i], NULL);
    }
    if (sigismember(&kept_mask, SIGQUIT) == 0) {
        unblock_sigquit();
    }
}

bool jvm_handles(int number) {
    struct sigaction current;
    Dl_info place;
    return sigaction(number, NULL, &current) == 0 && dladdr((void *)current.sa_handler, &place) &&
           strstr(place.dli_fname, "libjvm") != NULL;
}

/* The JVM blocks this on its threads, and each thread and process that Python starts would inherit
 * that. The JVM's handler works on any thread. */
void unblock_sigquit(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGQUIT);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

static _Thread_local sigset_t mask_before_blocking;

void block_signals(void) {
    sigset_t blocked;
    sigfillset(&blocked);
    const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        sigdelset(&blocked, faults[i]);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &mask_before_blocking);
}

void unblock_signals(void) { pthread_sigmask(SIG_SETMASK, &mask_before_blocking, NULL); }

static struct {
    void (*pythons_handler)(int), (*deliver)(void);
    bool (*is_closed)(void);
    pid_t process;
    pthread_t main_thread;
    atomic_bool is_on_its_way, is_delivered;
} ctrl_c;

static void on_ctrl_c(int number, siginfo_t *information, void *context) {
    /* What is sent to one thread is from pass_ctrl_c_on, or from a raise(), which must not wait. */
    if (atomic_exchange(&ctrl_c.is_on_its_way, false) || was_sent_to_one_thread(information) ||
        getpid() != ctrl_c.process || ctrl_c.is_closed()) {
        ctrl_c.pythons_handler(number);
        ctrl_c.is_delivered = true;
    } else {
        int saved = errno;
        post_semaphore();
        errno = saved;
    }
}

/* signal.signal puts Python's handler back, even when it only restores an earlier function. */
static void stay_in_front(void) {
    struct sigaction action, replaced;
    if (sigaction(SIGINT, NULL, &action) == 0 && action.sa_handler == ctrl_c.pythons_handler) {
        action.sa_sigaction = on_ctrl_c;
        action.sa_flags |= SA_SIGINFO;
        if (sigaction(SIGINT, &action, &replaced) == 0 && replaced.sa_handler != ctrl_c.pythons_handler) {
            sigaction(SIGINT, &replaced, NULL); /* The program changed it in that very instant. */
        }
    }
}

void pass_ctrl_c_on(bool waits) {
    ctrl_c.is_delivered = false;
    ctrl_c.is_on_its_way = true;
    pthread_kill(ctrl_c.main_thread, SIGINT);
    for (int waited = 0; waits && !ctrl_c.is_delivered && waited < DELIVERY_MILLIS; waited++) {
        sleep_millis(1);
    }
}

static void watch(void *unused) {
    while (true) {
        if (semaphore_is_posted_within(CHECK_MILLIS)) {
            ctrl_c.deliver();
        } else if (ctrl_c.is_closed()) {
            return;
        } else {
            ctrl_c.is_on_its_way = false; /* Python's own handler may have been in place, and taken it. */
            stay_in_front();
        }
    }
}

void watch_ctrl_c(void (*deliver)(void), bool (*is_closed)(void)) {
    struct sigaction current;
    sigaction(SIGINT, NULL, &current);
    ctrl_c.pythons_handler = current.sa_handler;
    ctrl_c.deliver = deliver;
    ctrl_c.is_closed = is_closed;
    ctrl_c.process = getpid();
    ctrl_c.main_thread = pthread_self();
    if (!(current.sa_flags & SA_SIGINFO) && make_semaphore() && start_thread(watch, NULL)) {
        stay_in_front();
    }
}
