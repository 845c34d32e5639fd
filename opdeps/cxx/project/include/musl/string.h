#include_next <string.h>
#include <opdeps_null.h>
