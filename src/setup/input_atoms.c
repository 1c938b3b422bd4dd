#include "setup/input_atoms.h"

#include <stdlib.h>
#include <string.h>

#include "decomp/transfer/input_pieces.h"
#include "setup/survey.h"

void tes_keep_input_atoms(MPI_Comm comm, const tes_input *input, tes_input_atoms *atoms)
{
    *atoms = (tes_input_atoms){0};
    if (tes_rank(comm) == 0) {
        atoms->repeats = tes_repeats_copy(&input->system.repeats);
        if (input->state.file.atoms > input->state.positions.count) atoms->file = input->state.file;
    }
    tes_broadcast_repeats(comm, &atoms->repeats);
    tes_broadcast(comm, &atoms->file, sizeof atoms->file);
}

void tes_input_atoms_free(tes_input_atoms *atoms)
{
    free(atoms->records);
    tes_repeats_free(&atoms->repeats);
}

/* A file has the atoms of all copies, or of one that is then moved to each. */
tes_status tes_read_input_atoms(void *context, int64_t first, int count, tes_host_atoms atoms,
                                tes_error *err)
{
    tes_input_reader *from = context;
    const tes_coordinate_reader *reader = &from->reader;
    const int64_t period = reader->file->atoms;
    for (int done = 0, part; done < count; done += part) {
        const int64_t id = first + done, within = id % period;
        part = period - within < count - done ? (int)(period - within) : count - done;
        TES_TRY(tes_coordinates_read(&from->reader, within, part, err));
        tes_coordinates_make_whole(reader, from->repeats, within, part);
        const tes_dvec offset = tes_model_copy_offset(from->model, id / period);
        for (int k = 0; k < part; k++) {
            atoms.records[done + k].position = tes_add(reader->positions[k], offset);
            if (from->model->has_velocities)
                atoms.records[done + k].velocity = reader->velocities[k];
        }
    }
    return TES_OK;
}

tes_status tes_expand_input_atoms(const tes_model *model, tes_input_atoms *atoms, tes_error *err)
{
    if (atoms->file.kind == TES_NO_COORDINATES) return TES_OK;
    const int64_t count = tes_model_atoms_per_copy(model);
    tes_input_reader from = {.model = model, .repeats = &atoms->repeats};
    const tes_atom_source source = {.particles.records = atoms->records,
                                    .repeats = &atoms->repeats,
                                    .read = tes_read_input_atoms,
                                    .context = &from};
    tes_atom_record *all = tes_allocate((size_t)count, sizeof *all), *next = all;
    tes_atom_batch piece = {0}, scratch = {0};
    tes_status status = tes_coordinates_open(&from.reader, &atoms->file, err);
    for (int64_t first = 0; first < count && status == TES_OK; first += TES_LARGEST_PIECE) {
        const int64_t end = count - first < TES_LARGEST_PIECE ? count : first + TES_LARGEST_PIECE;
        tes_make_input_piece(model, &source, source.particles, (tes_id_range){first, end}, &piece);
        status = tes_read_input_piece(model, &source, &piece, &scratch, err);
        memcpy(next, piece.atoms.records, (size_t)piece.count * sizeof *next);
        next += piece.count;
    }
    tes_coordinates_close(&from.reader);
    tes_batch_free(&piece);
    tes_batch_free(&scratch);
    free(atoms->records);
    atoms->records = all;
    return status;
}
