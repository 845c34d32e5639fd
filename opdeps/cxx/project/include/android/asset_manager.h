/* How an app reads its assets, such as a model, for machines that have no NDK. */
#pragma once
#include <stdint.h>
#include <sys/types.h>
#ifdef __cplusplus
extern "C" {
#endif
typedef struct AAssetManager AAssetManager;
typedef struct AAssetDir AAssetDir;
typedef struct AAsset AAsset;
enum { AASSET_MODE_UNKNOWN, AASSET_MODE_RANDOM, AASSET_MODE_STREAMING, AASSET_MODE_BUFFER };
AAssetDir* AAssetManager_openDir(AAssetManager*, const char*);
AAsset* AAssetManager_open(AAssetManager*, const char*, int);
const char* AAssetDir_getNextFileName(AAssetDir*);
void AAssetDir_rewind(AAssetDir*), AAssetDir_close(AAssetDir*), AAsset_close(AAsset*);
int AAsset_read(AAsset*, void*, size_t), AAsset_isAllocated(AAsset*);
const void* AAsset_getBuffer(AAsset*);
off_t AAsset_seek(AAsset*, off_t, int), AAsset_getLength(AAsset*), AAsset_getRemainingLength(AAsset*);
int64_t AAsset_seek64(AAsset*, int64_t, int), AAsset_getLength64(AAsset*);
int64_t AAsset_getRemainingLength64(AAsset*);
int AAsset_openFileDescriptor(AAsset*, off_t*, off_t*);
int AAsset_openFileDescriptor64(AAsset*, int64_t*, int64_t*);
#ifdef __cplusplus
}
#endif
