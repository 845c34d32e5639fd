#include_next <wchar.h>
#include <opdeps_null.h>
