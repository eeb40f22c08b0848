/* What Linux and macOS each supply to the files that they share. */
#ifndef PYBOOF_POSIX_H
#define PYBOOF_POSIX_H

#include <signal.h>

#include "../system.h"

/* One semaphore, which a signal handler may post. */
bool make_semaphore(void);
void post_semaphore(void);
bool semaphore_is_posted_within(int millis);

bool was_sent_to_one_thread(const siginfo_t *signal); /* False where the system does not say. */

#endif
