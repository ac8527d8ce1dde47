#include "causes/application.h"

#include "recording/ruby_files.h"

namespace perfgap::causes {
namespace {

bool is_packaged(const Program& program, Method method, const changes::Place* place) {
    const Program::MethodFacts& facts = program.facts(method);
    if (!is_ruby(facts.kind)) return place == nullptr || place->container.ends_with(".jar");
    return facts.frames.empty() ||
           recording::ruby_file_at(facts.frames.front()->file).gem != recording::of_ruby_program;
}

}  // namespace

Application::Application(const Program& program)
    : innermost(program.nodes()), is_own_(program.names.size()), is_first_(program.names.size()) {
    std::set<std::string_view> containers;
    for (const auto& [name, place] : program.code.places) {
        if (name.ends_with(".main") || program.code.methods.contains(name)) containers.insert(place.container);
    }
    for (size_t row = 1; row < is_own_.size(); ++row) {
        const auto method = static_cast<Method>(row);
        const changes::Place* place = program.place_of(program.names[method]);
        is_own_[row] =
            !is_packaged(program, method, place) || (place != nullptr && containers.contains(place->container));
    }
    for (size_t node = 1; node < innermost.size(); ++node) {
        const Method method = program.method[node];
        innermost[node] = has(method) ? method : innermost[program.caller(node)];
        if (program.owner[program.caller(node)] == Method::empty) is_first_[index_of(method)] = true;
    }
}

}  // namespace perfgap::causes
