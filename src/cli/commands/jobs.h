/* Jobs: actions on many instances, which the server does in the background. */
#pragma once

#include "cli/consent.h"

typedef struct {
    const char *path;
    GString *(*make_body)(const Invocation *invocation);
    const char *doing;   /* Such as "Retrying". */
    EffectDescriber ask; /* Set if it needs consent. */
} JobStart;

/* With --wait it shows progress on standard error until the job has ended, and fails unless that completed. */
bool job_start(const Invocation *invocation, const JobStart *start, GError **error);
bool job_check_wait(const Invocation *invocation, GError **error);

/* What the dry run of a retry has found. */
void job_print_rehearsal(Fragment rehearsal);
/* The "failures" of a job on a filter, or of a migration's rehearsal. */
void job_print_failures(Fragment owner);
