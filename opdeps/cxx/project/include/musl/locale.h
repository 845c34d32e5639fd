#include_next <locale.h>
#include <opdeps_null.h>
