#pragma once

#include <memory>

#include "heap/queries/class_census.h"

namespace re2 {
class RE2;
}

// Where and when objects were allocated, which a Ruby dump tells if the program traced allocations.
namespace perfgap::heap {

// Throws, and says how to get them, unless the dump has allocation sites.
void require_origins(const Description& description);

// Keeps the objects from some sites and generations. Threads may share one.
class OriginFilter {
public:
    OriginFilter() = default;
    // `site` is a regular expression for a part of "app.rb:12". `generations` is "12", "12-20", "12-" or "-20".
    // Either may be empty. Throws a UsageError if one is malformed.
    OriginFilter(const std::string& site, std::string_view generations);

    bool keeps_all() const { return !site_ && !generations_; }
    bool keeps(const ruby::Record& record) const;
    bool keeps(const Graph& graph, ObjectId id) const { return keeps_all() || keeps(graph.ruby_record(id)); }

private:
    std::shared_ptr<re2::RE2> site_;
    std::optional<std::pair<uint64_t, uint64_t>> generations_;
};

struct OriginQuery {
    ClassSet classes;
    CensusBy by = CensusBy::site;
    OriginFilter filter;
    bool with_retained = false;
};

// Like take_class_census, but this reads each object's record, so it can group and filter by origin.
std::vector<CensusRow> take_origin_census(const Graph& graph, const OriginQuery& query);

AmountsByName amounts_by_origin(const Graph& graph, CensusBy by, bool with_dead);

// "rack-3.0.8" for a file of that gem, "(ruby)" for the standard library's, and otherwise "(program)".
std::string_view gem_of(std::string_view file);

}  // namespace perfgap::heap
