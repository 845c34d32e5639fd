/* The system tracer's calls, for machines that have no NDK. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#ifdef __cplusplus
extern "C" {
#endif
bool ATrace_isEnabled(void);
void ATrace_beginSection(const char*), ATrace_endSection(void), ATrace_setCounter(const char*, int64_t);
void ATrace_beginAsyncSection(const char*, int32_t), ATrace_endAsyncSection(const char*, int32_t);
#ifdef __cplusplus
}
#endif
