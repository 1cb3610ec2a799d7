/* One JSON object as lines of a label and a value. */
#pragma once

#include "base/fragment.h"

typedef struct {
    const char *label;
    const char *member;
} Fact;

/* `facts` ends with a NULL label. Those without a value are left out. */
void facts_print(const Fact *facts, Fragment object);

/* An incident, or a group of them. */
void facts_print_incident(Fragment incident);
