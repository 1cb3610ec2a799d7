/* Takes workflows' turns: on the server's activations and questions, and on the results of tasks that ran here. */
#pragma once

#include "agent/agent.h"

typedef struct Decider Decider;

Decider *decider_new(pawl_agent *agent);
/* These two are for when the connection has closed. The server activates anew each instance that needs it. */
void decider_reset(Decider *decider);
void decider_free(Decider *decider);

/* These take an `activate` and an `ask` message. */
void decider_activate(Decider *decider, const msgpack_object *message);
void decider_ask(Decider *decider, const msgpack_object *message);
/* Uses the result of a task, if its workflow lives here too. The report must be on its way. */
void decider_offer(Decider *decider, const Text *id, const Item *outcome);
/* Gives back the credit of the activations that have been dealt with. */
void decider_flush(Decider *decider);
bool decider_is_idle(const Decider *decider);
