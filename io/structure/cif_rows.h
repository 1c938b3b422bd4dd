/* The rows of a CIF file's first data block. A category that is not a loop is one row. Local. */
#ifndef TES_IO_STRUCTURE_CIF_ROWS_H
#define TES_IO_STRUCTURE_CIF_ROWS_H

#include "io/source.h"

/** Texts with terminators, end to end. */
typedef struct {
    TES_ARRAY(char) bytes;
    TES_ARRAY(int64_t) start;
} tes_cif_texts;

typedef struct {
    tes_cif_texts tags;   /**< Such as "_cell.length_a". */
    tes_cif_texts values; /**< As they are written, with any quotes. */
    int64_t number;       /**< Among its category's rows. */
} tes_cif_row;

typedef tes_status tes_cif_row_taker(void *context, const tes_cif_row *row, tes_error *err);

TES_NODISCARD tes_status tes_read_cif_rows(tes_source *source, tes_cif_row_taker *take,
                                           void *context, tes_error *err);

static inline const char *tes_cif_text(const tes_cif_texts *texts, int64_t k)
{
    return texts->bytes.at + texts->start.at[k];
}

#endif
