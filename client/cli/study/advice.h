/* What to do about it, in the terms of the job's framework. */
#pragma once

/* `trouble` is a cause, a kind of finding or the name of a warning. `evidence` is what was said of
 * it, if anything. NULL if there is nothing to say. */
const char *advice_for(const char *framework, const char *trouble, const char *evidence);
