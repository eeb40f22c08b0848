/* The library through which a running JVM gets a Python. Embedding.java is the other end.
 *
 * Java loads it first, since it needs no Python symbol, and has it open libpython and run it.
 * JPype then loads it as if it were a JVM: asked to create one, it joins the one that is running.
 */
#include <dlfcn.h>
#include <jni.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static JavaVM *running_vm;
static jclass embedding;
static int (*python_main)(int, char **);

/* Python ignores these as it starts, which child processes would inherit. */
static const int SIGNALS[] = {SIGINT, SIGPIPE, SIGXFSZ};
static struct sigaction javas_actions[sizeof SIGNALS / sizeof *SIGNALS];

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

/* Loads a library that Python comes with, unless the process already has one of that name. Once
 * another file has taken the name, every later library that asks for it gets that one. */
JNIEXPORT void JNICALL Java_pyboof_internal_host_Embedding_prefer(JNIEnv *env, jclass owner,
                                                                  jbyteArray path) {
    char *file = c_string(env, path), *slash = file == NULL ? NULL : strrchr(file, '/');
    if (slash != NULL && dlopen(slash + 1, RTLD_LAZY | RTLD_NOLOAD) == NULL) {
        dlopen(file, RTLD_LAZY);
    }
    free(file);
}

/* Returns the reason for a failure, or null. */
JNIEXPORT jbyteArray JNICALL Java_pyboof_internal_host_Embedding_open(JNIEnv *env, jclass owner,
                                                                      jbyteArray path) {
    char *name = c_string(env, path);
    /* Extension modules expect Python's symbols to be global. */
    void *library = name == NULL ? NULL : dlopen(name, RTLD_NOW | RTLD_GLOBAL);
    free(name);
    if (library == NULL || (*(void **)&python_main = dlsym(library, "Py_BytesMain")) == NULL) {
        const char *reason = dlerror();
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
static void *run_python(void *arguments) {
    python_main(3, arguments); /* Returns only if Python fails to start. */
    JNIEnv *env;
    if ((*running_vm)->AttachCurrentThreadAsDaemon(running_vm, (void **)&env, NULL) == JNI_OK) {
        report_failure(env, "it has printed the reason on standard error.");
        (*running_vm)->DetachCurrentThread(running_vm);
    }
    return NULL;
}

/* Starts `executable -c source` on a thread of its own. */
JNIEXPORT void JNICALL Java_pyboof_internal_host_Embedding_run(JNIEnv *env, jclass owner,
                                                               jbyteArray executable,
                                                               jbyteArray source) {
    static char *arguments[] = {NULL, "-c", NULL, NULL};
    arguments[0] = c_string(env, executable);
    arguments[2] = c_string(env, source);
    /* Either would give SIGSEGV to Python's fault handler, and the JVM cannot do without it. */
    unsetenv("PYTHONFAULTHANDLER");
    unsetenv("PYTHONDEVMODE");
    /* The JVM has given the C library the user's locale, in which 2.75 may read as 2. Python and
     * its libraries expect the user's encoding, and the "C" locale for everything else. */
    char *encoding = strdup(setlocale(LC_CTYPE, NULL));
    setlocale(LC_ALL, "C");
    setlocale(LC_CTYPE, encoding);
    free(encoding);
    for (size_t i = 0; i < sizeof SIGNALS / sizeof *SIGNALS; i++) {
        sigaction(SIGNALS[i], NULL, &javas_actions[i]);
    }
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 8 << 20);
    if (arguments[0] == NULL || arguments[2] == NULL ||
        pthread_create(&thread, &attributes, run_python, arguments) != 0) {
        report_failure(env, "there is no memory for its thread.");
    }
    pthread_attr_destroy(&attributes);
}

JNIEXPORT jint JNICALL JNI_CreateJavaVM(JavaVM **vm, void **result, void *given) {
    static const char CLASS_PATH[] = "-Djava.class.path=";
    const JavaVMInitArgs *arguments = given;
    for (size_t i = 0; i < sizeof SIGNALS / sizeof *SIGNALS; i++) {
        sigaction(SIGNALS[i], &javas_actions[i], NULL);
    }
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
