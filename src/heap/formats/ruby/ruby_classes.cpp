#include "heap/formats/ruby/ruby_classes.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "heap/class_names.h"

namespace perfgap::heap::ruby {
namespace {

// What stands as `class` is the module for an ICLASS, anything at all for an IMEMO, and a metaclass for a class.
// The tracer of allocations is a plain Object, which would hide it.
bool goes_by_kind(const Record& record) {
    return record.class_address == 0 || record.type == "IMEMO" || record.type == "ICLASS" || record.type == "CLASS" ||
           record.detail.starts_with("ObjectTracing/");
}

std::string name_of_kind(const Kind& kind) {
    if (kind.first == "CLASS") return "Class";
    return fmt::format("<{}{}{}>", kind.first, kind.second.empty() ? "" : " ", kind.second);
}

// The best name for an object whose class is not in the dump.
std::string name_without_class(uint64_t class_address, const Kind& kind) {
    static const std::map<std::string_view, std::string_view> core_classes{
        {"STRING", "String"}, {"ARRAY", "Array"},       {"HASH", "Hash"},       {"SYMBOL", "Symbol"},
        {"FLOAT", "Float"},   {"BIGNUM", "Integer"},    {"REGEXP", "Regexp"},   {"MATCH", "MatchData"},
        {"FILE", "IO"},       {"RATIONAL", "Rational"}, {"COMPLEX", "Complex"}, {"MODULE", "Module"}};
    if (const auto core = core_classes.find(kind.first); core != core_classes.end()) return std::string(core->second);
    return kind.second.empty() ? undescribed_class_name(class_address) : name_of_kind(kind);
}

// So that classes get the same ids each time, whichever thread met them first.
template <typename Table>
auto in_key_order(const Table& table) {
    std::vector<std::pair<typename Table::key_type, typename Table::mapped_type>> entries(table.begin(), table.end());
    std::ranges::sort(entries, [](const auto& a, const auto& b) { return a.first < b.first; });
    return entries;
}

class Cataloguer {
public:
    Cataloguer(const DumpFile& file, const ClassSurvey& survey) : file_(file), survey_(survey) {}

    Catalogue run() {
        add_definitions();
        link_superclasses();
        for (const auto& [address, instances] : in_key_order(survey_.by_class)) {
            const ClassId id = class_of_instances(address, instances);
            count(result_.by_address[address] = id, instances.amount);
        }
        for (const auto& [kind, amount] : in_key_order(survey_.by_kind))
            count(result_.by_kind[kind] = class_named(name_of_kind(kind)), amount);
        for (ClassId id = 0; id < result_.classes.size(); ++id) {
            if (extends(result_.classes, id, "Module") || result_.classes[id].name == "Class")
                result_.classes[id].kind = ClassKind::class_object;
        }
        return std::move(result_);
    }

private:
    using Definition = ClassSurvey::Definition;

    static bool is_real(const Definition& definition) { return definition.type != "ICLASS" && !definition.singleton; }

    void add_definitions() {
        // Before Ruby 3.1 a dump has no superclasses, and a singleton class may bear the name of the real one.
        const bool names_repeat =
            std::ranges::none_of(survey_.definitions, [](const auto& entry) { return entry.second.superclass != 0; });
        for (const auto& [address, definition] : in_key_order(survey_.definitions)) {
            if (!is_real(definition)) continue;
            const std::string name =
                definition.name.empty()
                    ? fmt::format("#<{}:0x{:x}>", definition.type == "CLASS" ? "Class" : "Module", address)
                    : unescaped(definition.name);
            const auto [known, is_new] = by_name_.emplace(name, result_.classes.size());
            result_.by_address[address] = names_repeat ? known->second : result_.classes.size();
            if (is_new || !names_repeat) result_.classes.push_back({.name = name, .address = address});
        }
    }

    // The first class from this one up that is neither a singleton class nor an included module.
    ClassId real_class(uint64_t address) const {
        constexpr size_t most_steps = 10'000;
        for (size_t steps = 0; steps < most_steps; ++steps) {
            const auto found = survey_.definitions.find(address);
            if (found == survey_.definitions.end()) return none;
            if (is_real(found->second)) return result_.by_address.at(address);
            address = found->second.superclass;
        }
        throw_endless_ancestry();
    }

    [[noreturn]] void throw_endless_ancestry() const {
        throw Error("{} is corrupt: a class's superclasses have no end", file_.name.string());
    }

    void link_superclasses() {
        std::vector<Class>& classes = result_.classes;
        for (Class& type : classes) {
            const Definition& definition = survey_.definitions.at(type.address);
            if (definition.type == "CLASS") type.super = real_class(definition.superclass);
        }
        if (first_with_endless_ancestry(classes) != none) throw_endless_ancestry();
        // An anonymous class is best known by its nearest ancestor that has a name.
        const auto is_anonymous = [&](ClassId id) { return survey_.definitions.at(classes[id].address).name.empty(); };
        for (ClassId id = 0; id < classes.size(); ++id) {
            ClassId named = id;
            while (named != none && is_anonymous(named)) named = classes[named].super;
            if (named != id && named != none)
                classes[id].name.insert(classes[id].name.size() - 1, " < " + classes[named].name);
        }
    }

    ClassId class_named(const std::string& name) {
        const auto [entry, is_new] = by_name_.emplace(name, result_.classes.size());
        if (is_new) result_.classes.push_back({.name = name});
        return entry->second;
    }

    ClassId class_of_instances(uint64_t address, const ClassSurvey::Instances& instances) {
        if (const ClassId id = real_class(address); id != none) return id;
        const auto singleton = survey_.definitions.find(address);
        if (singleton != survey_.definitions.end() && !singleton->second.real_class_name.empty())
            return class_named(std::string(singleton->second.real_class_name));
        result_.without_class += instances.amount.objects;
        return class_named(name_without_class(address, instances.kind));
    }

    void count(ClassId id, const ObjectTotal& amount) {
        result_.classes[id].objects += amount.objects;
        result_.classes[id].bytes += amount.bytes;
    }

    const DumpFile& file_;
    const ClassSurvey& survey_;
    Catalogue result_;
    std::map<std::string, ClassId> by_name_;
};

}  // namespace

void ClassSurvey::add(const Record& record) {
    if (record.type == "CLASS" || record.type == "MODULE" || record.type == "ICLASS") {
        definitions[record.address] = {record.type, record.name, record.real_class_name, record.superclass,
                                       record.singleton};
    }
    const Kind kind(record.type, record.detail);
    ObjectTotal& amount = goes_by_kind(record)
                              ? by_kind[kind]
                              : by_class.try_emplace(record.class_address, Instances{kind}).first.value().amount;
    amount += {1, record.bytes};
}

void ClassSurvey::add(const ClassSurvey& more) {
    definitions.insert(more.definitions.begin(), more.definitions.end());
    for (const auto& [kind, amount] : more.by_kind) by_kind[kind] += amount;
    for (const auto& [address, instances] : more.by_class) {
        Instances& sum = by_class[address];
        sum.kind = std::max(sum.kind, instances.kind);
        sum.amount += instances.amount;
    }
}

ClassId Catalogue::class_of(const Record& record) const {
    return goes_by_kind(record) ? by_kind.at({record.type, record.detail}) : by_address.at(record.class_address);
}

bool is_allocation_tracer(const Class& type) { return type.name.starts_with("<DATA ObjectTracing/"); }

Catalogue catalogue_classes(const DumpFile& file, const ClassSurvey& survey) { return Cataloguer(file, survey).run(); }

}  // namespace perfgap::heap::ruby
