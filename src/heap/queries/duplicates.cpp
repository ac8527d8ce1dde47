#include "heap/queries/duplicates.h"

#include <atomic>
#include <numeric>

#include "heap/queries/content_digest.h"

namespace perfgap::heap {
namespace {

// Objects are digested range by range and dealt into partitions by their digest. Each partition is then grouped on
// its own, in a table small enough for the CPU's cache.
class DuplicateSearch {
public:
    DuplicateSearch(const Values& values, const DuplicateQuery& query)
        : values_(values),
          graph_(values.graph()),
          query_(query),
          slots_(ContentDigester::slots_of(values, query.deep ? all_classes(graph_.classes()) : query.classes)),
          space_(scratch_space_for(2 * candidates(), graph_.index)),
          members_(space_, candidates()),
          marks_(space_, graph_.size()) {}

    Duplicates run() {
        // Strings go first, to mark their arrays.
        for (const bool strings : {true, false}) {
            const ClassSet set = classes_where(graph_.classes().size(), [&](ClassId id) {
                return query_.classes.has[id] != 0 && values_.is_string(id) == strings;
            });
            if (!set.ids.empty()) for_ranges(graph_.size(), [&](uint64_t from, uint64_t to) { digest(set, from, to); });
        }
        std::vector<Partition> results(partitions);
        for_ranges(partitions, [&](uint64_t i, uint64_t) { results[i] = group(i); }, 1);
        credit_shared_arrays(results);
        Duplicates found{.total = member_count_, .unreadable = unreadable_};
        for (const Partition& result : results) {
            found.unique += result.groups_of_one + result.groups.size();
            found.groups.insert(found.groups.end(), result.groups.begin(), result.groups.end());
        }
        for (const DuplicateGroup& one : found.groups) {
            found.wasted_bytes += one.wasted_bytes;
            found.value_bytes += one.value_bytes;
        }
        std::ranges::sort(found.groups, [](const DuplicateGroup& a, const DuplicateGroup& b) {
            return std::tie(b.wasted_bytes, b.count, a.kept) < std::tie(a.wasted_bytes, a.count, b.kept);
        });
        return found;
    }

private:
    static constexpr size_t partitions = 256;

    struct Member {
        Digest digest;
        uint64_t bytes = 0;  // what dropping it is sure to free
        ObjectId id = none;
        uint32_t value_bytes = 0;  // see DuplicateGroup
    };
    // Where each partition's members from one range start, and at the end where the last one's end.
    using Batch = std::array<uint64_t, partitions + 1>;

    // The array of a dropped string that something else refers to as well.
    struct SharedArray {
        ObjectId array = none;
        uint32_t group = 0;
    };
    struct Partition {
        std::vector<DuplicateGroup> groups;
        uint64_t groups_of_one = 0;
        std::vector<SharedArray> shared_arrays;
    };
    enum class Mark : uint8_t { nothing, strings_array, sharing_string, dropped_string, freed_array };

    Mark mark_of(ObjectId id) const { return std::atomic_ref(marks_[id]).load(std::memory_order_relaxed); }
    void mark(ObjectId id, Mark what) const { std::atomic_ref(marks_[id]).store(what, std::memory_order_relaxed); }
    bool counts(ObjectId id) const { return query_.with_dead || is_live(graph_.states[id]); }
    static size_t partition_of(const Member& member) { return member.digest.low >> 56; }

    uint64_t candidates() const {
        const ClassTotals totals = totals_of(graph_, query_.classes);
        return (query_.with_dead ? total_of(totals) : totals.live()).objects;
    }

    void weigh_string(Member& member, ObjectId array) {
        if (array == member.id) return;
        mark(array, Mark::strings_array);
        if (graph_.dominators[array] == member.id) {
            member.bytes += graph_.bytes[array];
        } else {
            mark(member.id, Mark::sharing_string);
            has_sharing_strings_.store(true, std::memory_order_relaxed);
        }
    }

    void weigh_values(Member& member, ContentDigester& digester) const {
        uint64_t held = 0;
        if (query_.deep) {
            for (const ObjectId inner : digester.members().subspan(1)) held += graph_.bytes[inner];
        }
        for (const ObjectId part : digester.parts()) {
            // One of the query's own classes is counted as a duplicate itself.
            if (digester.is_held(part, member.id) && query_.classes.has[graph_.types[part]] == 0)
                held += graph_.retained[part];
        }
        if (query_.by.empty()) {
            member.bytes += held;
        } else {
            member.value_bytes = std::min<uint64_t>(held, UINT32_MAX);
        }
    }

    void digest(const ClassSet& set, uint64_t begin, uint64_t end) {
        ContentDigester digester(values_, slots_);
        std::vector<Member> members;
        members.reserve(end - begin);
        uint64_t unreadable = 0;
        for_each_object_of(graph_, set, begin, end, [&](ObjectId id) {
            if (!counts(id) || mark_of(id) == Mark::strings_array || !passes_all(query_.filters, id)) return;
            if (!query_.origins.keeps(graph_, id)) return;
            const auto content = query_.deep         ? digester.of_structure(id, query_.classes)
                                 : query_.by.empty() ? digester.of_object(id)
                                                     : digester.of_paths(id, query_.by);
            unreadable += content ? 0 : 1;
            if (!content) return;
            Member& member = members.emplace_back(Member{*content, graph_.bytes[id], id});
            if (!values_.is_string(graph_.types[id])) {
                weigh_values(member, digester);
            } else if (query_.by.empty()) {
                weigh_string(member, digester.parts().front());
            } else if (const auto text = values_.text(id)) {
                weigh_string(member, text->array);
            }
        });
        if (graph_.description().is_ruby()) graph_.release_records(begin, end);
        unreadable_ += unreadable;
        if (!members.empty()) deal(members);
    }

    void deal(const std::vector<Member>& members) {
        Batch batch{member_count_.fetch_add(members.size())};
        for (const Member& member : members) ++batch[partition_of(member) + 1];
        std::partial_sum(batch.begin(), batch.end(), batch.begin());
        Batch next = batch;
        for (const Member& member : members) members_[next[partition_of(member)]++] = member;
        const std::lock_guard lock(batches_lock_);
        batches_.push_back(batch);
    }

    template <typename Visit>
    void for_each_member(size_t partition, Visit visit) const {
        for (const Batch& batch : batches_) {
            for (uint64_t i = batch[partition]; i < batch[partition + 1]; ++i) visit(members_[i]);
        }
    }

    Partition group(size_t partition) const {
        struct Copies {
            const Member* kept = nullptr;
            DuplicateGroup group;
            uint32_t place = 0;
        };
        struct LowBits {
            size_t operator()(const Digest& digest) const { return digest.low; }
        };
        tsl::robin_map<Digest, uint32_t, LowBits> places;
        std::vector<Copies> tallies;
        std::vector<uint32_t> tally_of_member;
        places.reserve(std::min<uint64_t>(member_count_ / partitions, 1 << 16));
        for_each_member(partition, [&](const Member& member) {
            const auto [place, is_new] = places.try_emplace(member.digest, tallies.size());
            tally_of_member.push_back(place->second);
            Copies& tally = is_new ? tallies.emplace_back(Copies{&member}) : tallies[place->second];
            ++tally.group.count;
            tally.group.wasted_bytes += member.bytes;
            tally.group.value_bytes += member.value_bytes;
            if (std::tie(member.bytes, member.id) < std::tie(tally.kept->bytes, tally.kept->id)) tally.kept = &member;
        });
        Partition result;
        for (auto& [kept, sum, place] : tallies) {
            result.groups_of_one += sum.count == 1 ? 1 : 0;
            if (sum.count == 1) continue;
            place = result.groups.size();
            result.groups.push_back(
                {kept->id, sum.count, sum.wasted_bytes - kept->bytes, sum.value_bytes - kept->value_bytes});
        }
        if (!has_sharing_strings_) return result;
        auto place = tally_of_member.begin();
        for_each_member(partition, [&](const Member& member) {
            const Copies& tally = tallies[*place++];
            if (&member == tally.kept || mark_of(member.id) != Mark::sharing_string) return;
            mark(member.id, Mark::dropped_string);
            result.shared_arrays.push_back({values_.text(member.id)->array, tally.place});
        });
        return result;
    }

    // A shared array is freed only if all that refer to it are dropped strings.
    void credit_shared_arrays(std::vector<Partition>& results) const {
        std::vector<bool> is_in_doubt(graph_.size());
        bool any_in_doubt = false;
        for (const Partition& result : results) {
            for (const SharedArray& shared : result.shared_arrays) {
                // A root, or a referrer that stays, settles it without a search.
                const ObjectId referrer = graph_.referrers[shared.array];
                if (referrer == none ? is_live(graph_.states[shared.array]) : mark_of(referrer) != Mark::dropped_string)
                    continue;
                mark(shared.array, Mark::freed_array);
                is_in_doubt[shared.array] = any_in_doubt = true;
            }
        }
        if (!any_in_doubt) return;
        for_ranges(graph_.size(), [&](uint64_t begin, uint64_t end) {
            for (uint64_t id = begin; id < end; ++id) {
                for (const ObjectId target : graph_.links.from(id)) {
                    if (target != none && is_in_doubt[target] && counts(id) && mark_of(id) != Mark::dropped_string)
                        mark(target, Mark::strings_array);
                }
            }
            graph_.links.release(begin, end);
        });
        for (Partition& result : results) {
            for (const SharedArray& shared : result.shared_arrays) {
                if (mark_of(shared.array) != Mark::freed_array) continue;
                mark(shared.array, Mark::strings_array);
                result.groups[shared.group].wasted_bytes += graph_.bytes[shared.array];
            }
        }
    }

    const Values& values_;
    const Graph& graph_;
    const DuplicateQuery& query_;
    ContentDigester::Slots slots_;
    ScratchSpace space_;
    Scratch<Member> members_;
    Scratch<Mark> marks_;  // by object
    std::atomic<uint64_t> member_count_ = 0, unreadable_ = 0;
    std::atomic<bool> has_sharing_strings_ = false;
    std::mutex batches_lock_;
    std::vector<Batch> batches_;
};

}  // namespace

ClassSet value_classes(const Values& values) {
    const std::vector<Class>& classes = values.graph().classes();
    return classes_where(classes.size(), [&](ClassId id) {
        return values.is_string(id) || values.is_box(id) || classes[id].kind == ClassKind::array;
    });
}

Duplicates find_duplicates(const Values& values, const DuplicateQuery& query) {
    const auto is_string = [&](ClassId id) { return values.is_string(id); };
    if (!values.graph().description().is_ruby()) {
        values.require_values("find duplicates");
    } else if (!std::ranges::all_of(query.classes.ids, is_string)) {
        values.require_values("compare objects of any class but String");
    }
    return DuplicateSearch(values, query).run();
}

}  // namespace perfgap::heap
