#include_next <unistd.h>
#include <opdeps_null.h>
