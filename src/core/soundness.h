/* Whether what has been read from a store can be something that Pawl has written. Records of earlier releases have no
 * checksums, so damage to one may still be well-formed MessagePack. These refuse only what no release has stored.
 * What matches its checksum is not asked, so a rule that is too strict cannot cost a record of today. */
#pragma once

#include "core/record.h"

/* Each is asked before its part is added to a record. */
bool entry_is_sound(const Entry *entry);
bool step_is_sound(const Step *step);
bool event_is_sound(const Event *event);
bool gap_is_sound(const Gap *gap);
/* The record's own fields. */
bool head_is_sound(const Record *record);

/* How its parts fit together, once it has them all. It takes time in proportion to its steps and tokens. */
bool record_is_sound(const Record *record);
