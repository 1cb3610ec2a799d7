/* Checks a source's database, records, chunks and hints. It changes nothing. */
#pragma once

#include "backup/source.h"
#include "cluster/transfer/findings.h"

/* All that it finds is FINDING_DAMAGE. It fails only if it cannot tell. */
bool check_source(Source *source, Findings *findings, GError **error);
