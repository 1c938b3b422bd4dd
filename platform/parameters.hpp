/* What updateParametersInContext() can change of a force, and what it cannot. */
#ifndef TES_PLATFORM_PARAMETERS_HPP
#define TES_PLATFORM_PARAMETERS_HPP

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <typeinfo>
#include <vector>

namespace OpenMM
{
class Force;
class NonbondedForce;
} // namespace OpenMM

namespace tessera
{

struct Parameters {
    struct Rows {
        size_t width = 0;
        std::vector<double> values;
    };
    std::map<int, Rows> parts; /**< By tes_update's `exceptions`. */
    std::vector<double> shape; /**< The particles of terms, and the sizes and ranges of tables. */
};

/** Whether a type is this class of OpenMM's, which need not be linked. */
bool is_named(const std::type_info &type, const std::string &name);

/** Empty for a class without parameters. */
Parameters parameters_of(const OpenMM::Force &force);

/** Throws unless only values differ. */
void check_same_shape(const Parameters &before, const Parameters &after);

/** Some of a force's items, by index. */
using SparseRows = std::map<int64_t, std::vector<double>>;

/** Adds the particles from `first` to `last`, if they are few and nothing else can differ from
 *  `before` but exceptions. Returns whether it did. */
bool read_few_particles(const OpenMM::NonbondedForce &force, const Parameters &before, int first,
                        int last, SparseRows &rows);

void overwrite(Parameters &parameters, const SparseRows &rows);

/** Changed rows, in the form that TES_RELAY_UPDATE takes. */
struct Updates {
    int64_t count = 0;
    std::vector<char> bytes;
    void add(int force, const Parameters &before, const Parameters &after);
    void add(int force, int part, const SparseRows &rows);
};

} // namespace tessera
#endif
