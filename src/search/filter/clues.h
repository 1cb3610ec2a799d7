/* Tells from raw bytes that they hold none of some words, much sooner than they could be read and split. */
#pragma once

#include "base/fragment.h"
#include "base/text.h"

/* False only if visit_words finds none of `words` in any UTF-8 text that is a part of `bytes`. The words are as it
 * gives them. */
bool may_have_any_word(Fragment bytes, const Text *const *words, size_t count);
