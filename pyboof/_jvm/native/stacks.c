/* Gives Python the stack that it counts on, on a Java thread that has a smaller one.
 *
 * Python and its libraries assume 8 MiB, and OpenBLAS takes over 4 of them for one `solve`. A Java
 * thread has 1 MiB, and overrunning that ends the process. So such a thread gets a second stack, and
 * runs Python there. It is still the same thread, with the same locks and thread-local values.
 *
 * The JVM knows only the first stack, and Java code must never run on the second. Every way from
 * native code into the JVM leads through the table of functions in the thread's JNIEnv. So while
 * Python runs, that is a table of forwarders, each of which steps back to the first stack.
 */
#include "native.h"
#include "stacks.h"

#ifdef __linux__
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#endif

enum {
    STACK_BYTES = 8 << 20,
    GUARD_BYTES = 1 << 20, /* Wide, since one frame of OpenBLAS would step over a single page. */
    /* A thread with a stack of this size is as good as one of Python's own. */
    FULL_STACK = 7 << 20,
    /* Needed for the JVM's guard pages, and for reporting an error. */
    LEAST_ROOM = 160 << 10,
};

typedef struct {
    bool is_known, is_short;
    uintptr_t first_end; /* The lowest address of the thread's own stack, or 0 if that is unknown. */
    char *second_end;
    void **table; /* It lies above the second stack, in the same mapping. */
} Stacks;

static _Thread_local Stacks this_thread;

#if CAN_SWITCH_STACKS
void call_on_stack(void (*action)(void *), void *argument, void *top, void **left_at);
extern char jni_forwarders[];

/* From 3.14, Python watches the stack pointer, and has to be told of the second stack. */
static int (*set_python_bounds)(PyThreadState *, void *, size_t);
static void (*reset_python_bounds)(PyThreadState *);
static pthread_key_t mapping_key;
static bool can_switch;

static void unmap(void *mapping) {
    munmap(mapping, GUARD_BYTES + STACK_BYTES);
    this_thread.table = NULL;
}

static void prepare_process(void) {
    *(void **)&set_python_bounds = dlsym(RTLD_DEFAULT, "PyUnstable_ThreadState_SetStackProtection");
    *(void **)&reset_python_bounds = dlsym(RTLD_DEFAULT, "PyUnstable_ThreadState_ResetStackProtection");
    /* Python 3.14.0 cannot be told, and would take the second stack for an overflow of the first. */
    can_switch = (Py_Version < 0x030E0000 || set_python_bounds != NULL) &&
                 pthread_key_create(&mapping_key, unmap) == 0;
}

static void measure(Stacks *stacks) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_process);
    pthread_attr_t attributes;
    void *end;
    size_t size;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &end, &size);
        pthread_attr_destroy(&attributes);
        stacks->first_end = (uintptr_t)end;
        stacks->is_short = can_switch && size < FULL_STACK;
    }
}

static bool map_second(Stacks *stacks) {
    char *mapping = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED) {
        return false;
    }
    char *end = mapping + GUARD_BYTES;
    if (mprotect(end, STACK_BYTES, PROT_READ | PROT_WRITE) != 0 ||
        pthread_setspecific(mapping_key, mapping) != 0) {
        unmap(mapping);
        return false;
    }
    /* A forwarder may copy words from above the topmost frame, and finds this table there. */
    _Static_assert(JNI_SLOTS >= MOST_STACK_WORDS, "the copy must stay inside the mapping");
    void **table = (void **)(end + STACK_BYTES) - JNI_SLOTS;
    for (int slot = FIRST_FUNCTION; slot < JNI_SLOTS; slot++) {
        table[slot] = jni_forwarders + slot * FORWARDER_BYTES;
    }
    table[PYTHON_TOP] = table;
    stacks->second_end = end;
    stacks->table = table;
    return true;
}

static void run_on_second(Stacks *stacks, JNIEnv *env, void (*action)(void *), void *argument) {
    /* Python may have called the Java code that is calling it now. That call needs these again. */
    void **table = stacks->table, *python_top = table[PYTHON_TOP], *java_top = table[JAVA_TOP];
    bool is_outermost = python_top == table;
    if (is_outermost && set_python_bounds != NULL) {
        set_python_bounds(PyThreadState_Get(), stacks->second_end, STACK_BYTES);
    }
    table[REAL_TABLE] = (void *)*env;
    *env = (JNIEnv)table;
    call_on_stack(action, argument, python_top, &table[JAVA_TOP]);
    *env = table[REAL_TABLE];
    table[PYTHON_TOP] = python_top;
    table[JAVA_TOP] = java_top;
    if (is_outermost && reset_python_bounds != NULL) {
        reset_python_bounds(PyThreadState_Get());
    }
}
#else
static void measure(Stacks *stacks) {}
static bool map_second(Stacks *stacks) { return false; }
static void run_on_second(Stacks *stacks, JNIEnv *env, void (*action)(void *), void *argument) {}
#endif

bool has_stack_for_python(void) {
    Stacks *stacks = &this_thread;
    if (!stacks->is_known) {
        stacks->is_known = true;
        measure(stacks);
    }
    if ((uintptr_t)__builtin_frame_address(0) - stacks->first_end < LEAST_ROOM) {
        return false;
    }
    if (!stacks->is_short) {
        return true;
    }
    return (stacks->table != NULL || map_second(stacks)) &&
           (char *)stacks->table[PYTHON_TOP] - stacks->second_end >= LEAST_ROOM;
}

void run_on_python_stack(JNIEnv *env, void (*action)(void *), void *argument) {
    Stacks *stacks = &this_thread;
    if (stacks->is_short) {
        run_on_second(stacks, env, action, argument);
    } else {
        action(argument);
    }
}
