/* Choosing an Ewald scheme. Local, and the same on every rank. */
#ifndef TES_MODEL_SCHEME_CHOICE_H
#define TES_MODEL_SCHEME_CHOICE_H

#include "model/scheme.h"

typedef enum { TES_MESH_AUTO, TES_MESH_PME, TES_MESH_ESP } tes_mesh_kind;

/** ESP is the cheapest whose estimated error is within that of the System's own PME; it is refused
 *  if there is none. Auto is the cheaper of the two, but PME for a crystal and where the System
 * pins its grid. */
TES_NODISCARD tes_status tes_choose_scheme(const tes_model *model, tes_mesh_kind kind, bool single,
                                           tes_scheme *scheme, tes_error *err);

#endif
