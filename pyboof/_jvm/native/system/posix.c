/* Memory, threads, libraries and Python's start, on Linux and macOS. */
#include "posix.h"

#include <dlfcn.h>
#include <locale.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

const size_t FULL_STACK_BYTES = 7 << 20;

void *allocate_aligned(size_t alignment, size_t bytes) {
    void *memory;
    return posix_memalign(&memory, alignment, bytes) == 0 ? memory : NULL;
}

void free_aligned(void *memory) { free(memory); }

void *map_pages(size_t bytes) {
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void unmap_pages(void *pages, size_t bytes) { munmap(pages, bytes); }

void use_up_address_space(size_t bytes) { mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0); }

typedef struct {
    Action *action;
    void *argument;
} Start;

static void *run_thread(void *given) {
    Start start = *(Start *)given;
    free(given);
    start.action(start.argument);
    return NULL;
}

bool start_thread(Action *action, void *argument) {
    Start *start = malloc(sizeof *start);
    if (start == NULL) {
        return false;
    }
    *start = (Start){action, argument};
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    bool has_started = pthread_create(&thread, &attributes, run_thread, start) == 0;
    pthread_attr_destroy(&attributes);
    if (!has_started) {
        free(start);
    }
    return has_started;
}

void sleep_millis(int millis) { poll(NULL, 0, millis); }

bool at_thread_exit(Action *action, void *argument) {
    static pthread_key_t key;
    static bool has_key;
    has_key = has_key || pthread_key_create(&key, action) == 0;
    return has_key && pthread_setspecific(key, argument) == 0;
}

uintptr_t stack_pointer(void) { return (uintptr_t)__builtin_frame_address(0); }

static void wait_for_ever(void *unused) {
    for (;;) {
        pause();
    }
}

void run_without_unwinding(Action *action, void *argument) {
    pthread_cleanup_push(wait_for_ever, NULL);
    action(argument);
    pthread_cleanup_pop(false);
}

/* Extension modules expect Python's symbols to be global, and the JDK's libraries the JVM's. */
void *open_library(const char *path) { return dlopen(path, RTLD_NOW | RTLD_GLOBAL); }

Function *find_function(void *library, const char *name) { return (Function *)dlsym(library, name); }

const char *library_error(void) { return dlerror(); }

void prefer_library(const char *path) {
    const char *slash = strrchr(path, '/');
    if (slash != NULL && dlopen(slash + 1, RTLD_LAZY | RTLD_NOLOAD) == NULL) {
        dlopen(path, RTLD_LAZY);
    }
}

static Function *python_main;

/* Python ignores these as it starts, which child processes would inherit. */
static const int SIGNALS[] = {SIGINT, SIGPIPE, SIGXFSZ};
static struct sigaction javas_actions[sizeof SIGNALS / sizeof *SIGNALS];

bool open_python(const char *path) {
    void *library = open_library(path);
    return library != NULL && (python_main = find_function(library, "Py_BytesMain")) != NULL;
}

void prepare_for_python(void) {
    /* Either would give SIGSEGV to Python's fault handler, and the JVM cannot do without it. */
    unsetenv("PYTHONFAULTHANDLER");
    unsetenv("PYTHONDEVMODE");
    /* The JVM has given the C library the user's locale, in which 2.75 may read as 2. Python and
     * its libraries expect the user's encoding, and the "C" locale for everything else. */
    char *encoding = strdup(setlocale(LC_CTYPE, NULL));
    setlocale(LC_ALL, "C");
    setlocale(LC_CTYPE, encoding);
    free(encoding);
    for (size_t i = 0; i < sizeof SIGNALS / sizeof *SIGNALS; i++) {
        sigaction(SIGNALS[i], NULL, &javas_actions[i]);
    }
}

void run_python(char *executable, char *source) {
    char *arguments[] = {executable, "-c", source, NULL};
    ((int (*)(int, char **))python_main)(3, arguments);
}

void undo_pythons_signals(void) {
    for (size_t i = 0; i < sizeof SIGNALS / sizeof *SIGNALS; i++) {
        sigaction(SIGNALS[i], &javas_actions[i], NULL);
    }
}
