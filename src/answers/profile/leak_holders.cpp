#include "answers/profile/leak_holders.h"

#include <algorithm>
#include <cmath>

#include "answers/heap/holder_cells.h"
#include "answers/profile/leak_sentences.h"
#include "base/units.h"
#include "heap/class_names.h"
#include "heap/queries/merged_paths.h"
#include "recording/format.h"

namespace perfgap::answers {
namespace {

using profile::LeakSite;
using recording::Event;

// The objects in a dump that may be a site's, each with the part of the site's bytes that it would stand for. Those of
// a class and size share that class and size's bytes, so a rare shape says more than a common one.
class Likenesses {
public:
    Likenesses(const profile::Profile& profile, const LeakSite& site, const heap::Graph& graph)
        : graph_(graph), of_class_(graph.classes().size()) {
        for (const auto& [shape, bytes] : site.shapes) {
            const std::string& type = profile.names[shape.first];
            if (site.event == Event::direct) {
                bytes_["java.nio.DirectByteBuffer"][any_size] += bytes;
            } else if (type == recording::ruby_contents) {
                for (const char* owner : {"String", "Array", "Hash"}) bytes_[owner][large] += bytes;
            } else {
                // What swells has had another size when the dump was taken.
                const bool swells = site.growth.pattern == profile::Pattern::swells;
                const uint64_t size = site.event != Event::live ? any_size : (swells ? large : shape.second);
                bytes_[heap::without_serial_numbers(type)][size] += bytes;
            }
            least_large_ = std::max(least_large_, shape.second / 4);
        }
        for (size_t type = 0; type < of_class_.size(); ++type) {
            const auto found = bytes_.find(heap::without_serial_numbers(graph.classes()[type].name));
            if (found != bytes_.end()) of_class_[type] = &found->second;
        }
    }

    std::vector<heap::WeighedObject> objects() const {
        std::vector<std::pair<heap::ObjectId, const double*>> alike;
        std::map<const double*, double> counts;
        const heap::ClassSet classes =
            heap::classes_where(of_class_.size(), [&](heap::ClassId type) { return of_class_[type] != nullptr; });
        heap::for_each_object_of(graph_, classes, 0, graph_.size(), [&](heap::ObjectId id) {
            if (const double* bytes = heap::is_live(graph_.states[id]) ? bytes_of_shape(id) : nullptr)
                ++counts[alike.emplace_back(id, bytes).second];
        });
        std::vector<heap::WeighedObject> weighed;
        weighed.reserve(alike.size());
        for (const auto& [id, bytes] : alike)
            weighed.push_back({id, static_cast<uint64_t>(std::ceil(1024 * *bytes / counts[bytes]))});
        return weighed;
    }

private:
    using BySize = std::map<uint64_t, double>;
    static constexpr uint64_t any_size = 0, large = 1;

    const double* bytes_of_shape(heap::ObjectId id) const {
        const BySize& sizes = *of_class_[graph_.types[id]];
        const uint64_t size = graph_.bytes[id];
        for (const uint64_t key : {(size + 4) / 8 * 8, size >= least_large_ ? large : any_size, any_size}) {
            if (const auto found = sizes.find(key); found != sizes.end()) return &found->second;
        }
        return nullptr;
    }

    const heap::Graph& graph_;
    std::map<std::string, BySize> bytes_;
    std::vector<const BySize*> of_class_;
    uint64_t least_large_ = 0;
};

}  // namespace

void add_holders_of_sites(const profile::Profile& profile, const profile::Leaks& leaks, HeapDump& dump,
                          report::Document& document) {
    constexpr size_t most_sites = 5, most_holders = 3;
    const heap::Holders holders(dump.values());
    report::Table table{.key = "holders",
                        .title = "What holds such objects in the dump",
                        .note = "A dump does not say where an object was made, so these go by class and size.",
                        .columns = {{"name", "Site"},
                                    {"line", "Line"},
                                    {"holder", "Holder"},
                                    {"objects", "Objects"},
                                    {"share_pct", "Share"},
                                    {"under", "", report::Audience::scripts}},
                        .sorting = report::Sorting::within_groups};
    for (const LeakSite& site : std::span(leaks.sites).first(std::min(leaks.sites.size(), most_sites))) {
        if (&site != &leaks.sites.front() && !site.growth.is_leak()) break;
        if (site.event == Event::unfreed) continue;
        const std::vector<heap::HolderTotal> totals =
            heap::total_by_holder(heap::merge_paths(holders, Likenesses(profile, site, dump.graph()).objects()));
        double all = 0;
        for (const heap::HolderTotal& total : totals) all += static_cast<double>(total.amount.bytes);
        const std::string name = name_of_site(profile, site);
        for (const heap::HolderTotal& total : std::span(totals).first(std::min(totals.size(), most_holders))) {
            const double share = static_cast<double>(total.amount.bytes) / all;
            if (share < 0.05 && &total != &totals.front()) break;
            table.rows.push_back({report::text(name),
                                  {int64_t{site.frame.line}, std::to_string(site.frame.line)},
                                  holder_cell(total.holder),
                                  report::count(total.amount.objects),
                                  report::percent(share),
                                  holder_path_cell(total.under)});
        }
        if (&site != &leaks.sites.front()) continue;
        if (totals.empty()) {
            document.headline.push_back(
                fmt::format("The dump has no objects like those of {}. Is it of the same process?", name));
        } else {
            const heap::HolderTotal& main = totals.front();
            document.headline.push_back(fmt::format(
                "{} holds {} of the objects in the dump that are like those of {}{}.", capitalized_title(main.holder),
                format_percent(static_cast<double>(main.amount.bytes) / all), name,
                main.under.empty() ? "" : "; it is under " + short_path(main.under)));
        }
    }
    document.tables.push_back(std::move(table));
    document.is_private = true;
}

}  // namespace perfgap::answers
