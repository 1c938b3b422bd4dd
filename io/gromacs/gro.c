#include "io/gromacs/gro.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "model/validate.h"

enum { LABEL_WIDTH = 5, NUMBERS_WRAP_AT = 100000, NARROWEST = 4, EXACT_DIGITS = 15 };

static const double POWERS_OF_TEN[EXACT_DIGITS + 1] = {
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

static bool is_blank(const char *text, const char *end)
{
    while (text < end && isspace((unsigned char)*text)) text++;
    return text >= end;
}

static bool parse_any_number(const char *field, int width, double *value)
{
    char text[TES_GRO_WIDEST + 1] = "", *end;
    memcpy(text, field, (size_t)width);
    *value = strtod(text, &end);
    return strchr(text, '.') && end != text && is_blank(end, text + width) && isfinite(*value);
}

/* The quotient of two exact doubles is rounded as strtod() would, in a tenth of its time. */
static bool parse_number(const char *field, int width, double *value)
{
    const char *c = field, *end = field + width, *point = NULL;
    while (c < end && *c == ' ') c++;
    const bool is_negative = c < end && *c == '-';
    c += is_negative;
    if (end - c < 2 || end - c > EXACT_DIGITS) return parse_any_number(field, width, value);
    int64_t digits = 0;
    for (; c < end; c++) {
        if (*c >= '0' && *c <= '9')
            digits = 10 * digits + (*c - '0');
        else if (*c == '.' && !point)
            point = c;
        else
            return parse_any_number(field, width, value);
    }
    if (!point) return false; /* The columns have slipped. */
    *value = (double)(is_negative ? -digits : digits) / POWERS_OF_TEN[end - point - 1];
    return true;
}

bool tes_gro_find_layout(const char *line, size_t length, tes_gro_layout *layout)
{
    const char *point[3], *end = line + length;
    if (length <= TES_GRO_LABEL_COLUMNS) return false;
    for (int k = 0; k < 3; k++) {
        const char *from = k ? point[k - 1] + 1 : line + TES_GRO_LABEL_COLUMNS;
        point[k] = memchr(from, '.', (size_t)(end - from));
        if (!point[k]) return false;
    }
    const ptrdiff_t width = point[1] - point[0];
    if (width != point[2] - point[1] || width < NARROWEST || width > TES_GRO_WIDEST) return false;
    const size_t used = TES_GRO_LABEL_COLUMNS + 3 * (size_t)width;
    *layout =
        (tes_gro_layout){(int)width, length > used && memchr(line + used, '.', length - used)};
    return true;
}

bool tes_gro_parse_vectors(const char *line, size_t length, tes_gro_layout layout,
                           tes_dvec vectors[2])
{
    const size_t width = (size_t)layout.width, used = TES_GRO_LABEL_COLUMNS + 3 * width;
    if (length < used) return false;
    /* Tools that add solvent to a structure with velocities may give it none. */
    const bool has_velocity = layout.has_velocities && !is_blank(line + used, line + length);
    if (has_velocity && length < used + 3 * width) return false;
    double x[6] = {0};
    for (size_t k = 0; k < (has_velocity ? 6U : 3U); k++)
        if (!parse_number(line + TES_GRO_LABEL_COLUMNS + k * width, layout.width, &x[k]))
            return false;
    vectors[0] = (tes_dvec){x[0], x[1], x[2]};
    vectors[1] = (tes_dvec){x[3], x[4], x[5]};
    return true;
}

static void copy_name(const char *field, char name[TES_GRO_NAME_BYTES])
{
    for (int k = 0, length = 0; k < LABEL_WIDTH; k++)
        if (field[k] != ' ' && field[k] != '\t') name[length++] = field[k];
}

tes_gro_label tes_gro_parse_label(const char *line)
{
    tes_gro_label label = {0};
    for (int k = 0; k < LABEL_WIDTH; k++)
        if (line[k] >= '0' && line[k] <= '9')
            label.residue_number = 10 * label.residue_number + (line[k] - '0');
    if (memchr(line, '-', LABEL_WIDTH)) label.residue_number = -label.residue_number;
    copy_name(line + LABEL_WIDTH, label.residue);
    copy_name(line + 2 * LABEL_WIDTH, label.name);
    return label;
}

static tes_status read_line(tes_gro *gro, const char *wanted, tes_error *err)
{
    bool found;
    TES_TRY(tes_source_read_line(&gro->source, &found, err));
    return found ? TES_OK
                 : TES_FAIL_AT(&gro->source, gro->source.line, "the file ends before %s", wanted);
}

tes_status tes_gro_open(tes_gro *gro, const tes_file *file, tes_error *err)
{
    *gro = (tes_gro){0};
    TES_TRY(tes_source_open_file(&gro->source, file, err));
    TES_TRY(read_line(gro, "its title", err));
    TES_TRY(read_line(gro, "the count of atoms", err));
    char *end;
    gro->atoms = strtoll(gro->source.text.at, &end, 10);
    if (gro->atoms < 1 || gro->atoms == INT64_MAX || (*end && !isspace((unsigned char)*end)))
        return TES_FAIL_AT(&gro->source, gro->source.line,
                           "\"%.40s\" should be the count of atoms, after one line of title",
                           gro->source.text.at);
    return TES_OK;
}

tes_status tes_gro_read_atom(tes_gro *gro, tes_gro_label *label, tes_dvec vectors[2],
                             tes_error *err)
{
    TES_TRY(read_line(gro, "the last of the atoms that its second line counts", err));
    const char *line = gro->source.text.at;
    const size_t length = (size_t)gro->source.text.count - 1;
    if ((gro->read++ == 0 && !tes_gro_find_layout(line, length, &gro->layout)) ||
        !tes_gro_parse_vectors(line, length, gro->layout, vectors))
        return TES_FAIL_AT(&gro->source, gro->source.line,
                           "\"%.100s\" should be atom %" PRId64 " of %" PRId64
                           ", with 20 columns of names and then numbers in columns of one width",
                           line, gro->read, gro->atoms);
    if (label) *label = tes_gro_parse_label(line);
    return TES_OK;
}

tes_status tes_gro_read_box(tes_gro *gro, tes_dvec edge[3], tes_error *err)
{
    do TES_TRY(read_line(gro, "the box", err));
    while (is_blank(gro->source.text.at, gro->source.text.at + gro->source.text.count - 1));
    double x[9] = {0};
    int count = 0;
    const char *next = gro->source.text.at;
    for (char *end; count < 9; count++, next = end) {
        x[count] = strtod(next, &end);
        if (end == next || !isfinite(x[count])) break;
    }
    if ((count != 3 && count != 9) || !is_blank(next, next + strlen(next)))
        return TES_FAIL_AT(&gro->source, gro->source.line,
                           "\"%.100s\" should be the box's 3 or 9 numbers, after the %" PRId64
                           " atoms that the second line counts",
                           gro->source.text.at, gro->atoms);
    edge[0] = (tes_dvec){x[0], x[3], x[4]};
    edge[1] = (tes_dvec){x[5], x[1], x[6]};
    edge[2] = (tes_dvec){x[7], x[8], x[2]};
    return TES_OK;
}

tes_status tes_take_gro_box(const tes_gro *gro, const tes_dvec edge[3], tes_box *box,
                            tes_error *err)
{
    tes_error fault;
    for (int axis = 0; axis < 3; axis++)
        if (tes_check_edge(axis, edge[axis], &fault) != TES_OK)
            return TES_FAIL_AT(&gro->source, gro->source.line, "%s", fault.message);
    *box = tes_box_of(edge[0], edge[1], edge[2]);
    return TES_OK;
}

int tes_gro_width_for(const tes_box *box)
{
    enum { WIDE = 14 };
    return tes_box_longest_edge(box) < 900 ? TES_GRO_USUAL_WIDTH : WIDE;
}

size_t tes_gro_line_bytes(tes_gro_layout layout)
{
    return TES_GRO_LABEL_COLUMNS + (layout.has_velocities ? 6U : 3U) * (size_t)layout.width + 1;
}

/* Right-justifies a number in a field of blanks. printf() would take ten times as long. */
static void format_number(double value, int decimals, char *field, int width)
{
    const double scaled = round(fabs(value) * POWERS_OF_TEN[decimals]);
    const bool is_negative = value < 0 && scaled > 0;
    if (!(scaled < POWERS_OF_TEN[tes_min(width - is_negative - (decimals > 0), EXACT_DIGITS)])) {
        memset(field, '*', (size_t)width);
        return;
    }
    char *c = field + width;
    int64_t digits = (int64_t)scaled;
    for (int k = 0; k <= decimals || digits > 0; k++, digits /= 10) {
        if (k == decimals && k > 0) *--c = '.';
        *--c = (char)('0' + digits % 10);
    }
    if (is_negative) *--c = '-';
}

void tes_gro_format_atom(const tes_gro_label *label, int64_t index, const tes_dvec vectors[2],
                         tes_gro_layout layout, char *line)
{
    enum { POSITION_DECIMALS = 3 };
    const size_t bytes = tes_gro_line_bytes(layout), name = strnlen(label->name, LABEL_WIDTH);
    memset(line, ' ', bytes);
    format_number(label->residue_number % NUMBERS_WRAP_AT, 0, line, LABEL_WIDTH);
    memcpy(line + LABEL_WIDTH, label->residue, strnlen(label->residue, LABEL_WIDTH));
    memcpy(line + 3 * LABEL_WIDTH - name, label->name, name);
    format_number((double)((index + 1) % NUMBERS_WRAP_AT), 0, line + 3 * LABEL_WIDTH, LABEL_WIDTH);
    for (int k = 0; k < (layout.has_velocities ? 6 : 3); k++)
        format_number(tes_component(vectors[k / 3], k % 3), POSITION_DECIMALS + k / 3,
                      line + TES_GRO_LABEL_COLUMNS + k * layout.width, layout.width);
    line[bytes - 1] = '\n';
}

size_t tes_gro_format_box(const tes_dvec edge[3], char line[TES_GRO_LINE_BYTES])
{
    const double x[] = {edge[0].x, edge[1].y, edge[2].z, edge[0].y, edge[0].z,
                        edge[1].x, edge[1].z, edge[2].x, edge[2].y};
    const int count = edge[1].x != 0 || edge[2].x != 0 || edge[2].y != 0 ? 9 : 3;
    size_t used = 0;
    for (int k = 0; k < count && used < TES_GRO_LINE_BYTES; k++)
        used += (size_t)snprintf(line + used, TES_GRO_LINE_BYTES - used, " %9.5f%s", x[k] + 0.0,
                                 k + 1 == count ? "\n" : "");
    return strlen(line);
}
