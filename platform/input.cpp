#include "input.hpp"

#include <cxxabi.h>

#include <memory>
#include <sstream>

#include <openmm/CompoundIntegrator.h>
#include <openmm/CustomCVForce.h>
#include <openmm/CustomIntegrator.h>
#include <openmm/CustomVolumeForce.h>
#include <openmm/Force.h>
#include <openmm/LangevinMiddleIntegrator.h>
#include <openmm/NoseHooverIntegrator.h>
#include <openmm/State.h>
#include <openmm/System.h>
#include <openmm/VirtualSite.h>
#include <openmm/internal/ContextImpl.h>
#include <openmm/internal/CustomCPPForceImpl.h>
#include <openmm/serialization/XmlSerializer.h>
#ifdef TES_HAS_PYTHON_FORCE
#include <openmm/PythonForce.h>
#endif

#include "engine.hpp"

using namespace OpenMM;

namespace tessera
{
namespace
{

std::string class_name(const std::type_info &type)
{
    const std::unique_ptr<char, decltype(&std::free)> name(
        abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
    return name ? name.get() : type.name();
}

/* Without the XML declaration, so that it can go inside another element. */
template <class T> std::string xml_of(const T &object, const char *element)
{
    std::ostringstream stream;
    try {
        XmlSerializer::serialize<T>(&object, element, stream);
    } catch (const OpenMMException &) {
        refuse(class_name(typeid(object)) + " is not supported");
    }
    const std::string text = stream.str();
    return text.substr(text.find('\n') + 1);
}

template <class... Classes> VirtualSite *copy_of(const VirtualSite &site)
{
    VirtualSite *copy = nullptr;
    ((copy =
          typeid(site) == typeid(Classes) ? new Classes(static_cast<const Classes &>(site)) : copy),
     ...);
    if (!copy) refuse(class_name(typeid(site)) + " is not supported");
    return copy;
}

/* A whole System cannot be serialised if one of its forces cannot. */
std::string xml_with_forces(const System &system, const std::string &forces)
{
    System bare;
    Vec3 a, b, c;
    system.getDefaultPeriodicBoxVectors(a, b, c);
    bare.setDefaultPeriodicBoxVectors(a, b, c);
    for (int k = 0; k < system.getNumParticles(); k++) bare.addParticle(system.getParticleMass(k));
    for (int k = 0; k < system.getNumParticles(); k++)
        if (system.isVirtualSite(k))
            bare.setVirtualSite(
                k, copy_of<TwoParticleAverageSite, ThreeParticleAverageSite, OutOfPlaneSite,
                           LocalCoordinatesSite, SymmetrySite>(system.getVirtualSite(k)));
    for (int k = 0; k < system.getNumConstraints(); k++) {
        int first = 0, second = 0;
        double length = 0;
        system.getConstraintParameters(k, first, second, length);
        bare.addConstraint(first, second, length);
    }
    std::string text = xml_of(bare, "System");
    const std::string empty = "<Forces/>";
    return text.replace(text.rfind(empty), empty.size(), "<Forces>\n" + forces + "</Forces>");
}

/* The variables' values come later, through the kernel. OpenMM would fetch them from that of the
 * Context before, which reinitialize() has deleted. */
std::string program_xml(const CustomIntegrator &given)
{
    CustomIntegrator bare(given.getStepSize());
    bare.setConstraintTolerance(given.getConstraintTolerance());
    bare.setIntegrationForceGroups(given.getIntegrationForceGroups());
    bare.setRandomNumberSeed(given.getRandomNumberSeed());
    bare.setKineticEnergyExpression(given.getKineticEnergyExpression());
    for (int k = 0; k < given.getNumGlobalVariables(); k++)
        bare.addGlobalVariable(given.getGlobalVariableName(k), 0);
    for (int k = 0; k < given.getNumPerDofVariables(); k++)
        bare.addPerDofVariable(given.getPerDofVariableName(k), 0);
    for (int k = 0; k < given.getNumTabulatedFunctions(); k++)
        bare.addTabulatedFunction(given.getTabulatedFunctionName(k),
                                  given.getTabulatedFunction(k).Copy());
    for (int k = 0; k < given.getNumComputations(); k++) {
        auto type = CustomIntegrator::BlockEnd;
        std::string variable, expression;
        given.getComputationStep(k, type, variable, expression);
        switch (type) {
        case CustomIntegrator::ComputeGlobal: bare.addComputeGlobal(variable, expression); break;
        case CustomIntegrator::ComputePerDof: bare.addComputePerDof(variable, expression); break;
        case CustomIntegrator::ComputeSum: bare.addComputeSum(variable, expression); break;
        case CustomIntegrator::ConstrainPositions: bare.addConstrainPositions(); break;
        case CustomIntegrator::ConstrainVelocities: bare.addConstrainVelocities(); break;
        case CustomIntegrator::UpdateContextState: bare.addUpdateContextState(); break;
        case CustomIntegrator::IfBlockStart: bare.beginIfBlock(expression); break;
        case CustomIntegrator::WhileBlockStart: bare.beginWhileBlock(expression); break;
        case CustomIntegrator::BlockEnd: bare.endBlock(); break;
        }
    }
    return xml_of<Integrator>(bare, "Integrator");
}

/* Without a thermostat, a NoseHooverIntegrator takes the steps of LangevinMiddle without friction.
 */
std::string equivalent_xml(const Integrator &integrator)
{
    if (const auto *program = dynamic_cast<const CustomIntegrator *>(&integrator))
        return program_xml(*program);
    if (typeid(integrator) != typeid(NoseHooverIntegrator)) return xml_of(integrator, "Integrator");
    const auto &chains = static_cast<const NoseHooverIntegrator &>(integrator);
    if (chains.getNumThermostats() > 1 && !chains.hasSubsystemThermostats())
        refuse("a NoseHooverIntegrator has a thermostat for all particles, and another");
    if (chains.getNumThermostats() > 0) return xml_of(integrator, "Integrator");
    LangevinMiddleIntegrator plain(0, 0, integrator.getStepSize());
    plain.setConstraintTolerance(integrator.getConstraintTolerance());
    plain.setIntegrationForceGroups(integrator.getIntegrationForceGroups());
    return xml_of(plain, "Integrator");
}

/* Scripts that only evaluate energies often give a step of 0, which the library would refuse. */
std::string integrator_xml(const Integrator &integrator)
{
    std::string text = equivalent_xml(integrator);
    const std::string zero = " stepSize=\"0\"";
    const size_t at = text.find(zero);
    return at == std::string::npos
               ? text
               : text.replace(at, zero.size(),
                              " stepSize=\"" + std::to_string(STAND_IN_STEP_SIZE) + "\"");
}

void take_integrator(const Integrator &integrator, Input &input)
{
    const auto *compound = dynamic_cast<const CompoundIntegrator *>(&integrator);
    if (!compound) {
        input.integrator = integrator_xml(integrator);
        return;
    }
    input.current_member = static_cast<size_t>(compound->getCurrentIntegrator());
    input.integrator = R"(<Integrator type="CompoundIntegrator" version="1" currentIntegrator=")" +
                       std::to_string(input.current_member) + "\">\n";
    for (int k = 0; k < compound->getNumIntegrators(); k++)
        input.integrator += integrator_xml(compound->getIntegrator(k));
    input.integrator += "</Integrator>\n";
}

#ifdef TES_HAS_PYTHON_FORCE
HostForce python_force(ContextImpl &context, const PythonForce &force)
{
    std::vector<size_t> particles;
#ifdef TES_HAS_PYTHON_FORCE_PARTICLES
    for (const int particle : force.getParticles()) {
        if (particle < 0 || particle >= context.getSystem().getNumParticles())
            throw OpenMMException("PythonForce: Illegal particle index");
        particles.push_back(static_cast<size_t>(particle));
    }
#endif
    if (particles.empty())
        for (int k = 0; k < context.getSystem().getNumParticles(); k++)
            particles.push_back(static_cast<size_t>(k));
    const auto compute = [&context, particles, function = &force.getComputation(),
                          is_periodic = force.usesPeriodicBoundaryConditions()](
                             const Vectors &positions, Vectors &forces) {
        Vectors rows;
        rows.reserve(particles.size());
        for (const size_t particle : particles) rows.push_back(positions[particle]);
        State::StateBuilder builder(context.getTime(), context.getStepCount());
        builder.setPositions(rows);
        builder.setParameters(context.getParameters());
        Vec3 a, b, c;
        context.getPeriodicBoxVectors(a, b, c);
        if (is_periodic) builder.setPeriodicBoxVectors(a, b, c);
        double energy = 0;
        function->compute(builder.getState(), energy, rows.data(), true);
        for (size_t k = 0; k < rows.size(); k++) forces[particles[k]] += rows[k];
        return energy;
    };
    return {force.getForceGroup(), compute};
}
#endif

bool add_host_force(ContextImpl &context, ForceImpl &impl, Input &input)
{
    const Force &force = impl.getOwner();
#ifdef TES_HAS_PYTHON_FORCE
    if (const auto *python = dynamic_cast<const PythonForce *>(&force)) {
        input.host_forces.push_back(python_force(context, *python));
        return true;
    }
#endif
    if (dynamic_cast<const CustomVolumeForce *>(&force)) return false;
    auto *custom = dynamic_cast<CustomCPPForceImpl *>(&impl);
    if (custom)
        input.host_forces.push_back(
            {force.getForceGroup(), [&context, custom](const Vectors &positions, Vectors &forces) {
                 return custom->computeForce(context, positions, forces);
             }});
    return custom != nullptr;
}

/* Puts a force of the library's in place of the first one of this class. */
void replace_by_plugin(std::string &xml, const std::string &type, size_t plugin)
{
    const size_t inside = xml.find(" type=\"" + type + '"'), begin = xml.rfind('<', inside);
    size_t end = xml.find('>', inside);
    if (xml[end - 1] != '/') end = xml.find('>', xml.find("</Force>", end));
    xml.replace(begin, end + 1 - begin,
                R"(<Force type="PluginForce" version="0" plugin=")" + std::to_string(plugin) +
                    "\"/>");
}

/* OpenMM's XML loses whether a DrudeForce is periodic. */
// NOLINTNEXTLINE(misc-no-recursion): OpenMM has recursed as deep to serialise it.
void add_periodicity(const Force &force, std::string &xml)
{
    if (const auto *holder = dynamic_cast<const CustomCVForce *>(&force))
        for (int k = 0; k < holder->getNumCollectiveVariables(); k++)
            add_periodicity(holder->getCollectiveVariable(k), xml);
    if (!is_named(typeid(force), "DrudeForce")) return;
    const std::string type = R"( type="DrudeForce")";
    const size_t at = xml.find(type + " version=");
    if (at != std::string::npos)
        xml.insert(at + type.size(), force.usesPeriodicBoundaryConditions()
                                         ? R"( usesPeriodic="1")"
                                         : R"( usesPeriodic="0")");
}

// NOLINTNEXTLINE(misc-no-recursion): OpenMM has recursed as deep to serialise it.
void add_inner_host_forces(ContextImpl &context, const Force &force, int group, std::string &xml,
                           Input &input)
{
    if (const auto *holder = dynamic_cast<const CustomCVForce *>(&force))
        for (int k = 0; k < holder->getNumCollectiveVariables(); k++)
            add_inner_host_forces(context, holder->getCollectiveVariable(k), group, xml, input);
#ifdef TES_HAS_PYTHON_FORCE
    if (const auto *python = dynamic_cast<const PythonForce *>(&force)) {
        replace_by_plugin(xml, "PythonForce", input.host_forces.size());
        input.host_forces.push_back({group, python_force(context, *python).compute});
    }
#endif
}

// NOLINTNEXTLINE(misc-no-recursion): the library has refused deep nesting by now.
void add_inner_forces(size_t holder, Input &input)
{
    const auto *force = dynamic_cast<const CustomCVForce *>(input.forces[holder].owner);
    for (int k = 0; force && k < force->getNumCollectiveVariables(); k++) {
        input.forces[holder].cvs.push_back(input.forces.size());
        input.forces.push_back({&force->getCollectiveVariable(k), {}, {}});
        add_inner_forces(input.forces.size() - 1, input);
    }
}

void check(const Input &input)
{
    const tes_file files[] = {{"<System>", input.system.data(), input.system.size()},
                              {"<Integrator>", input.integrator.data(), input.integrator.size()}};
    tes_relay_call call = call_of(TES_RELAY_CHECK);
    call.files = files;
    call.shared = input.options.data();
    call.shared_bytes = input.options.size();
    tes_error err;
    if (relay(call, err) != TES_OK) refuse(err.message);
}

} // namespace

void refuse(const std::string &reason)
{
    throw OpenMMException("Tessera cannot run this Context: " + reason);
}

Input input_of(ContextImpl &context, const std::vector<std::string> &options)
{
    Input input;
    for (const std::string &option : options) input.options += option + '\0';
    take_integrator(context.getIntegrator(), input);
    std::string forces;
    for (ForceImpl *impl : context.getForceImpls()) {
        if (add_host_force(context, *impl, input)) continue;
        const Force &force = impl->getOwner();
        std::string xml = xml_of(force, "Force");
        add_periodicity(force, xml);
        add_inner_host_forces(context, force, force.getForceGroup(), xml, input);
        forces += xml;
        input.forces.push_back({&force, {}, {}});
    }
    input.system = xml_with_forces(context.getSystem(), forces);
    check(input);
    for (size_t k = 0, count = input.forces.size(); k < count; k++) add_inner_forces(k, input);
    for (Input::LibraryForce &force : input.forces) force.parameters = parameters_of(*force.owner);
    return input;
}

} // namespace tessera
