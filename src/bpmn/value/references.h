#pragma once

#include "base/fragment.h"
#include "base/text.h"

/* Well-formed JSON with each shared object written out where it occurs. NULL if it has none, if one contains itself, or
 * if the result would pass the limits of a value. */
Text *references_expand(Fragment json);
