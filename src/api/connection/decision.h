/* Reads a `decide` message from its clock on. */
#pragma once

#include "api/connection/fields.h"

void read_decision(Fields *fields, Decision *decision);
