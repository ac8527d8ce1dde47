#include "heap/queries/loaders.h"

namespace perfgap::heap {
namespace {

ObjectId follow_inherited(const Values& values, ObjectId id, std::string_view ancestor, std::string_view field) {
    return values.target(values.field(id, values.inherited_slot(values.graph().types[id], ancestor, field)));
}

bool is_stopped_loader(const Values& values, ObjectId loader) {
    const std::string state =
        values.preview(follow_inherited(values, loader, "org.apache.catalina.loader.WebappClassLoaderBase", "state"));
    const auto closed = values.field(follow_inherited(values, loader, "java.net.URLClassLoader", "ucp"), "closed");
    return state == "STOPPED" || state == "DESTROYED" || (closed && closed->bits != 0);
}

}  // namespace

std::map<uint64_t, Loader> find_loaders(const Values& values) {
    const Graph& graph = values.graph();
    std::map<uint64_t, Loader> loaders;
    for (ClassId type = 0; type < graph.classes().size(); ++type) {
        const uint64_t address = graph.classes()[type].loader;
        const ObjectId id = address == 0 ? none : graph.by_address.find(address);
        if (id == none || graph.states[id] == State::unreachable) continue;
        Loader& loader = loaders[address];
        if (loader.classes.empty()) loader = {id, {}, is_stopped_loader(values, id)};
        loader.classes.push_back(type);
    }
    return loaders;
}

std::string kind_of_loader(const Values& values, const Loader& loader) {
    constexpr uint64_t longest_name = 60;
    const std::string name =
        values.string(follow_inherited(values, loader.object, "java.lang.ClassLoader", "name"), longest_name);
    return values.graph().class_of(loader.object).name + (name.empty() ? "" : " \"" + name + '"') +
           (loader.is_stopped ? " (stopped)" : "");
}

}  // namespace perfgap::heap
