#include "cli/output/reasons.h"

#include "cli/json.h"
#include "cli/output/terminal.h"

char *reason_in_words(Fragment why)
{
    if (!member_exists(why, "until"))
        return terminal_fill("{text}", why);
    return terminal_fill(
        member_is_text(why, "reason", "breaker") ? "{text}, with a probe at {until}" : "{text}, until {until}", why);
}
