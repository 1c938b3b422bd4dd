#include "io/openmm/state_writer.h"

#include <inttypes.h>
#include <string.h>

#include "base/decimal.h"
#include "system/origin.h"

/* The tags of the collection's messages are lower. */
enum { DIGEST_TAG = 4 };

enum { LONGEST_LINE = 32 + 3 * TES_LONGEST_EXACT };

typedef struct {
    const char *element;
    const tes_dvec *values;
} vector_lines;

static char *print_vectors(const void *context, int first, int end, char *text)
{
    const vector_lines *lines = context;
    for (const tes_dvec *v = lines->values + first; v < lines->values + end; v++) {
        text = stpcpy(stpcpy(text, "\t\t<"), lines->element);
        text = tes_print_exact(stpcpy(text, " x=\""), v->x);
        text = tes_print_exact(stpcpy(text, "\" y=\""), v->y);
        text = tes_print_exact(stpcpy(text, "\" z=\""), v->z);
        text = stpcpy(text, "\"/>\n");
    }
    return text;
}

void tes_state_begin(tes_state_writer *writer, const tes_box *box, int64_t step, double time)
{
    writer->digest = tes_digest_step(step);
    tes_shared_print(writer->file,
                     "<?xml version=\"1.0\" ?>\n"
                     "<State stepCount=\"%" PRId64
                     "\" time=\"%.15g\" type=\"State\" version=\"1\">\n"
                     "\t<PeriodicBoxVectors>\n",
                     step, time);
    for (int axis = 0; axis < 3; axis++)
        tes_shared_print(writer->file, "\t\t<%c x=\"%.17g\" y=\"%.17g\" z=\"%.17g\"/>\n",
                         'A' + axis, box->edge[axis].x, box->edge[axis].y, box->edge[axis].z);
    tes_shared_print(writer->file, "\t</PeriodicBoxVectors>\n");
}

void tes_state_parameters(const tes_state_writer *writer, const tes_parameter *parameters,
                          int count)
{
    tes_shared_print(writer->file, "\t<Parameters");
    for (int k = 0; k < count; k++)
        tes_shared_print(writer->file, " %s=\"%.17g\"", parameters[k].name, parameters[k].value);
    tes_shared_print(writer->file, "/>\n");
}

void tes_state_chains(const tes_state_writer *writer, const tes_chain *chains, const int *beads,
                      int count)
{
    tes_shared_print(writer->file, "\t<IntegratorParameters version=\"1\">\n");
    for (int chain = 0; chain < count; chain++) {
        tes_shared_print(writer->file, "\t\t<Chain>\n");
        for (int k = 0; k < tes_min(beads[chain], TES_LONGEST_CHAIN); k++)
            tes_shared_print(writer->file, "\t\t\t<Bead position=\"%.17g\" velocity=\"%.17g\"/>\n",
                             chains[chain].position[k], chains[chain].velocity[k]);
        tes_shared_print(writer->file, "\t\t</Chain>\n");
    }
    tes_shared_print(writer->file, "\t</IntegratorParameters>\n");
}

static void write_round(tes_state_writer *writer, const char *list, const char *element, int count,
                        const tes_dvec *values)
{
    tes_shared_file *file = writer->file;
    if (writer->round == 0) tes_shared_print(file, "\t<%s>\n", list);
    tes_shared_append_lines(file, print_vectors, &(vector_lines){element, values}, count,
                            LONGEST_LINE);
    if (++writer->round < tes_share_rounds(&file->shares)) return;
    tes_shared_print(file, "\t</%s>\n", list);
    writer->round = 0;
}

void tes_state_per_dof(tes_state_writer *writer, const char *name, int count,
                       const tes_dvec *values)
{
    write_round(writer, name, "Value", count, values);
}

/* The digest takes the positions in turn, so it goes round the holders and back to rank 0. */
static void pass_digest_on(tes_state_writer *writer, int count, const tes_dvec *values)
{
    const tes_shared_file *file = writer->file;
    const tes_shares *shares = &file->shares;
    const int holder = tes_holder_number(shares, file->rank), holders = shares->holders;
    if (holder < 0) return;
    const int previous = (holder + holders - 1) % holders * shares->stride,
              next = (holder + 1) % holders * shares->stride;
    uint64_t *digest = &writer->digest;
    if (holder > 0)
        MPI_Recv(digest, 1, MPI_UINT64_T, previous, DIGEST_TAG, file->comm, MPI_STATUS_IGNORE);
    *digest = tes_digest_vectors(*digest, values, count);
    if (holders == 1) return;
    MPI_Send(digest, 1, MPI_UINT64_T, next, DIGEST_TAG, file->comm);
    if (holder == 0)
        MPI_Recv(digest, 1, MPI_UINT64_T, previous, DIGEST_TAG, file->comm, MPI_STATUS_IGNORE);
}

void tes_state_positions(tes_state_writer *writer, int count, const tes_dvec *values)
{
    write_round(writer, "Positions", "Position", count, values);
    pass_digest_on(writer, count, values);
}

void tes_state_velocities(tes_state_writer *writer, int count, const tes_dvec *values)
{
    write_round(writer, "Velocities", "Velocity", count, values);
}

void tes_state_end(const tes_state_writer *writer)
{
    if (writer->origin)
        tes_shared_print(writer->file, "\t<Origin key=\"%" PRIu64 "\"%s/>\n",
                         (writer->origin - writer->digest) & ~TES_ORIGIN_BIT,
                         writer->is_minimum ? " minimized=\"1\"" : "");
    tes_shared_print(writer->file, "</State>\n");
    tes_shared_append(writer->file, NULL, 0);
}

tes_status tes_write_state(const tes_state *state, const tes_output *output, tes_error *err)
{
    tes_shared_file file;
    tes_shared_file_open(&file, MPI_COMM_SELF, output, state->positions.count, TES_WHOLE_FILE);
    tes_state_writer writer = {&file, state->origin, .is_minimum = state->is_minimum};
    tes_state_begin(&writer, &state->box, state->step, state->time);
    tes_state_parameters(&writer, state->parameters.at, (int)state->parameters.count);
    if (state->chains == 1)
        tes_state_chains(&writer, &state->chain, &state->beads, 1);
    else if (state->chains > 1)
        tes_state_chains(&writer, state->bath_chains.chain, state->bath_chains.beads,
                         state->chains);
    const int64_t rounds = tes_share_rounds(&file.shares);
    for (int64_t round = 0; round < (state->velocities.count ? 2 : 1) * rounds; round++) {
        const tes_file_piece piece = tes_file_piece_of(&file.shares, round % rounds, 0);
        if (round < rounds)
            tes_state_positions(&writer, piece.count, state->positions.at + piece.first);
        else
            tes_state_velocities(&writer, piece.count, state->velocities.at + piece.first);
    }
    tes_state_end(&writer);
    return tes_shared_file_close(&file, TES_OK, err);
}
