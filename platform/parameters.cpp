#include "parameters.hpp"

#include <algorithm>
#include <cstring>

#include <openmm/ATMForce.h>
#include <openmm/CMAPTorsionForce.h>
#include <openmm/CustomAngleForce.h>
#include <openmm/CustomBondForce.h>
#include <openmm/CustomCVForce.h>
#include <openmm/CustomCentroidBondForce.h>
#include <openmm/CustomCompoundBondForce.h>
#include <openmm/CustomExternalForce.h>
#include <openmm/CustomGBForce.h>
#include <openmm/CustomHbondForce.h>
#include <openmm/CustomManyParticleForce.h>
#include <openmm/CustomNonbondedForce.h>
#include <openmm/CustomTorsionForce.h>
#include <openmm/GBSAOBCForce.h>
#include <openmm/GayBerneForce.h>
#include <openmm/HarmonicAngleForce.h>
#include <openmm/HarmonicBondForce.h>
#include <openmm/NonbondedForce.h>
#include <openmm/OpenMMException.h>
#include <openmm/OrientationRestraintForce.h>
#include <openmm/PeriodicTorsionForce.h>
#include <openmm/RBTorsionForce.h>
#include <openmm/RMSDForce.h>
#include <openmm/serialization/SerializationNode.h>
#include <openmm/serialization/SerializationProxy.h>

#include "relay.h"

using namespace OpenMM;

namespace tessera
{
namespace
{

enum { ITEMS, EXCEPTIONS };

/* Reads a force through its getters, which fill `p`, `v` and `list`. */
class Reader
{
  public:
    Parameters found;

    template <class... Classes> void read_any(const Force &force)
    {
        (read_if(dynamic_cast<const Classes *>(&force)), ...);
    }

    /* Its getters are in OpenMM's Drude library, which is not linked. */
    void read_drudes(const Force &force)
    {
        SerializationNode node;
        SerializationProxy::getProxy(typeid(force)).serialize(&force, node);
        const auto read_list = [&](int part, const char *list_name,
                                   const std::vector<const char *> &particles,
                                   const std::vector<const char *> &numbers) {
            const std::vector<SerializationNode> &all = node.getChildNode(list_name).getChildren();
            rows(part, static_cast<int>(all.size()), static_cast<int>(particles.size()),
                 static_cast<int>(numbers.size()), [&](int index) {
                     const SerializationNode &own = all[static_cast<size_t>(index)];
                     for (size_t k = 0; k < particles.size(); k++)
                         p[k] = own.getIntProperty(particles[k]);
                     for (size_t k = 0; k < numbers.size(); k++)
                         v[k] = own.getDoubleProperty(numbers[k]);
                 });
        };
        read_list(ITEMS, "Particles", {"p", "p1", "p2", "p3", "p4"},
                  {"charge", "polarizability", "a12", "a34"});
        read_list(EXCEPTIONS, "ScreenedPairs", {"p1", "p2"}, {"thole"});
    }

  private:
    int p[8] = {};
    double v[10] = {};
    std::vector<double> list;
    std::vector<int> members;

    template <class F> void read_if(const F *force)
    {
        if (force) read(*force);
    }

    /* Each call of `get` gives so many of `p` and of `v`, or with a `width` of -1 a `list`. */
    template <class Get> void rows(int part, int count, int particles, int width, Get get)
    {
        Parameters::Rows &own = found.parts[part];
        found.shape.push_back(count);
        for (int k = 0; k < count; k++) {
            get(k);
            found.shape.insert(found.shape.end(), p, p + particles);
            const size_t size = width < 0 ? list.size() : static_cast<size_t>(width);
            if (k > 0 && size != own.width)
                throw OpenMMException("The items of a force differ in their number of parameters");
            own.width = size;
            const double *first = width < 0 ? list.data() : v;
            own.values.insert(own.values.end(), first, first + size);
        }
    }

    void table(int index)
    {
        found.parts[TES_FIRST_TABLE + index] = {1, list};
        found.shape.insert(found.shape.end(), p, p + 3);
        found.shape.insert(found.shape.end(), v, v + 6);
    }

    template <class F> void tables(const F &force)
    {
        for (int k = 0; k < force.getNumTabulatedFunctions(); k++) {
            const TabulatedFunction *any = &force.getTabulatedFunction(k);
            std::fill(p, p + 3, 0);
            std::fill(v, v + 6, 0);
            if (auto *c1 = dynamic_cast<const Continuous1DFunction *>(any))
                c1->getFunctionParameters(list, v[0], v[1]);
            else if (auto *c2 = dynamic_cast<const Continuous2DFunction *>(any))
                c2->getFunctionParameters(p[0], p[1], list, v[0], v[1], v[2], v[3]);
            else if (auto *c3 = dynamic_cast<const Continuous3DFunction *>(any))
                c3->getFunctionParameters(p[0], p[1], p[2], list, v[0], v[1], v[2], v[3], v[4],
                                          v[5]);
            else if (auto *d1 = dynamic_cast<const Discrete1DFunction *>(any))
                d1->getFunctionParameters(list);
            else if (auto *d2 = dynamic_cast<const Discrete2DFunction *>(any))
                d2->getFunctionParameters(p[0], p[1], list);
            else if (auto *d3 = dynamic_cast<const Discrete3DFunction *>(any))
                d3->getFunctionParameters(p[0], p[1], p[2], list);
            table(k);
        }
    }

    void read(const NonbondedForce &f)
    {
        rows(ITEMS, f.getNumParticles(), 0, 3,
             [&](int k) { f.getParticleParameters(k, v[0], v[1], v[2]); });
        rows(EXCEPTIONS, f.getNumExceptions(), 2, 3,
             [&](int k) { f.getExceptionParameters(k, p[0], p[1], v[0], v[1], v[2]); });
        std::string name;
        const auto find_parameter = [&] {
            p[1] = 0;
            while (p[1] < f.getNumGlobalParameters() && f.getGlobalParameterName(p[1]) != name)
                p[1]++;
        };
        rows(TES_PARTICLE_OFFSETS, f.getNumParticleParameterOffsets(), 2, 3, [&](int k) {
            f.getParticleParameterOffset(k, name, p[0], v[0], v[1], v[2]);
            find_parameter();
        });
        rows(TES_EXCEPTION_OFFSETS, f.getNumExceptionParameterOffsets(), 2, 3, [&](int k) {
            f.getExceptionParameterOffset(k, name, p[0], v[0], v[1], v[2]);
            find_parameter();
        });
    }

    void read(const HarmonicBondForce &f)
    {
        rows(ITEMS, f.getNumBonds(), 2, 2,
             [&](int k) { f.getBondParameters(k, p[0], p[1], v[0], v[1]); });
    }

    void read(const HarmonicAngleForce &f)
    {
        rows(ITEMS, f.getNumAngles(), 3, 2,
             [&](int k) { f.getAngleParameters(k, p[0], p[1], p[2], v[0], v[1]); });
    }

    void read(const PeriodicTorsionForce &f)
    {
        rows(ITEMS, f.getNumTorsions(), 4, 3, [&](int k) {
            f.getTorsionParameters(k, p[0], p[1], p[2], p[3], p[4], v[1], v[2]);
            v[0] = p[4];
        });
    }

    void read(const RBTorsionForce &f)
    {
        rows(ITEMS, f.getNumTorsions(), 4, 6, [&](int k) {
            f.getTorsionParameters(k, p[0], p[1], p[2], p[3], v[0], v[1], v[2], v[3], v[4], v[5]);
        });
    }

    void read(const CMAPTorsionForce &f)
    {
        for (int k = 0; k < f.getNumMaps(); k++) {
            f.getMapParameters(k, p[0], list);
            table(k);
        }
        rows(ITEMS, f.getNumTorsions(), 8, 1, [&](int k) {
            int map = 0;
            f.getTorsionParameters(k, map, p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7]);
            v[0] = map;
        });
    }

    void read(const GBSAOBCForce &f)
    {
        rows(ITEMS, f.getNumParticles(), 0, 3,
             [&](int k) { f.getParticleParameters(k, v[0], v[1], v[2]); });
    }

    void read(const GayBerneForce &f)
    {
        rows(ITEMS, f.getNumParticles(), 2, 8, [&](int k) {
            f.getParticleParameters(k, v[0], v[1], p[0], p[1], v[2], v[3], v[4], v[5], v[6], v[7]);
        });
        rows(EXCEPTIONS, f.getNumExceptions(), 2, 2,
             [&](int k) { f.getExceptionParameters(k, p[0], p[1], v[0], v[1]); });
    }

    void read(const CustomBondForce &f)
    {
        rows(ITEMS, f.getNumBonds(), 2, -1,
             [&](int k) { f.getBondParameters(k, p[0], p[1], list); });
    }

    void read(const CustomAngleForce &f)
    {
        rows(ITEMS, f.getNumAngles(), 3, -1,
             [&](int k) { f.getAngleParameters(k, p[0], p[1], p[2], list); });
    }

    void read(const CustomTorsionForce &f)
    {
        rows(ITEMS, f.getNumTorsions(), 4, -1,
             [&](int k) { f.getTorsionParameters(k, p[0], p[1], p[2], p[3], list); });
    }

    void read(const CustomExternalForce &f)
    {
        rows(ITEMS, f.getNumParticles(), 1, -1,
             [&](int k) { f.getParticleParameters(k, p[0], list); });
    }

    template <class F> void read_compound(const F &f)
    {
        rows(ITEMS, f.getNumBonds(), 0, -1, [&](int k) {
            f.getBondParameters(k, members, list);
            found.shape.insert(found.shape.end(), members.begin(), members.end());
        });
        tables(f);
    }

    void read(const CustomCompoundBondForce &f)
    {
        read_compound(f);
    }

    void read(const CustomCentroidBondForce &f)
    {
        read_compound(f);
    }

    template <class F> void read_particles(const F &f)
    {
        rows(ITEMS, f.getNumParticles(), 0, -1, [&](int k) { f.getParticleParameters(k, list); });
        tables(f);
    }

    void read(const CustomNonbondedForce &f)
    {
        read_particles(f);
    }

    void read(const CustomGBForce &f)
    {
        read_particles(f);
    }

    /* A particle's type cannot change. */
    void read(const CustomManyParticleForce &f)
    {
        rows(ITEMS, f.getNumParticles(), 1, -1,
             [&](int k) { f.getParticleParameters(k, list, p[0]); });
        tables(f);
    }

    void read(const CustomHbondForce &f)
    {
        rows(ITEMS, f.getNumDonors(), 3, -1,
             [&](int k) { f.getDonorParameters(k, p[0], p[1], p[2], list); });
        rows(TES_ACCEPTORS, f.getNumAcceptors(), 3, -1,
             [&](int k) { f.getAcceptorParameters(k, p[0], p[1], p[2], list); });
        tables(f);
    }

    void read(const CustomCVForce &f)
    {
        tables(f);
    }

    /* Each particle's row has its reference position, and whether it is chosen. */
    template <class F> void read_fit(const F &f)
    {
        const std::vector<Vec3> &reference = f.getReferencePositions();
        std::vector<bool> is_chosen(reference.size(), f.getParticles().empty());
        for (const int particle : f.getParticles()) {
            const auto index = static_cast<size_t>(particle);
            if (index >= is_chosen.size() || is_chosen[index])
                throw OpenMMException(f.getName() + ": Illegal or duplicated particle index " +
                                      std::to_string(particle));
            is_chosen[index] = true;
        }
        rows(ITEMS, static_cast<int>(reference.size()), 0, 4, [&](int k) {
            const auto index = static_cast<size_t>(k);
            for (int axis = 0; axis < 3; axis++) v[axis] = reference[index][axis];
            v[3] = is_chosen[index];
        });
    }

    void read(const ATMForce &f)
    {
        rows(ITEMS, f.getNumParticles(), 0, 10, [&](int k) {
            const ATMForce::CoordinateTransformation *own = &f.getParticleTransformation(k);
            std::fill(v, v + 6, 0);
            std::fill(v + 6, v + 10, -1);
            if (const auto *by = dynamic_cast<const ATMForce::ParticleOffsetDisplacement *>(own)) {
                v[6] = by->getDestinationParticle1(), v[7] = by->getOriginParticle1();
                v[8] = by->getDestinationParticle0(), v[9] = by->getOriginParticle0();
                return;
            }
            const auto *fixed = dynamic_cast<const ATMForce::FixedDisplacement *>(own);
            if (!fixed) throw OpenMMException("ATMForce: Illegal transformation of a particle");
            for (int axis = 0; axis < 3; axis++) {
                v[axis] = fixed->getFixedDisplacement1()[axis];
                v[3 + axis] = fixed->getFixedDisplacement0()[axis];
            }
        });
    }

    void read(const RMSDForce &f)
    {
        read_fit(f);
    }

    void read(const OrientationRestraintForce &f)
    {
        read_fit(f);
        rows(TES_FORCE_CONSTANT, 1, 0, 1, [&](int) { v[0] = f.getK(); });
    }
};

void append(std::vector<char> &bytes, const void *data, size_t count)
{
    const char *first = static_cast<const char *>(data);
    bytes.insert(bytes.end(), first, first + count);
}

} // namespace

bool is_named(const std::type_info &type, const std::string &name)
{
    return type.name() == "N6OpenMM" + std::to_string(name.size()) + name + "E";
}

Parameters parameters_of(const Force &force)
{
    Reader reader;
    reader.read_any<NonbondedForce, HarmonicBondForce, HarmonicAngleForce, PeriodicTorsionForce,
                    RBTorsionForce, CMAPTorsionForce, GBSAOBCForce, GayBerneForce, CustomBondForce,
                    CustomAngleForce, CustomTorsionForce, CustomExternalForce,
                    CustomCompoundBondForce, CustomCentroidBondForce, CustomNonbondedForce,
                    CustomGBForce, CustomManyParticleForce, CustomHbondForce, CustomCVForce,
                    RMSDForce, ATMForce, OrientationRestraintForce>(force);
    if (is_named(typeid(force), "DrudeForce")) reader.read_drudes(force);
    return std::move(reader.found);
}

void check_same_shape(const Parameters &before, const Parameters &after)
{
    bool is_same = before.shape == after.shape && before.parts.size() == after.parts.size();
    for (const auto &[part, rows] : before.parts)
        is_same = is_same && rows.values.size() == after.parts.at(part).values.size();
    if (!is_same)
        throw OpenMMException("updateParametersInContext: the number of items, their particles, or "
                              "the size or range of a table has changed. Call reinitialize().");
}

bool read_few_particles(const NonbondedForce &force, const Parameters &before, int first, int last,
                        SparseRows &rows)
{
    const auto count_of = [&](int part) {
        return static_cast<int>(before.parts.at(part).values.size() / 3);
    };
    const int offsets = force.getNumParticleParameterOffsets() +
                        force.getNumExceptionParameterOffsets() + count_of(TES_PARTICLE_OFFSETS) +
                        count_of(TES_EXCEPTION_OFFSETS);
    if (offsets > 0 || force.getNumParticles() != count_of(ITEMS) ||
        force.getNumExceptions() != count_of(EXCEPTIONS) || last - first > count_of(ITEMS) / 8)
        return false;
    for (int k = first; k <= last; k++) {
        std::vector<double> &row = rows[k] = std::vector<double>(3);
        force.getParticleParameters(k, row[0], row[1], row[2]);
        if (std::equal(row.begin(), row.end(),
                       &before.parts.at(ITEMS).values[3 * static_cast<size_t>(k)]))
            rows.erase(k);
    }
    return true;
}

void overwrite(Parameters &parameters, const SparseRows &rows)
{
    for (const auto &[index, row] : rows)
        std::copy(row.begin(), row.end(),
                  &parameters.parts.at(ITEMS).values[static_cast<size_t>(index) * row.size()]);
}

void Updates::add(int force, int part, const SparseRows &rows)
{
    if (rows.empty()) return;
    tes_update update{};
    update.force = force;
    update.exceptions = part;
    update.count = static_cast<int64_t>(rows.size());
    update.width = static_cast<int32_t>(rows.begin()->second.size());
    append(bytes, &update, sizeof update);
    for (const auto &[index, row] : rows) append(bytes, &index, sizeof index);
    for (const auto &[index, row] : rows) append(bytes, row.data(), row.size() * sizeof(double));
    count++;
}

void Updates::add(int force, const Parameters &before, const Parameters &after)
{
    for (const auto &[part, rows] : after.parts) {
        const std::vector<double> &old = before.parts.at(part).values;
        SparseRows changed;
        for (size_t at = 0; at < old.size(); at += rows.width) {
            const double *row = &rows.values[at];
            // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): a NaN may stay as it is.
            if (std::memcmp(&old[at], row, rows.width * sizeof *row) != 0)
                changed.emplace_hint(changed.end(), at / rows.width,
                                     std::vector(row, row + rows.width));
        }
        add(force, part, changed);
    }
}

} // namespace tessera
