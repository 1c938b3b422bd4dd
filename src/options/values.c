#include "options/values.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/choice.h"

/* Reads a finite number that is not negative. Returns the text after it, or NULL. */
static const char *after_number(const char *text, double *value)
{
    char *end;
    *value = strtod(text, &end);
    return end != text && isfinite(*value) && *value >= 0 ? end + strspn(end, " ") : NULL;
}

bool tes_parse_count(const char *text, int64_t *count)
{
    char *end;
    errno = 0;
    *count = strtoll(text, &end, 10);
    if (end != text && *end == '\0') return errno == 0 && *count >= 0;

    /* Without an exponent, a point may be a thousands separator, as in 10.000. */
    double value;
    const char *rest = after_number(text, &value);
    if (!rest || *rest || !strpbrk(text, "eE") || value != floor(value) || value > 1e15)
        return false;
    *count = (int64_t)value;
    return true;
}

bool tes_parse_positive(const char *text, int most, int *count)
{
    int64_t value;
    if (!tes_parse_count(text, &value) || value < 1 || value > most) return false;
    *count = (int)value;
    return true;
}

bool tes_parse_triple(const char *text, int triple[3])
{
    for (int axis = 0; axis < 3; axis++) {
        char *end;
        const long value = strtol(text, &end, 10);
        if (value < 1 || value > 1000000 || tolower((unsigned char)*end) != (axis < 2 ? 'x' : '\0'))
            return false;
        triple[axis] = (int)value;
        text = end + 1;
    }
    return true;
}

bool tes_parse_time(const char *text, double *ps)
{
    static const double FEMTOSECONDS[] = {1, 1e3, 1e6, 1e9};
    const char *unit = after_number(text, ps);
    const int choice = unit ? tes_find_word_in_any_case(unit, "fs|ps|ns|us") : -1;
    if (choice < 0) return false;
    *ps = *ps * FEMTOSECONDS[choice] / 1e3;
    return *ps > 0 && isfinite(*ps);
}

bool tes_parse_wall_time(const char *text, double *seconds)
{
    const char *unit = after_number(text, seconds);
    const int choice = unit ? tes_find_word_in_any_case(unit, "s|min|h") : -1;
    if (choice < 0) return false;
    *seconds *= pow(60, choice);
    return *seconds > 0 && isfinite(*seconds);
}

bool tes_parse_link(const char *text, tes_link *link)
{
    static const char *const UNITS[] = {"us,", "us,", "GB/s"};
    double value[3];
    for (int k = 0; k < 3; k++) {
        text = after_number(text, &value[k]);
        if (!text || strncasecmp(text, UNITS[k], strlen(UNITS[k])) != 0) return false;
        text += strlen(UNITS[k]);
    }
    *link = (tes_link){1e-6 * value[0], 1e-6 * value[1], 1e-9 / value[2]};
    return *text == '\0' && isnormal(link->per_byte) && link->per_byte < 1 && link->latency < 1e3 &&
           link->per_message < 1e3;
}

bool tes_parse_pressure(const char *text, double *bar)
{
    const char *unit = after_number(text + (*text == '-'), bar);
    const int choice = unit ? tes_find_word_in_any_case(unit, "atm|bar|") : -1;
    if (choice < 0) return false;
    *bar *= (*text == '-' ? -1 : 1) * (choice == 0 ? 1.01325 : 1);
    return isfinite(*bar);
}

bool tes_parse_amount(const char *text, const char *unit, double *amount)
{
    const char *rest = after_number(text, amount);
    return rest && (!*rest || strcasecmp(rest, unit) == 0);
}

/* Reads name=value. Returns the text after it, or NULL. */
static const char *after_parameter(const char *text, tes_parameter *parameter)
{
    const size_t length = strcspn(text, "=");
    if (length == 0 || length >= TES_NAME_BYTES || !text[length]) return NULL;
    char *end;
    *parameter = (tes_parameter){.value = strtod(text + length + 1, &end)};
    memcpy(parameter->name, text, length);
    return end != text + length + 1 && isfinite(parameter->value) ? end : NULL;
}

bool tes_parse_parameter(const char *text, tes_parameter *parameter)
{
    const char *rest = after_parameter(text, parameter);
    return rest && !*rest;
}

/* Copies the text up to a comma, and moves past that, or to NULL after the last. */
static bool take_field(const char **at, char field[TES_NAME_BYTES])
{
    const size_t length = *at ? strcspn(*at, ",") : TES_NAME_BYTES;
    if (length >= TES_NAME_BYTES) return false;
    snprintf(field, TES_NAME_BYTES, "%.*s", (int)length, *at);
    *at = (*at)[length] ? *at + length + 1 : NULL;
    return true;
}

static bool take_ramp_value(const char **at, tes_ramp *ramp, double *value)
{
    char field[TES_NAME_BYTES], *unit;
    if (!take_field(at, field)) return false;
    *value = strtod(field, &unit);
    if (unit == field || !isfinite(*value)) return false;
    if (!*unit) return true;
    const char before = ramp->unit;
    ramp->unit = strcasecmp(unit, "K") == 0 ? 'K' : 'b';
    return (!before || before == ramp->unit) &&
           (ramp->unit == 'K' || tes_parse_pressure(field, value));
}

bool tes_parse_ramp(const char *text, tes_ramp *ramp)
{
    const size_t length = strcspn(text, "=");
    if (length == 0 || length >= TES_NAME_BYTES || !text[length]) return false;
    *ramp = (tes_ramp){0};
    memcpy(ramp->name, text, length);
    const char *at = text + length + 1;
    if (!take_ramp_value(&at, ramp, ramp->value)) return false;
    for (char time[TES_NAME_BYTES]; at; ramp->legs++)
        if (ramp->legs == TES_MOST_LEGS ||
            !take_ramp_value(&at, ramp, &ramp->value[ramp->legs + 1]) || !take_field(&at, time) ||
            !tes_parse_time(time, &ramp->time[ramp->legs]))
            return false;
    return ramp->legs > 0;
}

bool tes_parse_groups(const char *text, uint32_t *groups)
{
    for (*groups = 0;;) {
        char *end;
        const long group = strtol(text, &end, 10);
        if (end == text || group < 0 || group > 31) return false;
        *groups |= 1U << group;
        if (*end != ',') return !*end;
        text = end + 1;
    }
}
