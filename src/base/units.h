/* Constants in OpenMM's units: nm, ps, amu, kJ/mol, e, K. */
#ifndef TES_BASE_UNITS_H
#define TES_BASE_UNITS_H

#define TES_PI 3.14159265358979323846
#define TES_ROOT_PI 1.77245385090551602730
#define TES_BOLTZMANN 0.00831446261815324
#define TES_COULOMB 138.93545764438198
/** One bar, in kJ/mol/nm^3. */
#define TES_BAR 0.0602214076
/** One kg/m^3, in amu/nm^3. */
#define TES_KG_PER_M3 0.602214076

#endif
