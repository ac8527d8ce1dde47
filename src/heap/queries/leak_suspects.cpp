#include "heap/queries/leak_suspects.h"

#include <set>

#include "heap/class_names.h"
#include "heap/formats/ruby/ruby_classes.h"
#include "heap/queries/class_members.h"
#include "heap/queries/containers.h"
#include "heap/queries/loaders.h"

namespace perfgap::heap {
namespace {

class LeakSurveyor {
public:
    explicit LeakSurveyor(const Values& values)
        : values_(values), graph_(values.graph()), holders_(values), containers_(values) {}

    LeakSurvey run(double least_share, uint64_t least_bytes) {
        for (const Class& type : graph_.classes())
            survey_.tracer_bytes += ruby::is_allocation_tracer(type) ? type.bytes : 0;
        const uint64_t heap = total_retained(graph_) - survey_.tracer_bytes;
        const auto least_of = [&](uint64_t whole) {
            return std::max(least_bytes, static_cast<uint64_t>(static_cast<double>(whole) * least_share));
        };
        claim_keyed_values(least_of(heap));
        claim_stopped_loaders();
        for (Suspect& suspect : find_suspects(graph_, least_of(heap), claims_)) {
            if (suspect.holder == none || !ruby::is_allocation_tracer(graph_.class_of(suspect.accumulation_point)))
                add(explained(std::move(suspect)));
        }
        survey_.outside = find_outside_memory(holders_);
        uint64_t outside = 0;
        for (const OutsideHolding& holding : survey_.outside) {
            // The kernel can drop the pages of a file.
            if (holding.kind == OutsideKind::mapped || holding.amount.bytes < least_of(heap)) continue;
            outside += holding.amount.bytes;
            add_outside(holding);
        }
        // Beside much memory outside it, what is large in a small heap does not matter.
        std::erase_if(survey_.suspects, [&](const LeakSuspect& suspect) {
            return suspect.kind != Kind::stopped_loaders && suspect.retained < outside / 100;
        });
        std::ranges::stable_sort(survey_.suspects, std::greater{}, &LeakSuspect::retained);
        return std::move(survey_);
    }

private:
    using Kind = LeakSuspect::Kind;

    // The values of one thread-local or ClassValue belong together, though each has an owner of its own.
    void claim_keyed_values(uint64_t least) {
        const ClassSet entries = classes_where(graph_.classes().size(), [&](ClassId id) {
            const std::string& name = graph_.classes()[id].name;
            return graph_.description().has_values &&
                   (name == thread_local_entry_class || name == class_value_entry_class);
        });
        std::map<HolderId, Claim> by_holder;
        ClassMembers(graph_, entries).for_each(0, graph_.size(), [&](ObjectId entry) {
            const ObjectId value = values_.follow(entry, "value");
            if (value != none && graph_.referrers[value] == entry)
                by_holder[holders_.of_reference(entry, value)].members.push_back(value);
        });
        for (auto& [holder, claim] : by_holder) {
            uint64_t retained = 0;
            for (const ObjectId value : claim.members) retained += graph_.retained[value];
            if (retained < least) continue;
            claims_.push_back(std::move(claim));
            claim_kinds_.push_back(holders_[holder].kind == Holder::Kind::class_value ? Kind::class_value
                                                                                      : Kind::thread_local_variable);
        }
    }

    bool is_pinned(ObjectId id) const {
        if (graph_.states[id] != State::strong) return false;
        while (graph_.referrers[id] != none) id = graph_.referrers[id];
        const Root* root = root_at(graph_, id);
        return root == nullptr || !root->is_assumed;
    }

    // With their classes, and the instances of those.
    void claim_stopped_loaders() {
        Claim claim{.whatever_its_size = true};
        for (const auto& [address, loader] : find_loaders(values_)) {
            if (!loader.is_stopped || !is_pinned(loader.object)) continue;
            stopped_.insert(address);
            claim.members.push_back(loader.object);
            for (const ClassId type : loader.classes) {
                if (const ObjectId id = values_.class_object(type); id != none) claim.members.push_back(id);
            }
        }
        if (stopped_.empty()) return;
        const ClassSet classes = classes_where(
            graph_.classes().size(), [&](ClassId id) { return stopped_.contains(graph_.classes()[id].loader); });
        ClassMembers(graph_, classes).for_each(0, graph_.size(), [&](ObjectId id) {
            if (graph_.states[id] != State::unreachable) claim.members.push_back(id);
        });
        claims_.push_back(std::move(claim));
        claim_kinds_.push_back(Kind::stopped_loaders);
    }

    // The first object on the path to a stopped loader that belongs to it.
    ObjectId entrance_to(ObjectId loader) const {
        ObjectId entrance = loader;
        for (ObjectId id = loader; id != none; id = graph_.referrers[id]) {
            const ClassId described = values_.described_by(id);
            if (graph_.classes()[described == none ? graph_.types[id] : described].loader == graph_.addresses[loader])
                entrance = id;
        }
        return entrance;
    }

    void explain_stopped_loaders(LeakSuspect& suspect) const {
        std::vector<WeighedObject> entrances;
        std::map<ObjectId, ObjectId> loader_behind;
        for (const uint64_t address : stopped_) {
            const ObjectId loader = graph_.by_address.find(address);
            loader_behind[entrances.emplace_back(entrance_to(loader), 1).id] = loader;
        }
        suspect.holders = total_by_holder(merge_paths(holders_, entrances));
        suspect.objects = stopped_.size();
        suspect.accumulation_point = suspect.example = loader_behind.at(suspect.holders.front().example);
    }

    void count_entries_of_values(LeakSuspect& suspect) const {
        for (const ObjectId value : claims_[suspect.claim].members) {
            if (const auto size = containers_.size(value)) suspect.entries = suspect.entries.value_or(0) + *size;
        }
    }

    // The largest collection from the holder to the accumulation point, and of equal ones the outermost.
    void find_collection(LeakSuspect& suspect) const {
        constexpr int most_collections = 16;
        ClassId latest = none;
        int left = most_collections;
        for (ObjectId id = suspect.accumulation_point; left > 0; id = graph_.referrers[id]) {
            if (containers_.is_container(graph_.types[id]) && (id == suspect.held || graph_.types[id] != latest)) {
                latest = graph_.types[id];
                --left;
                if (const auto size = containers_.size(id); size && size >= suspect.entries)
                    std::tie(suspect.collection, suspect.entries) = std::pair(id, size);
            }
            if (id == suspect.held) break;
        }
    }

    void find_holder(LeakSuspect& suspect) const {
        const ObjectId point = suspect.accumulation_point;
        // What keeps a class says nothing about its static fields.
        if (point == none || graph_.class_of(point).kind == ClassKind::class_object) return;
        suspect.held = holders_.nearest(point).held;
        suspect.holders = total_by_holder(merge_paths(holders_, std::array{WeighedObject{point, suspect.retained}}));
        if (suspect.holders.front().holder.kind == Holder::Kind::root) suspect.holders.clear();
    }

    // Where a new path starts within it, as in a thread, that says more than the nearest field.
    void find_main_part(LeakSuspect& suspect) const {
        const MergedPaths paths = merge_paths(holders_, suspect.sample);
        uint64_t sampled = 0;
        for (const WeighedObject& object : suspect.sample) sampled += object.bytes;
        const auto consider = [&](const Holder& holder, const Holding& holding) {
            const bool leads_to_it = std::ranges::any_of(suspect.holders, [&](const HolderTotal& own) {
                return own.holder == holder || std::ranges::count(own.under, holder) > 0;
            });
            const bool says_little = holder.kind == Holder::Kind::root || holder.kind == Holder::Kind::runtime ||
                                     (holder.kind == Holder::Kind::local_variable && is_general_purpose(holder.owner));
            if (holding.amount.bytes * 2 > sampled && !leads_to_it && !says_little) suspect.mostly_in = holder;
        };
        for (const HolderTotal& part : total_by_holder(paths)) consider(part.holder, part);
        for (const MergedPaths::Node& node : paths.nodes) {
            if (node.parent == none) consider(paths.holders[node.holder], node.with_children);
        }
    }

    void find_usual_frame(LeakSuspect& suspect) const {
        std::map<std::string_view, uint64_t> threads_in;
        for (const Thread& thread : graph_.description().threads) {
            const ObjectId id = graph_.by_address.find(thread.address);
            if (id == none || graph_.types[id] != suspect.group) continue;
            const auto own = std::ranges::find_if_not(thread.frames, is_general_purpose);
            if (own != thread.frames.end() && ++threads_in[*own] * 2 > suspect.objects) suspect.usual_frame = *own;
        }
    }

    LeakSuspect explained(Suspect found) const {
        LeakSuspect suspect{std::move(found)};
        suspect.kind = suspect.claim != none   ? claim_kinds_[suspect.claim]
                       : suspect.group != none ? Kind::group
                       : suspect.objects > 1   ? Kind::chain
                                               : Kind::object;
        if (suspect.kind == Kind::stopped_loaders) {
            explain_stopped_loaders(suspect);
        } else if (suspect.claim != none) {
            suspect.accumulation_point = suspect.example;
            find_holder(suspect);
            count_entries_of_values(suspect);
        } else {
            find_holder(suspect);
            if (suspect.held != none) find_collection(suspect);
        }
        find_main_part(suspect);
        if (suspect.kind == Kind::group) find_usual_frame(suspect);
        suspect.path =
            shortest_path(graph_, suspect.accumulation_point != none ? suspect.accumulation_point : suspect.example);
        return suspect;
    }

    // A thread that is at work on a collection refers to its parts, and so splits it in the dominator tree.
    void add(LeakSuspect suspect) {
        const auto same = std::ranges::find(survey_.suspects, suspect.collection, &LeakSuspect::collection);
        if (suspect.collection == none || same == survey_.suspects.end())
            return survey_.suspects.push_back(std::move(suspect));
        same->retained += suspect.retained;
        for (const ClassAmount& part : suspect.contents) {
            const auto known = std::ranges::find(same->contents, part.type, &ClassAmount::type);
            (known == same->contents.end() ? same->contents.emplace_back(part.type) : *known).amount += part.amount;
        }
        sort_by_bytes(same->contents);
    }

    void add_outside(const OutsideHolding& holding) {
        survey_.suspects.push_back({{.objects = holding.amount.objects,
                                     .retained = holding.amount.bytes,
                                     .accumulation_point = holding.example,
                                     .example = holding.example},
                                    Kind::outside,
                                    holding.kind,
                                    shortest_path(graph_, holding.example),
                                    {holding}});
    }

    const Values& values_;
    const Graph& graph_;
    Holders holders_;
    Containers containers_;
    std::vector<Claim> claims_;
    std::vector<Kind> claim_kinds_;
    std::set<uint64_t> stopped_;  // loaders, by address
    LeakSurvey survey_;
};

}  // namespace

LeakSurvey survey_leaks(const Values& values, double least_share, uint64_t least_bytes) {
    return *values.graph().memo->get(fmt::format("{} {}", least_share, least_bytes),
                                     [&] { return LeakSurveyor(values).run(least_share, least_bytes); });
}

}  // namespace perfgap::heap
