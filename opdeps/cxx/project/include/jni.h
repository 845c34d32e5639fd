/* The Java Native Interface's declarations, for machines with neither an NDK nor a JDK.
   They are only parsed, so the tables need not be in the order of the real ones. */
#pragma once
#include <stdarg.h>
#include <stdint.h>

#define JNIEXPORT __attribute__((visibility("default")))
#define JNIIMPORT
#define JNICALL
#define JNI_FALSE 0
#define JNI_TRUE 1
#define JNI_OK 0
#define JNI_ERR (-1)
#define JNI_EDETACHED (-2)
#define JNI_EVERSION (-3)
#define JNI_ENOMEM (-4)
#define JNI_EEXIST (-5)
#define JNI_EINVAL (-6)
#define JNI_COMMIT 1
#define JNI_ABORT 2
#define JNI_VERSION_1_1 0x10001
#define JNI_VERSION_1_2 0x10002
#define JNI_VERSION_1_4 0x10004
#define JNI_VERSION_1_6 0x10006
#define JNI_VERSION_1_8 0x10008

/* Calls M with X, a type's name as it stands in a function's, and the type. */
#define OPDEPS_PRIMITIVES(M, X) \
  M(X, Boolean, jboolean) M(X, Byte, jbyte) M(X, Char, jchar) M(X, Short, jshort) \
  M(X, Int, jint) M(X, Long, jlong) M(X, Float, jfloat) M(X, Double, jdouble)

typedef uint8_t jboolean;
typedef int8_t jbyte;
typedef uint16_t jchar;
typedef int16_t jshort;
typedef int32_t jint, jsize;
typedef int64_t jlong;
typedef float jfloat;
typedef double jdouble;

#ifdef __cplusplus
class _jobject {};
typedef _jobject* jobject;
#define OPDEPS_REFERENCE(name, base) class _##name : public _##base {}; typedef _##name* name;
#else
typedef void* jobject;
#define OPDEPS_REFERENCE(name, base) typedef base name;
#endif
#define OPDEPS_ARRAY_TYPE(X, Name, type) X(type##Array, jarray)
OPDEPS_REFERENCE(jclass, jobject)
OPDEPS_REFERENCE(jstring, jobject)
OPDEPS_REFERENCE(jthrowable, jobject)
OPDEPS_REFERENCE(jarray, jobject)
OPDEPS_REFERENCE(jobjectArray, jarray)
OPDEPS_PRIMITIVES(OPDEPS_ARRAY_TYPE, OPDEPS_REFERENCE)
typedef jobject jweak;
typedef struct _jfieldID* jfieldID;
typedef struct _jmethodID* jmethodID;

typedef union jvalue {
  jboolean z; jbyte b; jchar c; jshort s; jint i; jlong j; jfloat f; jdouble d; jobject l;
} jvalue;
typedef enum jobjectRefType {
  JNIInvalidRefType, JNILocalRefType, JNIGlobalRefType, JNIWeakGlobalRefType
} jobjectRefType;
typedef struct { const char *name, *signature; void* fnPtr; } JNINativeMethod;
typedef struct JavaVMAttachArgs { jint version; const char* name; jobject group; } JavaVMAttachArgs;
typedef struct JavaVMOption { const char* optionString; void* extraInfo; } JavaVMOption;
typedef struct JavaVMInitArgs {
  jint version, nOptions; JavaVMOption* options; jboolean ignoreUnrecognized;
} JavaVMInitArgs;

#ifdef __cplusplus
typedef struct _JNIEnv JNIEnv;
typedef struct _JavaVM JavaVM;
#else
typedef const struct JNINativeInterface* JNIEnv;
typedef const struct JNIInvokeInterface* JavaVM;
#endif

/* In these lists, X is given a function's result, its name and its parameters. */
#define OPDEPS_THREE_FORMS(X, type, name, ...) \
  X(type, name, __VA_ARGS__, jmethodID, ...) X(type, name##V, __VA_ARGS__, jmethodID, va_list) \
  X(type, name##A, __VA_ARGS__, jmethodID, const jvalue*)
#define OPDEPS_CALLS(X, Name, type) \
  OPDEPS_THREE_FORMS(X, type, Call##Name##Method, jobject) \
  OPDEPS_THREE_FORMS(X, type, CallStatic##Name##Method, jclass) \
  OPDEPS_THREE_FORMS(X, type, CallNonvirtual##Name##Method, jobject, jclass)
#define OPDEPS_FIELDS(X, Name, type) \
  X(type, Get##Name##Field, jobject, jfieldID) X(void, Set##Name##Field, jobject, jfieldID, type) \
  X(type, GetStatic##Name##Field, jclass, jfieldID) \
  X(void, SetStatic##Name##Field, jclass, jfieldID, type)
#define OPDEPS_ARRAYS(X, Name, type) \
  X(type##Array, New##Name##Array, jsize) \
  X(type*, Get##Name##ArrayElements, type##Array, jboolean*) \
  X(void, Release##Name##ArrayElements, type##Array, type*, jint) \
  X(void, Get##Name##ArrayRegion, type##Array, jsize, jsize, type*) \
  X(void, Set##Name##ArrayRegion, type##Array, jsize, jsize, const type*)
#define OPDEPS_LOOK_UPS(X, Name, type) \
  X(type, Get##Name##ID, jclass, const char*, const char*) \
  X(type, GetStatic##Name##ID, jclass, const char*, const char*) \
  X(type, FromReflected##Name, jobject) X(jobject, ToReflected##Name, jclass, type, jboolean)
#define OPDEPS_STRINGS(X, UTF, unit) \
  X(jsize, GetString##UTF##Length, jstring) \
  X(const unit*, GetString##UTF##Chars, jstring, jboolean*) \
  X(void, ReleaseString##UTF##Chars, jstring, const unit*) \
  X(void, GetString##UTF##Region, jstring, jsize, jsize, unit*)
#define OPDEPS_REFERENCES(X, Name) \
  X(jobject, New##Name##Ref, jobject) X(void, Delete##Name##Ref, jobject)
#define OPDEPS_ENVIRONMENT(X) \
  OPDEPS_PRIMITIVES(OPDEPS_CALLS, X) OPDEPS_CALLS(X, Object, jobject) OPDEPS_CALLS(X, Void, void) \
  OPDEPS_PRIMITIVES(OPDEPS_FIELDS, X) OPDEPS_FIELDS(X, Object, jobject) \
  OPDEPS_PRIMITIVES(OPDEPS_ARRAYS, X) OPDEPS_THREE_FORMS(X, jobject, NewObject, jclass) \
  OPDEPS_LOOK_UPS(X, Method, jmethodID) OPDEPS_LOOK_UPS(X, Field, jfieldID) \
  OPDEPS_STRINGS(X, , jchar) OPDEPS_STRINGS(X, UTF, char) \
  OPDEPS_REFERENCES(X, Local) OPDEPS_REFERENCES(X, Global) OPDEPS_REFERENCES(X, WeakGlobal) \
  X(jint, GetVersion) X(jint, GetJavaVM, JavaVM**) \
  X(jclass, DefineClass, const char*, jobject, const jbyte*, jsize) \
  X(jclass, FindClass, const char*) X(jclass, GetSuperclass, jclass) \
  X(jclass, GetObjectClass, jobject) X(jobject, AllocObject, jclass) \
  X(jboolean, IsAssignableFrom, jclass, jclass) X(jboolean, IsInstanceOf, jobject, jclass) \
  X(jboolean, IsSameObject, jobject, jobject) X(jobjectRefType, GetObjectRefType, jobject) \
  X(jint, Throw, jthrowable) X(jint, ThrowNew, jclass, const char*) X(void, FatalError, const char*) \
  X(jthrowable, ExceptionOccurred) X(jboolean, ExceptionCheck) \
  X(void, ExceptionDescribe) X(void, ExceptionClear) \
  X(jint, PushLocalFrame, jint) X(jobject, PopLocalFrame, jobject) X(jint, EnsureLocalCapacity, jint) \
  X(jstring, NewString, const jchar*, jsize) X(jstring, NewStringUTF, const char*) \
  X(const jchar*, GetStringCritical, jstring, jboolean*) \
  X(void, ReleaseStringCritical, jstring, const jchar*) \
  X(jsize, GetArrayLength, jarray) X(jobjectArray, NewObjectArray, jsize, jclass, jobject) \
  X(jobject, GetObjectArrayElement, jobjectArray, jsize) \
  X(void, SetObjectArrayElement, jobjectArray, jsize, jobject) \
  X(void*, GetPrimitiveArrayCritical, jarray, jboolean*) \
  X(void, ReleasePrimitiveArrayCritical, jarray, void*, jint) \
  X(jint, RegisterNatives, jclass, const JNINativeMethod*, jint) X(jint, UnregisterNatives, jclass) \
  X(jint, MonitorEnter, jobject) X(jint, MonitorExit, jobject) \
  X(jobject, NewDirectByteBuffer, void*, jlong) X(void*, GetDirectBufferAddress, jobject) \
  X(jlong, GetDirectBufferCapacity, jobject)
#define OPDEPS_MACHINE(X) \
  X(jint, AttachCurrentThread, JNIEnv**, void*) X(jint, AttachCurrentThreadAsDaemon, JNIEnv**, void*) \
  X(jint, DetachCurrentThread) X(jint, GetEnv, void**, jint) X(jint, DestroyJavaVM)

#define OPDEPS_ENVIRONMENT_SLOT(type, name, ...) type (*name)(JNIEnv* __VA_OPT__(,) __VA_ARGS__);
#define OPDEPS_MACHINE_SLOT(type, name, ...) type (*name)(JavaVM* __VA_OPT__(,) __VA_ARGS__);
struct JNINativeInterface { OPDEPS_ENVIRONMENT(OPDEPS_ENVIRONMENT_SLOT) };
struct JNIInvokeInterface { OPDEPS_MACHINE(OPDEPS_MACHINE_SLOT) };

#ifdef __cplusplus
#define OPDEPS_METHOD(type, name, ...) type name(__VA_ARGS__);
struct _JNIEnv {
  const JNINativeInterface* functions;
  OPDEPS_ENVIRONMENT(OPDEPS_METHOD)
};
struct _JavaVM {
  const JNIInvokeInterface* functions;
  OPDEPS_MACHINE(OPDEPS_METHOD)
#ifndef __ANDROID__ /* A JDK has these forms instead, and the sources may be for either. */
  jint AttachCurrentThread(void**, void*);
  jint AttachCurrentThreadAsDaemon(void**, void*);
#endif
};
extern "C" {
#endif
jint JNI_GetDefaultJavaVMInitArgs(void*);
jint JNI_CreateJavaVM(JavaVM**, JNIEnv**, void*);
jint JNI_GetCreatedJavaVMs(JavaVM**, jsize, jsize*);
JNIEXPORT jint JNI_OnLoad(JavaVM*, void*);
JNIEXPORT void JNI_OnUnload(JavaVM*, void*);
#ifdef __cplusplus
}
#endif
