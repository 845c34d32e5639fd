#include_next <stdio.h>
#include <opdeps_null.h>
