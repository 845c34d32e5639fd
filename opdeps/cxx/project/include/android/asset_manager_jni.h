/* The way from Java's asset manager to the native one, for machines that have no NDK. */
#pragma once
#include <android/asset_manager.h>
#include <jni.h>
#ifdef __cplusplus
extern "C" {
#endif
AAssetManager* AAssetManager_fromJava(JNIEnv*, jobject);
#ifdef __cplusplus
}
#endif
