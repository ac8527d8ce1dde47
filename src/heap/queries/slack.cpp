#include "heap/queries/slack.h"

#include "heap/class_names.h"
#include "heap/queries/class_set.h"
#include "heap/queries/containers.h"

namespace perfgap::heap {
namespace {

bool wastes_more(const Slack& a, const Slack& b) {
    return std::tie(b.wasted_bytes, a.id) < std::tie(a.wasted_bytes, b.id);
}

void keep_worst_slack(std::vector<Slack>& list, size_t limit) {
    const size_t kept = std::min(list.size(), limit);
    std::ranges::partial_sort(list, list.begin() + kept, wastes_more);
    list.resize(kept);
}

class SlackTally {
public:
    void add(const SlackTotals& more) {
        totals_.try_emplace({more.type, more.holder}, SlackTotals{more.type, more.holder}).first->second += more;
    }

    std::vector<SlackTotals> sorted() const {
        std::vector<SlackTotals> rows;
        rows.reserve(totals_.size());
        for (const auto& entry : totals_) rows.push_back(entry.second);
        std::ranges::stable_sort(rows, std::greater{}, &SlackTotals::wasted_bytes);
        return rows;
    }

private:
    std::map<std::pair<ClassId, ClassId>, SlackTotals> totals_;
};

class SlackMeter {
public:
    SlackMeter(const Values& values, double least_fill)
        : values_(values), graph_(values.graph()), containers_(values), least_fill_(least_fill) {}

    bool applies_to(ClassId type) const {
        if (graph_.description().is_ruby())
            return extends(graph_.classes(), type, "Array") || extends(graph_.classes(), type, "Hash");
        return containers_.is_container(type) || graph_.classes()[type].kind == ClassKind::array;
    }

    // Empty for a part of another object, and where the dump does not tell.
    std::optional<Slack> measure(ObjectId id) const {
        if (graph_.description().is_ruby()) return measure_ruby(id);
        if (is_part(id)) return std::nullopt;
        return graph_.class_of(id).kind == ClassKind::array ? measure_array(id) : measure_container(id);
    }

private:
    bool is_part(ObjectId id) const {
        const ObjectId holder = graph_.referrers[id];
        if (holder == none) return false;
        if (values_.is_string(graph_.types[holder])) return true;
        const auto storage = containers_.storage(holder);
        return storage && (storage->array == id || (storage->inner == id && graph_.dominators[id] == holder));
    }

    bool is_full_enough(const Slack& slack) const {
        return static_cast<double>(slack.size) >= least_fill_ * static_cast<double>(slack.capacity);
    }

    // An array's memory beyond its slot is its buffer. How many entries a hash has room for, the dump does not tell.
    std::optional<Slack> measure_ruby(ObjectId id) const {
        constexpr uint64_t element_bytes = 8;
        const ruby::Record record = graph_.ruby_record(id);
        if (!record.length) return std::nullopt;
        const bool has_buffer = record.type == "ARRAY" && !record.embedded && !record.shared;
        const uint64_t buffer_bytes = has_buffer ? record.bytes - std::min(record.bytes, record.slot_bytes) : 0;
        Slack slack{id, *record.length, std::max(*record.length, buffer_bytes / element_bytes)};
        if (!is_full_enough(slack)) slack.wasted_bytes = (slack.capacity - slack.size) * element_bytes;
        if (slack.size == 0) slack.wasted_bytes = record.bytes;
        return slack;
    }

    // What the array would lose if it were cut to `needed` elements, or nothing if it is full enough.
    uint64_t spare_bytes(ObjectId array, const Slack& slack, uint64_t needed) const {
        if (needed >= slack.capacity || is_full_enough(slack)) return 0;
        const ObjectLayout& layout = graph_.description().layout;
        const Class& type = graph_.class_of(array);
        const uint64_t cut = type.instance_bytes + needed * width_of(type.element, layout.reference_bytes);
        return graph_.bytes[array] - std::min(graph_.bytes[array], round_up(cut, layout.alignment));
    }

    std::optional<Slack> measure_array(ObjectId id) const {
        const Graph::Elements elements = graph_.elements(id);
        if (elements.data == nullptr) return std::nullopt;
        const Type type = graph_.class_of(id).element;
        Slack slack{.id = id, .capacity = elements.length};
        if (type == Type::reference) {
            for (uint64_t i = 0; i < elements.length; ++i)
                slack.size += values_.read(elements, type, i).is_null() ? 0 : 1;
        } else {
            const uint32_t width = width_of(type, 0);
            const size_t last = std::string_view(elements.data, elements.length * width).find_last_not_of('\0');
            slack.size = last == std::string_view::npos ? 0 : last / width + 1;
        }
        slack.wasted_bytes = slack.size == 0 ? graph_.bytes[id] : spare_bytes(id, slack, slack.size);
        return slack;
    }

    std::optional<Slack> measure_container(ObjectId id) const {
        const auto storage = containers_.storage(id);
        if (!storage) return std::nullopt;
        Slack slack{id, storage->size, storage->capacity};
        // What others refer to as well, such as the one empty array of all new lists, would stay.
        const auto owns = [&](ObjectId owner, ObjectId part) {
            return part != none && graph_.dominators[part] == owner;
        };
        const bool owns_inner = owns(id, storage->inner);
        const bool owns_array = owns(owns_inner ? storage->inner : id, storage->array);
        if (slack.size == 0) {
            slack.wasted_bytes = graph_.bytes[id] + (owns_inner ? graph_.bytes[storage->inner] : 0) +
                                 (owns_array ? graph_.bytes[storage->array] : 0);
        } else if (owns_array) {
            slack.wasted_bytes = spare_bytes(storage->array, slack, storage->needed);
        }
        return slack;
    }

    const Values& values_;
    const Graph& graph_;
    Containers containers_;
    double least_fill_;
};

}  // namespace

SlackTotals& SlackTotals::operator+=(const SlackTotals& more) {
    count += more.count;
    empty += more.empty;
    sparse += more.sparse;
    if (wastes_more(more.worst, worst)) worst = more.worst;
    return *this;
}

SlackCensus find_slack(const Values& values, double least_fill, size_t limit) {
    if (!values.graph().description().is_ruby()) values.require_values("tell how full collections are");
    const Graph& graph = values.graph();
    const SlackMeter meter(values, least_fill);
    const ClassSet set = classes_where(graph.classes().size(), [&](ClassId id) { return meter.applies_to(id); });
    SlackCensus census;
    SlackTally by_class, by_holder;
    std::mutex results_lock;
    for_ranges(graph.size(), [&](uint64_t begin, uint64_t end) {
        SlackTally own_by_class, own_by_holder;
        std::vector<Slack> wasteful;
        for_each_object_of(graph, set, begin, end, [&](ObjectId id) {
            const auto slack = is_live(graph.states[id]) ? meter.measure(id) : std::nullopt;
            if (!slack) return;
            SlackTotals one{.type = graph.types[id], .count = 1, .worst = *slack};
            if (slack->wasted_bytes > 0) (slack->size == 0 ? one.empty : one.sparse) = {1, slack->wasted_bytes};
            own_by_class.add(one);
            if (slack->wasted_bytes == 0) return;
            one.holder = graph.referrers[id] == none ? none : graph.types[graph.referrers[id]];
            own_by_holder.add(one);
            wasteful.push_back(*slack);
        });
        keep_worst_slack(wasteful, limit);
        const std::lock_guard lock(results_lock);
        for (const SlackTotals& totals : own_by_class.sorted()) by_class.add(totals);
        for (const SlackTotals& totals : own_by_holder.sorted()) by_holder.add(totals);
        census.worst.insert(census.worst.end(), wasteful.begin(), wasteful.end());
    });
    keep_worst_slack(census.worst, limit);
    census.by_class = by_class.sorted();
    census.by_holder = by_holder.sorted();
    return census;
}

}  // namespace perfgap::heap
