/* The quick printing of numbers, against the C library's. */
#include <string.h>

#include "base/decimal.h"
#include "support/harness.h"
#include "support/systems.h"

static void compare(double value)
{
    char found[64] = "", wanted[400];
    *tes_print_exact(found, value) = '\0';
    snprintf(wanted, sizeof wanted, "%.17g", value);
    assert_string_equal(found, wanted);
    for (int decimals = 1; decimals <= 5; decimals += 2) {
        *tes_print_fixed(found, decimals + 5, decimals, value) = '\0';
        if (snprintf(wanted, sizeof wanted, "%*.*f", decimals + 5, decimals, value) == decimals + 5)
            assert_string_equal(found, wanted);
        assert_int_equal(strlen(found), decimals + 5);
    }
}

TEST(numbers_of_all_sizes_print_as_printf_does)
{
    generator random = seeded(1);
    for (int k = 0; k < 100000; k++) {
        const tes_dvec v = random_vector(&random, 1);
        compare(v.x * pow(10, 9 * v.y));
        compare(ldexp(round(1e4 * v.z), -(k % 60))); /* Exact halves among them. */
    }
    for (int exponent = -8; exponent < 12; exponent++) {
        double value = nextafter(nextafter(pow(10, exponent), 0), 0);
        for (int k = 0; k < 5; k++, value = nextafter(value, INFINITY)) compare(value);
    }
    const double odd[] = {0, -0.0, 5e-324, -1.7e308, INFINITY, NAN, 9999.9996, -999.9996};
    for (int k = 0; k < TES_COUNT_OF(odd); k++) compare(odd[k]);
}

TEST(a_long_number_loses_decimals_and_keeps_its_columns)
{
    char text[16] = "";
    tes_print_fixed(text, 8, 3, -12345.678);
    assert_string_equal(text, "-12345.7");
    tes_print_fixed(text, 8, 3, 1e9);
    assert_string_equal(text, "********");
}

TEST_MAIN(cmocka_unit_test(numbers_of_all_sizes_print_as_printf_does),
          cmocka_unit_test(a_long_number_loses_decimals_and_keeps_its_columns))
