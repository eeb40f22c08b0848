/* A program that starts a throwaway JVM, since one that cannot start ends its process.
 *
 * Usage: pyboof-trial LIBJVM PARENTS_BYTES, with the options on standard input, each ended by a NUL.
 * Unlike the `java` command, it takes just the options that a JVM inside Python will take.
 */
#include <dlfcn.h>
#include <jni.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static JavaVMInitArgs read_options(void) {
    JavaVMInitArgs arguments = {JNI_VERSION_1_8, 0, NULL, JNI_FALSE};
    char *text = NULL;
    for (size_t room = 0; getdelim(&text, &room, '\0', stdin) > 0; text = NULL, room = 0) {
        arguments.options = realloc(arguments.options, (arguments.nOptions + 1) * sizeof(JavaVMOption));
        if (arguments.options == NULL) {
            exit(EXIT_FAILURE);
        }
        arguments.options[arguments.nOptions++] = (JavaVMOption){text, NULL};
    }
    return arguments;
}

int main(int count, char **words) {
    if (count != 3) {
        return EXIT_FAILURE;
    }
    JavaVMInitArgs arguments = read_options();
    /* Under a limit on address space, the real JVM gets only what Python has left. Take as much. */
    mmap(NULL, strtoull(words[2], NULL, 10), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    jint (*create)(JavaVM **, void **, void *);
    void *library = dlopen(words[1], RTLD_LAZY | RTLD_GLOBAL), *env;
    JavaVM *vm;
    if (library == NULL || (*(void **)&create = dlsym(library, "JNI_CreateJavaVM")) == NULL) {
        fputs(dlerror(), stderr);
    } else if (create(&vm, &env, &arguments) == JNI_OK) {
        /* The exit code is of no use: a program that ignores SIGCHLD never gets it. */
        fputs("\npyboof: the JVM started", stderr);
    }
    fflush(NULL);
    _exit(0);
}
