#include "io/state_writer.h"

#include <inttypes.h>

static void write_vectors(FILE *file, const char *element, int count, const tes_dvec *values)
{
    for (int k = 0; k < count; k++)
        fprintf(file, "\t\t<%s x=\"%.17g\" y=\"%.17g\" z=\"%.17g\"/>\n", element, values[k].x,
                values[k].y, values[k].z);
}

void tes_state_begin(FILE *file, const tes_box *box, int64_t step, double time)
{
    fprintf(file,
            "<?xml version=\"1.0\" ?>\n"
            "<State stepCount=\"%" PRId64 "\" time=\"%.15g\" type=\"State\" version=\"1\">\n"
            "\t<PeriodicBoxVectors>\n",
            step, time);
    write_vectors(file, "A", 1, &box->edge[0]);
    write_vectors(file, "B", 1, &box->edge[1]);
    write_vectors(file, "C", 1, &box->edge[2]);
    fputs("\t</PeriodicBoxVectors>\n\t<Positions>\n", file);
}

void tes_state_positions(void *file, TES_UNUSED int64_t first, int count, const tes_dvec *values)
{
    write_vectors(file, "Position", count, values);
}

void tes_state_begin_velocities(FILE *file)
{
    fputs("\t</Positions>\n\t<Velocities>\n", file);
}

void tes_state_velocities(void *file, TES_UNUSED int64_t first, int count, const tes_dvec *values)
{
    write_vectors(file, "Velocity", count, values);
}

void tes_state_end(FILE *file)
{
    fputs("\t</Velocities>\n</State>\n", file);
}
