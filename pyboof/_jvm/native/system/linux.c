/* What only Linux, with glibc 2.28 or later, does this way. */
#include "posix.h"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int64_t resident_bytes(void) {
    long long pages = 0, of_files = 0;
    FILE *sizes = fopen("/proc/self/statm", "re");
    if (sizes != NULL) {
        pages = fscanf(sizes, "%*s %lld %lld", &pages, &of_files) == 2 ? pages - of_files : 0;
        fclose(sizes);
    }
    return pages * sysconf(_SC_PAGESIZE);
}

/* The results of mallinfo2 and mallinfo. A wheel is built against a glibc that lacks the first, and
 * has to use it all the same where it runs on a later one. */
typedef struct { size_t fields[10]; } WideCounts;
typedef struct { uint32_t fields[10]; } NarrowCounts;
enum { MAPPED = 4, IN_ARENAS = 7 };

int64_t malloc_bytes(void) {
    Function *wide = find_function(RTLD_DEFAULT, "mallinfo2");
    if (wide != NULL) {
        WideCounts counts = ((WideCounts(*)(void))wide)();
        return (int64_t)(counts.fields[MAPPED] + counts.fields[IN_ARENAS]);
    }
    /* Before glibc 2.33 the counts wrap around at 4 GiB, so this adds up their changes. */
    static int64_t total;
    NarrowCounts counts = ((NarrowCounts(*)(void))find_function(RTLD_DEFAULT, "mallinfo"))();
    uint32_t now = counts.fields[MAPPED] + counts.fields[IN_ARENAS];
    total += (int32_t)(now - (uint32_t)total);
    total = total < 0 ? now : total;
    return total;
}

void find_stack(uintptr_t *lowest, size_t *bytes) {
    pthread_attr_t attributes;
    void *end;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &end, bytes);
        pthread_attr_destroy(&attributes);
        *lowest = (uintptr_t)end;
    }
}

static void end_at_once(int status, void *unused) {
    fflush(NULL);
    _Exit(status);
}

/* The handler that is added last runs first. */
void skip_destructors_at_exit(void) { on_exit(end_at_once, NULL); }

static sem_t semaphore;

bool make_semaphore(void) { return sem_init(&semaphore, 0, 0) == 0; }

void post_semaphore(void) { sem_post(&semaphore); }

bool semaphore_is_posted_within(int millis) {
    enum { SECOND = 1000000000 };
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    int64_t nanos = until.tv_nsec + millis * (int64_t)(SECOND / 1000);
    until.tv_sec += nanos / SECOND;
    until.tv_nsec = nanos % SECOND;
    return sem_timedwait(&semaphore, &until) == 0;
}

bool was_sent_to_one_thread(const siginfo_t *signal) { return signal->si_code == SI_TKILL; }
