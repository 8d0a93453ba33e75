/* Everything that a test of the public API needs. */
#ifndef TEST_SUPPORT_H
#define TEST_SUPPORT_H

#include "base/buffer.h"
#include "base/util.h"
#include "support/arrays.h"
#include "support/kernels.h"
#include "support/random.h"
#include "support/runner.h"
#include "support/values.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#endif
