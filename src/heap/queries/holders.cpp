#include "heap/queries/holders.h"

namespace perfgap::heap {
namespace {

Holder known_ruby_holder(const Graph& graph, const RootPath& path) {
    for (size_t i = path.steps.size() - 1; i > 0; --i) {
        const ObjectId from = path.steps[i - 1].last;
        const std::string& name = graph.class_of(from).name;
        if (name != "Array" && name != "Hash" && name != "Set" && !name.starts_with('<'))
            return {Holder::Kind::object, from};
    }
    const Root* root = root_at(graph, path.steps.front().first);
    return {root != nullptr && root->kind == "global_tbl" ? Holder::Kind::global_variable : Holder::Kind::unknown};
}

}  // namespace

Holder known_holder(const Values& values, const RootPath& path) {
    const Graph& graph = values.graph();
    if (graph.description().is_ruby()) return known_ruby_holder(graph, path);
    for (size_t i = path.steps.size() - 1; i > 0; --i) {
        const ObjectId from = path.steps[i - 1].last;
        const ClassId described = values.described_by(from), id = described == none ? graph.types[from] : described;
        const Reference reference = values.reference(from, path.steps[i].first);
        if (reference.kind == Reference::Kind::static_field) return {Holder::Kind::static_field, from, id, reference};
        if (!reference.frame.empty()) return {Holder::Kind::stack, from, id, reference};
        const Class& type = graph.classes()[id];
        if (type.kind == ClassKind::array || (type.loader == 0 && described == none)) continue;
        return {reference.kind == Reference::Kind::field ? Holder::Kind::field : Holder::Kind::object, from, id,
                reference};
    }
    return {};
}

}  // namespace perfgap::heap
