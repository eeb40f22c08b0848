/* The key to the few parts of the JDK that have no public API. Jdk.java lists its uses. */
#include "native.h"

JNIEXPORT jobject JNICALL Java_pyboof_internal_handoff_Native_trustedLookup(JNIEnv *env,
                                                                            jclass owner) {
    jclass lookup = (*env)->FindClass(env, "java/lang/invoke/MethodHandles$Lookup");
    jfieldID field = lookup == NULL ? NULL
                                    : (*env)->GetStaticFieldID(env, lookup, "IMPL_LOOKUP",
                                                               "Ljava/lang/invoke/MethodHandles$Lookup;");
    return field == NULL ? NULL : (*env)->GetStaticObjectField(env, lookup, field);
}
