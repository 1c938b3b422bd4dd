/* Reads any atoms of a .gro file or a checkpoint, without the others. Local unless marked. */
#ifndef TES_IO_COORDINATES_READER_H
#define TES_IO_COORDINATES_READER_H

#include "io/gromacs/gro.h"
#include "io/parallel/holders.h"
#include "system/input.h"

typedef struct {
    const tes_coordinate_file *file;
    int descriptor; /**< Or -1. */
    tes_gro gro;    /**< For a file whose lines have to be read in turn. */

    /* The atoms of the last reading. */
    tes_dvec *positions, *velocities;
    tes_gro_label *labels; /**< Only of a .gro file, and if `reads_labels`. */
    bool reads_labels;
    int capacity;
    TES_ARRAY(char) bytes;
} tes_coordinate_reader;

/** Whether a file is large enough, and of a kind, for the System to hold each molecule once. */
bool tes_can_read_in_pieces(const tes_file *file, int64_t atoms);

/** Describes a .gro file that is open at its first atom, and can be read again. Leaves it open
 * after its box, which is stored as it is given. */
TES_NODISCARD tes_status tes_describe_gro(tes_gro *gro, tes_coordinate_file *file, tes_dvec edge[3],
                                          tes_error *err);

/** Borrows the description. Close the reader also on failure. */
TES_NODISCARD tes_status tes_coordinates_open(tes_coordinate_reader *reader,
                                              const tes_coordinate_file *file, tes_error *err);

/** The same on each of the holders, which it may cut to rank 0. Only that can fail. Collective. */
TES_NODISCARD tes_status tes_coordinates_open_together(MPI_Comm comm, tes_coordinate_reader *reader,
                                                       const tes_coordinate_file *file,
                                                       tes_shares *shares, tes_error *err);

/** Reads atoms as the file has them. Those without velocities get zeros. */
TES_NODISCARD tes_status tes_coordinates_read(tes_coordinate_reader *reader, int64_t first,
                                              int count, tes_error *err);

/** Makes the molecules whole that have just been read from an id on. */
void tes_coordinates_make_whole(const tes_coordinate_reader *reader, const tes_repeats *repeats,
                                int64_t first, int count);

/** Appends so many atoms from the first to a State, with velocities if the file has those. */
TES_NODISCARD tes_status tes_coordinates_append(tes_coordinate_reader *reader, int64_t first,
                                                int64_t count, tes_state *state, tes_error *err);

void tes_coordinates_close(tes_coordinate_reader *reader);

#endif
