#include_next <time.h>
#include <opdeps_null.h>
