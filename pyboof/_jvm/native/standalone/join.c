/* The library through which a running JVM gets a Python. Embedding.java is the other end.
 *
 * Java loads it first, since it needs no Python symbol, and has it open libpython and run it.
 * JPype then loads it as if it were a JVM: asked to create one, it joins the one that is running.
 */
#define _JNI_IMPLEMENTATION_ /* The JVM's three functions are exported from here. */
#include "../system.h"

#include <stdlib.h>
#include <string.h>

static JavaVM *running_vm;
static jclass embedding;

/* The bytes as a C string that is never freed, since Python keeps its arguments. */
static char *c_string(JNIEnv *env, jbyteArray bytes) {
    jsize length = (*env)->GetArrayLength(env, bytes);
    char *text = calloc((size_t)length + 1, 1);
    if (text != NULL) {
        (*env)->GetByteArrayRegion(env, bytes, 0, length, (jbyte *)text);
    }
    return text;
}

static jbyteArray java_bytes(JNIEnv *env, const char *text) {
    jbyteArray bytes = (*env)->NewByteArray(env, (jsize)strlen(text));
    if (bytes != NULL) {
        (*env)->SetByteArrayRegion(env, bytes, 0, (jsize)strlen(text), (const jbyte *)text);
    }
    return bytes;
}

JNIEXPORT void JNICALL Java_pyboof_internal_host_Embedding_prefer(JNIEnv *env, jclass owner,
                                                                  jbyteArray path) {
    char *file = c_string(env, path);
    if (file != NULL) {
        prefer_library(file);
    }
    free(file);
}

/* Returns the reason for a failure, or null. */
JNIEXPORT jbyteArray JNICALL Java_pyboof_internal_host_Embedding_open(JNIEnv *env, jclass owner,
                                                                      jbyteArray path) {
    char *name = c_string(env, path);
    bool is_open = name != NULL && open_python(name);
    const char *reason = is_open ? NULL : library_error();
    free(name);
    if (!is_open) {
        return java_bytes(env, reason == NULL ? "out of memory" : reason);
    }
    (*env)->GetJavaVM(env, &running_vm);
    embedding = (*env)->NewGlobalRef(env, owner);
    return NULL;
}

static void report_failure(JNIEnv *env, const char *reason) {
    jmethodID finish = (*env)->GetStaticMethodID(env, embedding, "finish", "(Ljava/lang/String;)V");
    (*env)->CallStaticVoidMethod(env, embedding, finish, (*env)->NewStringUTF(env, reason));
}

/* Python's main thread. It is not one of Java's, which would delay the JVM's exit. */
static void run_main_thread(void *arguments) {
    run_python(((char **)arguments)[0], ((char **)arguments)[1]);
    JNIEnv *env;
    if ((*running_vm)->AttachCurrentThreadAsDaemon(running_vm, (void **)&env, NULL) == JNI_OK) {
        report_failure(env, "it has printed the reason on standard error.");
        (*running_vm)->DetachCurrentThread(running_vm);
    }
}

/* Starts `executable -c source` on a thread of its own. */
JNIEXPORT void JNICALL Java_pyboof_internal_host_Embedding_run(JNIEnv *env, jclass owner,
                                                               jbyteArray executable,
                                                               jbyteArray source) {
    static char *arguments[2];
    arguments[0] = c_string(env, executable);
    arguments[1] = c_string(env, source);
    prepare_for_python();
    if (arguments[0] == NULL || arguments[1] == NULL || !start_thread(run_main_thread, arguments)) {
        report_failure(env, "there is no memory for its thread.");
    }
}

JNIEXPORT jint JNICALL JNI_CreateJavaVM(JavaVM **vm, void **result, void *given) {
    static const char CLASS_PATH[] = "-Djava.class.path=";
    const JavaVMInitArgs *arguments = given;
    undo_pythons_signals();
    if ((*running_vm)->AttachCurrentThreadAsDaemon(running_vm, result, NULL) != JNI_OK) {
        return JNI_ERR;
    }
    JNIEnv *env = *result;
    jmethodID admit = (*env)->GetStaticMethodID(env, embedding, "admit", "([B)V");
    for (jint i = 0; i < arguments->nOptions && !(*env)->ExceptionCheck(env); i++) {
        const char *option = arguments->options[i].optionString;
        if (strncmp(option, CLASS_PATH, strlen(CLASS_PATH)) == 0) {
            jbyteArray path = java_bytes(env, option + strlen(CLASS_PATH));
            if (path != NULL) {
                (*env)->CallStaticVoidMethod(env, embedding, admit, path);
            }
        }
    }
    if ((*env)->ExceptionCheck(env)) {
        (*env)->ExceptionDescribe(env);
        return JNI_ERR;
    }
    *vm = running_vm;
    return JNI_OK;
}

JNIEXPORT jint JNICALL JNI_GetCreatedJavaVMs(JavaVM **vms, jsize room, jsize *count) {
    if (room > 0) {
        *vms = running_vm;
    }
    *count = 1;
    return JNI_OK;
}

JNIEXPORT jint JNICALL JNI_GetDefaultJavaVMInitArgs(void *arguments) { return JNI_OK; }
