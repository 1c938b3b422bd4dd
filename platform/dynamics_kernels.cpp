/* Integrators, thermostats and barostats. The library runs them all within its steps. */
#include <regex>

#include <openmm/MonteCarloAnisotropicBarostat.h>
#include <openmm/MonteCarloFlexibleBarostat.h>
#include <openmm/MonteCarloMembraneBarostat.h>
#include <openmm/internal/ContextImpl.h>
#include <openmm/internal/MonteCarloAnisotropicBarostatImpl.h>
#include <openmm/internal/MonteCarloBarostatImpl.h>
#include <openmm/internal/MonteCarloFlexibleBarostatImpl.h>
#include <openmm/internal/MonteCarloMembraneBarostatImpl.h>
#include <openmm/kernels.h>

#include "kernels.hpp"

using namespace OpenMM;

namespace tessera
{
namespace
{

template <class I> void read_thermostat(const I &integrator, Settings &settings)
{
    settings[TES_SETTING_TEMPERATURE] = integrator.getTemperature();
    settings[TES_SETTING_FRICTION] = integrator.getFriction();
}

void read_thermostat(const VerletIntegrator &, Settings &)
{
}

void read_thermostat(const NoseHooverIntegrator &integrator, Settings &settings)
{
    if (integrator.getNumThermostats() == 0) return;
    settings[TES_SETTING_TEMPERATURE] = integrator.getTemperature();
    settings[TES_SETTING_FRICTION] = integrator.getCollisionFrequency();
}

void read_thermostat(const CustomIntegrator &, Settings &)
{
}

template <class Interface, class I> struct Member : Kernel<Interface> {
    using Kernel<Interface>::Kernel;
    /* An Integrator may be deleted before its Context. */
    ~Member() override
    {
        if (index < this->engine.members.size()) this->engine.members[index].read = nullptr;
        this->engine.read_baths = nullptr;
    }
    void initialize(const System &, const I &integrator) override
    {
        const auto read = [&integrator](Settings &settings) {
            settings[TES_SETTING_STEP_SIZE] = integrator.getStepSize();
            settings[TES_SETTING_CONSTRAINT_TOLERANCE] = integrator.getConstraintTolerance();
            settings[TES_SETTING_FORCE_GROUPS] =
                static_cast<uint32_t>(integrator.getIntegrationForceGroups());
            read_thermostat(integrator, settings);
        };
        const Integrator *any = &integrator;
        index = this->engine.add_member(read, dynamic_cast<const CustomIntegrator *>(any));
    }

  protected:
    size_t index = SIZE_MAX;

    Engine &selected()
    {
        this->engine.member = index;
        return this->engine;
    }
};

template <class Interface, class I> struct Stepper : Member<Interface, I> {
    using Member<Interface, I>::Member;
    void execute(ContextImpl &, const I &) override
    {
        this->selected().step();
    }
    double computeKineticEnergy(ContextImpl &, const I &) override
    {
        return this->selected().kinetic_energy();
    }
};

struct Program : Member<IntegrateCustomStepKernel, CustomIntegrator> {
    using Member::Member;
    void initialize(const System &system, const CustomIntegrator &integrator) override
    {
        static const std::regex FORCES(R"(\b(f|energy)\d*\b)");
        Member::initialize(system, integrator);
        for (int k = 0; k < integrator.getNumComputations(); k++) {
            auto type = CustomIntegrator::BlockEnd;
            std::string variable, expression;
            integrator.getComputationStep(k, type, variable, expression);
            reads_forces = reads_forces || std::regex_search(expression, FORCES);
            if (type == CustomIntegrator::ComputeGlobal || type == CustomIntegrator::ComputeSum)
                foreign_targets.insert(variable);
        }
        for (int k = 0; k < integrator.getNumGlobalVariables(); k++)
            foreign_targets.erase(integrator.getGlobalVariableName(k));
    }
    /* OpenMM reads parameters and the step size without asking, so such steps cannot be put off. */
    void execute(ContextImpl &, CustomIntegrator &integrator, bool &) override
    {
        selected().step(reads_forces);
        if (!foreign_targets.empty()) engine.follow_program(integrator, foreign_targets);
    }
    double computeKineticEnergy(ContextImpl &, CustomIntegrator &, bool &) override
    {
        return selected().kinetic_energy();
    }
    void getGlobalVariables(ContextImpl &, std::vector<double> &values) const override
    {
        values = engine.global_variables(index);
    }
    void setGlobalVariables(ContextImpl &, const std::vector<double> &values) override
    {
        engine.set_global_variables(index, values);
    }
    void getPerDofVariable(ContextImpl &, int variable, Vectors &values) const override
    {
        values = engine.per_dof_variable(index, variable);
    }
    void setPerDofVariable(ContextImpl &, int variable, const Vectors &values) override
    {
        engine.set_per_dof_variable(index, variable, values);
    }

  private:
    bool reads_forces = false;
    std::set<std::string> foreign_targets; /**< The Context's parameters that it sets, and dt. */
};

/* The Engine's checkpoint holds a chain for the whole System, and this kernel's those of baths. */
struct NoseHoover : Stepper<IntegrateNoseHooverStepKernel, NoseHooverIntegrator> {
    using Stepper::Stepper;
    using Pair = std::pair<double, double>;
    using Chains = std::vector<std::vector<double>>;

    void initialize(const System &system, const NoseHooverIntegrator &integrator) override
    {
        Stepper::initialize(system, integrator);
        for (int k = 0; k < integrator.getNumThermostats(); k++)
            beads.push_back(static_cast<size_t>(integrator.getThermostat(k).getChainLength()));
        has_baths = !beads.empty() && (integrator.hasSubsystemThermostats() ||
                                       is_named(typeid(integrator), "DrudeNoseHooverIntegrator"));
        if (!has_baths) return;
        engine.read_baths = [&integrator](Baths &baths) {
            baths.wall = integrator.getMaximumPairDistance();
            baths.each.clear();
            for (int k = 0; k < integrator.getNumThermostats(); k++) {
                const NoseHooverChain &own = integrator.getThermostat(k);
                baths.each.emplace_back(own.getTemperature(), own.getCollisionFrequency());
                baths.each.emplace_back(own.getRelativeTemperature(),
                                        own.getRelativeCollisionFrequency());
            }
        };
    }
    double computeHeatBathEnergy(ContextImpl &, const NoseHooverChain &own) override
    {
        const std::vector<Chain> all = chains();
        const size_t first = 2 * static_cast<size_t>(own.getChainID());
        double sum = 0;
        if (first < all.size())
            sum += energy_of(all[first], own.getNumDegreesOfFreedom(), own.getTemperature(),
                             own.getCollisionFrequency());
        if (first + 1 < all.size())
            sum += energy_of(all[first + 1],
                             3 * static_cast<double>(own.getThermostatedPairs().size()),
                             own.getRelativeTemperature(), own.getRelativeCollisionFrequency());
        return sum;
    }
    double computeKineticEnergy(ContextImpl &context, const NoseHooverIntegrator &) override
    {
        if (!has_baths) return selected().kinetic_energy();
        double sum = 0;
        int particle = 0;
        for (const Vec3 &velocity : engine.velocities())
            sum += context.getSystem().getParticleMass(particle++) * velocity.dot(velocity) / 2;
        return sum;
    }
    Pair computeMaskedKineticEnergy(ContextImpl &context, const NoseHooverChain &own, bool) override
    {
        if (!has_baths) return {selected().kinetic_energy(), 0};
        const Vectors &all = engine.velocities();
        const auto mass = [&](int particle) {
            return context.getSystem().getParticleMass(particle);
        };
        const auto velocity = [&](int particle) { return all.at(static_cast<size_t>(particle)); };
        Pair sums;
        for (const int particle : own.getThermostatedAtoms())
            sums.first += mass(particle) * velocity(particle).dot(velocity(particle)) / 2;
        for (const auto &[first, second] : own.getThermostatedPairs()) {
            const double total = mass(first) + mass(second),
                         share = mass(second) > 0 ? mass(first) / total : 0;
            const Vec3 relative = velocity(first) - velocity(second),
                       centre = velocity(second) + relative * share;
            sums.first += total * centre.dot(centre) / 2;
            sums.second += mass(first) * (1 - share) * relative.dot(relative) / 2;
        }
        return sums;
    }
    void getChainStates(ContextImpl &, Chains &positions, Chains &velocities) const override
    {
        positions = velocities = {};
        for (const Chain &chain : chains()) {
            positions.push_back(chain.positions);
            velocities.push_back(chain.velocities);
        }
    }
    /* OpenMM's own platforms give no chain before their first step, and may add an empty one. */
    void setChainStates(ContextImpl &, const Chains &positions, const Chains &velocities) override
    {
        if (beads.empty()) return;
        std::vector<Chain> given(2 * beads.size());
        for (size_t k = 0; k < std::min(positions.size(), velocities.size()); k++) {
            if (positions[k].empty() || (k > 0 && !has_baths)) continue;
            if (k >= given.size() || positions[k].size() != beads[k / 2] ||
                velocities[k].size() != beads[k / 2])
                throw OpenMMException(
                    "The State's Nose-Hoover chain is not of the Integrator's length");
            given[k] = {positions[k], velocities[k]};
        }
        if (has_baths) return engine.set_bath_chains(given);
        given[0].positions.resize(beads[0]);
        given[0].velocities.resize(beads[0]);
        engine.set_chain(given[0]);
    }
    void createCheckpoint(ContextImpl &, std::ostream &stream) const override
    {
        if (has_baths) engine.save_bath_chains(stream);
    }
    void loadCheckpoint(ContextImpl &, std::istream &stream) override
    {
        if (has_baths) engine.restore_bath_chains(stream);
    }
    /* Only the steps of OpenMM's own platforms call these two. */
    Pair propagateChain(ContextImpl &, const NoseHooverChain &, Pair, double) override
    {
        throw OpenMMException("Tessera advances a Nose-Hoover chain only within a step");
    }
    void scaleVelocities(ContextImpl &, const NoseHooverChain &, Pair) override
    {
        throw OpenMMException("Tessera applies a Nose-Hoover chain only within a step");
    }

  private:
    std::vector<size_t> beads; /**< By thermostat. */
    bool has_baths = false;

    std::vector<Chain> chains() const
    {
        if (has_baths) return engine.bath_chains();
        return beads.empty() ? std::vector<Chain>() : std::vector{engine.chain(beads[0])};
    }

    static double energy_of(const Chain &chain, double freedom, double temperature, double rate)
    {
        static const double BOLTZMANN = 0.00831446261815324;
        double sum = 0;
        for (size_t k = 0; k < chain.positions.size(); k++) {
            const double speed = chain.velocities[k] / rate;
            sum += (k == 0 ? freedom : 1) * (speed * speed / 2 + chain.positions[k]);
        }
        return BOLTZMANN * temperature * sum;
    }
};

template <class Interface, class F> struct WithinSteps : Kernel<Interface> {
    using Kernel<Interface>::Kernel;
    void initialize(const System &, const F &) override
    {
    }
    void execute(ContextImpl &) override
    {
    }
};

/* This serves only computeCurrentPressure(), in which OpenMM strains the box and takes the
 * differences of the energy. */
struct Strain : Kernel<ApplyMonteCarloBarostatKernel> {
    using Kernel::Kernel;
    void initialize(const System &, const Force &, int tensor_components, bool rigid) override
    {
        components = static_cast<size_t>(tensor_components);
        are_molecules_rigid = rigid;
    }
    void saveCoordinates(ContextImpl &) override
    {
        saved = engine.positions();
    }
#ifdef TES_HAS_SHEAR
    void scaleCoordinates(ContextImpl &context, double x, double y, double z, double xy, double xz,
                          double yz) override
    {
        deform(context, {Vec3(x, xy, xz), Vec3(0, y, yz), Vec3(0, 0, z)});
    }
#else
    void scaleCoordinates(ContextImpl &context, double x, double y, double z) override
    {
        deform(context, {Vec3(x, 0, 0), Vec3(0, y, 0), Vec3(0, 0, z)});
    }
#endif
    void restoreCoordinates(ContextImpl &) override
    {
        engine.set_positions(saved);
    }
    void computeKineticEnergy(ContextImpl &context, std::vector<double> &found) override
    {
        static const int FIRST[] = {0, 1, 2, 0, 0, 1}, SECOND[] = {0, 1, 2, 1, 2, 2};
        const Vectors &velocities = engine.velocities();
        found.assign(6, 0);
        for (const std::vector<int> &body : bodies(context)) {
            Vec3 momentum;
            double mass = 0;
            for (const int particle : body) {
                const double own = context.getSystem().getParticleMass(particle);
                momentum += velocities[static_cast<size_t>(particle)] * own;
                mass += own;
            }
            for (size_t k = 0; k < 6 && mass > 0; k++)
                found[k] += momentum[FIRST[k]] * momentum[SECOND[k]] / (2 * mass);
        }
        if (components == 1) found[0] += found[1] + found[2];
        found.resize(components);
    }

  private:
    size_t components = 1;
    bool are_molecules_rigid = true;
    Vectors saved;
    std::vector<std::vector<int>> single_particles;

    const std::vector<std::vector<int>> &bodies(ContextImpl &context)
    {
        if (are_molecules_rigid) return context.getMolecules();
        while (static_cast<int>(single_particles.size()) < context.getSystem().getNumParticles())
            single_particles.push_back({static_cast<int>(single_particles.size())});
        return single_particles;
    }

    void deform(ContextImpl &context, const Box &rows)
    {
        Vectors positions = engine.positions();
        for (const std::vector<int> &body : bodies(context)) {
            Vec3 centre;
            for (const int particle : body) centre += positions[static_cast<size_t>(particle)];
            centre /= static_cast<double>(body.size());
            const Vec3 moved(rows[0].dot(centre), rows[1].dot(centre), rows[2].dot(centre));
            for (const int particle : body)
                positions[static_cast<size_t>(particle)] += moved - centre;
        }
        engine.set_positions(positions);
    }
};

/* A subclass, since computeCurrentPressure() casts to OpenMM's class. */
template <class Impl> struct IdleBarostat : Impl {
    using ForceImpl::updateContextState;
    using Impl::Impl;
    void updateContextState(ContextImpl &context, bool &) override
    {
        Engine::of(context).settings[TES_SETTING_BAROSTAT_FREQUENCY] =
            this->getOwner().getFrequency();
    }
};

template <class Impl> void take_over(ForceImpl *&impl, Engine &engine)
{
    const auto *barostat = dynamic_cast<Impl *>(impl);
    if (!barostat) return;
    engine.settings[TES_SETTING_BAROSTAT_FREQUENCY] = barostat->getOwner().getFrequency();
    impl = new IdleBarostat<Impl>(barostat->getOwner());
    delete barostat;
}

} // namespace

void add_dynamics_kernels(Platform &platform)
{
    add_kernels<Stepper<IntegrateVerletStepKernel, VerletIntegrator>,
                Stepper<IntegrateLangevinMiddleStepKernel, LangevinMiddleIntegrator>,
                Stepper<IntegrateBrownianStepKernel, BrownianIntegrator>, NoseHoover, Program,
                WithinSteps<ApplyAndersenThermostatKernel, AndersenThermostat>,
                WithinSteps<RemoveCMMotionKernel, CMMotionRemover>, Strain>(platform);
}

void take_over_barostats(ContextImpl &context, Engine &engine)
{
    for (ForceImpl *&impl : context.getForceImpls()) {
        take_over<MonteCarloBarostatImpl>(impl, engine);
        take_over<MonteCarloAnisotropicBarostatImpl>(impl, engine);
        take_over<MonteCarloMembraneBarostatImpl>(impl, engine);
        take_over<MonteCarloFlexibleBarostatImpl>(impl, engine);
    }
}

} // namespace tessera
