/* The rules of a RECORD_CATALOG. */
#pragma once

#include "core/step.h"

extern const Decider CATALOG_DECIDER;
