#include "io/openmm/reader.h"

#include <stdlib.h>
#include <string.h>

#include "base/thread.h"
#include "io/openmm/parts.h"
#include "model/validate.h"
#include "system/baths/drude.h"
#include "system/origin.h"

const char *const TES_OPENMM_FILE_KINDS[] = {"System", "State", "Integrator"};

void tes_read_version(tes_xml *xml, const char *type, int newest)
{
    const int version = (int)tes_xml_integer(xml, "version", newest > 0, INT32_MAX);
    if (version > newest)
        tes_xml_fail(xml, "version %d of %s is not supported; the newest known is %d", version,
                     type, newest);
}

tes_dvec tes_read_vector(tes_xml *xml)
{
    const double x = tes_xml_number(xml, "x"), y = tes_xml_number(xml, "y");
    return (tes_dvec){x, y, tes_xml_number(xml, "z")};
}

uint64_t tes_read_seed(tes_xml *xml)
{
    return (uint32_t)tes_xml_integer_or(xml, "randomSeed", INT32_MIN, UINT32_MAX, 0);
}

void tes_read_atoms(tes_xml *xml, int count, int32_t *atom)
{
    static const char *const NAMES[] = {"p1", "p2", "p3", "p4"};
    for (int a = 0; a < count; a++) atom[a] = (int32_t)tes_xml_integer(xml, NAMES[a], 0, INT32_MAX);
}

tes_system *tes_system_of(void *context)
{
    return &((tes_reader *)context)->input->system;
}

static void read_edge(tes_xml *xml, void *context)
{
    tes_reader *reader = context;
    const int axis = tes_xml_name(xml)[0] - 'A';
    const tes_dvec edge = tes_read_vector(xml);
    if (reader->edges_seen >> axis & 1) tes_xml_fail(xml, "this box vector is given twice");
    tes_error fault;
    if (tes_check_edge(axis, edge, &fault) != TES_OK) tes_xml_fail(xml, "%s", fault.message);
    reader->edge[axis] = edge;
    reader->edges_seen |= 1U << axis;
    if (reader->edges_seen == 7 && !tes_xml_failed(xml)) {
        *reader->box = tes_box_make(reader->edge[0], reader->edge[1], reader->edge[2]);
        reader->box = NULL;
    }
}

const tes_xml_rule TES_BOX_RULES[] = {
    {"A", read_edge, NULL}, {"B", read_edge, NULL}, {"C", read_edge, NULL}, {0}};

/* The root's name is the caller's choice in OpenMM, so only its type tells what a file holds. */
static void read_root(tes_xml *xml, void *context)
{
    tes_reader *reader = context;
    tes_input *input = reader->input;
    reader->root_line = tes_xml_line(xml);
    const char *type = tes_xml_text(xml, "type");
    tes_xml_text(xml, "openmmVersion");
    if (!type) {
        tes_xml_fail(xml, "<%.64s> is not an OpenMM System, State or Integrator: it has no type",
                     tes_xml_name(xml));
    } else if (strcmp(type, "System") == 0) {
        input->system.path = tes_xml_path(xml);
        tes_read_system(xml, context);
    } else if (strcmp(type, "State") == 0) {
        input->state.path = tes_xml_path(xml);
        tes_read_state(xml, context);
    } else if (strstr(type, "Integrator")) {
        input->integrator_path = tes_xml_path(xml);
        tes_read_integrator(xml, context);
    } else {
        tes_xml_fail(xml, "the type \"%.64s\" is not an OpenMM System, State or Integrator", type);
    }
}

typedef struct {
    const tes_file *file;
    const char *path;
    tes_activity *activity;
    tes_input input;
    tes_reader reader;
    uint64_t fingerprint;
    tes_status status;
    tes_error err;
    pthread_t thread;
} reading;

static void *read_file(void *context)
{
    reading *r = context;
    r->input = tes_input_empty();
    r->reader.input = &r->input;
    r->status = tes_xml_read(r->file, r->activity, read_root, &r->reader, &r->fingerprint, &r->err);
    free(r->reader.maps.at);
    if (r->status == TES_OK && r->reader.box)
        r->status = TES_FAIL(&r->err, TES_EINPUT,
                             "%s: <PeriodicBoxVectors> with A, B and C is missing", r->path);
    if (r->status == TES_OK) tes_finish_drude_forces(&r->input.system);
    if (r->status == TES_OK) r->status = tes_finish_atm(&r->input.system, &r->reader, &r->err);
    if (r->status == TES_OK) r->status = tes_finish_cvs(&r->input.system, &r->err);
    if (r->status == TES_OK && r->input.system.repeats.blocks.count)
        r->status = tes_finish_repeats(&r->input.system, &r->err);
    if (r->status == TES_OK && r->input.schemes)
        r->status = tes_finish_integrator(&r->input, r->reader.root_line, &r->err);
    if (r->status == TES_OK && r->input.state.path) {
        tes_find_origin(&r->input.state);
        r->input.fingerprint[TES_STATE_FILE] = tes_state_fingerprint(&r->input.state);
    }
    return NULL;
}

static tes_status merge_file(reading *r, tes_input *input, tes_error *err)
{
    const int part = r->input.system.path  ? TES_SYSTEM_FILE
                     : r->input.state.path ? TES_STATE_FILE
                                           : TES_INTEGRATOR_FILE;
    if (r->status != TES_OK) {
        *err = r->err;
        return r->status;
    }
    const char *first = tes_input_path(input, part);
    if (first)
        return TES_FAIL_AT(r, r->reader.root_line, "this is a second %s; the first is in %s",
                           TES_OPENMM_FILE_KINDS[part], first);
    if (part == TES_SYSTEM_FILE) input->system = r->input.system;
    input->fingerprint[part] = r->fingerprint;
    if (part == TES_STATE_FILE) {
        input->state = r->input.state;
        input->state_text_fingerprint = r->fingerprint;
        input->fingerprint[part] = r->input.fingerprint[part];
    }
    if (part == TES_INTEGRATOR_FILE) {
        input->integrator = r->input.integrator;
        input->thermostated = r->input.thermostated;
        input->schemes = r->input.schemes;
        input->integrator_path = r->path;
    }
    r->input = tes_input_empty();
    return TES_OK;
}

/* Each file gets a thread, since expat on one core is too slow for a large System and its State in
 * turn. One file more than there are kinds is sure to fail. */
tes_status tes_read_openmm(const tes_file *files, int file_count, tes_input *input, tes_error *err)
{
    const int count = tes_min(file_count, TES_INPUT_FILES + 1);
    reading *all = tes_allocate((size_t)count, sizeof *all);
    for (int k = 0; k < count; k++) {
        all[k].file = &files[k];
        all[k].path = files[k].name;
        all[k].activity = input->activity;
        all[k].thread = tes_start_thread(read_file, &all[k]);
    }
    tes_status status = TES_OK;
    for (int k = 0; k < count; k++) {
        pthread_join(all[k].thread, NULL);
        if (status == TES_OK) status = merge_file(&all[k], input, err);
        tes_input_free(&all[k].input);
    }
    free(all);
    return status;
}
