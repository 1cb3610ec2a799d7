/* An external task client. It takes tasks by long polls, and sometimes lets a lock run out. */
#pragma once

void fetcher_begin(void);
