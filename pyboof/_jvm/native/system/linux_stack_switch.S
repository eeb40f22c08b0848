/* The two moves between a thread's stacks, which C cannot express. linux_stacks.c explains them.
 *
 * call_on_stack(action, argument, top, left_at) calls action(argument) on the stack that ends at
 * `top`, and first stores in *left_at where the free part of the present stack begins.
 *
 * jni_forwarders has one entry for each slot of JNI's table. An entry puts the real table back into
 * the JNIEnv, calls that slot's function on Java's stack, and then undoes both.
 */
#include "linux_stacks.h"

    .text
    .globl call_on_stack, jni_forwarders
    .hidden call_on_stack, jni_forwarders
    .type call_on_stack, %function
    .type forward, %function

/* Only NewObject and the Call...Method functions that end in "..." have arguments on the stack. */
.macro count_stack_words
    .set words, 0
    .if slot == 28 || (slot >= 34 && slot <= 91 && slot % 3 == 1)
        .set words, MOST_STACK_WORDS
    .elseif slot >= 114 && slot <= 141 && slot % 3 == 0
        .set words, MOST_STACK_WORDS
    .endif
.endm

#ifdef __x86_64__
.macro begin_frame
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
.endm

.macro end_frame
    leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
.endm

.macro forwarder
    mov $slot, %r11d
    mov $words, %r10w
    jmp forward
.endm

call_on_stack:
    begin_frame
    mov %rsp, (%rcx)
    mov %rdx, %rsp
    mov %rdi, %rax
    mov %rsi, %rdi
    call *%rax
    end_frame

/* r11 is the slot, and r10 the number of words to copy. Every argument register is left alone. */
forward:
    begin_frame
    push %rbx
    push %r12
    .cfi_offset %rbx, -24
    .cfi_offset %r12, -32
    mov (%rdi), %rbx
    mov %rsp, 8 * PYTHON_TOP(%rbx)
    mov 8 * JAVA_TOP(%rbx), %rsp
    mov 8 * REAL_TABLE(%rbx), %r12
    mov %r12, (%rdi)
    mov (%r12, %r11, 8), %r11
    mov %rdi, %r12
    movzwl %r10w, %r10d
    jmp 2f
1:  push 16(%rbp, %r10, 8)
2:  dec %r10
    jns 1b
    call *%r11
    mov %rbx, (%r12)
    mov -8(%rbp), %rbx
    mov -16(%rbp), %r12
    end_frame
#elif defined(__aarch64__)
.macro begin_frame
    .cfi_startproc
    stp x29, x30, [sp, -32]!
    .cfi_def_cfa_offset 32
    .cfi_offset x29, -32
    .cfi_offset x30, -24
    mov x29, sp
    .cfi_def_cfa_register x29
.endm

.macro end_frame
    mov sp, x29
    ldp x29, x30, [sp], 32
    .cfi_def_cfa sp, 0
    ret
    .cfi_endproc
.endm

.macro forwarder
    mov x9, slot
    mov x10, 8 * words
    b forward
.endm

    .balign 4
call_on_stack:
    begin_frame
    str x29, [x3]
    mov sp, x2
    mov x9, x0
    mov x0, x1
    blr x9
    end_frame

/* x9 is the slot, and x10 the number of bytes to copy. Every argument register is left alone. */
forward:
    begin_frame
    stp x19, x20, [sp, 16]
    .cfi_offset x19, -16
    .cfi_offset x20, -8
    mov x20, x0
    ldr x19, [x0]
    str x29, [x19, 8 * PYTHON_TOP]
    ldr x11, [x19, 8 * JAVA_TOP]
    sub sp, x11, x10
    ldr x11, [x19, 8 * REAL_TABLE]
    str x11, [x0]
    ldr x9, [x11, x9, lsl 3]
    add x11, x29, 32
    cbz x10, 2f
1:  sub x10, x10, 8
    ldr x12, [x11, x10]
    str x12, [sp, x10]
    cbnz x10, 1b
2:  blr x9
    str x19, [x20]
    ldp x19, x20, [x29, 16]
    end_frame
#else
#error "pyboof runs on x86-64 and 64-bit Arm only."
#endif

    .balign FORWARDER_BYTES
jni_forwarders:
    .set slot, 0
    .rept JNI_SLOTS
        count_stack_words
        forwarder
        .org jni_forwarders + FORWARDER_BYTES * (slot + 1)
        .set slot, slot + 1
    .endr

    .section .note.GNU-stack, "", %progbits
