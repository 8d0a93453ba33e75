/* Tells, without loading anything, whether the NVRTC libraries on the machine have changed. */
#ifndef KL_COMPILER_SURVEY_H
#define KL_COMPILER_SURVEY_H

#include "base/buffer.h"

/* Appends the identity of the file that dlopen() would find under this name, or of each that it
 * might. */
void kl_survey_library(const char *name, kl_buffer *facts);

#endif
