#include "io/state_writer.h"

#include <inttypes.h>

static void write_vectors(FILE *file, const char *element, int count, const tes_dvec *values)
{
    for (int k = 0; k < count; k++)
        fprintf(file, "\t\t<%s x=\"%.17g\" y=\"%.17g\" z=\"%.17g\"/>\n", element, values[k].x,
                values[k].y, values[k].z);
}

void tes_state_begin(const tes_state_writer *writer, const tes_box *box, int64_t step, double time)
{
    FILE *file = writer->file;
    fprintf(file,
            "<?xml version=\"1.0\" ?>\n"
            "<State stepCount=\"%" PRId64 "\" time=\"%.15g\" type=\"State\" version=\"1\">\n"
            "\t<PeriodicBoxVectors>\n",
            step, time);
    write_vectors(file, "A", 1, &box->edge[0]);
    write_vectors(file, "B", 1, &box->edge[1]);
    write_vectors(file, "C", 1, &box->edge[2]);
    fputs("\t</PeriodicBoxVectors>\n", file);
}

void tes_state_parameters(const tes_state_writer *writer, const tes_parameter *parameters,
                          int count)
{
    if (count == 0) return;
    fputs("\t<Parameters", writer->file);
    for (int k = 0; k < count; k++)
        fprintf(writer->file, " %s=\"%.17g\"", parameters[k].name, parameters[k].value);
    fputs("/>\n", writer->file);
}

void tes_state_chain(const tes_state_writer *writer, const tes_chain *chain, int beads)
{
    fputs("\t<IntegratorParameters version=\"1\">\n\t\t<Chain>\n", writer->file);
    for (int k = 0; k < beads; k++)
        fprintf(writer->file, "\t\t\t<Bead position=\"%.17g\" velocity=\"%.17g\"/>\n",
                chain->position[k], chain->velocity[k]);
    fputs("\t\t</Chain>\n\t</IntegratorParameters>\n", writer->file);
}

static void write_run(const tes_state_writer *writer, const char *list, const char *element,
                      int64_t first, int count, const tes_dvec *values)
{
    if (first == 0) fprintf(writer->file, "\t<%s>\n", list);
    write_vectors(writer->file, element, count, values);
    if (first + count == writer->atoms) fprintf(writer->file, "\t</%s>\n", list);
}

void tes_state_positions(void *writer, int64_t first, int count, const tes_dvec *values)
{
    write_run(writer, "Positions", "Position", first, count, values);
}

void tes_state_velocities(void *writer, int64_t first, int count, const tes_dvec *values)
{
    write_run(writer, "Velocities", "Velocity", first, count, values);
}

void tes_state_end(const tes_state_writer *writer)
{
    fputs("</State>\n", writer->file);
}
