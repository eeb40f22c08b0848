/* The second stack, on which a Java thread runs Python. stacks.c says why.
 *
 * The JVM knows only the first stack, and Java code must never run on the second. Every way from
 * native code into the JVM leads through the table of functions in the thread's JNIEnv. So while
 * Python runs, that is a table of forwarders, each of which steps back to the first stack.
 */
#include "../native.h"
#include "linux_stacks.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>

enum { GUARD_BYTES = 1 << 20 }; /* Wide, since one frame of OpenBLAS would step over a single page. */

typedef struct {
    char *second_end;
    void **table; /* It lies above the second stack, in the same mapping. */
} Stacks;

static _Thread_local Stacks this_thread;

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

bool can_switch_stacks(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_process);
    return can_switch;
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

size_t room_on_second_stack(void) {
    Stacks *stacks = &this_thread;
    bool is_mapped = stacks->table != NULL || map_second(stacks);
    return is_mapped ? (size_t)((char *)stacks->table[PYTHON_TOP] - stacks->second_end) : 0;
}

void run_on_second_stack(JNIEnv *env, Action *action, void *argument) {
    Stacks *stacks = &this_thread;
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
