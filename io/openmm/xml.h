/* A streaming reader for XML whose data are all in attributes, plain or gzipped.
 *
 * Rules say which elements may appear where. Anything else, an attribute that no handler asked for
 * included, is an error. Only the first error is kept and getters then return 0, so that handlers
 * read straight through. */
#ifndef TES_IO_OPENMM_XML_H
#define TES_IO_OPENMM_XML_H

#include "base/activity.h"
#include "base/error.h"
#include "tessera.h"

typedef struct tes_xml tes_xml;
typedef void tes_xml_handler(tes_xml *xml, void *context);

/** Lists of rules end with an empty one. The name "*" matches any. `handler` and `children` may be
 * NULL. */
typedef struct tes_xml_rule {
    const char *name;
    tes_xml_handler *handler;
    const struct tes_xml_rule *children;
} tes_xml_rule;

/** Reads a file, calling `root` for its outermost element. The fingerprint is of the elements and
 * their attributes, however those are laid out. */
TES_NODISCARD tes_status tes_xml_read(const tes_file *file, tes_activity *activity,
                                      tes_xml_handler *root, void *context, uint64_t *fingerprint,
                                      tes_error *err);

/* For handlers, about the element at hand. */
const char *tes_xml_path(const tes_xml *xml);
const char *tes_xml_name(const tes_xml *xml);
int64_t tes_xml_line(const tes_xml *xml);
int tes_xml_depth(const tes_xml *xml); /**< 1 for the outermost element. */
bool tes_xml_failed(const tes_xml *xml);

/** Stops reading, with the file and line put before the message. */
void tes_xml_fail(tes_xml *xml, const char *format, ...) TES_PRINTF(2);

/** Replaces the rules for the element's children. */
void tes_xml_expect(tes_xml *xml, const tes_xml_rule *children);

/** Leaves the element out of the file's fingerprint. */
void tes_xml_leave_unhashed(tes_xml *xml);

/** Accepts the element whole, with any attributes and children. */
void tes_xml_skip(tes_xml *xml);

/** The name of attribute `index`, or NULL past the last. */
const char *tes_xml_attribute(const tes_xml *xml, int index);

/** An attribute's text, or NULL if it is absent. */
const char *tes_xml_text(tes_xml *xml, const char *name);

/** An attribute's text. If it is absent, that is empty and reading fails. */
const char *tes_xml_required_text(tes_xml *xml, const char *name);

/** A finite number, which must be present. */
double tes_xml_number(tes_xml *xml, const char *name);
double tes_xml_number_or(tes_xml *xml, const char *name, double absent);
double tes_xml_positive(tes_xml *xml, const char *name);
double tes_xml_not_negative(tes_xml *xml, const char *name);

/** A whole number from `low` to `high`, which must be present. */
int64_t tes_xml_integer(tes_xml *xml, const char *name, int64_t low, int64_t high);
int64_t tes_xml_integer_or(tes_xml *xml, const char *name, int64_t low, int64_t high,
                           int64_t absent);
bool tes_xml_flag_or(tes_xml *xml, const char *name, bool absent);

#endif
