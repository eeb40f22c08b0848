/* What only macOS does this way. */
#include "posix.h"

#include <mach/mach.h>
#include <malloc/malloc.h>
#include <pthread.h>

/* The footprint is what Activity Monitor shows. It counts compressed pages, and no clean ones of files. */
int64_t resident_bytes(void) {
    task_vm_info_data_t sizes;
    mach_msg_type_number_t count = TASK_VM_INFO_COUNT;
    kern_return_t status = task_info(mach_task_self(), TASK_VM_INFO, (task_info_t)&sizes, &count);
    return status == KERN_SUCCESS ? (int64_t)sizes.phys_footprint : 0;
}

int64_t malloc_bytes(void) {
    malloc_statistics_t counts;
    malloc_zone_statistics(NULL, &counts); /* NULL stands for all the zones. */
    return (int64_t)counts.size_in_use;
}

void find_stack(uintptr_t *lowest, size_t *bytes) {
    *bytes = pthread_get_stacksize_np(pthread_self());
    *lowest = (uintptr_t)pthread_get_stackaddr_np(pthread_self()) - *bytes;
}

/* Nobody has been able to try the switch here. stacks.c warns of a short stack instead. */
bool can_switch_stacks(void) { return false; }
size_t room_on_second_stack(void) { return 0; }
void run_on_second_stack(JNIEnv *env, Action *action, void *argument) {}

/* An exit handler is not told the exit code here, so it cannot end the process early. The manual
 * asks programs to stop Python's threads first. */
void skip_destructors_at_exit(void) {}

/* macOS has no unnamed POSIX semaphores. */
static semaphore_t semaphore;

bool make_semaphore(void) {
    return semaphore_create(mach_task_self(), &semaphore, SYNC_POLICY_FIFO, 0) == KERN_SUCCESS;
}

void post_semaphore(void) { semaphore_signal(semaphore); }

bool semaphore_is_posted_within(int millis) {
    mach_timespec_t limit = {(unsigned)millis / 1000, millis % 1000 * 1000000};
    return semaphore_timedwait(semaphore, limit) == KERN_SUCCESS;
}

bool was_sent_to_one_thread(const siginfo_t *signal) { return false; }
