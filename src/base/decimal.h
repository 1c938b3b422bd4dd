/* Numbers as decimal text, the same as printf() gives in the C locale but several times as fast.
 * Each function returns the end of its text, which has no terminator. */
#ifndef TES_BASE_DECIMAL_H
#define TES_BASE_DECIMAL_H

#include "base/portable.h"

enum { TES_LONGEST_EXACT = 24 };

/** "%.17g", in at most TES_LONGEST_EXACT bytes. */
char *tes_print_exact(char *text, double value);

/** "%*.*f", in just `width` bytes, of which there may be up to 40. A value that is too long for
 * them loses decimals, and becomes asterisks if that is not enough. */
char *tes_print_fixed(char *text, int width, int decimals, double value);

#endif
