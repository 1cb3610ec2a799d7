/* Jobs: retries, kills, pauses and resumes of many instances, which the server does in the background. */
#pragma once

#include "cli/invocation.h"

/* Shows progress on standard error until the job has ended, and fails unless it completed. --json prints the job. */
bool job_await(const Invocation *invocation, const char *id, GError **error);
