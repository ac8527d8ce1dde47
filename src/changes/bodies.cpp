#include "changes/bodies.h"

#include <algorithm>
#include <unordered_map>

#include "base/hash.h"

namespace perfgap::changes {
namespace {

using Bodies = std::vector<const Body*>;

uint64_t digest_of_body(const Body& body) {
    uint64_t digest = mix_bits(body.signature, body.traits);
    for (const Step& step : body.steps) digest = mix_bits(mix_bits(digest, step.digest), step.targets);
    return digest;
}

// Takes out the bodies that have an equal on the other side, under a name that `key` makes the same.
void drop_equals(BothSides<Bodies>& sides, const std::function<std::string(std::string_view)>& key) {
    const auto identity = [&](const Body* body) {
        return mix_bits(digest_of_text(key(body->name)), digest_of_body(*body));
    };
    std::unordered_multimap<uint64_t, const Body**> of_a;
    for (const Body*& body : sides[0]) of_a.emplace(identity(body), &body);
    for (const Body*& body : sides[1]) {
        if (const auto equal = of_a.find(identity(body)); equal != of_a.end()) {
            body = *equal->second = nullptr;
            of_a.erase(equal);
        }
    }
    for (Bodies& side : sides) std::erase(side, nullptr);
}

uint32_t first_different_line(const Body& a, const Body& b) {
    auto [in_a, in_b] = std::ranges::mismatch(a.steps, b.steps, {}, &Step::digest, &Step::digest);
    if (in_a == a.steps.end() && in_b == b.steps.end()) {
        in_b = std::ranges::mismatch(a.steps, b.steps, {}, &Step::targets, &Step::targets).in2;
        if (in_b == b.steps.end()) return b.place.line;
    }
    const auto has_line = [](const Step& step) { return step.line != 0; };
    if (const auto next = std::find_if(in_b, b.steps.end(), has_line); next != b.steps.end()) return next->line;
    const auto last = std::find_if(b.steps.rbegin(), b.steps.rend(), has_line);
    return last == b.steps.rend() ? b.place.line : last->line;
}

uint32_t first_different_line(Bodies a, const Bodies& b) {
    uint32_t first = 0;
    for (const Body* body : b) {
        uint32_t line = body->place.line;
        if (const auto earlier = std::ranges::find(a, body->signature, &Body::signature); earlier != a.end()) {
            line = first_different_line(**earlier, *body);
            a.erase(earlier);
        }
        if (first == 0 || (line != 0 && line < first)) first = line;
    }
    return first;
}

MethodChange describe_change(const BothSides<Bodies>& different, MethodChange::State state) {
    MethodChange change{.state = state};
    change.line = state == MethodChange::removed ? first_different_line({}, different[0])
                                                 : first_different_line(different[0], different[1]);
    struct Balance {
        int more_in_b = 0;
        std::string_view name;
    };
    std::map<std::string, Balance> balances;
    for (const bool in_b : {false, true}) {
        uint32_t& size = in_b ? change.size_b : change.size_a;
        for (const Body* body : different[in_b]) {
            size = std::max(size, body->place.size);
            for (const std::string& name : body->mentions) {
                Balance& balance = balances[without_numbering(name)];
                balance = {balance.more_in_b + (in_b ? 1 : -1), name};
            }
        }
    }
    for (const auto& [key, balance] : balances) {
        if (balance.more_in_b != 0) (balance.more_in_b > 0 ? change.gained : change.lost).emplace_back(balance.name);
    }
    return change;
}

// Of several overloads, one that differs is the one to look at.
Place place_of(const Bodies& all, const Bodies& different) {
    const auto rank = [&](const Body* body) {
        return std::tuple(!body->is_lambda, std::ranges::count(different, body), body->steps.size());
    };
    Place place = std::ranges::max(all, {}, rank)->place;
    std::set<std::string> fields;
    for (const Body* body : all) {
        if (!body->is_lambda) place.size = std::max(place.size, body->place.size);
        fields.insert(body->place.fields.begin(), body->place.fields.end());
    }
    place.fields.assign(fields.begin(), fields.end());
    return place;
}

}  // namespace

std::string without_numbering(std::string_view name) {
    if (name.find('$') == std::string_view::npos) return std::string(name);
    std::string plain;
    for (const char c : name) {
        const bool is_number = c >= '0' && c <= '9' && (plain.ends_with('$') || plain.ends_with("__"));
        if (!is_number) plain += c;
    }
    return plain;
}

CodeComparison compare_bodies(const BothSides<std::vector<Body>>& sides, const std::set<std::string>& sampled) {
    struct Method {
        BothSides<Bodies> all, different;
    };
    std::map<std::string_view, Method> methods;
    BothSides<Bodies> different;
    for (const size_t side : {0, 1}) {
        for (const Body& body : sides[side]) {
            methods[body.name].all[side].push_back(&body);
            if (!body.steps.empty()) different[side].push_back(&body);
        }
    }
    drop_equals(different, [](std::string_view name) { return std::string(name); });
    drop_equals(different, without_numbering);
    for (const size_t side : {0, 1}) {
        for (const Body* body : different[side]) methods[body->name].different[side].push_back(body);
    }
    CodeComparison comparison;
    for (const auto& [name, method] : methods) {
        const bool in_a = !method.all[0].empty(), in_b = !method.all[1].empty();
        const bool differs = !method.different[0].empty() || !method.different[1].empty();
        if (differs) {
            const auto state = in_a && in_b ? MethodChange::changed
                               : in_b       ? MethodChange::added
                                            : MethodChange::removed;
            comparison.methods.emplace(name, describe_change(method.different, state));
        }
        if (differs || sampled.contains(std::string(name)))
            comparison.places.emplace(name, place_of(method.all[in_b], method.different[in_b]));
    }
    return comparison;
}

void merge_into(CodeComparison& whole, CodeComparison part) {
    whole.methods.merge(part.methods);
    whole.places.merge(part.places);
}

}  // namespace perfgap::changes
