#include "heap/queries/holders.h"

#include "heap/class_names.h"

namespace perfgap::heap {
namespace {

// Nobody wrote the fields of a lambda.
bool is_passed_over(const std::string& java_class) {
    return is_general_purpose(java_class) || java_class.find("$$Lambda") != std::string::npos;
}

bool is_passed_over_in_ruby(const std::vector<Class>& classes, ClassId type) {
    constexpr std::array collections{"Array", "Hash", "Set", "String", "Thread::Queue", "Concurrent::Map"};
    return classes[type].name.starts_with('<') ||
           std::ranges::any_of(collections, [&](const char* name) { return extends(classes, type, name); });
}

// The frame or, if that is the JDK's, the program's own that called it.
const std::string& own_frame(const Thread& thread, uint32_t frame) {
    const auto own = std::find_if_not(thread.frames.begin() + frame, thread.frames.end(), is_passed_over);
    return own == thread.frames.end() ? thread.frames[frame] : *own;
}

}  // namespace

std::string Holder::name() const {
    if (!field.empty()) return owner + "." + field;
    return kind == Kind::object || kind == Kind::local_variable ? owner : title();
}

std::string Holder::title() const {
    switch (kind) {
        case Kind::field:
        case Kind::object:
            return name();
        case Kind::static_field:
            return "static " + name();
        case Kind::runtime:
            return owner;
        case Kind::stopped_loaders:
            return "stopped class loaders";
        case Kind::thread_local_variable:
        case Kind::class_value: {
            const std::string_view what = kind_names[static_cast<size_t>(kind)];
            if (owner.empty()) return fmt::format("a {} that is no longer used", what);
            return field.empty() ? fmt::format("a {} of {}", what, owner) : fmt::format("{} {}", what, name());
        }
        case Kind::local_variable:
            return "a local variable in " + owner;
        case Kind::global_variable:
            return "a global variable";
        case Kind::cleanup:
            return "a finalizer or cleaner that has yet to run";
        case Kind::root:
            break;
    }
    return owner.empty() ? "no known root" : fmt::format("a GC root ({})", owner);
}

Holders::Holders(const Values& values, bool by_loader)
    : values_(values), graph_(values.graph()), by_loader_(by_loader), rules_(graph_.classes().size()) {
    for (ClassId type = 0; type < rules_.size(); ++type) {
        if (graph_.classes()[type].objects > 0) rules_[type] = rule_for(type);
    }
    add_roots();
}

Holders::Rule Holders::rule_for(ClassId type) const {
    const std::vector<Class>& classes = graph_.classes();
    const Class& own = classes[type];
    if (own.kind == ClassKind::array) return {};
    if (own.kind == ClassKind::class_object) return {Look::class_object};
    if (!graph_.description().has_values) {
        if (graph_.description().is_ruby() ? is_passed_over_in_ruby(classes, type) : is_passed_over(own.name))
            return {};
        if (own.name == "Ractor") return {Look::whole_object, {}, number({Holder::Kind::runtime, "Ruby's threads"})};
        return {.look = Look::whole_object, .whole = number(Holder::Kind::object, type)};
    }
    if (own.name == thread_local_entry_class || own.name == class_value_entry_class) return {Look::keyed_value};
    Rule rule;
    for (const InstanceField& field : values_.fields_of(type)) {
        if (field.slot.type != Type::reference || is_passed_over(classes[field.owner].name)) continue;
        // Without "super.", as the owner tells fields of one name apart.
        const std::string name = field.name.substr(field.name.rfind('.') + 1);
        rule.fields.emplace_back(field.slot, number(Holder::Kind::field, field.owner, name));
    }
    if (!rule.fields.empty()) rule.look = Look::fields;
    if (own.referent_strength >= State::finalizer) rule.look = Look::reference;
    if (extends(classes, type, "java.lang.Thread")) rule.look = Look::thread;
    if (extends(classes, type, "java.lang.ClassLoader")) rule.look = Look::loader;
    return rule;
}

void Holders::add_roots() {
    const Description& description = graph_.description();
    tsl::robin_map<ObjectId, const Root*, NumberHash> outermost;
    for (const Root& root : description.roots) {
        const ObjectId id = graph_.by_address.find(root.address);
        if (id == none || graph_.states[id] < root.strength) continue;
        const ObjectId referrer = graph_.referrers[id];
        if (referrer == none) {
            if (root.kind == "global_tbl") roots_[id] = number({Holder::Kind::global_variable});
            if (!roots_.contains(id)) roots_[id] = number({Holder::Kind::root, root.kind});
        } else if (root.thread != none && description.threads[root.thread].address == graph_.addresses[referrer] &&
                   root.frame < description.threads[root.thread].frames.size()) {
            const Root*& known = outermost[id];
            if (known == nullptr || root.frame > known->frame) known = &root;
        }
    }
    for (const auto& [id, root] : outermost)
        locals_[id] = number({Holder::Kind::local_variable, own_frame(description.threads[root->thread], root->frame)});
}

HolderId Holders::number(Holder::Kind kind, ClassId owner, std::string field) const {
    const Class& type = graph_.classes()[owner];
    return number({kind, type.name, std::move(field), by_loader_ ? type.loader : 0});
}

HolderId Holders::number(Holder holder) const {
    const std::lock_guard guard(lock_);
    const auto [known, is_new] = numbers_.try_emplace(holder, holders_.size());
    if (is_new) holders_.push_back(std::move(holder));
    return known->second;
}

const Holder& Holders::operator[](HolderId id) const {
    const std::lock_guard guard(lock_);
    return holders_[id];
}

std::vector<Holder> Holders::all() const {
    const std::lock_guard guard(lock_);
    return {holders_.begin(), holders_.end()};
}

HolderId Holders::of_root(ObjectId id) const {
    const auto known = roots_.find(id);
    return known == roots_.end() ? number({}) : known->second;
}

HolderId Holders::look_at(const Rule& rule, ObjectId from, ObjectId to) const {
    if (rule.look == Look::fields) [[likely]]
        return of_field(rule, from, to);
    if (rule.look == Look::class_object) return of_class(from, to);
    if (rule.look == Look::keyed_value) return of_keyed_value(from, to);
    if (rule.look == Look::whole_object) return rule.whole;
    if (rule.look == Look::reference && graph_.states[to] > graph_.states[from] && is_live(graph_.states[to]))
        return number({Holder::Kind::cleanup});
    const HolderId field = of_field(rule, from, to);
    if (field == none && rule.look == Look::loader) return of_loader(from, to);
    const auto local = field == none && rule.look == Look::thread ? locals_.find(to) : locals_.end();
    return local == locals_.end() ? field : local->second;
}

HolderId Holders::of_field(const Rule& rule, ObjectId from, ObjectId to) const {
    const char* fields = graph_.fields(from);
    if (fields == nullptr) return none;
    const uint64_t address = graph_.addresses[to];
    for (const auto& [slot, holder] : rule.fields) {
        if (values_.read(fields, slot).bits == address) return holder;
    }
    return none;
}

HolderId Holders::of_class(ObjectId from, ObjectId to) const {
    const ClassId described = values_.described_by(from);
    if (described == none) return none;
    const Class& type = graph_.classes()[described];
    const uint64_t address = graph_.addresses[to];
    for (const Field& field : type.statics) {
        if (field.type == Type::reference && field.value == address && graph_.description().has_values &&
            !field.name.starts_with('<'))
            return number(Holder::Kind::static_field, described, field.name);
    }
    // Whatever keeps a class keeps these too.
    const bool is_class = graph_.class_of(to).kind == ClassKind::class_object;
    if (address == type.loader || (is_class && !graph_.description().is_ruby())) return none;
    return number({Holder::Kind::runtime, values_.label(from), {}, by_loader_ ? type.loader : 0});
}

HolderId Holders::of_loader(ObjectId from, ObjectId to) const {
    // Whatever keeps a loader keeps its parent, and its own class with the loader of that.
    const bool is_own_class = graph_.addresses[to] == graph_.class_of(from).address;
    if (is_own_class || rules_[graph_.types[to]].look == Look::loader) return none;
    return number({Holder::Kind::runtime,
                   "class loader " + graph_.class_of(from).name,
                   {},
                   by_loader_ ? graph_.addresses[from] : 0});
}

// The value of a thread-local or a ClassValue goes by the field that refers to its key.
HolderId Holders::of_keyed_value(ObjectId entry, ObjectId to) const {
    if (values_.follow(entry, "value") != to) return none;
    const bool is_thread_local = graph_.class_of(entry).name == thread_local_entry_class;
    const auto kind = is_thread_local ? Holder::Kind::thread_local_variable : Holder::Kind::class_value;
    const ObjectId version = values_.follow(entry, "version");
    ObjectId key = values_.follow(version == none ? entry : version, "referent");
    if (!is_thread_local) key = values_.follow(key, "classValue");
    if (key == none || graph_.states[key] > State::soft) return number({kind});
    const ObjectId from = graph_.referrers[key];
    if (from != none) {
        const Reference reference = values_.reference(from, key);
        const ClassId described = values_.described_by(from);
        if (reference.kind == Reference::Kind::static_field) return number(kind, described, reference.name);
        for (const InstanceField& field : values_.fields_of(graph_.types[from])) {
            if (reference.kind == Reference::Kind::field && field.name == reference.name)
                return number(kind, field.owner, field.name);
        }
    }
    return number(kind, graph_.types[key]);
}

Holders::Step Holders::nearest(ObjectId id) const {
    for (; graph_.referrers[id] != none; id = graph_.referrers[id]) {
        if (const HolderId holder = of_reference(graph_.referrers[id], id); holder != none) return {holder, id};
    }
    return {of_root(id), id};
}

}  // namespace perfgap::heap
