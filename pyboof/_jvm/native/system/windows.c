/* Everything in system.h, on Windows 10 and later. */
#include "../system.h"

#include <windows.h>

#include <malloc.h>
#include <process.h>
#include <psapi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

/* The caller frees it. */
static wchar_t *wide(const char *text) {
    int length = MultiByteToWideChar(CP_UTF8, 0, text, -1, NULL, 0);
    wchar_t *result = calloc((size_t)length + 1, sizeof *result);
    if (result != NULL) {
        MultiByteToWideChar(CP_UTF8, 0, text, -1, result, length);
    }
    return result;
}

/* Memory. */

void *allocate_aligned(size_t alignment, size_t bytes) { return _aligned_malloc(bytes, alignment); }
void free_aligned(void *memory) { _aligned_free(memory); }
void *map_pages(size_t bytes) { return VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE); }
void unmap_pages(void *pages, size_t bytes) { VirtualFree(pages, 0, MEM_RELEASE); }
void use_up_address_space(size_t bytes) {} /* Windows has no limit on it. */

int64_t resident_bytes(void) {
    PROCESS_MEMORY_COUNTERS sizes;
    return K32GetProcessMemoryInfo(GetCurrentProcess(), &sizes, sizeof sizes) ? (int64_t)sizes.PagefileUsage : 0;
}

int64_t malloc_bytes(void) {
    HANDLE heap = (HANDLE)_get_heap_handle();
    PROCESS_HEAP_ENTRY entry = {0};
    int64_t total = 0;
    HeapLock(heap);
    while (HeapWalk(heap, &entry)) {
        total += entry.wFlags & PROCESS_HEAP_ENTRY_BUSY ? entry.cbData : 0;
    }
    HeapUnlock(heap);
    return total;
}

/* Threads. */

bool start_thread(Action *action, void *argument) {
    return _beginthread(action, STACK_BYTES, argument) != (uintptr_t)-1;
}

void sleep_millis(int millis) { Sleep((DWORD)millis); }

static Action *exit_action;

static DWORD WINAPI run_exit_action(void *argument) {
    exit_action(argument);
    return 0;
}

/* The system holds a lock here, which a thread that has the GIL may need. So the action gets a thread
 * of its own. _beginthread would not do, since it takes the loader's lock. */
static void WINAPI on_thread_exit(void *argument) {
    HANDLE thread = CreateThread(NULL, STACK_BYTES, run_exit_action, argument, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (thread != NULL) {
        CloseHandle(thread);
    }
}

bool at_thread_exit(Action *action, void *argument) {
    static DWORD key = FLS_OUT_OF_INDEXES;
    if (key == FLS_OUT_OF_INDEXES) {
        exit_action = action;
        key = FlsAlloc(on_thread_exit);
    }
    return key != FLS_OUT_OF_INDEXES && FlsSetValue(key, argument);
}

void find_stack(uintptr_t *lowest, size_t *bytes) {
    ULONG_PTR low, high;
    GetCurrentThreadStackLimits(&low, &high);
    *lowest = low;
    *bytes = high - low;
}

uintptr_t stack_pointer(void) {
    volatile char here = 0;
    volatile uintptr_t address = (uintptr_t)&here;
    return address;
}

/* Windows ends a thread without unwinding it. */
void run_without_unwinding(Action *action, void *argument) { action(argument); }

/* python.exe gives each thread 2,000,000 bytes. Windows keeps its own record of a thread's stack, so
 * there is no switch here, and stacks.c warns of a short stack instead. */
const size_t FULL_STACK_BYTES = 2000000;
bool can_switch_stacks(void) { return false; }
size_t room_on_second_stack(void) { return 0; }
void run_on_second_stack(JNIEnv *env, Action *action, void *argument) {}

/* Libraries. */

/* With this flag, the libraries that it needs are looked for beside it. */
void *open_library(const char *path) {
    wchar_t *name = wide(path);
    HMODULE library = name == NULL ? NULL : LoadLibraryExW(name, NULL, LOAD_WITH_ALTERED_SEARCH_PATH);
    DWORD error = GetLastError();
    free(name);
    SetLastError(error);
    return library;
}

Function *find_function(void *library, const char *name) { return (Function *)GetProcAddress(library, name); }

const char *library_error(void) {
    static char text[64];
    snprintf(text, sizeof text, "Windows error %lu", GetLastError());
    return text;
}

void prefer_library(const char *path) { open_library(path); }

/* Python as a guest. */

static Function *python_main;

bool open_python(const char *path) {
    void *library = open_library(path);
    return library != NULL && (python_main = find_function(library, "Py_Main")) != NULL;
}

typedef void (*Handler)(int);
static const int KEPT[] = {SIGINT, SIGTERM};
static Handler kept[sizeof KEPT / sizeof *KEPT];

void prepare_for_python(void) {
    /* Python's fault handler would report each fault by which the JVM finds a null. */
    _wputenv_s(L"PYTHONFAULTHANDLER", L"");
    _wputenv_s(L"PYTHONDEVMODE", L"");
    save_signals();
}

void run_python(char *executable, char *source) {
    wchar_t *arguments[] = {wide(executable), L"-c", wide(source), NULL};
    /* Python would take java.exe for itself. This is how a venv's launcher tells it otherwise. */
    if (arguments[0] != NULL && arguments[2] != NULL && _wputenv_s(L"__PYVENV_LAUNCHER__", arguments[0]) == 0) {
        ((int (*)(int, wchar_t **))python_main)(3, arguments);
    }
}

void undo_pythons_signals(void) { restore_signals(); }

/* Windows ends every other thread before it runs a library's destructors. */
void skip_destructors_at_exit(void) {}

/* Signals. The JVM and Python share the C library's handlers, and there are no masks. */

void save_signals(void) {
    for (size_t i = 0; i < sizeof KEPT / sizeof *KEPT; i++) {
        kept[i] = signal(KEPT[i], SIG_IGN);
        signal(KEPT[i], kept[i]);
    }
}

void restore_signals(void) {
    for (size_t i = 0; i < sizeof KEPT / sizeof *KEPT; i++) {
        signal(KEPT[i], kept[i]);
    }
}

bool jvm_handles(int number) { return false; } /* It takes faults as exceptions, and not as signals. */
void unblock_sigquit(void) {}
void block_signals(void) {}
void unblock_signals(void) {}

static void (*deliver_ctrl_c)(void);
static bool (*is_jvm_closed)(void);

/* Windows runs this on a new thread, before the handlers that were added earlier. */
static BOOL WINAPI on_console_event(DWORD event) {
    if (event != CTRL_C_EVENT || is_jvm_closed()) {
        return FALSE;
    }
    deliver_ctrl_c();
    return TRUE;
}

void watch_ctrl_c(void (*deliver)(void), bool (*is_closed)(void)) {
    deliver_ctrl_c = deliver;
    is_jvm_closed = is_closed;
    SetConsoleCtrlHandler(on_console_event, TRUE);
}

void pass_ctrl_c_on(bool waits) { raise(SIGINT); }

/* Workers. */

static HANDLE jvm;

/* The job's only handle closes when the worker ends, in whatever way, and that ends its children. */
bool become_worker(int requests, int replies, int64_t jvm_process) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {0};
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_BREAKAWAY_OK;
    HANDLE job = CreateJobObjectW(NULL, NULL);
    jvm = OpenProcess(SYNCHRONIZE, FALSE, (DWORD)jvm_process);
    return jvm != NULL && job != NULL &&
           SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits) &&
           AssignProcessToJobObject(job, GetCurrentProcess());
}

bool start_thread_without_signals(Action *action) { return start_thread(action, NULL); }
bool jvm_ends_within(int millis) { return WaitForSingleObject(jvm, (DWORD)millis) != WAIT_TIMEOUT; }
void interrupt_main_thread(void) { raise(SIGINT); }
void kill_own_processes(void) { TerminateProcess(GetCurrentProcess(), EXIT_FAILURE); }

enum { LONGEST_PATH = 1024 };

static void remove_tree(const wchar_t *folder) {
    wchar_t path[LONGEST_PATH];
    WIN32_FIND_DATAW entry;
    HANDLE search = swprintf(path, LONGEST_PATH, L"%ls\\*", folder) < 0 ? INVALID_HANDLE_VALUE
                                                                        : FindFirstFileW(path, &entry);
    for (BOOL has_more = search != INVALID_HANDLE_VALUE; has_more; has_more = FindNextFileW(search, &entry)) {
        if (wcscmp(entry.cFileName, L".") == 0 || wcscmp(entry.cFileName, L"..") == 0 ||
            swprintf(path, LONGEST_PATH, L"%ls\\%ls", folder, entry.cFileName) < 0) {
            continue;
        }
        DWORD kind = entry.dwFileAttributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT);
        if (kind == FILE_ATTRIBUTE_DIRECTORY) {
            remove_tree(path);
        } else { /* Unlike DeleteFile, this also works on a file that is still mapped. */
            DWORD flags = FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_OPEN_REPARSE_POINT;
            DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
            CloseHandle(CreateFileW(path, DELETE, sharing, NULL, OPEN_EXISTING, flags, NULL));
        }
    }
    FindClose(search);
    RemoveDirectoryW(folder);
}

void remove_folder(const char *path) {
    wchar_t *folder = wide(path);
    if (folder != NULL) {
        remove_tree(folder);
    }
    free(folder);
}
