/* What pyboof's native code needs from the operating system. The folder `system` has one file for
 * each system, and those that Linux and macOS share. No other file asks which system it is on.
 *
 * None of these functions needs the GIL. Paths are in UTF-8.
 */
#ifndef PYBOOF_SYSTEM_H
#define PYBOOF_SYSTEM_H

#include <jni.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef void Action(void *argument);

/* Memory. */
void *allocate_aligned(size_t alignment, size_t bytes);
void free_aligned(void *memory);
void *map_pages(size_t bytes); /* Straight from the system. NULL if there are none. */
void unmap_pages(void *pages, size_t bytes);
void use_up_address_space(size_t bytes);
int64_t resident_bytes(void); /* Without mapped files, whose pages the system can take back. */
int64_t malloc_bytes(void);   /* How much of what malloc has given out is still in use. */

/* Threads. */
enum { STACK_BYTES = 8 << 20 };
bool start_thread(Action *action, void *argument); /* With a stack of STACK_BYTES. */
void sleep_millis(int millis);
/* Call this with the GIL, and with one action only. That may run on another thread, a little later. */
bool at_thread_exit(Action *action, void *argument);
void find_stack(uintptr_t *lowest, size_t *bytes);
uintptr_t stack_pointer(void);
/* While it shuts down, Python ends each thread that asks for the GIL by unwinding its stack. That
 * aborts the process in Java's frames or JPype's. In this action, the thread stops for good instead. */
void run_without_unwinding(Action *action, void *argument);

/* The second stack, on which a Java thread runs Python. stacks.c explains it. */
extern const size_t FULL_STACK_BYTES; /* What Python's own threads have on this system, or nearly. */
bool can_switch_stacks(void);
size_t room_on_second_stack(void);
void run_on_second_stack(JNIEnv *env, Action *action, void *argument); /* Needs the GIL. */

/* Libraries. */
typedef void Function(void);
void *open_library(const char *path);
Function *find_function(void *library, const char *name);
const char *library_error(void);
/* Loads a library unless the process already has one of that name. Once another file has taken the
 * name, every later library that asks for it gets that one. */
void prefer_library(const char *path);

/* Python as a guest of the JVM. */
bool open_python(const char *library);
void prepare_for_python(void);
void run_python(char *executable, char *source); /* Returns only if Python fails to start. */
void undo_pythons_signals(void);
/* Java ends the process with exit(), which destroys the static objects of JPype, Arrow and the rest
 * while Python's threads still use them. This prevents that. */
void skip_destructors_at_exit(void);

/* Signals. */
void save_signals(void);
void restore_signals(void);
bool jvm_handles(int number);
void unblock_sigquit(void);
void block_signals(void);
void unblock_signals(void);
/* Call this on Python's main thread. From then on, each Ctrl-C runs `deliver` on another thread, which
 * has to call pass_ctrl_c_on. That returns once Python has the signal, if it is told to wait. */
void watch_ctrl_c(void (*deliver)(void), bool (*is_closed)(void));
void pass_ctrl_c_on(bool waits);

/* Worker processes. Call the first on the main thread. */
bool become_worker(int requests, int replies, int64_t jvm_process);
bool start_thread_without_signals(Action *action);
bool jvm_ends_within(int millis);
void interrupt_main_thread(void);
void remove_folder(const char *path);
void kill_own_processes(void); /* This one, and those that it has started. */

#endif
