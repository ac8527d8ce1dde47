#include "jvm_agent/identity.h"

#include <dlfcn.h>

#include "jvm_agent/jvmti_buffer.h"

namespace perfgap::jvm {
namespace {

// The launcher joins the main class or jar and the arguments with spaces. A jar's path may hold spaces of its own, but
// it is also the class path.
std::string program_name(const std::string& command, const std::string& class_path) {
    const bool is_jar = class_path.ends_with(".jar") && (command + ' ').starts_with(class_path + ' ');
    const std::string program = is_jar ? class_path : command.substr(0, command.find(' '));
    return program.substr(program.rfind('/') + 1);
}

}  // namespace

std::string system_property(jvmtiEnv& jvmti, const char* name) {
    JvmtiBuffer<char> value(jvmti);
    return jvmti.GetSystemProperty(name, value.out()) == JVMTI_ERROR_NONE && value.get() != nullptr ? value.get() : "";
}

std::vector<std::string> paths_in_property(jvmtiEnv& jvmti, const char* name) {
    const std::string list = system_property(jvmti, name);
    std::vector<std::string> paths;
    for (size_t begin = 0; begin < list.size(); begin += paths.back().size() + 1)
        paths.push_back(list.substr(begin, list.find(':', begin) - begin));
    return paths;
}

Identity read_identity(jvmtiEnv& jvmti, void* library, const VmStructs& structs) {
    const auto count_processors = reinterpret_cast<jint (*)()>(dlsym(library, "JVM_ActiveProcessorCount"));
    Flags flags = read_flags(structs);
    return {
        .program = program_name(system_property(jvmti, "sun.java.command"), system_property(jvmti, "java.class.path")),
        .runtime = system_property(jvmti, "java.vm.name"),
        .version = system_property(jvmti, "java.vm.version"),
        .collector = std::string(collector_name(flags)),
        .processors = count_processors != nullptr ? count_processors() : 0,
        .flags = std::move(flags)};
}

void write_identity(const Identity& identity, recording::Writer& writer) {
    namespace property = recording::property;
    writer.property(property::name, identity.program);
    writer.property(property::runtime, identity.runtime);
    writer.property(property::version, identity.version);
    writer.property(property::collector, identity.collector);
    writer.property(property::processors, std::to_string(identity.processors));
    for (const auto& [name, value] : identity.flags) writer.flag(name, value);
}

}  // namespace perfgap::jvm
