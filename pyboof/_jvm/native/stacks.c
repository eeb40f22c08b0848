/* Gives Python the stack that it counts on, on a Java thread that has a smaller one.
 *
 * Python and its libraries assume 8 MiB, and OpenBLAS takes over 4 of them for one `solve`. A Java
 * thread has 1 MiB, and overrunning that ends the process. So such a thread gets a second stack, and
 * runs Python there. It is still the same thread, with the same locks and thread-local values.
 * Where the system allows no second stack, the program is warned, or a very small stack is refused.
 */
#include "native.h"

enum {
    LEAST_ROOM = 160 << 10, /* Needed for the JVM's guard pages, and for reporting an error. */
    /* On less than Java's usual stack, ordinary recursion would overrun it. Python 3.14 notices that itself. */
    LEAST_WITHOUT_SWITCH = 960 << 10,
};

typedef struct {
    bool is_known, switches;
    uintptr_t lowest; /* Of the thread's own stack. 0 if the system does not say. */
    size_t bytes;
} Stack;

static _Thread_local Stack this_thread;

static bool is_short(const Stack *stack) { return stack->lowest != 0 && stack->bytes < FULL_STACK_BYTES; }

bool has_stack_for_python(void) {
    Stack *stack = &this_thread;
    if (!stack->is_known) {
        stack->is_known = true;
        find_stack(&stack->lowest, &stack->bytes);
        stack->switches = is_short(stack) && can_switch_stacks();
    }
    if (is_short(stack) && !stack->switches && stack->bytes < LEAST_WITHOUT_SWITCH && Py_Version < 0x030E0000) {
        return false;
    }
    return stack_pointer() - stack->lowest >= LEAST_ROOM && (!stack->switches || room_on_second_stack() >= LEAST_ROOM);
}

static void warn_once(size_t bytes) {
    static bool has_warned;
    if (!has_warned) {
        has_warned = true;
        if (PyErr_WarnFormat(PyExc_RuntimeWarning, 1,
                             "Python is running on a Java thread with %zu KiB of stack, which deep recursion or a "
                             "native library may overrun. That would end the process. Run Java with -Xss8m.",
                             bytes >> 10) < 0) {
            PyErr_WriteUnraisable(NULL);
        }
    }
}

void run_on_python_stack(JNIEnv *env, Action *action, void *argument) {
    Stack *stack = &this_thread;
    if (stack->switches) {
        run_on_second_stack(env, action, argument);
        return;
    }
    if (is_short(stack)) {
        warn_once(stack->bytes);
    }
    action(argument);
}
