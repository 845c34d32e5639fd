/* Without the NDK, Android's code is parsed against musl. */
#pragma once
#include <__support/musl/xlocale.h>
