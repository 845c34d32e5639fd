#include_next <stdlib.h>
#include <opdeps_null.h>
/* Other C libraries bring `uint` and its kin with this header, and PyTorch relies on that. */
#include <sys/types.h>
