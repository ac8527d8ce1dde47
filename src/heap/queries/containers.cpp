#include "heap/queries/containers.h"

#include <bit>

#include "heap/class_names.h"
#include "heap/queries/container_walk.h"

namespace perfgap::heap {

using ContainerKind = Containers::Form::Kind;

Containers::Containers(const Values& values) : values_(values), readings_(values.graph().classes().size()) {
    const std::vector<Class>& classes = values.graph().classes();
    if (!values.graph().description().has_values) return;
    for (ClassId id = 0; id < classes.size(); ++id) {
        if (classes[id].objects == 0) continue;
        for (ClassId above = id; above != none && !is_container(id); above = classes[above].super)
            readings_[id] = reading_as(id, classes[above].name);
    }
}

// Scala puts the name of its class before that of a private field which another class uses.
Slot Containers::slot_in(ClassId type, std::string ancestor, std::string_view field) const {
    const Slot slot = values_.inherited_slot(type, ancestor, field);
    if (slot || ancestor.find("scala.") == std::string::npos) return slot;
    std::ranges::replace(ancestor, '.', '$');
    return values_.slot_of(type, ancestor.append("$$").append(field));
}

Containers::Reading Containers::reading_as(ClassId type, const std::string& ancestor) const {
    for (const auto& [package, forms] : container_forms::families) {
        const size_t start = ancestor.find(package);
        if (start == std::string::npos) continue;
        for (const Form& form : forms) {
            if (form.name != std::string_view(ancestor).substr(start + package.size())) continue;
            const auto slot = [&](std::string_view name) { return slot_in(type, ancestor, name); };
            const Reading reading{&form, slot(form.data), slot(form.count), slot(form.extra)};
            if ((form.data.empty() || reading.data) &&
                (form.count.empty() || (reading.count && reading.count.type != Type::reference)))
                return reading;
        }
    }
    return {};
}

// Each cell of a list is a list too, and to read them all as such would take quadratic time.
bool Containers::is_rest_of_list(ObjectId id) const {
    if (id == none || reading_of(id).form == nullptr || reading_of(id).form->kind != ContainerKind::cons) return false;
    const ObjectId before = values_.graph().referrers[id];
    return before != none && &reading_of(before) == &reading_of(id) && data_of(before) != id &&
           values_.target(values_.field(before, reading_of(id).extra)) != id;
}

uint64_t Containers::length_of(ObjectId array) const {
    if (array == none || values_.graph().class_of(array).kind != ClassKind::array) return 0;
    const Graph::Elements elements = values_.graph().elements(array);
    return elements.data == nullptr ? 0 : elements.length;
}

// The collection that holds the elements, or `none`.
ObjectId Containers::unwrap(ObjectId id, Wrapping& wrapping) const {
    constexpr int deepest_wrapping = 1000;
    for (int depth = 0; depth < deepest_wrapping && id != none && reading_of(id).form != nullptr; ++depth) {
        const ContainerKind kind = reading_of(id).form->kind;
        if (kind < ContainerKind::owner) return id;
        wrapping.keys_only |= kind == ContainerKind::key_owner || kind == ContainerKind::key_view;
        wrapping.has_cache_nodes |= kind == ContainerKind::cache_view;
        wrapping.has_tuples |= kind == ContainerKind::tuple_view;
        id = data_of(id);
    }
    return none;
}

std::optional<uint64_t> Containers::stated_size(ObjectId id) const {
    const Reading& reading = reading_of(id);
    const auto count = values_.field(id, reading.count), extra = values_.field(id, reading.extra);
    if (reading.form->kind == ContainerKind::segments) {
        int64_t sum = 0;
        for (uint64_t i = 0; i < length_of(data_of(id)); ++i)
            sum += values_.field(values_.target(values_.element(data_of(id), i)), "count").value_or(Value{}).integer();
        return std::max<int64_t>(sum, 0);
    }
    if (!count) return reading.form->kind == ContainerKind::list ? std::optional(length_of(data_of(id))) : std::nullopt;
    uint64_t size = count->integer();
    if ((reading.form->kind == ContainerKind::deque || reading.form->kind == ContainerKind::focused) && extra) {
        size -= extra->integer();
        if (static_cast<int64_t>(size) < 0) size += length_of(data_of(id));
    } else if (reading.form->kind == ContainerKind::buckets) {
        // Threads that met at the count keep their shares of it in cells, about one for each CPU.
        constexpr uint64_t most_cells = 1 << 12;
        const ObjectId cells = values_.target(extra);
        for (uint64_t i = 0; i < std::min(length_of(cells), most_cells); ++i)
            size += values_.field(values_.target(values_.element(cells, i)), "value").value_or(Value{}).integer();
    }
    return std::max<int64_t>(static_cast<int64_t>(size), 0);
}

std::optional<uint64_t> Containers::size(ObjectId id) const {
    Wrapping wrapping;
    id = is_rest_of_list(id) ? none : unwrap(id, wrapping);
    if (id == none) return std::nullopt;
    const auto stated = stated_size(id);
    if (stated) return stated;
    const uint64_t counted = Walk::survey(*this, id, Survey::stride).entries;
    return counted < Survey::stride ? counted : survey(id, SIZE_MAX)->entries;
}

std::optional<uint64_t> Containers::count_nodes(ObjectId id) const {
    const Graph& graph = values_.graph();
    const auto is_a = [&](std::string_view name) { return extends(graph.classes(), graph.types[id], name); };
    // A linked map may have a node that is no entry, and Properties may keep its entries elsewhere.
    if (!(is_a("java.util.HashMap") || is_a("java.util.Hashtable")) || is_a("java.util.LinkedHashMap") ||
        is_a("java.util.Properties"))
        return std::nullopt;
    const auto is_node_or_table = [&](const std::string& name) {
        return name.starts_with("java.util.Hash") && (name.ends_with("Entry") || name.ends_with("Node") ||
                                                      name.ends_with("Entry[]") || name.ends_with("Node[]"));
    };
    VisitedNodes seen(graph.size());
    uint64_t nodes = 0;
    for (std::vector<ObjectId> open{id}; !open.empty();) {
        const ObjectId holder = open.back();
        open.pop_back();
        for (const ObjectId target : graph.links.from(holder)) {
            if (target == none || !is_node_or_table(graph.class_of(target).name) || !seen.insert(target)) continue;
            nodes += graph.class_of(target).kind == ClassKind::array ? 0 : 1;
            open.push_back(target);
        }
    }
    return nodes;
}

std::vector<Containers::Entry> Containers::entries(ObjectId id, size_t limit) const {
    return page(id, {.limit = limit}).entries;
}

Containers::Page Containers::page(ObjectId id, Window window) const {
    if (is_rest_of_list(id)) return {.total = 0};
    if (window.skip < Survey::stride) return Walk(*this, window).run(id);
    const auto known = survey(id, window.end());
    // A walk that starts at a bookmark has not seen the earlier nodes, and could go round a cycle.
    window.limit = std::min(window.limit, known->entries - std::min(known->entries, window.skip));
    const auto after = std::ranges::upper_bound(known->bookmarks, window.skip, {}, &Survey::Bookmark::position);
    return {Walk(*this, window, after == known->bookmarks.begin() ? nullptr : &after[-1]).run(id).entries,
            known->is_whole ? std::optional(known->entries) : std::nullopt};
}

std::optional<Containers::Storage> Containers::storage(ObjectId id) const {
    using enum Form::Kind;
    if (reading_of(id).form == nullptr) return std::nullopt;
    Storage found;
    if (const Form::Kind outer = reading_of(id).form->kind; outer == owner || outer == key_owner) {
        id = found.inner = data_of(id);
        if (id == none || reading_of(id).form == nullptr) return std::nullopt;
    }
    const auto stated = reading_of(id).form->kind < segments ? stated_size(id) : std::nullopt;
    if (!stated) return std::nullopt;
    found.size = found.needed = *stated;
    const Form::Kind kind = reading_of(id).form->kind;
    if (kind == chain || kind == tree) return found;
    found.capacity = length_of(found.array = data_of(id));
    if (found.size >= found.capacity) return found;
    // Hash tables are powers of two and at most three quarters full; probed ones at most half.
    if (kind == buckets) found.needed = std::bit_ceil((found.size * 4 + 2) / 3);
    if (kind == probed || kind == pairs) found.needed = found.size * (kind == pairs ? 4 : 2);
    return found;
}

}  // namespace perfgap::heap
