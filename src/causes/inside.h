#pragma once

#include "causes/claims.h"

namespace perfgap::causes {

// The costs of one claim, node by node, for asking where in it the change lies.
class Inside {
public:
    Inside(const Program& program, const Launches& launches, const Claims& claims, size_t claim);

    struct Cost {
        double a = 0, b = 0;

        double delta() const { return b - a; }
        Cost& operator+=(const Cost& other) {
            a += other.a;
            b += other.b;
            return *this;
        }
    };

    bool has(size_t node) const { return claims_.of_node[node] == claim_; }
    const Cost& total() const { return with_callees[0]; }
    double share(const Cost& cost) const { return cost.delta() / total().delta(); }

    // Sums by `key_of(node)`, without nodes that cost nothing.
    template <typename KeyOf>
    auto sums_by(KeyOf key_of) const {
        std::map<decltype(key_of(size_t{})), Cost> sums;
        for (size_t node = 1; node < self.size(); ++node) {
            if (self[node].a + self[node].b > 0) sums[key_of(node)] += self[node];
        }
        return sums;
    }

    // The key with the largest share of the change, if that is at least `least`.
    template <typename Key>
    std::optional<Key> largest(const std::map<Key, Cost>& sums, double least) const {
        std::optional<Key> best;
        for (const auto& [key, cost] : sums) {
            if (key == Key{} || !(share(cost) > least)) continue;
            least = share(cost);
            best = key;
        }
        return best;
    }

    std::map<NameId, double> changes_by_module(const Ledger& ledger) const;
    double change_of_waits(const Ledger& ledger) const;

    // The innermost of the claim's methods that, with all it calls, holds most of the change.
    Method innermost_holder() const;

    std::vector<Cost> self, with_callees;

private:
    const Program& program_;
    const Claims& claims_;
    size_t claim_;
};

}  // namespace perfgap::causes
