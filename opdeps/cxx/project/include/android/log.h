/* The NDK header that most Android code includes, for machines that have no NDK. */
#pragma once
#include <stdarg.h>
#ifdef __cplusplus
extern "C" {
#endif
typedef enum android_LogPriority {
  ANDROID_LOG_UNKNOWN, ANDROID_LOG_DEFAULT, ANDROID_LOG_VERBOSE, ANDROID_LOG_DEBUG,
  ANDROID_LOG_INFO, ANDROID_LOG_WARN, ANDROID_LOG_ERROR, ANDROID_LOG_FATAL, ANDROID_LOG_SILENT
} android_LogPriority;
int __android_log_write(int, const char*, const char*);
int __android_log_print(int, const char*, const char*, ...);
int __android_log_vprint(int, const char*, const char*, va_list);
void __android_log_assert(const char*, const char*, const char*, ...) __attribute__((noreturn));
#ifdef __cplusplus
}
#endif
