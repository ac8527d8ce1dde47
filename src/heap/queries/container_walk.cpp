#include "heap/queries/container_walk.h"

#include <bit>

namespace perfgap::heap {

bool VisitedNodes::insert_among_few(ObjectId id) {
    const bool is_new = few_.insert(id).second;
    if (few_.size() > objects_ / 4096 + 4096) {
        many_.resize(objects_);
        for (const ObjectId known : few_) many_[known] = true;
    }
    return is_new;
}

Containers::Page Containers::Walk::run(ObjectId id) {
    add_container(id);
    return {std::move(entries_), is_full() ? std::nullopt : std::optional(position_)};
}

Containers::Survey Containers::Walk::survey(const Containers& containers, ObjectId id, size_t entries) {
    Walk walk(containers, {entries, 0});
    walk.next_bookmark_ = Survey::stride;
    walk.add_container(id);
    return {std::move(walk.bookmarks_), walk.position_, !walk.is_full()};
}

void Containers::Walk::leave_bookmark(uint64_t index, ObjectId node, std::span<const ObjectId> pending) {
    bookmarks_.push_back({position_, index, {pending.begin(), pending.end()}});
    bookmarks_.back().nodes.push_back(node);
    next_bookmark_ = position_ + std::max(Survey::stride, pending.size());
}

std::optional<Value> Containers::Walk::field(ObjectId node, const char* name) {
    if (node == none) return std::nullopt;
    const ClassId type = values_.graph().types[node];
    for (const KnownSlot& known : slots_) {
        if (known.name == name && known.type == type) return values_.field(node, known.slot);
    }
    constexpr size_t most_slots = 64;
    if (slots_.size() == most_slots) slots_.clear();
    slots_.push_back({type, name, values_.slot_of(type, name)});
    return values_.field(node, slots_.back().slot);
}

std::optional<Value> Containers::Walk::first_of(ObjectId node, std::initializer_list<const char*> names) {
    for (const char* name : names) {
        if (const auto value = field(node, name)) return value;
    }
    return std::nullopt;
}

// A hash table's nodes lie anywhere. For a batch of them, the cache misses overlap.
void Containers::Walk::prefetch_nodes(ObjectId table, uint64_t begin, uint64_t end) const {
    const Graph& graph = values_.graph();
    if (graph.class_of(table).element != Type::reference) return;
    const Graph::Elements elements = graph.elements(table);
    std::vector<uint64_t> addresses;
    addresses.reserve(end - begin);
    for (uint64_t i = begin; i < end; ++i) {
        if (const uint64_t address = values_.read(elements, Type::reference, i).bits) addresses.push_back(address);
    }
    std::vector<ObjectId> nodes;
    graph.by_address.find_all(addresses, nodes);
    std::erase(nodes, none);
    for (const ObjectId node : nodes) {
        __builtin_prefetch(&graph.types[node]);
        graph.prefetch_place_of_fields(node);
    }
    for (const ObjectId node : nodes) __builtin_prefetch(graph.fields(node));
}

std::optional<Value> Containers::Walk::without_weak_wrapper(const std::optional<Value>& value) const {
    const ObjectId id = values_.target(value);
    const bool is_wrapper =
        id != none && values_.graph().class_of(id).name.find("caffeine.cache.References$") != std::string::npos;
    return is_wrapper ? values_.field(id, "referent") : value;
}

ObjectId Containers::Walk::stand_in() const {
    const std::vector<Class>& classes = values_.graph().classes();
    const auto holder = std::ranges::find(classes, "java.util.ImmutableCollections", &Class::name);
    return holder == classes.end() ? none : values_.follow(values_.class_object(holder - classes.begin()), "EMPTY");
}

void Containers::Walk::add(std::optional<Value> key, std::optional<Value> value) {
    if (wrapping_.has_tuples) {
        key = values_.field(values_.target(value), "_1");
        value = values_.field(values_.target(value), "_2");
    }
    if (wrapping_.has_cache_nodes) {
        key = without_weak_wrapper(key);
        value = without_weak_wrapper(values_.field(values_.target(value), "value"));
    }
    if (wrapping_.keys_only) value = std::exchange(key, std::nullopt);
    if (value && !is_full() && position_++ >= window_.skip) entries_.push_back({key, *value});
}

// Of a map or, if it has no value, of a set.
void Containers::Walk::add_node(ObjectId node) {
    const auto key = first_of(node, {"key", "referent", "_key"});
    if (const auto value = first_of(node, {"value", "val", "_value"})) return add(key, value);
    // Guava's, where a value that is still being loaded has no referent.
    if (const auto reference = field(node, "valueReference"))
        return add(key, values_.field(values_.target(reference), "referent").value_or(Value{}));
    add(wrapping_.keys_only ? key : std::nullopt, key);
}

void Containers::Walk::add_container(ObjectId id) {
    constexpr int deepest_nesting = 64;
    const Wrapping outer = wrapping_;
    id = containers_.unwrap(id, wrapping_);
    if (++depth_ <= deepest_nesting && enter(id)) add_content(id);
    --depth_;
    wrapping_ = outer;
}

void Containers::Walk::add_content(ObjectId id) {
    using enum Form::Kind;
    const Reading& reading = containers_.reading_of(id);
    const auto data = values_.field(id, reading.data), extra = values_.field(id, reading.extra);
    const ObjectId start = values_.target(data);
    const uint64_t number = extra ? extra->bits : 0;
    switch (const Form::Kind kind = reading.form->kind) {
        case list:
        case ring:
        case deque:
            return add_run(id, start, number);
        case buckets:
            if (!add_in_linked_order(id)) add_buckets({start});
            return;
        case probed:
        case pairs:
            return add_probed(start, kind == pairs);
        case chain:
            return add_chain(start, reading);
        case tree:
            return add_tree(start);
        case segments:
            return add_segments(start);
        case node_list:
            for (uint64_t i = first_index(); i < containers_.length_of(start) && !is_full(); ++i) {
                pass(i);
                add_node(element_of(start, i));
            }
            return;
        case node_chain:
            for (ObjectId node = first_node(start); enter(node); node = follow(node, "later")) {
                pass(0, node);
                add_node(node);
            }
            return;
        case parallel:
            return add_parallel(id, start, values_.target(extra));
        case few:
            add({}, data);
            // A second element that is absent is null or a stand-in.
            if (const ObjectId second = values_.target(extra); second != none && second != stand_in()) add({}, extra);
            return;
        case numbered:
            return add_numbered(id);
        case one_entry:
            return add(data, extra);
        case cons:
            return add_cons(id);
        case branches:
        case packed:
        case packed_pairs:
            return add_packed(start, std::popcount(number), kind == packed_pairs);
        case fingers:
            return add_fingers(id);
        case focused:
            return add_focused(id, number, containers_.stated_size(id).value_or(0));
        default:
            return;
    }
}

void Containers::Walk::add_run(ObjectId id, ObjectId array, uint64_t first) {
    const uint64_t length = containers_.length_of(array);
    const uint64_t count = std::min(length, containers_.stated_size(id).value_or(0));
    const bool all_are_entries = !wrapping_.keys_only && !wrapping_.has_cache_nodes && !wrapping_.has_tuples;
    const uint64_t skipped = all_are_entries ? std::min(count, window_.skip - std::min(window_.skip, position_)) : 0;
    position_ += skipped;
    for (uint64_t i = skipped; i < count && !is_full(); ++i) add({}, values_.element(array, (first + i) % length));
}

void Containers::Walk::add_probed(ObjectId array, bool has_pairs) {
    const uint64_t length = containers_.length_of(array);
    for (uint64_t i = first_index(); i < length && !is_full(); i += has_pairs ? 2 : 1) {
        pass(i);
        const auto element = values_.element(array, i);
        if (!element || element->is_null()) continue;
        add(has_pairs ? element : std::nullopt, has_pairs ? values_.element(array, i + 1) : element);
    }
}

bool Containers::Walk::add_in_linked_order(ObjectId map) {
    const auto linked = [&](std::string_view name) {
        const Slot slot = values_.inherited_slot(values_.graph().types[map], "java.util.LinkedHashMap", name);
        return values_.target(values_.field(map, slot));
    };
    // Up to JDK 7 the entries are a ring around a header.
    const ObjectId header = linked("header");
    ObjectId node = header == none ? linked("head") : values_.follow(header, "after");
    if (node == none) return false;
    for (node = first_node(node); node != header && enter(node); node = follow(node, "after")) {
        pass(0, node);
        add_node(node);
    }
    return true;
}

// The last table comes first.
void Containers::Walk::add_buckets(std::vector<ObjectId> tables) {
    constexpr uint64_t batch = 128;
    if (resumes()) tables = start_->nodes;
    for (uint64_t i = first_index(); !tables.empty(); i = 0) {
        const ObjectId table = tables.back();
        tables.pop_back();
        const uint64_t length = enter(table) ? containers_.length_of(table) : 0;
        for (; i < length && !is_full(); ++i) {
            pass(i, table, tables);
            if (i % batch == 0 && i + batch <= length) prefetch_nodes(table, i, i + batch);
            ObjectId node = element_of(table, i);
            if (node == none) continue;
            // A ConcurrentHashMap that is growing has moved some buckets to its next table.
            if (const ObjectId next_table = follow(node, "nextTable"); next_table != none) {
                if (tables.empty() || tables.back() != next_table) tables.push_back(next_table);
                continue;
            }
            if (const auto first_in_tree = field(node, "first")) node = values_.target(first_in_tree);
            for (; enter(node); node = values_.target(first_of(node, {"next", "_next"}))) add_node(node);
        }
    }
}

void Containers::Walk::add_segments(ObjectId array) {
    std::vector<ObjectId> tables;
    for (uint64_t i = containers_.length_of(array); i > 0; --i) {
        const ObjectId table = follow(element_of(array, i - 1), "table");
        const ObjectId in_atomic_array = follow(table, "array");
        tables.push_back(in_atomic_array == none ? table : in_atomic_array);
    }
    add_buckets(std::move(tables));
}

void Containers::Walk::add_chain(ObjectId node, const Reading& reading) {
    const bool starts_at_header = reading.form->data == "header" || reading.form->data == "voidLink";
    if (starts_at_header && enter(node)) node = follow(node, "next");
    for (node = first_node(node); enter(node); node = follow(node, "next")) {
        pass(0, node);
        const auto item = starts_at_header ? first_of(node, {"element", "data"}) : field(node, "item");
        // In the queues, which keep no count, a node without an item is spent.
        if (item && (reading.count || !item->is_null())) add({}, item);
    }
}

void Containers::Walk::add_tree(ObjectId node) {
    std::vector<ObjectId> above;
    if (resumes()) above.assign(start_->nodes.begin(), start_->nodes.end() - 1);
    for (node = first_node(node); !is_full(); above.pop_back()) {
        pass(0, node, above);
        for (; enter(node); node = follow(node, "left")) above.push_back(node);
        if (above.empty()) return;
        add_node(above.back());
        node = follow(above.back(), "right");
    }
}

// The keys of a set have no values.
void Containers::Walk::add_parallel(ObjectId map, ObjectId keys, ObjectId values) {
    const ObjectId presence = values_.follow(map, "presenceArray");
    const uint64_t used = std::min(values_.field(map, "length").value_or(Value{}).bits, containers_.length_of(keys));
    for (uint64_t i = first_index(); i < used && !is_full(); ++i) {
        pass(i);
        if (values_.element(presence, i).value_or(Value{}).integer() >= 0)
            add(values_.element(keys, i), values_.element(values, i).value_or(Value{}));
    }
}

void Containers::Walk::add_numbered(ObjectId id) {
    const ClassId type = values_.graph().types[id];
    for (const char number : {'1', '2', '3', '4'}) {
        const auto read = [&](const std::string& name) {
            return values_.field(id, containers_.slot_in(type, values_.graph().classes()[type].name, name + number));
        };
        const auto key = read("key");
        add(key, key ? read("value") : read("elem"));
    }
}

void Containers::Walk::add_cons(ObjectId cell) {
    const Reading& reading = containers_.reading_of(cell);
    cell = first_node(cell);
    do {
        pass(0, cell);
        const auto first = values_.field(cell, reading.data), second = values_.field(cell, reading.extra);
        add(second ? first : std::nullopt, second ? second : first);
        cell = values_.target(first_of(cell, {"next", "tl", "$outer", "_init"}));
    } while (cell != none && &containers_.reading_of(cell) == &reading && enter(cell));
}

void Containers::Walk::add_packed(ObjectId array, uint64_t inline_entries, bool has_pairs) {
    const uint64_t width = has_pairs ? 2 : 1;
    for (uint64_t i = 0; i < inline_entries * width; i += width)
        add(has_pairs ? values_.element(array, i) : std::nullopt, values_.element(array, i + width - 1));
    for (uint64_t i = inline_entries * width; i < containers_.length_of(array) && !is_full(); ++i)
        add_container(element_of(array, i));
}

// Scala shares one array among all the places that have the same elements, so this may meet it again.
void Containers::Walk::add_nested(ObjectId array, int levels) {
    for (uint64_t i = 0; i < containers_.length_of(array) && !is_full(); ++i) {
        if (levels == 1) {
            add({}, values_.element(array, i));
        } else {
            add_nested(element_of(array, i), levels - 1);
        }
    }
}

void Containers::Walk::add_fingers(ObjectId vector) {
    constexpr int deepest = 6;
    const auto add_part = [&](const std::string& name, int levels) {
        add_nested(values_.follow(vector, name + std::to_string(levels)), levels);
    };
    for (int levels = 1; levels <= deepest; ++levels) add_part("prefix", levels);
    for (int levels = 2; levels <= deepest; ++levels) add_part("data", levels);
    for (int levels = deepest; levels >= 1; --levels) add_part("suffix", levels);
}

// The arrays on the way to the element in focus are fields, and may be newer than those that the top one leads to.
void Containers::Walk::add_focused(ObjectId vector, uint64_t first, uint64_t count) {
    constexpr int bits = 5;
    std::array<ObjectId, 7> displays{};
    for (size_t level = 0; level < displays.size(); ++level)
        displays[level] = values_.follow(vector, "display" + std::to_string(level));
    const auto focus = static_cast<uint32_t>(values_.field(vector, "focus").value_or(Value{}).bits);
    for (auto i = static_cast<uint32_t>(first); i - first < count && !is_full(); ++i) {
        int level = static_cast<int>(std::bit_width((i ^ focus) | 1U) - 1) / bits;
        ObjectId array = displays[level];
        for (; level > 0; --level) array = element_of(array, (i >> level * bits) % (1 << bits));
        if (array == none) return;
        add({}, values_.element(array, i % (1 << bits)));
    }
}

}  // namespace perfgap::heap
