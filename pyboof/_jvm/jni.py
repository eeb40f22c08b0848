"""The few JNI functions that JPype does not offer, reached through ctypes.

Callers of `Jni` hold `life.lock`. The calls keep the GIL: none of them waits for Python.
"""

import ctypes
import enum
from ctypes import POINTER, byref, c_char_p, c_int, c_void_p
from typing import Any

import jpype

_JNI_VERSION_10 = 0x000A0000
_JNI_OK = 0
_GET_ENV = 6  # In the JavaVM table.
_ENV_FUNCTIONS = 234


class _Entry(enum.IntEnum):
    """Positions in the JNIEnv function table, from the JNI specification."""

    FindClass = 6
    ExceptionClear = 17
    PushLocalFrame = 19
    PopLocalFrame = 20
    NewGlobalRef = 21
    DeleteGlobalRef = 22
    DeleteLocalRef = 23
    GetMethodID = 33
    CallObjectMethodA = 36
    GetStaticMethodID = 113
    CallStaticObjectMethodA = 116
    NewStringUTF = 167
    GetObjectArrayElement = 173
    SetObjectArrayElement = 174
    GetPrimitiveArrayCritical = 222
    ReleasePrimitiveArrayCritical = 223
    DeleteWeakGlobalRef = 227
    ExceptionCheck = 228
    GetDirectBufferAddress = 230


def _table_slot(interface: Any) -> Any:
    """Where a JavaVM or JNIEnv keeps the address of its function table."""
    return ctypes.cast(interface, POINTER(POINTER(c_void_p)))


def _function(interface: Any, index: int, result: Any, *arguments: Any) -> Any:
    """One entry of a JavaVM's or JNIEnv's table."""
    return ctypes.PYFUNCTYPE(result, c_void_p, *arguments)(_table_slot(interface)[0][index])


def _running_vm() -> tuple[int | None, Any]:
    """The JavaVM, and its GetEnv."""
    vm = c_void_p()
    # JPype loads the JVM's library with its symbols global.
    ctypes.CDLL(None).JNI_GetCreatedJavaVMs(byref(vm), 1, byref(c_int()))
    return vm.value, _function(vm, _GET_ENV, c_int, c_void_p, c_int)


def disarm_reference_deletion() -> None:
    """Makes dropping a JPype object do nothing in a forked child, whose JVM is only a memory image.

    JPype deletes the references of its arrays and buffers even when the JVM is marked as stopped.
    That waits for ever if the fork came during a collection.
    """
    (vm, get_env), env = _running_vm(), c_void_p()
    if get_env(vm, byref(env), _JNI_VERSION_10) != _JNI_OK:
        return  # This thread is not attached, and JPype deletes nothing from such a thread.
    libc = ctypes.PyDLL(None)
    libc.malloc.restype = POINTER(c_void_p)
    size = _ENV_FUNCTIONS * ctypes.sizeof(c_void_p)
    functions = libc.malloc(size)  # Never freed: objects are dropped until the process ends.
    ctypes.memmove(functions, _table_slot(env)[0], size)
    harmless = ctypes.cast(libc.getpid, c_void_p)
    functions[_Entry.DeleteGlobalRef] = functions[_Entry.DeleteWeakGlobalRef] = harmless
    _table_slot(env)[0] = functions


class Jni:
    def __init__(self) -> None:
        self._vm, self._get_env = _running_vm()
        self._env = c_void_p()
        self._env_address = ctypes.addressof(self._env)
        self._attach = jpype.JClass("java.lang.Thread").currentThread
        env, ref = self.env(), c_void_p
        self.new_global = _function(env, _Entry.NewGlobalRef, ref, ref)
        self.delete_global = _function(env, _Entry.DeleteGlobalRef, None, ref)
        self.delete_local = _function(env, _Entry.DeleteLocalRef, None, ref)
        self.get_element = _function(env, _Entry.GetObjectArrayElement, ref, ref, c_int)
        self.set_element = _function(env, _Entry.SetObjectArrayElement, None, ref, c_int, ref)
        self.pin = _function(env, _Entry.GetPrimitiveArrayCritical, c_void_p, ref, c_void_p)
        self.unpin = _function(
            env, _Entry.ReleasePrimitiveArrayCritical, None, ref, c_void_p, c_int
        )
        self.buffer_address = _function(env, _Entry.GetDirectBufferAddress, c_void_p, ref)

    def env(self) -> int | None:
        """This thread's JNIEnv, attaching the thread if need be."""
        while self._get_env(self._vm, self._env_address, _JNI_VERSION_10) != _JNI_OK:
            # Any JPype call attaches the thread and, unlike raw JNI, detaches it when it ends.
            self._attach()
        return self._env.value

    def global_ref(self, java_object: Any) -> int:
        """A JNI reference to a JPype object. Slow: it is for setting up, not for hand-offs.

        JPype keeps its references to itself, and JNI cannot name a class that was added to a
        running JVM. Both can reach the system properties, so the object passes through there.
        """
        env, ref, key = self.env(), c_void_p, "pyboof.handover"
        find_class = _function(env, _Entry.FindClass, ref, c_char_p)
        method = _function(env, _Entry.GetMethodID, ref, ref, c_char_p, c_char_p)
        static_method = _function(env, _Entry.GetStaticMethodID, ref, ref, c_char_p, c_char_p)
        new_string = _function(env, _Entry.NewStringUTF, ref, c_char_p)

        def call(index: int, target: int, method_id: int, argument: int | None = None) -> Any:
            invoke = _function(env, index, ref, ref, ref, c_void_p)
            result = invoke(env, target, method_id, byref(c_void_p(argument)))
            if _function(env, _Entry.ExceptionCheck, ctypes.c_bool)(env):
                _function(env, _Entry.ExceptionClear, None)(env)
                raise MemoryError("the JVM failed while setting up a hand-off. Raise its -Xmx.")
            return result

        jpype.JClass("java.lang.System").getProperties().put(key, java_object)
        _function(env, _Entry.PushLocalFrame, c_int, c_int)(env, 8)
        try:
            system, maps = find_class(env, b"java/lang/System"), find_class(env, b"java/util/Map")
            getter = static_method(env, system, b"getProperties", b"()Ljava/util/Properties;")
            remove = method(env, maps, b"remove", b"(Ljava/lang/Object;)Ljava/lang/Object;")
            properties = call(_Entry.CallStaticObjectMethodA, system, getter)
            local = call(
                _Entry.CallObjectMethodA, properties, remove, new_string(env, key.encode())
            )
            return int(self.new_global(env, local))
        finally:
            _function(env, _Entry.PopLocalFrame, ref, ref)(env, None)
