/* An "async" request is done when it is answered, so its batch is never seen open. */
#pragma once

#include "api/camunda/acts.h"

/* A `finish` that answers with a batch. */
void answer_batch(Act *act);
