/* Runs the Python code behind a JProxy on the second stack, as any other call from Java.
 *
 * JPype enters Python through one native method. This file binds that to a function of its own,
 * which calls JPype's. jpype_internals.py finds both ends.
 */
#include "native.h"

typedef jobject Invoke(JNIEnv *, jclass, jlong, jstring, jlong, jlong, jlongArray, jobjectArray, jobject);
#define INVOKE_SIGNATURE "(JLjava/lang/String;JJ[J[Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;"

static Invoke *jpypes_invoke;

typedef struct {
    JNIEnv *env;
    jclass owner;
    jlong context;
    jstring name;
    jlong host, result_type;
    jlongArray parameter_types;
    jobjectArray arguments;
    jobject missing, result;
    bool has_run;
} Invocation;

static void run(void *pending) {
    Invocation *it = pending;
    it->has_run = true;
    it->result = jpypes_invoke(it->env, it->owner, it->context, it->name, it->host, it->result_type,
                               it->parameter_types, it->arguments, it->missing);
}

static jobject invoke(JNIEnv *env, jclass owner, jlong context, jstring name, jlong host,
                      jlong result_type, jlongArray parameter_types, jobjectArray arguments,
                      jobject missing) {
    Invocation it = {env, owner, context, name, host, result_type, parameter_types, arguments, missing, NULL, false};
    if (run_in_python(env, run, &it) == TOO_DEEP) {
        jclass overflow = (*env)->FindClass(env, "java/lang/StackOverflowError");
        if (overflow != NULL) {
            (*env)->ThrowNew(env, overflow, "this thread has too little stack to run Python. Give it 8 MiB.");
        }
    } else if (!it.has_run) {
        run(&it); /* The gate has closed. What happens then is JPype's affair, as it is without pyboof. */
    }
    return it.result;
}

JNIEXPORT void JNICALL Java_pyboof_internal_handoff_Native_adoptProxies(JNIEnv *env, jclass owner,
                                                                        jclass proxy, jlong address) {
    jpypes_invoke = (Invoke *)(intptr_t)address;
    JNINativeMethod method = {"hostInvoke", INVOKE_SIGNATURE, (void *)invoke};
    (*env)->RegisterNatives(env, proxy, &method, 1);
}
