/* What linux_stacks.c and the assembly in linux_stack_switch.S agree on. */
#ifndef PYBOOF_STACKS_H
#define PYBOOF_STACKS_H

/* Room for JNI's table of functions, which has 236 slots in Java 25. */
#define JNI_SLOTS 256
/* JNI leaves its first slots unused. In a thread's own table they hold these three. */
#define REAL_TABLE 0
#define JAVA_TOP 1
#define PYTHON_TOP 2
#define FIRST_FUNCTION 4

#define FORWARDER_BYTES 16
/* A Java method has at most 255 parameters, which a variadic JNI function may find on the stack. */
#define MOST_STACK_WORDS 256

#endif
