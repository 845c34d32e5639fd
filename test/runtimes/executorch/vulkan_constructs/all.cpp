// All in one unit, since parsing the standard headers takes most of the time.
#include "construct.h"

#include "control_flow.h"
#include "references.h"
#include "objects.h"
#include "values.h"
