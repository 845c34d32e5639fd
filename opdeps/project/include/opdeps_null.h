// Gives NULL the meaning that it has on Android and iOS, where it also converts to an integer.
// Each of these headers of musl's defines it as nullptr, the first time that it is included.
#pragma once
#include <locale.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>
#undef NULL
#define NULL __null
