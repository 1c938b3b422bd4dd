/* What the readers of OpenMM's objects share. Every handler's context is a tes_reader. */
#ifndef TES_IO_OPENMM_PARTS_H
#define TES_IO_OPENMM_PARTS_H

#include "io/xml.h"
#include "model/input.h"

typedef struct {
    tes_input *input;
    tes_box *box; /**< Of the object being read, until its edges are all there. */
    tes_dvec edge[3];
    unsigned edges_seen;
} tes_reader;

/** The children of <PeriodicBoxVectors>. */
extern const tes_xml_rule TES_BOX_RULES[];

/** Refuses a format newer than any known, whose meaning may have changed. */
void tes_read_version(tes_xml *xml, const char *type, int newest);

tes_dvec tes_read_vector(tes_xml *xml);

/** Reads the attributes p1, p2... */
void tes_read_atoms(tes_xml *xml, int count, int32_t *atom);

void tes_read_system(tes_xml *xml, void *context);
void tes_read_force(tes_xml *xml, void *context);
void tes_read_state(tes_xml *xml, void *context);
void tes_read_integrator(tes_xml *xml, void *context);

#endif
