#include "io/selection/names.h"

#include <ctype.h>
#include <string.h>

#include "base/choice.h"

enum { PROTEIN, BACKBONE, NUCLEIC, WATER, IONS, HYDROGEN };

/* Residues as the PDB and the Amber, CHARMM, GROMOS, OPLS and Martini force fields name them. */
static const char
    AMINO_ACIDS[] =
        "ALA|ARG|ASN|ASP|CYS|GLN|GLU|GLY|HIS|ILE|LEU|LYS|MET|PHE|PRO|SER|THR|TRP|TYR|VAL|"
        "ASH|CYM|CYX|GLH|HID|HIE|HIP|HYP|LYN",
    OTHER_PROTEIN[] =
        "ABU|ACE|AIB|ARGN|ASN1|ASPH|ASPP|CT3|CYS1|CYS2|CYSH|DALA|GLUH|GLUP|HIH|HIS1|HIS2|"
        "HISA|HISB|HISD|HISE|HISH|HSD|HSE|HSP|LSN|LYSH|LYSN|MSE|NAC|NH2|NHE|NLE|NMA|NME|"
        "ORN|PGLU|PTR|PYL|SEC|SEP|TPO",
    NUCLEOTIDES[] = "A|C|G|T|U|DA|DC|DG|DT|DU|RA|RC|RG|RU|ADE|CYT|GUA|THY|URA",
    WATERS[] =
        "HOH|DOD|H2O|OH2|WAT|SOL|TIP|TIP3|TIP4|TIP5|TIP3P|TIP4P|TIP5P|TP3|TP4|TP5|T3P|T4P|T4E|"
        "T5P|SPC|SPCE|OPC|OPC3|HO4|HO5|W|WF|PW|SW|TW",
    ION_NAMES[] =
        "ION|LI|NA|K|RB|CS|F|CL|BR|I|IOD|MG|CA|SR|BA|MN|FE|CU|CU1|ZN|CD|HG|LIT|SOD|POT|RUB|"
        "CES|CLA|CAL|BAR|ZN2|CD2|MG2|CA2";

void tes_set_name(char name[TES_SHORT_NAME_BYTES], const char *text, size_t length)
{
    length = strnlen(text, length);
    for (; length > 0 && isspace((unsigned char)*text); text++) length--;
    while (length > 0 && isspace((unsigned char)text[length - 1])) length--;
    memset(name, 0, TES_SHORT_NAME_BYTES);
    memcpy(name, text, length < TES_SHORT_NAME_BYTES ? length : TES_SHORT_NAME_BYTES - 1);
}

static bool is_among(const char *name, const char *choices)
{
    return *name && tes_find_word_in_any_case(name, choices) >= 0;
}

/* The same for a name that may end with one of some marks. */
static bool is_among_marked(const char *name, const char *marks, const char *choices)
{
    char stem[TES_SHORT_NAME_BYTES];
    const size_t length = strlen(name);
    tes_set_name(stem, name, length - (length > 1 && strchr(marks, name[length - 1])));
    return is_among(name, choices) || is_among(stem, choices);
}

/* Amber puts N or C before the names of a chain's ends. */
static bool is_protein(const char *residue)
{
    return is_among(residue, AMINO_ACIDS) || is_among(residue, OTHER_PROTEIN) ||
           (*residue && strchr("NCnc", *residue) && is_among(residue + 1, AMINO_ACIDS));
}

static bool is_ion(const char *residue)
{
    return is_among_marked(residue, "+-", ION_NAMES);
}

static bool is_hydrogen(const tes_atom_names *names)
{
    if (*names->element) return is_among(names->element, "H|D");
    return toupper((unsigned char)names->atom[strspn(names->atom, "0123456789")]) == 'H' &&
           !is_ion(names->residue);
}

bool tes_is_in_class(const tes_atom_names *names, int atom_class)
{
    switch (atom_class) {
    case PROTEIN: return is_protein(names->residue);
    case BACKBONE: return is_protein(names->residue) && is_among(names->atom, "N|CA|C|O|BB");
    case NUCLEIC: return is_among_marked(names->residue, "35N", NUCLEOTIDES);
    case WATER: return is_among(names->residue, WATERS);
    case IONS: return is_ion(names->residue);
    default: return is_hydrogen(names);
    }
}
