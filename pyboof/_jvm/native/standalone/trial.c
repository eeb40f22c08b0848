/* A program that starts a throwaway JVM, since one that cannot start ends its process.
 *
 * Usage: pyboof-trial PARENTS_BYTES. Standard input has the JVM's library and then the options, each
 * ended by a NUL. Unlike the `java` command, it takes just the options that a JVM inside Python will take.
 */
#include "../system.h"

#include <stdio.h>
#include <stdlib.h>

static void *grown(void *memory, size_t bytes) {
    if ((memory = realloc(memory, bytes)) == NULL) {
        exit(EXIT_FAILURE);
    }
    return memory;
}

/* NULL at the end of the input. */
static char *read_word(void) {
    char *word = NULL;
    size_t length = 0, room = 0;
    for (int next; (next = getchar()) != EOF;) {
        word = length < room ? word : grown(word, room = 2 * room + 64);
        if ((word[length++] = (char)next) == '\0') {
            return word;
        }
    }
    return NULL;
}

int main(int count, char **words) {
    char *path = count == 2 ? read_word() : NULL;
    if (path == NULL) {
        return EXIT_FAILURE;
    }
    JavaVMInitArgs arguments = {JNI_VERSION_1_8, 0, NULL, JNI_FALSE};
    for (char *option; (option = read_word()) != NULL;) {
        arguments.options = grown(arguments.options, ((size_t)arguments.nOptions + 1) * sizeof(JavaVMOption));
        arguments.options[arguments.nOptions++] = (JavaVMOption){option, NULL};
    }
    /* Under a limit on address space, the real JVM gets only what Python has left. Take as much. */
    use_up_address_space(strtoull(words[1], NULL, 10));
    void *library = open_library(path), *env;
    Function *create = library == NULL ? NULL : find_function(library, "JNI_CreateJavaVM");
    JavaVM *vm;
    if (create == NULL) {
        fputs(library_error(), stderr);
    } else if (((jint(JNICALL *)(JavaVM **, void **, void *))create)(&vm, &env, &arguments) == JNI_OK) {
        /* The exit code is of no use: a program that ignores SIGCHLD never gets it. */
        fputs("\npyboof: the JVM started", stderr);
    }
    fflush(NULL);
    _Exit(0);
}
