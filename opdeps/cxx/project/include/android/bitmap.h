/* How an app reads a Java bitmap's pixels, for machines that have no NDK. */
#pragma once
#include <jni.h>
#ifdef __cplusplus
extern "C" {
#endif
enum {
  ANDROID_BITMAP_RESULT_ALLOCATION_FAILED = -3, ANDROID_BITMAP_RESULT_JNI_EXCEPTION,
  ANDROID_BITMAP_RESULT_BAD_PARAMETER, ANDROID_BITMAP_RESULT_SUCCESS
};
enum AndroidBitmapFormat {
  ANDROID_BITMAP_FORMAT_NONE, ANDROID_BITMAP_FORMAT_RGBA_8888, ANDROID_BITMAP_FORMAT_RGB_565 = 4,
  ANDROID_BITMAP_FORMAT_RGBA_4444 = 7, ANDROID_BITMAP_FORMAT_A_8, ANDROID_BITMAP_FORMAT_RGBA_F16
};
typedef struct { uint32_t width, height, stride; int32_t format; uint32_t flags; } AndroidBitmapInfo;
int AndroidBitmap_getInfo(JNIEnv*, jobject, AndroidBitmapInfo*);
int AndroidBitmap_lockPixels(JNIEnv*, jobject, void**), AndroidBitmap_unlockPixels(JNIEnv*, jobject);
#ifdef __cplusplus
}
#endif
