/* Effects on other records. Each waits in its sender's outbox until the receiver has committed it. */
#pragma once

#include "core/command.h"

/* The command that carries `message`. Its id derives from the sender and the step, so a repeat is harmless. */
Command message_command(const Record *sender, const Entry *message);
