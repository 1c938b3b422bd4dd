#include "base/decimal.h"

#include <endian.h>
#include <stdio.h>
#include <string.h>

__extension__ typedef unsigned __int128 uint128;

enum { DIGITS = 17, MOST_SHIFTED_DIGITS = 20, LOWEST_PLAIN_EXPONENT = -4 };

static const uint64_t POWERS_OF_FIVE[MOST_SHIFTED_DIGITS + 1] = {1,
                                                                 5,
                                                                 25,
                                                                 125,
                                                                 625,
                                                                 3125,
                                                                 15625,
                                                                 78125,
                                                                 390625,
                                                                 1953125,
                                                                 9765625,
                                                                 48828125,
                                                                 244140625,
                                                                 1220703125,
                                                                 6103515625,
                                                                 30517578125,
                                                                 152587890625,
                                                                 762939453125,
                                                                 3814697265625,
                                                                 19073486328125,
                                                                 95367431640625};

static uint64_t power_of_ten(int exponent)
{
    return POWERS_OF_FIVE[exponent] << exponent;
}

/* A size times 10^digits, rounded exactly, with a half going to the even side. The size is below
 * 2^52, and the result has to fit. */
static uint64_t shift_digits(double size, int digits)
{
    uint64_t bits;
    memcpy(&bits, &size, sizeof bits);
    const int shift = 1075 - (int)(bits >> 52) - digits;
    const uint64_t one = UINT64_C(1) << 52;
    const uint128 exact = (uint128)((bits & (one - 1)) | one) * POWERS_OF_FIVE[digits];
    if (shift <= 0) return (uint64_t)(exact << -shift);
    if (shift > 120) return 0;
    const uint128 below_half = ((uint128)1 << (shift - 1)) - 1;
    return (uint64_t)((exact + below_half + (exact >> shift & 1)) >> shift);
}

/* Writes the eight digits of a number below 10^8. Each step halves the numbers in all lanes of a
 * word at once, by multiplications that divide exactly in their ranges. */
static void put_eight_digits(char *text, uint64_t value)
{
    const uint64_t fours = value / 10000 | value % 10000 << 32;
    const uint64_t hundreds = fours * 10486 >> 20 & UINT64_C(0x7f0000007f);
    const uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    const uint64_t tens = twos * 103 >> 10 & UINT64_C(0x000f000f000f000f);
    const uint64_t digits =
        htole64((tens | (twos - 10 * tens) << 8) + UINT64_C(0x3030303030303030));
    memcpy(text, &digits, sizeof digits);
}

static char *print_exact_slowly(char *text, double value)
{
    char own[TES_LONGEST_EXACT + 1];
    const size_t length = (size_t)snprintf(own, sizeof own, "%.17g", value);
    return (char *)memcpy(text, own, length) + length;
}

char *tes_print_exact(char *text, double value)
{
    static const double DECADES[] = {1e-4, 1e-3, 1e-2, 1e-1, 1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
    const double size = fabs(value);
    int decades = 0;
    for (int k = 0; k < TES_COUNT_OF(DECADES); k++) decades += size >= DECADES[k];
    if (decades == 0 || decades == TES_COUNT_OF(DECADES)) return print_exact_slowly(text, value);
    const int exponent = LOWEST_PLAIN_EXPONENT + decades - 1;
    const uint64_t whole = shift_digits(size, DIGITS - 1 - exponent);
    /* Next to a power of ten, the exponent may be another. */
    if (whole <= power_of_ten(DIGITS - 1) || whole >= power_of_ten(DIGITS))
        return print_exact_slowly(text, value);

    char digits[DIGITS];
    digits[0] = (char)('0' + whole / power_of_ten(16));
    put_eight_digits(digits + 1, whole / power_of_ten(8) % power_of_ten(8));
    put_eight_digits(digits + 9, whole % power_of_ten(8));
    int used = DIGITS;
    while (digits[used - 1] == '0') used--;
    *text = '-';
    text += value < 0;
    const int before_point = tes_max(exponent + 1, 0);
    if (before_point == 0) *text++ = '0';
    for (int k = 0; k < before_point; k++) *text++ = digits[k];
    if (used <= before_point) return text;
    *text++ = '.';
    for (int k = exponent + 1; k < 0; k++) *text++ = '0';
    memcpy(text, digits + before_point, (size_t)(used - before_point));
    return text + used - before_point;
}

static char *print_fixed_slowly(char *text, int width, int decimals, double value)
{
    char own[64];
    memset(text, '*', (size_t)width);
    for (; decimals >= 0; decimals--) {
        if (snprintf(own, sizeof own, "%#*.*f", width, decimals, value) != width) continue;
        memcpy(text, own, (size_t)width);
        break;
    }
    return text + width;
}

char *tes_print_fixed(char *text, int width, int decimals, double value)
{
    const double size = fabs(value);
    if (!(size < 1e9) || decimals < 1 || decimals > 9 || width < decimals + 3)
        return print_fixed_slowly(text, width, decimals, value);
    uint64_t rest = shift_digits(size, decimals);
    char *at = text + width;
    for (int k = 0; k < decimals; k++, rest /= 10) *--at = (char)('0' + rest % 10);
    *--at = '.';
    do *--at = (char)('0' + rest % 10);
    while ((rest /= 10) && at > text);
    if (rest || (signbit(value) && at == text))
        return print_fixed_slowly(text, width, decimals, value);
    if (signbit(value)) *--at = '-';
    memset(text, ' ', (size_t)(at - text));
    return text + width;
}
