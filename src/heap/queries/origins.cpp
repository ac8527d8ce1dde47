#include "heap/queries/origins.h"

#include <re2/re2.h>
#include <tsl/robin_map.h>

#include <numeric>
#include <set>

#include "base/hash.h"
#include "heap/index/retained.h"
#include "recording/ruby_files.h"

namespace perfgap::heap {
namespace {

// Objects that share all of this are in the same row, whatever the grouping.
struct Cohort {
    ClassId type = none;
    std::string_view file;
    uint64_t line = 0;
    std::optional<uint64_t> generation;

    bool operator==(const Cohort&) const = default;
};

struct CohortHash {
    size_t operator()(const Cohort& cohort) const {
        const uint64_t numbers = (cohort.line << 40) + (cohort.generation.value_or(0) << 20) + cohort.type;
        return std::hash<std::string_view>()(cohort.file) ^ mix_bits(numbers);
    }
};

class OriginCensus {
public:
    OriginCensus(const Graph& graph, const OriginQuery& query)
        : graph_(graph),
          query_(query),
          space_(scratch_space_for(graph.size(), graph.index)),
          groups_(space_, query.with_retained ? graph.size() : 0) {}

    std::vector<CensusRow> run() {
        // Short ranges, as their records stay in memory until they are done.
        for_ranges(graph_.size(), [&](uint64_t begin, uint64_t end) { count(begin, end); }, 1 << 14);
        for (const auto& [place, type] : classes_) {
            rows_[place].first = std::min(rows_[place].first, type);
            ++rows_[place].classes;
        }
        if (query_.with_retained) add_retained();
        std::ranges::sort(rows_, [](const CensusRow& a, const CensusRow& b) {
            return std::tie(a.generation, a.name, a.first) < std::tie(b.generation, b.name, b.first);
        });
        return std::move(rows_);
    }

private:
    struct OriginTotals {
        CensusRow row;
        bool is_kept = false;
    };

    std::string name_of_row(const ruby::Record& record, const Class& type) const {
        if (query_.by == CensusBy::type) return type.name;
        if (query_.by == CensusBy::package) return std::string(package_name(type, RuntimeId::ruby));
        if (!record.generation) return "(not traced)";
        if (query_.by == CensusBy::generation) return std::to_string(*record.generation);
        if (record.file.empty()) return "(no Ruby code)";
        if (query_.by == CensusBy::site) return record.site();
        return std::string(query_.by == CensusBy::gem ? gem_of(record.file) : record.file);
    }

    OriginTotals start_tally(const ruby::Record& record, ClassId type) const {
        return {{.first = type,
                 .name = name_of_row(record, graph_.classes()[type]),
                 .generation = query_.by == CensusBy::generation ? record.generation : std::nullopt},
                query_.filter.keeps(record)};
    }

    void count(uint64_t begin, uint64_t end) {
        tsl::robin_map<Cohort, uint32_t, CohortHash> places;
        std::vector<OriginTotals> tallies;
        std::vector<uint32_t> tally_of_object(end - begin, none);
        for_each_object_of(graph_, query_.classes, begin, end, [&](ObjectId id) {
            const ruby::Record record = graph_.ruby_record(id);
            const ClassId type = graph_.types[id];
            const auto [place, is_new] =
                places.try_emplace(Cohort{type, record.file, record.line, record.generation}, tallies.size());
            if (is_new) tallies.push_back(start_tally(record, type));
            CensusRow& row = tallies[tally_of_object[id - begin] = place->second].row;
            const ObjectTotal one{1, graph_.bytes[id]};
            row.all += one;
            if (is_live(graph_.states[id])) row.live += one;
            if (graph_.states[id] == State::unreachable) row.unreachable += one;
        });
        graph_.release_records(begin, end);
        const std::vector<uint32_t> groups = add_to_rows(tallies);
        for (uint64_t id = begin; query_.with_retained && id < end; ++id) {
            if (const uint32_t tally = tally_of_object[id - begin]; tally != none) groups_[id] = groups[tally];
        }
    }

    // Returns each tally's group.
    std::vector<uint32_t> add_to_rows(const std::vector<OriginTotals>& tallies) {
        std::vector<uint32_t> groups(tallies.size());
        const std::lock_guard lock(lock_);
        for (size_t i = 0; i < tallies.size(); ++i) {
            if (!tallies[i].is_kept) continue;
            const CensusRow& more = tallies[i].row;
            const auto [place, is_new] =
                places_.try_emplace({query_.by == CensusBy::type ? more.first : none, more.name}, rows_.size());
            if (is_new) rows_.push_back({.name = more.name, .generation = more.generation});
            CensusRow& row = rows_[place->second];
            row.all += more.all;
            row.live += more.live;
            row.unreachable += more.unreachable;
            classes_.emplace(place->second, more.first);
            groups[i] = place->second + 1;
        }
        return groups;
    }

    void add_retained() {
        std::vector<uint32_t> same(rows_.size() + 1);
        std::iota(same.begin(), same.end(), 0);
        const std::vector<uint64_t> retained =
            retained_by_group(graph_.index, groups_.values(), same, same.size(), space_);
        for (size_t i = 0; i < rows_.size(); ++i) rows_[i].retained = retained[i + 1];
    }

    const Graph& graph_;
    const OriginQuery& query_;
    ScratchSpace space_;
    Scratch<uint32_t> groups_;  // by object: its row plus one, or 0 if it is in none
    std::mutex lock_;
    std::vector<CensusRow> rows_;
    std::map<std::pair<ClassId, std::string>, uint32_t> places_;
    std::set<std::pair<uint32_t, ClassId>> classes_;  // of each row
};

}  // namespace

void require_origins(const Description& description) {
    if (description.runtime != RuntimeId::ruby)
        throw Error("only Ruby's dumps have allocation sites and generations, and this is {}", description.format);
    if (description.traced_objects == 0) {
        throw Error(
            "the dump has no allocation sites or generations; Ruby notes them for objects made after "
            "ObjectSpace.trace_object_allocations_start");
    }
}

OriginFilter::OriginFilter(const std::string& site, std::string_view generations) {
    if (!site.empty()) {
        // So that app.rb:12 is not also app.rb:120.
        static const RE2 ends_in_line(R"(:\d+$)");
        site_ = std::make_shared<RE2>(RE2::PartialMatch(site, ends_in_line) ? site + "$" : site, RE2::Quiet);
        if (!site_->ok()) throw UsageError("'{}' is not a regular expression: {}", site, site_->error());
    }
    if (generations.empty()) return;
    static const RE2 range(R"((\d{0,18})(-|\.\.)?(\d{0,18}))");
    std::string first, dash, last;
    if (RE2::FullMatch(std::string(generations), range, &first, &dash, &last) && !(first + last).empty()) {
        if (dash.empty()) last = first;
        generations_.emplace(first.empty() ? 0 : std::stoull(first), last.empty() ? UINT64_MAX : std::stoull(last));
    }
    if (!generations_ || generations_->first > generations_->second)
        throw UsageError("'{}' is not a generation or a range of them, such as 12, 12-20 or 12-", generations);
}

bool OriginFilter::keeps(const ruby::Record& record) const {
    if (generations_ &&
        (!record.generation || *record.generation < generations_->first || *record.generation > generations_->second))
        return false;
    return !site_ || (!record.file.empty() && RE2::PartialMatch(record.site(), *site_));
}

std::vector<CensusRow> take_origin_census(const Graph& graph, const OriginQuery& query) {
    require_origins(graph.description());
    return OriginCensus(graph, query).run();
}

AmountsByName amounts_by_origin(const Graph& graph, CensusBy by, bool with_dead) {
    AmountsByName amounts;
    for (const CensusRow& row : take_origin_census(graph, {all_classes(graph.classes()), by})) {
        const ObjectTotal dead = with_dead ? ObjectTotal{} : row.unreachable;
        amounts[row.name] = {row.all.objects - dead.objects, row.all.bytes - dead.bytes};
    }
    return amounts;
}

std::string_view gem_of(std::string_view file) { return recording::ruby_file_at(file).gem; }

}  // namespace perfgap::heap
